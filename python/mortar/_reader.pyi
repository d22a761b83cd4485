from collections.abc import Mapping
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from ._info import Report
from ._options import Settings
from ._run import Stop
from ._values import Tensor

def model_names() -> list[str]: ...

@final
class Pages:
    def __new__(cls, source: str | bytes, limits: Mapping[str, Any], password: str) -> Pages: ...
    def __len__(self) -> int: ...
    def decode(self, index: int) -> tuple[NDArray[np.uint8], str]: ...

@final
class Recipe:
    def __new__(cls, imagenet: bool, config: bytes, changes: dict[str, Any]) -> Recipe: ...
    def apply(
        self, pixels: Tensor, layout: str
    ) -> tuple[NDArray[np.float32], float, float, float, float]: ...

@final
class Pdf:
    def __new__(cls, pages: Pages) -> Pdf: ...
    def save(self, path: str) -> None: ...

@final
class Pipeline:
    def __new__(
        cls, models: str, session_settings: Settings, options: dict[str, Any]
    ) -> Pipeline: ...
    @property
    def inherited(self) -> bool: ...
    def reports(self) -> dict[str, Report]: ...
    def read(
        self,
        pixels: Tensor,
        layout: str,
        allowed_characters: str,
        timeout: float | None,
        stop: Stop | None,
    ) -> dict[str, Any]: ...
    def read_page(
        self, pages: Pages, index: int, allowed_characters: str, pdf_text: bool, pdf: Pdf | None
    ) -> dict[str, Any]: ...
    def detect(self, pixels: Tensor, layout: str) -> list[Any]: ...
    def recognise(
        self, pixels: Tensor, layout: str, boxes: list[Any], allowed_characters: str
    ) -> list[Any]: ...

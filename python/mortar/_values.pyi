from collections.abc import Sequence
from typing import Any, final

from numpy.typing import DTypeLike, NDArray

@final
class Tensor:
    def __init__(self, source: Any) -> None: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def device(self) -> str: ...
    def tobytes(self) -> bytes: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...
    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

ELEMENT_NUMBERS: dict[str, int]

def borrow_memory(
    address: int, element: str, sizes: Sequence[int], cuda_device: int | None
) -> Tensor: ...
def address_of(tensor: Tensor) -> int: ...

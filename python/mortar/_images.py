"""Files, bytes, arrays and PIL images as the pixels that the OCR library takes."""

import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgumentError
from ._paths import StrPath, absolute
from ._reader import Pages
from ._values import Tensor


class PilImage(Protocol):
    def getbands(self) -> tuple[str, ...]: ...


Image = StrPath | bytes | NDArray[np.uint8] | PilImage
Pixels = tuple[Tensor, str]


def decode(image: Image, bgr: bool, options: Mapping[str, Any]) -> tuple[int, Iterator[Pixels]]:
    """Returns the number of pages, and the pages, each decoded when it is reached."""
    if isinstance(image, np.ndarray):
        return 1, iter([_from_array(image, bgr)])
    if "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        return 1, iter([_from_array(_pil_to_array(image), bgr=False)])
    if isinstance(image, bytes | bytearray | memoryview):
        pages = Pages(bytes(image), options)
    elif isinstance(image, str | os.PathLike):
        pages = Pages(absolute(image), options)
    else:
        raise TypeError(
            f"an image is a path, bytes, an array or a PIL image, got {type(image).__name__}"
        )
    return len(pages), (_from_array(pages.decode(index), bgr=False) for index in range(len(pages)))


def _from_array(array: NDArray[Any], bgr: bool) -> Pixels:
    colour = "bgr" if bgr else "rgb"
    layouts = {(): "grey", (1,): "grey", (3,): colour, (4,): f"{colour}a"}
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in layouts:
        raise InvalidArgumentError(
            "an image is uint8[height,width] or uint8[height,width,channels] with 1, 3 or 4 "
            f"channels, got {array.dtype}{list(array.shape)}"
        )
    return Tensor(array), layouts[array.shape[2:]]


def _pil_to_array(image: Any) -> NDArray[np.uint8]:
    """As a viewer shows it, like a file: EXIF orientation applied, and transparency kept."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # PIL's own conversion clips these to white
        return np.asarray(np.asarray(image) >> 8, dtype=np.uint8)
    if image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info:
        return np.asarray(image.convert("RGBA"))
    return np.asarray(image.convert("L" if image.mode in ("1", "L") else "RGB"))

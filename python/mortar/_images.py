"""Files, bytes, arrays and PIL images as the pixels that the C++ libraries take."""

import io
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgumentError
from ._paths import StrPath, absolute
from ._reader import Pages
from ._values import Tensor


class PilImage(Protocol):
    def getbands(self) -> tuple[str, ...]: ...


@runtime_checkable
class BinaryFile(Protocol):
    def read(self) -> bytes: ...


Image = StrPath | bytes | BinaryFile | NDArray[np.uint8] | PilImage
Pixels = tuple[Tensor, str]
Decoder = Callable[[int], tuple[Pixels, str]]
"""Gives the page at an index, and what is wrong with it."""

_ORIENTATION_TAG = 0x0112  # Pillow has a name for it only from 9.3


def decode(image: Image, bgr: bool, options: Mapping[str, Any]) -> tuple[int, Decoder]:
    """Returns the number of pages, and the way to them."""
    if is_decoded(image):
        pixels = _from_array(image, bgr) if isinstance(image, np.ndarray) else _from_pil(image)
        return 1, lambda _: (pixels, "")
    pages = open_file(image, options)

    def decode_page(index: int) -> tuple[Pixels, str]:
        array, damage = pages.decode(index)
        return _from_array(array, bgr=False), damage

    return len(pages), decode_page


def is_decoded(image: Image) -> bool:
    pil = sys.modules.get("PIL.Image")
    return isinstance(image, np.ndarray) or (pil is not None and isinstance(image, pil.Image))


def open_file(image: Image, options: Mapping[str, Any], password: str = "") -> Pages:
    if isinstance(image, BinaryFile) and not isinstance(image, os.PathLike):
        image = _contents(image)
    if isinstance(image, bytes | bytearray | memoryview):
        return Pages(bytes(image), options, password)
    if isinstance(image, str | os.PathLike):
        return Pages(absolute(image), options, password)
    raise TypeError(
        "an image is a path, bytes, an open file, an array or a PIL image, "
        f"got {type(image).__name__}"
    )


def _from_pil(image: Any) -> Pixels:
    return _from_array(_pil_to_array(image), bgr=False)


def _contents(file: BinaryFile) -> bytes:
    contents = None if isinstance(file, io.TextIOBase) else file.read()
    if not isinstance(contents, bytes):
        raise TypeError(f'an image must be opened with mode "rb" and read at once, got {file!r}')
    return contents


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
    """Like a file: upright, with square pixels, and with its transparency."""
    from PIL import ImageOps

    across, down = _pil_resolution(image)
    # Asked first, since a TIFF forgets its orientation when it loads.
    if image.getexif().get(_ORIENTATION_TAG) in (5, 6, 7, 8):
        across, down = down, across
    array = _pil_levels(ImageOps.exif_transpose(image))
    # The same ratios as in src/image/codecs.cpp.
    for axis, ratio in enumerate((across / down, down / across)):
        if 1.75 <= ratio < 4.5:
            array = array.repeat(int(ratio + 0.5), axis)
    return array


def _pil_resolution(image: Any) -> tuple[float, float]:
    """Pixels in any unit of length, across and down."""
    for key in ("dpi", "resolution", "jfif_density", "aspect"):
        match image.info.get(key):
            case (across, down) if across > 0 and down > 0:
                return float(across), float(down)
    return 1, 1


def _pil_levels(image: Any) -> NDArray[np.uint8]:
    if image.mode.startswith("I;16"):  # PIL's own conversion clips these to white
        return np.asarray(np.asarray(image) >> 8, dtype=np.uint8)
    if image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info:
        return np.asarray(image.convert("RGBA"))
    return np.asarray(image.convert("L" if image.mode in ("1", "L") else "RGB"))

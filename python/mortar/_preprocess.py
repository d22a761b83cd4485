"""From an image to a model's input."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _options, _paths
from ._errors import InvalidArgumentError, InvalidDataError, NotFoundError

if TYPE_CHECKING:
    from ._images import Image

# In the order of the C++ enumerations.
_CHOICES = {
    "fit": ("stretch", "crop", "letterbox"),
    "filter": ("bilinear", "bicubic"),
    "channels": ("grey", "rgb", "bgr"),
}


class Options(TypedDict, total=False):
    """The fields of `mortar::PreprocessOptions`. A size is (width, height), or a square's side."""

    size: int | tuple[int, int]
    fit: Literal["stretch", "crop", "letterbox"]
    resize_to: int | tuple[int, int]
    max_side: int
    filter: Literal["bilinear", "bicubic"]
    round_crop_down: bool
    padding: int
    channels: Literal["rgb", "bgr", "grey"]
    channels_last: bool
    scale: float
    mean: float | Sequence[float]
    deviation: float | Sequence[float]


@dataclass(frozen=True, eq=False)
class Preprocessed:
    """A model's input, and where the image lies in it.

    The point (x, y) of the image is at (left + x * scale_x, top + y * scale_y) in the tensor.
    """

    tensor: NDArray[np.float32]
    scale_x: float
    scale_y: float
    left: float
    top: float

    def to_image(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps points of the tensor back. The last axis holds x and y in turn, as a box does."""
        given = np.asarray(points, dtype=np.float64)
        if given.ndim == 0 or given.shape[-1] % 2:
            raise InvalidArgumentError(
                f"the last axis holds pairs of x and y, got the shape {list(given.shape)}"
            )
        pairs = (given.reshape(-1, 2) - (self.left, self.top)) / (self.scale_x, self.scale_y)
        return pairs.reshape(given.shape)


def preprocess(
    image: "Image",
    preset: _paths.StrPath | None = None,
    *,
    bgr: bool = False,
    **options: Unpack[Options],
) -> Preprocessed:
    """Resizes, crops or pads, and normalises an image, as torchvision does with a Pillow image.

    An image is a path, an open binary file, a file's bytes, a PIL image, or a uint8 array in RGB
    order (BGR with `bgr=True`). `preset` is "imagenet", or the path or address of a Hugging Face
    preprocessor_config.json. The options replace what it sets.
    """
    from . import _images, _reader  # they load the image codecs

    _options.refuse_unknown(options, Options.__annotations__)
    native = {name: _native(name, value) for name, value in options.items()}
    if preset is not None and "size" in native and "resize_to" not in native:
        raise InvalidArgumentError(
            "a preset resizes the image in its own way, which size alone would only cut or pad; "
            "give resize_to as well"
        )
    # A preset's mean and deviation are in RGB order, so the channels are swapped last.
    swaps = preset is not None and options.get("channels") == "bgr"
    if swaps:
        del native["channels"]
        native |= {name: native[name][::-1] for name in native.keys() & {"mean", "deviation"}}
    recipe = _reader.Recipe(preset == "imagenet", _config_file(preset), native)
    count, decode = _images.decode(image, bgr, {})
    if count > 1:
        raise InvalidArgumentError(f"the file has {count} pages; expected one image")
    pixels, damage = decode(0)
    if damage:
        raise InvalidDataError(damage)
    tensor, *place = recipe.apply(*pixels)
    if swaps:
        tensor = np.flip(tensor, 3 if options.get("channels_last") else 1).copy()
    return Preprocessed(tensor, *place)


def _config_file(preset: _paths.StrPath | None) -> bytes:
    if preset is None or preset == "imagenet":
        return b""
    if not _paths.is_remote(preset) and not os.path.exists(preset):
        raise NotFoundError(
            f'the preset {os.fspath(preset)!r} is neither "imagenet" nor a preprocessor_config.json'
        )
    return os.fsencode(_paths.local_file(os.fspath(preset)))


def _native(name: str, value: Any) -> Any:
    if name in _CHOICES:
        if value not in _CHOICES[name]:
            raise InvalidArgumentError(f"{name} is one of {_CHOICES[name]}, got {value!r}")
        return _CHOICES[name].index(value)
    if name == "padding" and not 0 <= value <= 255:
        raise InvalidArgumentError(f"padding is a grey level from 0 to 255, got {value!r}")
    count = {"size": 2, "resize_to": 2, "mean": 3, "deviation": 3}.get(name)
    if count is None:
        return value
    numbers = np.ravel(value)
    if len(numbers) not in (1, count) or numbers.dtype.kind not in ("iu" if count == 2 else "iuf"):
        kind = "whole number" if count == 2 else "number"
        raise InvalidArgumentError(f"{name} is one {kind} or {count} of them, got {value!r}")
    return np.broadcast_to(numbers, count).tolist()

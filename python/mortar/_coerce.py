"""The slow path of an input: everything that is not already a plain array."""

import contextlib
import functools
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._devices import DLPACK_CPU, dlpack_device
from ._errors import InvalidArgumentError, UnsupportedError
from ._info import ValueInfo, ValueType

# ONNX's names for the types that the ml_dtypes package adds to NumPy, and its own.
_SMALL_FLOATS = {
    "bfloat16": "bfloat16",
    "float8_e4m3fn": "float8_e4m3fn",
    "float8_e4m3fnuz": "float8_e4m3fnuz",
    "float8_e5m2": "float8_e5m2",
    "float8_e5m2fnuz": "float8_e5m2fnuz",
    "float8_e8m0": "float8_e8m0fnu",
}


@functools.cache
def small_float_dtype(element: str) -> np.dtype[Any] | None:
    try:
        scalar: type[np.generic] = getattr(import_module("ml_dtypes"), _SMALL_FLOATS[element])
    except (ImportError, KeyError, AttributeError):
        return None
    return np.dtype(scalar)


def element_name(dtype: np.dtype[Any]) -> str:
    for element, name in _SMALL_FLOATS.items():
        if dtype.name == name:
            return element
    raise TypeError(f"Mortar cannot pass an array of {dtype}")


def coerce(source: Any, info: ValueInfo | None) -> Any:
    """Returns None, a contiguous array or a DLPack tensor, a list of such, or (keys, values)."""
    try:
        return _coerce(source, info.type if info else None)
    except (TypeError, ValueError, OverflowError) as error:
        subject = f'input "{info.name}" expects {info.type}: ' if info else ""
        raise InvalidArgumentError(f"{subject}{error}") from None


def _coerce(source: Any, declared: ValueType | None) -> Any:
    if source is None:
        return None
    if declared and declared.item:
        if declared.kind == "sequence" and isinstance(source, list | tuple):
            return [_coerce(item, declared.item) for item in source]
        if declared.kind == "map" and isinstance(source, Mapping):
            keys = _from_python(list(source.keys()), declared.dtype)
            return keys, _from_python(list(source.values()), declared.item.dtype)
        declared = None
    if isinstance(source, np.ndarray | np.generic):
        return _contiguous(np.asarray(source))
    if hasattr(source, "__dlpack__"):
        return _exportable(source)
    if hasattr(source, "__array__") or declared is None:
        return _contiguous(np.asarray(source))
    return _from_python(source, declared.dtype)


def _exportable(source: Any) -> Any:
    """Read-only memory comes only through DLPack's versioned protocol, which NumPy speaks."""
    try:
        with contextlib.suppress(UnsupportedError):  # Mortar's own tensors need no export
            source.__dlpack__()
    except BufferError:
        if source.__dlpack_device__() == dlpack_device("Cpu"):
            return _contiguous(np.from_dlpack(source))
    return source


def _contiguous(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "O":
        for item in array.flat:
            if not isinstance(item, str | bytes):
                raise TypeError(f"got an object of type {type(item).__name__}")
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def _from_python(source: Any, element: str | None) -> NDArray[Any]:
    """Lists and numbers have no width, so they take the model's, unless their kind would change."""
    if element == "string":
        return _contiguous(np.array(source, dtype=object))
    dtype = small_float_dtype(element or "") or np.dtype(element)
    found = np.asarray(source)
    allowed = {"b": "b", "i": "biu", "u": "biu", "c": "biufc"}.get(dtype.kind, "biuf")
    if found.size and found.dtype.kind not in allowed:
        raise TypeError(f"got a {type(source).__name__} of {found.dtype}")
    converted = found.astype(dtype, order="C")
    if dtype.kind in "iu" and not np.array_equal(converted, found):
        raise OverflowError(f"a number is out of the range of {dtype}")
    return converted


def as_feed(inputs: Any) -> dict[str, Any]:
    if not hasattr(inputs, "keys"):
        raise TypeError(
            f"the inputs are a dict from name to value or a data frame, got {type(inputs).__name__}"
        )
    return dict(inputs)


def as_tensor(source: Any) -> Any:
    if not hasattr(source, "__dlpack__"):
        raise TypeError(f"expected an array or a DLPack tensor, got {type(source).__name__}")
    return source if isinstance(source, np.ndarray) else _exportable(source)


def as_buffer(name: str, target: Any) -> Any:
    """Refuses a target that could only be written through a copy."""
    if isinstance(target, np.ndarray):
        usable = target.flags.carray and target.dtype.isnative
    elif as_tensor(target) is not target:
        usable = False  # it is read-only
    else:  # the core itself refuses strides on a device
        on_host = target.__dlpack_device__()[0] == DLPACK_CPU
        usable = not on_host or np.from_dlpack(target).flags.c_contiguous
    if not usable:
        raise InvalidArgumentError(
            f'the buffer of output "{name}" must be writable, contiguous and in native byte order'
        )
    return target

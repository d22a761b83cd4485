"""The onnxruntime package's OrtValue."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _coerce, _values
from ._errors import InvalidArgumentError, UnsupportedError
from ._hook.options import LEAST_MODEL
from ._session import Session
from ._values import Tensor

_RENAMED_ELEMENTS = {"float32": "float", "float64": "double"}
_ELEMENT_NAMES = {number: name for name, number in _values.ELEMENT_NUMBERS.items()}


class OrtValue:
    """A tensor in host memory or on a device, or any other result of a run."""

    def __init__(self, held: Any) -> None:
        self._held = held

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        """On the CPU it shares the memory of a contiguous array."""
        if not isinstance(numpy_obj, np.ndarray):
            raise TypeError(f"expected a NumPy array, got {type(numpy_obj).__name__}")
        array = _coerce.coerce(numpy_obj, None)
        if device_type == "cpu":
            return cls(array)
        session = _session_on(device_type, device_id)
        return cls(session.upload(array, session.devices[0]))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        name = element_name(element_type)
        zeros = np.zeros(shape, _coerce.small_float_dtype(name) or name)
        return cls.ortvalue_from_numpy(zeros, device_type, device_id)

    @classmethod
    def from_dlpack(cls, data: Any) -> "OrtValue":
        return cls(Tensor(data))

    def numpy(self) -> NDArray[Any]:
        """Host memory is shared, and a device's is copied."""
        if self.device_name() == "cpu":
            return np.asarray(self._held)
        number = int(self._held.device.partition(":")[2])
        array: NDArray[Any] = _session_on(self.device_name(), number).download(self._held)
        return array

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        if self.device_name() != "cpu":
            raise UnsupportedError("only host memory can be updated in place; bind a new OrtValue")
        own, new = self.numpy(), np.asarray(data)
        if (own.dtype, own.size) != (new.dtype, new.size):
            raise InvalidArgumentError(
                f"expected {own.size} elements of {own.dtype}, got {new.size} of {new.dtype}"
            )
        own[...] = new.reshape(own.shape)

    def shape(self) -> list[int]:
        return list(self._tensor().shape)

    def data_type(self) -> str:
        return f"tensor({element_text(self._tensor().dtype)})"

    def element_type(self) -> int:
        return _values.ELEMENT_NUMBERS[self._tensor().dtype]

    def data_ptr(self) -> int:
        return _values.address_of(self._tensor())

    def device_name(self) -> str:
        # "Cuda:0" and "WebGPU_Buffer:0" become "cuda" and "webgpu".
        name = self._tensor().device.partition(":")[0].partition("_")[0].lower()
        return "cpu" if name.endswith("pinned") else name

    def has_value(self) -> bool:
        return self._held is not None

    def is_tensor(self) -> bool:
        return isinstance(self._held, np.ndarray | Tensor)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._held, list)

    def is_sparse_tensor(self) -> bool:
        return False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self._tensor().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tensor().__dlpack_device__()

    def _tensor(self) -> Tensor:
        if not self.is_tensor():
            raise InvalidArgumentError(f"the value is no tensor, but a {type(self._held).__name__}")
        return self._held if isinstance(self._held, Tensor) else Tensor(self._held)


def element_name(element_type: Any) -> str:
    """Mortar's name for a NumPy type, or for ONNX's number of a type."""
    if isinstance(element_type, int):
        if element_type not in _ELEMENT_NAMES:
            raise InvalidArgumentError(f"ONNX has no element type {element_type}")
        return _ELEMENT_NAMES[element_type]
    dtype = np.dtype(element_type)
    return dtype.name if dtype.name in _values.ELEMENT_NUMBERS else _coerce.element_name(dtype)


def element_text(name: str) -> str:
    """As the runtime writes it."""
    return _RENAMED_ELEMENTS.get(name, name).replace("_", "")


@functools.cache
def _session_on(device_type: str, device_id: int) -> Session:
    """Only a session can reach a device's memory."""
    options = {"device_id": device_id} if device_id else {}
    return Session(LEAST_MODEL, providers=(device_type, options), threads=1)

"""The onnxruntime package's IOBinding."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from . import _values
from ._errors import InvalidArgumentError, UnsupportedError
from ._official_value import OrtValue, element_name
from ._run import Binding, Model, Stop
from ._values import Tensor


class IOBinding:
    """Inputs and outputs that stay bound across runs. Memory given by address must outlive them."""

    def __init__(self, session: Model) -> None:
        self._binding = Binding(session)
        self._settings = session._settings  # which are new after set_providers
        self._devices = session.devices
        self._outputs: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self._binding.bind_input(name, arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._binding.bind_input(name, ortvalue._held)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        tensor = _at_address(device_type, device_id, element_type, shape, buffer_ptr)
        self._binding.bind_input(name, tensor)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._binding.bind_output(name, ortvalue._held)
        self._outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without a buffer, each run makes a new tensor on that device."""
        if buffer_ptr is None:
            self._binding.bind_output(name, self._device(device_type, device_id))
            self._outputs[name] = OrtValue(None)
        elif element_type is None or shape is None:
            raise InvalidArgumentError(f'the buffer of "{name}" needs an element_type and a shape')
        else:
            tensor = _at_address(device_type, device_id, element_type, shape, buffer_ptr)
            self.bind_ortvalue_output(name, OrtValue(tensor))

    def get_outputs(self) -> list[OrtValue]:
        return list(self._outputs.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [
            value.numpy().copy() if value.is_tensor() else value._held
            for value in self._outputs.values()
        ]

    def clear_binding_inputs(self) -> None:
        self._binding._clear(inputs=True, outputs=False)

    def clear_binding_outputs(self) -> None:
        self._binding._clear(inputs=False, outputs=True)
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        self._binding._synchronize(inputs=True)

    def synchronize_outputs(self) -> None:
        self._binding._synchronize(inputs=False)

    def _run(self, session: Model, stop: Stop, tag: str, config: Mapping[str, str]) -> None:
        if session._settings is not self._settings:
            raise InvalidArgumentError(
                "the binding is another session's, or was made before set_providers"
            )
        results = self._binding._run_tagged(stop, tag, config)
        self._outputs = {name: OrtValue(result) for name, result in results.items()}

    def _device(self, kind: str, number: int) -> str:
        """The session's name for it. Failing that, one that the binding will refuse."""
        if kind == "cpu":
            return kind
        alike = (name for name in self._devices if name.lower().startswith(kind))
        return next((name for name in alike if name.endswith(f":{number}")), f"{kind}:{number}")


def _at_address(
    device_type: str, device_id: int, element_type: Any, shape: Sequence[int], address: int
) -> Tensor:
    if device_type not in ("cpu", "cuda"):
        raise UnsupportedError(f"memory on {device_type} cannot be bound by address; use OrtValue")
    element = element_name(element_type)
    if element == "string":
        raise InvalidArgumentError("strings cannot be bound by address")
    if not address and 0 not in shape:
        raise InvalidArgumentError("the buffer's address is null")
    cuda_device = (device_id or 0) if device_type == "cuda" else None
    return _values.borrow_memory(address, element, shape, cuda_device)

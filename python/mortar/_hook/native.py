"""fast-cpu in the official package's runtime, by way of libmortar_onnxruntime.so."""

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

PROVIDER = "MortarFastCpu"
_LONGEST_OUTCOME = 1000

_own_devices: list[Any] = []


class FastCpu:
    """Registered for good, since sessions need it. It takes nodes only inside `invite`."""

    def __init__(self, bindings: Any, folder: str) -> None:
        path = os.path.join(folder, "libmortar_onnxruntime.so")
        self._library = ctypes.CDLL(path)
        if not self.devices(bindings):
            bindings.register_execution_provider_library("mortar_onnxruntime", path)
            _own_devices.extend(_fast_cpu_devices(bindings))
            _hide_from_lists(bindings)

    @staticmethod
    def devices(bindings: Any) -> list[Any]:
        return _fast_cpu_devices(bindings)[:1]

    def invite(self, load: Callable[[], None]) -> str:
        """Returns what it took of the model that `load` loads."""
        outcome = ctypes.create_string_buffer(_LONGEST_OUTCOME)
        self._library.MortarInviteFastCpu()
        try:
            load()
        finally:
            self._library.MortarDismissFastCpu(outcome, ctypes.c_size_t(len(outcome)))
        return outcome.value.decode(errors="replace")


def _fast_cpu_devices(bindings: Any) -> list[Any]:
    return [device for device in bindings.get_ep_devices() if device.ep_name == PROVIDER]


def is_hidden(bindings: Any) -> bool:
    """Whether fast-cpu is there only because of Mortar, and not by the program's own hand."""
    return bool(_own_devices) and _fast_cpu_devices(bindings) == _own_devices


def _hide_from_lists(bindings: Any) -> None:
    """Programs take an unknown provider for a GPU, and one that adds fast-cpu would find two."""

    @functools.wraps(bindings.get_ep_devices)
    def get_ep_devices() -> list[Any]:
        return [device for device in bindings.get_ep_devices() if device not in _own_devices]

    @functools.wraps(bindings.get_available_providers)
    def get_available_providers() -> list[str]:
        hidden = PROVIDER if is_hidden(bindings) else None
        return [name for name in bindings.get_available_providers() if name != hidden]

    package = vars(sys.modules["onnxruntime"])
    for function in (get_ep_devices, get_available_providers):
        # Another library's replacement stays.
        if package.get(function.__name__) is getattr(bindings, function.__name__):
            package[function.__name__] = function


def record(model: str, outcome: str) -> None:
    """Tells `mortar exec`, as src/accelerate/names.hpp describes."""
    with contextlib.suppress(KeyError, OSError):
        file = os.open(os.environ["MORTAR_EXEC_JOURNAL"], os.O_WRONLY | os.O_APPEND)
        with open(file, "wb", buffering=0) as journal:
            journal.write(os.fsencode(f"{model}\0{outcome}\0"))

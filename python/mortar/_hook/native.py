"""fast-cpu in the official package's runtime, by way of libmortar_onnxruntime.so."""

import contextlib
import ctypes
import os
from collections.abc import Callable
from typing import Any

PROVIDER = "MortarFastCpu"
_LONGEST_OUTCOME = 1000


class FastCpu:
    """Registered for good, since sessions need it. It takes nodes only inside `invite`."""

    def __init__(self, bindings: Any, folder: str) -> None:
        path = os.path.join(folder, "libmortar_onnxruntime.so")
        self._library = ctypes.CDLL(path)
        if not self.devices(bindings):
            bindings.register_execution_provider_library("mortar_onnxruntime", path)

    @staticmethod
    def devices(bindings: Any) -> list[Any]:
        return [device for device in bindings.get_ep_devices() if device.ep_name == PROVIDER][:1]

    def invite(self, load: Callable[[], None]) -> str:
        """Returns what it took of the model that `load` loads."""
        outcome = ctypes.create_string_buffer(_LONGEST_OUTCOME)
        self._library.MortarInviteFastCpu()
        try:
            load()
        finally:
            self._library.MortarDismissFastCpu(outcome, ctypes.c_size_t(len(outcome)))
        return outcome.value.decode(errors="replace")


def record(model: str, outcome: str) -> None:
    """Tells `mortar exec`, as src/accelerate/names.hpp describes."""
    with contextlib.suppress(KeyError, OSError):
        file = os.open(os.environ["MORTAR_EXEC_JOURNAL"], os.O_WRONLY | os.O_APPEND)
        with open(file, "wb", buffering=0) as journal:
            journal.write(os.fsencode(f"{model}\0{outcome}\0"))

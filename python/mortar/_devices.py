"""The names of devices, such as "Cuda:0"."""

from collections.abc import Sequence

from ._errors import InvalidArgumentError

DLPACK_CPU = 1
_DLPACK_DEVICES = {"Cuda": 2, "CudaPinned": 3, "Hip": 10}


def dlpack_device(device: str) -> tuple[int, int]:
    kind, _, number = device.partition(":")
    return _DLPACK_DEVICES.get(kind, DLPACK_CPU), int(number or 0)


def device_index(name: str, devices: Sequence[str]) -> int:
    """Finds "Cuda:0" by that name, or as "cuda"."""
    for index, device in enumerate(devices):
        if name.lower() in (device.lower(), device.lower().partition(":")[0]):
            return index
    raise InvalidArgumentError(f"the session has no device {name!r}; it has {', '.join(devices)}")

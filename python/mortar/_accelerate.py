"""fast-cpu for programs that use the onnxruntime package."""

import importlib
import os
import sys
from typing import Literal, get_args

from . import _hook, _paths
from ._errors import InvalidArgumentError, UnsupportedError

Precision = Literal["exact", "bf16", "int8"]


def accelerate(*, precision: Precision | None = None) -> _hook.Acceleration:
    """From now on, the CPU sessions of the onnxruntime package in this process use fast-cpu.

    They stay that package's own objects. The result has `undo()` and `loads`. `precision` is
    fast-cpu's option; without it, MORTAR_FAST_CPU_PRECISION decides, and the default is exact.
    """
    if precision is not None and precision not in get_args(Precision):
        expected = ", ".join(get_args(Precision))
        raise InvalidArgumentError(f"precision is {precision!r}; expected one of {expected}")
    if sys.platform != "linux":
        raise UnsupportedError(
            "mortar.accelerate() works on Linux only; use mortar.InferenceSession here"
        )
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        sessions = importlib.import_module("onnxruntime.capi.onnxruntime_inference_collection")
    except ModuleNotFoundError as error:
        raise UnsupportedError(
            f"mortar.accelerate() speeds up the onnxruntime package, which does not load: {error}"
        ) from error
    # Under `mortar exec`, a copy of the hook is in place already.
    hook = sys.modules.get("_mortar_hook", _hook)
    folder = str(_paths.PACKAGE / "lib")
    acceleration: _hook.Acceleration = hook.Acceleration(sessions, folder, precision)
    return acceleration

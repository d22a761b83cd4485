"""fast-cpu for programs that use the onnxruntime package."""

import importlib
import os
import sys

from . import _hook, _paths
from ._errors import UnsupportedError


def accelerate() -> _hook.Acceleration:
    """From now on, the CPU sessions of the onnxruntime package in this process use fast-cpu.

    They stay that package's own objects. The result has `undo()` and `loads`.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        sessions = importlib.import_module("onnxruntime.capi.onnxruntime_inference_collection")
    except ModuleNotFoundError as error:
        raise UnsupportedError(
            f"mortar.accelerate() speeds up the onnxruntime package, which does not load: {error}"
        ) from error
    # Under `mortar exec`, a copy of the hook is in place already.
    hook = sys.modules.get("_mortar_hook", _hook)
    acceleration: _hook.Acceleration = hook.Acceleration(sessions, str(_paths.PACKAGE / "lib"))
    return acceleration

"""Mortar as the onnxruntime package, for libraries that import that themselves.

import sys, mortar.onnxruntime
sys.modules["onnxruntime"] = mortar.onnxruntime
"""

from .. import (
    ExecutionMode,
    GraphOptimizationLevel,
    InferenceSession,
    IOBinding,
    ModelMetadata,
    NodeArg,
    OrtValue,
    RunOptions,
    SessionOptions,
    _paths,
    _settings,
    disable_telemetry_events,
    get_available_providers,
    get_device,
    preload_dlls,
    set_default_logger_severity,
)
from . import capi

__all__ = [
    "ExecutionMode", "GraphOptimizationLevel", "IOBinding", "InferenceSession", "ModelMetadata",
    "NodeArg", "OrtValue", "RunOptions", "SessionOptions", "capi", "disable_telemetry_events",
    "get_available_providers", "get_device", "preload_dlls", "set_default_logger_severity",
]  # fmt: skip

__version__ = _settings.runtime_version()

# Its tools, such as quantization and transformers, are plain Python and work with these sessions.
__path__ += _paths.installed_package()

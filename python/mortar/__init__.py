"""Run ONNX models. `mortar.ocr` reads text, and `mortar.ray` spreads both over a cluster."""

import importlib
import os
import sys
from typing import TYPE_CHECKING

if sys.platform == "win32":
    # Windows has no rpath by which the compiled modules could find Mortar's libraries.
    os.add_dll_directory(os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin"))

from . import _settings, capi
from ._accelerate import accelerate
from ._errors import (
    CancelledError,
    Error,
    InvalidArgumentError,
    InvalidDataError,
    NotFoundError,
    ProviderError,
    RunError,
    TimedOutError,
    UnsupportedError,
)
from ._info import Fallback, Metadata, PrecisionUse, Report, ValueInfo, ValueType
from ._official import (
    InferenceSession,
    ModelMetadata,
    NodeArg,
    disable_telemetry_events,
    get_available_providers,
    get_device,
    preload_dlls,
    set_default_logger_severity,
)
from ._official_binding import IOBinding
from ._official_options import ExecutionMode, GraphOptimizationLevel, RunOptions, SessionOptions
from ._official_value import OrtValue
from ._options import Verification
from ._paths import fast_cpu_library, fetch
from ._preprocess import Preprocessed, preprocess
from ._run import Binding, Loop, Stop
from ._session import Session
from ._values import Tensor

__version__ = _settings.VERSION

__all__ = [
    "Binding",
    "CancelledError",
    "Error",
    "ExecutionMode",
    "Fallback",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgumentError",
    "InvalidDataError",
    "Loop",
    "Metadata",
    "NotFoundError",
    "PrecisionUse",
    "Preprocessed",
    "ProviderError",
    "Report",
    "RunError",
    "RunOptions",
    "Session",
    "SessionOptions",
    "Stop",
    "Tensor",
    "TimedOutError",
    "UnsupportedError",
    "ValueInfo",
    "ValueType",
    "Verification",
    "fast_cpu_library",
    "fetch",
    "get_available_providers",
    "get_device",
    "preprocess",
    "set_default_logger_severity",
]  # fmt: skip
__all__ += [
    "IOBinding", "ModelMetadata", "NodeArg", "OrtValue", "accelerate", "capi",
    "disable_telemetry_events", "preload_dlls",
]  # fmt: skip

if TYPE_CHECKING:
    from . import ocr as ocr
    from . import ray as ray
else:

    def __getattr__(name: str) -> object:
        """Loads the image codecs and Ray only for the programs that use them."""
        if name in ("ocr", "ray"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "ocr"]

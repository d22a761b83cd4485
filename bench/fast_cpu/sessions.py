"""Sessions of the official Python package, with and without the provider."""

import functools
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from bench.common import BUILD

PROVIDER = "MortarFastCpu"
LIBRARY = BUILD / "lib" / "libmortar_fast_cpu.so"


@functools.cache
def device() -> onnxruntime.OrtEpDevice:
    onnxruntime.register_execution_provider_library(PROVIDER, str(LIBRARY))
    return next(found for found in onnxruntime.get_ep_devices() if found.ep_name == PROVIDER)


def stock_options(threads: int = 1) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return options


def unoptimised_options() -> onnxruntime.SessionOptions:
    options = stock_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def fast_options(threads: int = 1, isa: str = "") -> onnxruntime.SessionOptions:
    options = stock_options(threads)
    options.add_provider_for_devices([device()], {"isa": isa} if isa else {})
    return options


def load(model: Path | bytes, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    """Without the package's habit of trying again on the stock provider after an error."""
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)

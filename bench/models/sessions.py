"""Sessions of the official Python package, with and without the provider."""

import functools
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from bench.common import BUILD

PROVIDER = "MortarFastCpu"
LIBRARY = BUILD / "lib" / "libmortar_fast_cpu.so"


def device(library: Path = LIBRARY) -> onnxruntime.OrtEpDevice:
    """Several builds of the library can be loaded side by side."""
    return register(str(library.resolve()))


@functools.cache
def register(library: str) -> onnxruntime.OrtEpDevice:
    onnxruntime.register_execution_provider_library(library, library)
    devices = onnxruntime.get_ep_devices()
    return next(found for found in devices if found.ep_metadata.get("library_path") == library)


def stock_options(threads: int = 1) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return options


def unoptimised_options() -> onnxruntime.SessionOptions:
    options = stock_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def fast_options(
    threads: int = 1, isa: str = "", library: Path = LIBRARY, precision: str = "exact"
) -> onnxruntime.SessionOptions:
    options = stock_options(threads)
    options.add_provider_for_devices([device(library)], {"isa": isa, "precision": precision})
    return options


def with_exact_sums(options: onnxruntime.SessionOptions) -> onnxruntime.SessionOptions:
    """As Mortar sets it: without VNNI, the runtime's fastest 8-bit products can saturate."""
    if lacks_vnni():
        options.add_session_config_entry("session.x64quantprecision", "1")
    return options


def lacks_vnni() -> bool:
    flags = set(Path("/proc/cpuinfo").read_text(encoding="utf-8").split())
    widest = "avx512_vnni" if "avx512bw" in flags else "avx_vnni"
    return "sse2" in flags and widest not in flags


def load(model: Path | bytes, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    """Without the package's habit of trying again on the stock provider after an error."""
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)

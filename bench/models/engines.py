"""The engines that are compared, each as a function from a model's inputs to its outputs."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.models import sessions
from bench.workloads import Feeds

# OpenVINO reports each import to its makers, unless it cannot import this package.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

Engine = Callable[[Feeds], Any]
STOCK, OPENVINO, BASELINE, FAST = "stock", "OpenVINO", "baseline", "fast-cpu"
READ_LOOP, OPENVINO_BF16 = "read loop", "OpenVINO, bf16"


@dataclass(frozen=True)
class Setting:
    threads: int
    isa: str
    baseline: Path | None  # another build's plug-in library
    openvino: bool = True

    @property
    def peers(self) -> list[str]:
        return [STOCK, *[OPENVINO] * self.openvino, *[BASELINE] * bool(self.baseline)]


def limit_openvino_to_avx2() -> None:
    """For the whole process, and only before the first model is compiled."""
    os.environ.update(ONEDNN_MAX_CPU_ISA="AVX2", OV_CPU_MAX_ISA="AVX2")


def openvino_has_bf16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def openvino_engine(
    model: Path, threads: int, only_feeds: Feeds | None, precision: str = "f32"
) -> Engine:
    """At its best: with no copies, and compiled for the input shapes where they never change."""
    core = openvino.Core()
    network = core.read_model(model)
    if only_feeds:
        network.reshape({name: list(value.shape) for name, value in only_feeds.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda feeds: request.infer(feeds, share_inputs=True, share_outputs=True)


def runtime_engine(model: Path, options: Any) -> Engine:
    session = sessions.load(model, sessions.with_exact_sums(options))
    return lambda feeds: session.run(None, feeds)


def read_loop(size: int, threads: int) -> Engine:
    """Only reads that many bytes, which is the least that a decoder's step has to do."""
    parts = np.array_split(np.ones(size // 4, np.int32), threads)
    pool = ThreadPoolExecutor(threads)

    def read(_: Feeds) -> list[Any]:
        others = pool.map(np.max, parts[1:])
        return [np.max(parts[0]), *others]

    return read


def load(model: Path, setting: Setting, only_feeds: Feeds | None = None) -> dict[str, Engine]:
    threads, isa = setting.threads, setting.isa
    engines = {
        STOCK: runtime_engine(model, sessions.stock_options(threads)),
        FAST: runtime_engine(model, sessions.fast_options(threads, isa)),
    }
    if setting.openvino:
        engines[OPENVINO] = openvino_engine(model, threads, only_feeds)
    if setting.baseline:
        options = sessions.fast_options(threads, isa, setting.baseline)
        engines[BASELINE] = runtime_engine(model, options)
    return engines

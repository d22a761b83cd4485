"""The engines that are compared, each as a function from a model's inputs to its outputs."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.models import sessions
from bench.workloads import Feeds

# OpenVINO reports each import to its makers, unless it cannot import this package.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

Engine = Callable[[Feeds], Any]
STOCK, OPENVINO, BASELINE, FAST = "stock", "OpenVINO", "baseline", "fast-cpu"


@dataclass(frozen=True)
class Setting:
    threads: int
    isa: str
    baseline: Path | None  # another build's plug-in library

    @property
    def peers(self) -> list[str]:
        return [STOCK, OPENVINO, BASELINE] if self.baseline else [STOCK, OPENVINO]


def limit_openvino_to_avx2() -> None:
    """For the whole process, and only before the first model is compiled."""
    os.environ.update(ONEDNN_MAX_CPU_ISA="AVX2", OV_CPU_MAX_ISA="AVX2")


def openvino_engine(model: Path, threads: int, only_feeds: Feeds | None) -> Engine:
    """At its best: with no copies, and compiled for the input shapes where they never change."""
    core = openvino.Core()
    network = core.read_model(model)
    if only_feeds:
        network.reshape({name: list(value.shape) for name, value in only_feeds.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda feeds: request.infer(feeds, share_inputs=True, share_outputs=True)


def runtime_engine(model: Path, options: Any) -> Engine:
    session = sessions.load(model, options)
    return lambda feeds: session.run(None, feeds)


def load(model: Path, setting: Setting, only_feeds: Feeds | None = None) -> dict[str, Engine]:
    threads, isa = setting.threads, setting.isa
    engines = {
        STOCK: runtime_engine(model, sessions.stock_options(threads)),
        OPENVINO: openvino_engine(model, threads, only_feeds),
        FAST: runtime_engine(model, sessions.fast_options(threads, isa)),
    }
    if setting.baseline:
        options = sessions.fast_options(threads, isa, setting.baseline)
        engines[BASELINE] = runtime_engine(model, options)
    return engines

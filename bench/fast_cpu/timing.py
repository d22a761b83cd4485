"""Time one model on the stock provider, fast-cpu and OpenVINO, in turns."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.fast_cpu import sessions
from bench.workloads import Feeds

# OpenVINO reports each import to its makers, unless it cannot import this package.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

Engine = Callable[[], Any]


class Timing(NamedTuple):
    """Median seconds a run, and how far fast-cpu's output is from stock's."""

    stock: float
    fast: float
    openvino: float
    error: float


def openvino_engine(model: Path, feeds: Feeds, threads: int) -> Engine:
    """At its best: compiled for the one input shape, and with no copies."""
    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: list(value.shape) for name, value in feeds.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True)


def take_turn(engine: Engine) -> list[float]:
    # The threads of the engine before spin for a while, and it has had the caches.
    time.sleep(0.05)
    engine()
    seconds: list[float] = []
    end = time.perf_counter() + 0.08
    while time.perf_counter() < end:
        start = time.perf_counter()
        engine()
        seconds.append(time.perf_counter() - start)
    return seconds


def measure(model: Path, feeds: Feeds, threads: int, isa: str, rounds: int) -> Timing:
    stock = sessions.load(model, sessions.stock_options(threads))
    fast = sessions.load(model, sessions.fast_options(threads, isa))
    expected, actual = stock.run(None, feeds)[0], fast.run(None, feeds)[0]
    error = float(np.abs(actual - expected).max() / np.abs(expected).max())
    engines: list[Engine] = [
        lambda: stock.run(None, feeds),
        lambda: fast.run(None, feeds),
        openvino_engine(model, feeds, threads),
    ]
    seconds: list[list[float]] = [[] for _ in engines]
    for _ in range(rounds):
        for engine, samples in zip(engines, seconds, strict=True):
            samples += take_turn(engine)
    stock_time, fast_time, openvino_time = map(statistics.median, seconds)
    return Timing(stock_time, fast_time, openvino_time, error)

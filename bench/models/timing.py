"""Time a model on each engine. They take turns, so a change in the machine's speed falls on all."""

import statistics
import time
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from bench.models import engines, sessions
from bench.models.catalogue import Model
from bench.models.engines import FAST, READ_LOOP, STOCK, Engine, Setting
from bench.workloads import Feeds

SPIN_SECONDS = 0.05  # for which an engine's threads stay busy after its turn
TURN_SECONDS = 0.1
LENGTHS_A_TURN = 2


class Timing(NamedTuple):
    seconds: dict[str, float]  # a call, for each engine
    error: float  # of fast-cpu against stock


def timed(engine: Engine, feeds: Feeds) -> tuple[float, Any]:
    start = time.perf_counter()
    outputs = engine(feeds)
    return time.perf_counter() - start, outputs


def take_turn(engine: Engine, feeds: Feeds, threads: int) -> list[float]:
    if threads > 1:
        time.sleep(SPIN_SECONDS)
    seconds: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while time.perf_counter() < end:
        seconds.append(timed(engine, feeds)[0])
    return seconds


def worst(errors: list[float]) -> float:
    """Unlike max, this keeps a NaN."""
    return float(np.max(errors))


def compare(model: Model, outputs: dict[str, Any]) -> float:
    return worst([model.error(*pair) for pair in zip(outputs[FAST], outputs[STOCK], strict=True)])


def fastest(loaded: dict[str, Engine], feeds: Feeds, threads: int, rounds: int) -> dict[str, float]:
    """The fastest call on the same input. A shared host slows whole turns, and only ever adds."""
    seconds: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        for name, engine in loaded.items():
            seconds[name] += take_turn(engine, feeds, threads)
    return {name: min(taken) for name, taken in seconds.items()}


def one_shape(model: Model, setting: Setting, rounds: int) -> Timing:
    feeds = model.feeds()
    loaded = engines.load(model.find(), setting, feeds)
    error = compare(model, {name: engine(feeds) for name, engine in loaded.items()})
    return Timing(fastest(loaded, feeds, setting.threads, rounds), error)


def against_float32(
    model: Model, setting: Setting, rounds: int, bytes_read: int = 0
) -> tuple[dict[str, float], dict[str, float]]:
    """Each engine's time, and its first output's distance from stock's on the float32 original."""
    feeds = model.feeds()
    original = (model.original or model).find()
    expected = engines.runtime_engine(original, sessions.stock_options())(feeds)[0]
    loaded = engines.load(model.find(), setting, feeds)
    distances = {name: model.distance(run(feeds)[0], expected) for name, run in loaded.items()}
    if bytes_read:
        loaded[READ_LOOP] = engines.read_loop(bytes_read, setting.threads)
    return fastest(loaded, feeds, setting.threads, rounds), distances


def changing_lengths(model: Model, setting: Setting, rounds: int) -> Timing:
    """The mean time of a call on a length that the engine has not seen before."""
    loaded = engines.load(model.find(), setting)
    longest = model.feeds(model.stream[-1])
    for engine in loaded.values():
        engine(longest)
    lengths = np.random.default_rng(0).permutation(model.stream[:-1])[: rounds * LENGTHS_A_TURN]
    seconds: dict[str, list[float]] = defaultdict(list)
    errors = []
    for first in range(0, len(lengths), LENGTHS_A_TURN):
        calls = [model.feeds(length) for length in lengths[first : first + LENGTHS_A_TURN]]
        outputs: list[dict[str, Any]] = [{} for _ in calls]
        for name, engine in loaded.items():
            time.sleep(SPIN_SECONDS)
            for feeds, results in zip(calls, outputs, strict=True):
                took, results[name] = timed(engine, feeds)
                seconds[name].append(took)
        errors += [compare(model, results) for results in outputs]
    return Timing({name: statistics.mean(taken) for name, taken in seconds.items()}, worst(errors))

"""Times the same models on each backend, and prints the table of docs/backends.md."""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mortar
import numpy as np

from bench.common import BUILD, medians, print_heading, print_row
from bench.workloads import workloads

RUNTIMES: dict[str, dict[str, Any]] = {
    "ONNX Runtime, `cpu`": {"providers": ["cpu"]},
    "tract": {"runtime": BUILD / "lib/libmortar_tract.so"},
    "candle": {"runtime": BUILD / "lib/libmortar_candle.so"},
}


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def compare(name: str, model: Path, feed: dict[str, Any], threads: int, rounds: int) -> None:
    runs = {}
    for runtime, options in RUNTIMES.items():
        try:
            session = mortar.Session(model, threads=threads, **options)
        except mortar.UnsupportedError:
            continue
        runs[runtime] = functools.partial(session.run, feed)

    # The first run warms each up, and shows that it does the same work.
    expected, *others = (next(iter(run().values())) for run in runs.values())
    for output in others:
        np.testing.assert_allclose(output, expected, atol=1e-3)
    times = medians([functools.partial(milliseconds, run) for run in runs.values()], rounds)
    cells = {
        runtime: f"{each:,.1f} ms ({each / times[0]:.1f}×)"
        for runtime, each in zip(runs, times, strict=True)
    }
    print_row(name, threads, *(cells.get(runtime, "refused") for runtime in RUNTIMES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    print_heading("Model", "Threads", *RUNTIMES)
    for name, (model, feed) in workloads().items():
        for threads in (1, 2):
            compare(name, model, feed, threads, rounds)


if __name__ == "__main__":
    main()

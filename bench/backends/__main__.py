"""Times the same models on each backend, and prints the table of docs/backends.md."""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mortar
import numpy as np

from bench.python.__main__ import ASSETS, ROOT, medians, print_row

RUNTIMES: dict[str, dict[str, Any]] = {
    "ONNX Runtime, `cpu`": {"providers": ["cpu"]},
    "tract": {"runtime": ROOT / "build/release/lib/libmortar_tract.so"},
    "candle": {"runtime": ROOT / "build/release/lib/libmortar_candle.so"},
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
    random = np.random.default_rng(0)
    ids = random.integers(1000, 20000, (1, 128))
    models: dict[str, tuple[Path, dict[str, Any]]] = {
        "MiniLM-L6, 128 tokens": (
            mortar.fetch("hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx"),
            {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0},
        ),
        "PP-OCRv4 recogniser, 48 × 320": (
            ASSETS / "ocr-v4/ch_PP-OCRv4_rec_infer.onnx",
            {"x": random.random((1, 3, 48, 320), np.float32)},
        ),
    }
    print_row("Model", "Threads", *RUNTIMES, heading=True)
    for name, (model, feed) in models.items():
        for threads in (1, 2):
            compare(name, model, feed, threads, rounds)


if __name__ == "__main__":
    main()

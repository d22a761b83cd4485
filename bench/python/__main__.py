"""Times the Python package beside the official one, for the tables of docs/performance.md."""

import argparse
import functools
import os
import time
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import mortar
import numpy as np
import onnx
import onnxruntime

from bench.common import RECEIPT, asset, medians, print_heading, print_row

ADD_ONE = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
    g (float[a,b] x) => (float[a,b] y) <float one = {1}> { y = Add(x, one) }""").SerializeToString()


def open_on(package: Any, model: bytes | Path, threads: int) -> Any:
    options = package.SessionOptions()
    options.intra_op_num_threads = threads
    return package.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def microseconds(statement: str, names: dict[str, Any], calls: int) -> float:
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(max(calls // 4, 2))
    return timer.timeit(calls) / calls * 1e6


def compare_calls() -> None:
    names = {
        "theirs": open_on(onnxruntime, ADD_ONE, threads=0),
        "theirs_unpinned": open_on(onnxruntime, ADD_ONE, threads=len(os.sched_getaffinity(0))),
        "drop_in": open_on(mortar, ADD_ONE, threads=0),
        "session": mortar.Session(ADD_ONE),
    }
    # By default it pins its threads to cores, which is sometimes slower. Its better time counts.
    official = ["theirs.run(None, {'x': x})", "theirs_unpinned.run(None, {'x': x})"]
    statements = {
        "`InferenceSession.run`": "drop_in.run(None, {'x': x})",
        "`Session.run`": "session.run({'x': x})",
        "`session(x)`": "session(x)",
    }
    print_heading("One Add node, input", "onnxruntime", *statements)
    for side in (1, 10, 100, 300, 1000, 3000):
        names["x"] = np.ones((side, side), np.float32)
        calls = max(4, 50_000_000 // (side * side + 20_000))
        timed = [*official, *statements.values()]
        measures = [functools.partial(microseconds, each, names, calls) for each in timed]
        pinned, unpinned, *ours = medians(measures, rounds=25)
        theirs = min(pinned, unpinned)
        cells = [f"{each:,.1f} µs ({theirs / each:.2f}×)" for each in ours]
        print_row(f"{side} × {side}", f"{theirs:,.1f} µs", *cells)


def runs_a_second(session: Any, python_threads: int) -> float:
    feed = {"x": np.ones((1, 3, 48, 320), np.float32)}
    with ThreadPoolExecutor(python_threads) as pool:

        def rate(runs: int) -> float:
            start = time.perf_counter()
            list(pool.map(lambda _: session.run(None, feed), range(runs)))
            return runs / (time.perf_counter() - start)

        rate(4 * python_threads)
        return rate(30 * python_threads)


def compare_threads() -> None:
    print_heading("PP-OCRv4 recogniser, one-thread session", "One caller", "Two callers")
    for package in (onnxruntime, mortar):
        session = open_on(package, asset("ocr-v4/ch_PP-OCRv4_rec_infer.onnx"), threads=1)
        one, two = medians([functools.partial(runs_a_second, session, n) for n in (1, 2)], rounds=5)
        print_row(package.__name__, f"{one:.0f} runs/s", f"{two:.0f} runs/s ({two / one:.2f}×)")


def seconds_to_read(engine: Any, images: Sequence[Path], texts: list[Any]) -> float:
    start = time.perf_counter()
    texts[:] = [engine(image).txts for image in images]
    return time.perf_counter() - start


def compare_rapidocr(images: Sequence[Path]) -> None:
    from .rapid import make_engine

    print_heading("RapidOCR", "On onnxruntime", "On mortar", "Images with the same text")
    for generation in ("v4", "v6"):
        texts: tuple[list[Any], list[Any]] = [], []
        engines = [
            make_engine(asset(f"ocr-{generation}"), package, images[0])
            for package in (onnxruntime, mortar)
        ]
        measures = [
            functools.partial(seconds_to_read, engine, images, read)
            for engine, read in zip(engines, texts, strict=True)
        ]
        theirs, ours = medians(measures, rounds=3)
        same = sum(first == second for first, second in zip(*texts, strict=True))
        faster = f"{ours:.2f} s ({theirs / ours:.2f}×)"
        print_row(f"PP-OCR{generation}", f"{theirs:.2f} s", faster, f"{same} of {len(images)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["calls", "threads", "rapidocr"])
    parser.add_argument("--images", nargs="+", type=Path, default=[RECEIPT])
    args = parser.parse_args()
    tables: dict[str, Callable[[], None]] = {
        "calls": compare_calls,
        "threads": compare_threads,
        "rapidocr": functools.partial(compare_rapidocr, args.images),
    }
    for name, print_table in tables.items():
        if args.only in (None, name):
            print_table()
            print()


if __name__ == "__main__":
    main()

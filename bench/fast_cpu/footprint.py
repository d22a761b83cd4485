"""Load time and peak memory, each measured in a fresh process."""

import pickle
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from bench.common import ROOT
from bench.fast_cpu import sessions


class Footprint(NamedTuple):
    load_seconds: float
    peak_bytes: float  # beyond what the process held before


def memory(field: str) -> int:
    """A field of Linux's account of this process, such as VmRSS, in bytes."""
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024


def measure_here(model: Path, feeds: dict[str, Any], fast: bool) -> Footprint:
    options = sessions.fast_options() if fast else sessions.stock_options()
    before = memory("VmRSS")
    start = time.perf_counter()
    session = sessions.load(model, options)
    seconds = time.perf_counter() - start
    for _ in range(3):
        session.run(None, feeds)
    return Footprint(seconds, memory("VmHWM") - before)


def measure(model: Path, feeds: dict[str, Any], rounds: int = 3) -> list[Footprint]:
    """The medians for the stock provider and for fast-cpu."""
    command = [sys.executable, "-m", __name__]
    samples: list[list[list[float]]] = [[], []]
    for _ in range(rounds):
        for fast in (False, True):
            request = pickle.dumps((model, feeds, fast))
            answer = subprocess.check_output(command, input=request, cwd=ROOT)
            samples[fast].append([float(word) for word in answer.split()])
    return [Footprint(*map(statistics.median, zip(*side, strict=True))) for side in samples]


if __name__ == "__main__":
    print(*measure_here(*pickle.load(sys.stdin.buffer)))

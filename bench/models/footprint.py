"""Load time and memory, each measured in a fresh process."""

import ctypes
import pickle
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from bench.common import ROOT
from bench.models import sessions
from bench.workloads import Feeds


class Footprint(NamedTuple):
    """Memory is what the process has resident, beyond what it had before."""

    load_seconds: float
    loaded_bytes: float
    trimmed_bytes: float  # less the freed memory that malloc keeps, which varies from load to load
    peak_bytes: float


def memory(field: str) -> int:
    """A field of Linux's account of this process, such as VmRSS, in bytes."""
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024


def measure_here(model: Path, feeds: Feeds, isa: str, fast: bool) -> Footprint:
    options = sessions.fast_options(isa=isa) if fast else sessions.stock_options()
    sessions.with_exact_sums(options)
    before = memory("VmRSS")
    start = time.perf_counter()
    session = sessions.load(model, options)
    seconds = time.perf_counter() - start
    loaded = memory("VmRSS")
    ctypes.CDLL(None).malloc_trim(0)
    trimmed = memory("VmRSS")
    # The runtime lays its buffers out anew for the second run of a shape.
    for _ in range(2):
        session.run(None, feeds)
    return Footprint(seconds, loaded - before, trimmed - before, memory("VmHWM") - before)


def measure(model: Path, feeds: Feeds, isa: str, rounds: int) -> list[Footprint]:
    """The fastest load and the median memory, for the stock provider and for fast-cpu."""
    command = [sys.executable, "-m", __name__]
    samples: list[list[list[float]]] = [[], []]
    for _ in range(rounds):
        for fast in (False, True):
            request = pickle.dumps((model, feeds, isa, fast))
            answer = subprocess.check_output(command, input=request, cwd=ROOT)
            samples[fast].append([float(word) for word in answer.split()])
    by_field = [list(zip(*side, strict=True)) for side in samples]
    return [Footprint(min(seconds), *map(statistics.median, sizes)) for seconds, *sizes in by_field]


if __name__ == "__main__":
    print(*measure_here(*pickle.load(sys.stdin.buffer)))

"""Print how much more CPU time ten times the input takes, for docs/performance.md."""

import argparse
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench.common import MORTAR, print_heading, print_row

from .cases import CASES, Arguments, Case


def cpu_seconds(command: Arguments) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*command, "--threads", "1"], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(program: Path, case: Case, sizes: list[int], rounds: int) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        commands = [[program, *case(Path(tempfile.mkdtemp(dir=scratch)), size)] for size in sizes]
        times = [[cpu_seconds(command) for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the cases' names")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--program", type=Path, default=MORTAR)
    args = parser.parse_args()
    print_heading("Input", "Usual count", "Time", "Ten times as many", "Growth")
    for name, (case, size) in CASES.items():
        if args.only not in name:
            continue
        tenth, usual, large = measure(
            args.program, case, [size // 10, size, size * 10], args.rounds
        )
        # Differences leave out the start-up. Linear cost gives 10, and quadratic cost 100.
        growth = (large - usual) / (usual - tenth)
        print_row(name, f"{size:,}", f"{usual:.2f} s", f"{large:.2f} s", f"{growth:.1f}")


if __name__ == "__main__":
    main()

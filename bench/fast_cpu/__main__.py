"""Compare fast-cpu with stock ONNX Runtime and OpenVINO. A full run also redraws the chart."""

import argparse
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from bench.common import BUILD, ROOT, print_heading, print_row
from bench.fast_cpu import chart, footprint, sessions, timing
from bench.fast_cpu.cases import CASES, Case, count_operations

CHART = ROOT / "docs" / "images" / "fast-cpu.svg"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:#.3g}".rstrip(".") if seconds < 1 else f"{seconds * 1e3:.0f}"


def processor() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    return str(names[0]) if names else platform.machine()


def print_speeds(
    models: dict[Case, Path], threads: int, isa: str, peak: float, rounds: int
) -> dict[str, tuple[float, float]]:
    """Returns the speed-ups of fast-cpu and of OpenVINO over stock."""
    print()
    print_heading(
        f"{threads} thread{'s' * (threads > 1)}",
        *("Input", "Stock, ms", "OpenVINO, ms", "fast-cpu, ms"),
        *("Over stock", "Over OpenVINO", "Of FMA peak", "Error"),
        align_right=True,
    )
    speedups = {}
    for case, model in models.items():
        feeds = case.feeds()
        took = timing.measure(model, feeds, threads, isa, rounds)
        speedups[case.name] = (took.stock / took.fast, took.stock / took.openvino)
        print_row(
            case.name,
            "×".join(map(str, case.shape)),
            *map(milliseconds, (took.stock, took.openvino, took.fast)),
            f"**{took.stock / took.fast:.2f}×**",
            f"{took.openvino / took.fast:.2f}×",
            f"{count_operations(model, feeds) / took.fast / (threads * peak * 1e9):.0%}",
            f"{took.error:.0e}",
        )
    return speedups


def print_footprints(models: dict[Case, Path]) -> None:
    print()
    print_heading(
        "Model",
        *("Stock load, ms", "fast-cpu load, ms", "Stock peak, MB", "fast-cpu peak, MB"),
        align_right=True,
    )
    for case, model in models.items():
        both = footprint.measure(model, case.feeds())
        loads = [milliseconds(side.load_seconds) for side in both]
        print_row(case.name, *loads, *(f"{side.peak_bytes / 1e6:.0f}" for side in both))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench fast_cpu", description=__doc__)
    parser.add_argument("--only", default="", help="the models whose name matches this pattern")
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2])
    parser.add_argument("--isa", default="", help="force fast-cpu's instruction set")
    parser.add_argument("--rounds", type=int, default=9, help="turns that each engine takes")
    parser.add_argument("--no-footprint", action="store_true", help="skip load time and memory")
    args = parser.parse_args()

    models = {case: case.find() for case in CASES if re.search(args.only, case.name, re.IGNORECASE)}
    if not models:
        parser.error(f"--only matches none of: {', '.join(case.name for case in CASES)}")
    isa = args.isa or sessions.device().ep_metadata["isa"]
    peak = float(subprocess.check_output([BUILD / "bin" / "fma_peak_bench", isa]))
    setting = (
        f"{processor()}, {isa}; ONNX Runtime {version('onnxruntime')}, "
        f"OpenVINO {version('openvino')}"
    )
    print(f"{setting}. One core peaks at {peak:.0f} GFLOP/s.")

    for threads in args.threads:
        speedups = print_speeds(models, threads, isa, peak, args.rounds)
        if threads == 1 and not args.only and not args.isa:
            # A run of a tiny model measures the call more than the engine.
            shown = {name: pair for name, pair in speedups.items() if not name.startswith("Tiny")}
            title = "Speed relative to stock ONNX Runtime, on one thread"
            draft = CHART.with_suffix(".draft")
            draft.write_text(chart.draw(title, setting, shown), encoding="utf-8")
            draft.replace(CHART)
    if not args.no_footprint:
        print_footprints(models)


if __name__ == "__main__":
    main()

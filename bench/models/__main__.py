"""Compare fast-cpu with stock ONNX Runtime and OpenVINO. A full run also redraws the chart."""

import argparse
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from bench.common import BUILD, ROOT
from bench.models import chart, engines, reduced, sessions, tables
from bench.models.catalogue import MODELS, Model
from bench.models.engines import Setting

CHART = ROOT / "docs" / "images" / "fast-cpu.svg"
TABLES = [
    "speed",
    "precision",
    "quality",
    "quantised",
    "decoders",
    "generation",
    "stream",
    "memory",
]
MOST_SLOW_ROUNDS = 3


def processor() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    return str(names[0]) if names else platform.machine()


def redraw_chart(machine: str, speedups: dict[str, dict[str, float]]) -> None:
    title = "Speed relative to stock ONNX Runtime, on one thread"
    draft = CHART.with_suffix(".draft")
    draft.write_text(chart.draw(title, machine, speedups), encoding="utf-8")
    draft.replace(CHART)


def parse_arguments() -> tuple[argparse.Namespace, list[Model]]:
    names = ", ".join(model.name for model in MODELS)
    parser = argparse.ArgumentParser(
        prog="./dev bench models", description=__doc__, epilog=f"The models: {names}."
    )
    parser.add_argument("--only", default="", help="the models whose name matches this pattern")
    parser.add_argument(
        "--threads",
        type=int,
        nargs="+",
        default=[1, 2],
        help="the precisions and the stream use only the first",
    )
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--rounds", type=int, default=7, help="turns that each engine takes")
    parser.add_argument(
        "--isa", default="", help="force fast-cpu's instruction set; avx2 limits OpenVINO too"
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="LIBRARY", help="also time another build of the plug-in"
    )
    args = parser.parse_args()
    if min(args.rounds, *args.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    if args.baseline and not args.baseline.is_file():
        parser.error(f"--baseline: {args.baseline} is not a file")
    models = [model for model in MODELS if re.search(args.only, model.name, re.IGNORECASE)]
    if not models:
        parser.error(f"--only matches none of: {names}")
    return args, models


def main() -> None:
    args, models = parse_arguments()
    for model in models:
        model.find()
        model.feeds()
        if model.original:
            model.original.find()
    isa = args.isa or sessions.device().ep_metadata["isa"]
    machine = (
        f"{processor()}, {isa}; ONNX Runtime {version('onnxruntime')}, "
        f"OpenVINO {version('openvino')}"
    )
    print(f"{machine}.")
    if sessions.lacks_vnni():
        print("This processor has no VNNI, so stock runs with session.x64quantprecision=1.")
    if args.isa == "avx2":
        engines.limit_openvino_to_avx2()
        print("OpenVINO is limited to AVX2 too. Stock has no such setting, and uses its best.")
    elif args.isa:
        print("Stock and OpenVINO use their best instruction sets.")

    settings = [Setting(threads, args.isa, args.baseline) for threads in args.threads]
    whole = [model for model in models if model.role == "whole"]
    if "speed" in args.tables and (plain := [model for model in whole if not model.original]):
        peak = float(subprocess.check_output([BUILD / "bin" / "fma_peak_bench", isa]))
        print(f"One core peaks at {peak:.0f} GFLOP/s.")
        for setting in settings:
            tables.print_speeds(plain, setting, peak * 1e9, args.rounds)
    if "precision" in args.tables and (charted := [model for model in models if model.is_charted]):
        speedups = reduced.print_precisions(charted, settings[0], isa, args.rounds)
        if settings[0].threads == 1 and not args.only and not args.isa:
            redraw_chart(machine, speedups)
    if "quality" in args.tables:
        from bench.models import quality  # which needs Mortar's own package

        quality.print_quality(reduced.lower_precisions(isa))
    if "quantised" in args.tables and (quantised := [model for model in whole if model.original]):
        for setting in settings:
            tables.print_quantised(quantised, setting, args.rounds)
    if "decoders" in args.tables and (cached := [model for model in models if model not in whole]):
        for setting in settings:
            tables.print_decoders(cached, setting, args.rounds)
    names = {"smol_step", "whisper_dec_q8"} & {model.name for model in models}
    if "generation" in args.tables and names:
        from bench.models import generation  # as does this

        for setting in settings:
            generation.print_generations(names, setting, min(args.rounds, MOST_SLOW_ROUNDS))
    if "stream" in args.tables and (streamed := [model for model in models if model.stream]):
        tables.print_streams(streamed, settings[0], args.rounds)
    if "memory" in args.tables:
        tables.print_footprints(models, args.isa, min(args.rounds, MOST_SLOW_ROUNDS))


if __name__ == "__main__":
    main()

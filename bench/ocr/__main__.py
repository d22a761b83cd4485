"""Accuracy, time and memory of `mortar ocr` beside RapidOCR, with the same model files.

Each FOLDER holds images, and beside each its true text as NAME.txt.
"""

import argparse
import os
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from bench.common import ROOT, asset, print_heading, print_row
from bench.ocr.runs import Run, measure, mortar_command, rapid_command, seconds_after
from bench.ocr.scores import score

PEERS = {"tuned": "RapidOCR, tuned", "default": "RapidOCR, defaults"}


def labelled_images(folder: Path) -> dict[str, str]:
    images = {
        str(path): path.with_suffix(".txt").read_text(encoding="utf-8-sig")
        for path in sorted(folder.resolve().iterdir())
        if path.suffix != ".txt" and path.with_suffix(".txt").is_file()
    }
    if not images:
        sys.exit(f"{folder} holds no image with its text beside it")
    return images


def compare(folder: Path, models: Path, args: argparse.Namespace) -> None:
    truths = dict(list(labelled_images(folder).items())[:: args.every])
    inputs = ["--models", str(models.resolve()), *truths]
    commands = {PEERS[peer]: rapid_command(args.threads, peer == "tuned") for peer in args.peers}
    for provider in args.providers:
        commands[f"Mortar, {provider}"] = mortar_command(provider, args.threads)

    runs: dict[str, list[Run]] = defaultdict(list)
    for _ in range(args.rounds):
        for name, command in commands.items():
            runs[name].append(measure(command + inputs))
    times = {name: statistics.median(run.seconds for run in runs[name]) for name in runs}
    baseline = min((times[PEERS[peer]] for peer in args.peers), default=next(iter(times.values())))

    print(f"\n{folder.name}: {len(truths)} files, models {models.name}, {args.threads} threads\n")
    columns = "Time", "Speed", "Peak memory", "word_f1", "char_f1", "in_order", "Files right"
    print_heading("Reader", *columns, align_right=True)
    for name, seconds in times.items():
        scores = score([(truth, runs[name][0].texts[image]) for image, truth in truths.items()])
        print_row(
            name,
            f"{seconds:.2f} s",
            f"{baseline / seconds:.2f}x",
            f"{max(run.peak_megabytes for run in runs[name]):.0f} MB",
            f"{scores.word_f1:.3f}",
            f"{scores.char_f1:.4f}",
            f"{scores.in_order:.3f}",
            scores.right,
        )
    for provider in args.providers if args.overhead else []:
        run = measure(mortar_command(provider, 1) + inputs)
        outside = 1 - seconds_after("in the models", run.notes) / run.seconds
        print(f"\nOn one thread with {provider}, {outside:.1%} of the time is outside the models.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench ocr", description=__doc__)
    parser.add_argument(
        "folders", metavar="FOLDER", type=Path, nargs="*", default=[ROOT / "docs" / "images"]
    )
    parser.add_argument(
        "--models",
        type=Path,
        nargs="+",
        default=[asset("ocr-v4"), asset("ocr-v6")],
        help="folders with det, cls and rec .onnx files",
    )
    parser.add_argument("--providers", nargs="+", default=["cpu", "fast-cpu"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["tuned"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=1, help="interleaved; the median time counts")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth file")
    parser.add_argument("--overhead", action="store_true", help="also time what is not the models")
    args = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for models in args.models:
        for folder in args.folders:
            compare(folder, models, args)


if __name__ == "__main__":
    main()

"""Mistakes of `mortar ocr` and RapidOCR on generated tables, posters and codes.

An image counts as wrong unless exactly its words are read, in any order.
"""

import argparse
import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.common import asset, print_heading, print_row
from bench.ocr.runs import measure, mortar_command, rapid_command
from bench.ocr_kinds.samples import KINDS, make


def words(text: str) -> Counter[str]:
    """A minus belongs to the number after it, whatever the space between them."""
    return Counter(re.sub(r"-\s+(?=\d)", "-", text).split())


def write_samples(kind: str, seeds: range, folder: Path) -> dict[str, str]:
    truths = {}
    for seed in seeds:
        sample = make(kind, seed)
        path = folder.resolve() / f"{kind}-{seed}.png"
        sample.image.save(path)
        truths[str(path)] = "".join(f"{row}\n" for row in sample.rows)
        path.with_suffix(".txt").write_text(truths[str(path)])
    return truths


def compare(models: Path, kinds: dict[str, dict[str, str]], args: argparse.Namespace) -> None:
    commands = {"Mortar": mortar_command(args.provider, args.threads)}
    if not args.no_peer:
        commands["RapidOCR"] = rapid_command(args.threads, tuned=True)
    print(f"\nImages with a mistake, of {args.count} of each kind; models {models.name}\n")
    print_heading("Reader", *kinds, align_right=True)
    for name, command in commands.items():
        counts = []
        for truths in kinds.values():
            texts = measure([*command, "--models", str(models.resolve()), *truths]).texts
            wrong = [image for image in truths if words(texts[image]) != words(truths[image])]
            counts.append(len(wrong))
            for image in wrong if args.keep else []:
                truth, read = words(truths[image]), words(texts[image])
                print(name, image, [*(truth - read)], "as", [*(read - truth)], file=sys.stderr)
        print_row(name, *counts)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench ocr_kinds", description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--count", type=int, default=50, help="images of each kind")
    parser.add_argument("--seed", type=int, default=1000, help="of the first image")
    parser.add_argument(
        "--models", type=Path, nargs="+", default=[asset("ocr-v6"), asset("ocr-v4")]
    )
    parser.add_argument("--provider", default="fast-cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--no-peer", action="store_true", help="leave RapidOCR out")
    parser.add_argument("--keep", type=Path, help="keep the images here, and list each mistake")
    args = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    seeds = range(args.seed, args.seed + args.count)
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        kinds = {kind: write_samples(kind, seeds, folder) for kind in args.kinds}
        for models in args.models:
            compare(models, kinds, args)


if __name__ == "__main__":
    main()

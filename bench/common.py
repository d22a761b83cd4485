"""What the benchmarks share.

It imports only the standard library, since a child's peak memory starts at its parent's size.
"""

import os
import statistics
import subprocess
import sys
import time
import venv
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("MORTAR_BUILD_DIR", ROOT / "build" / "release"))
MORTAR = BUILD / "bin" / "mortar"
RECEIPT = ROOT / "docs" / "images" / "receipt.png"


def asset(name: str) -> Path:
    """An entry of tests/assets.toml, or a file in one."""
    return Path(os.environ["MORTAR_DEPS"]) / "assets" / name


def python_with(requirements: Path, name: str) -> Path:
    """The interpreter of a virtual environment of that name, made when first needed."""
    folder = Path(os.environ["MORTAR_DEPS"]) / name
    stamp = folder / f"installed-{zlib.crc32(requirements.read_bytes())}"
    if not stamp.exists():
        print(f"bench: installing {requirements} into {folder}", file=sys.stderr)
        venv.create(folder, symlinks=True, with_pip=True)
        install = [str(folder / "bin" / "pip"), "install", "--quiet", "--no-compile"]
        subprocess.run([*install, "-r", requirements], stdout=sys.stderr, check=True)
        stamp.touch()
    return folder / "bin" / "python"


def minilm() -> Path:
    source = "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx"
    return Path(subprocess.check_output([MORTAR, "fetch", source], text=True).strip())


def medians(measures: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Takes the measures in turn, so that a change in the machine's speed falls on all alike."""
    samples: list[list[float]] = [[] for _ in measures]
    for _ in range(rounds):
        for measure, taken in zip(measures, samples, strict=True):
            time.sleep(0.1)  # lets the last one's threads stop spinning
            taken.append(measure())
    return [statistics.median(taken) for taken in samples]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*names: str, align_right: bool = False) -> None:
    """Starts a Markdown table. Its first column is always aligned left."""
    print_row(*names)
    print("|---|" + ("--:|" if align_right else "---|") * (len(names) - 1))

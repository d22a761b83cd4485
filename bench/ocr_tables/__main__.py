"""The share of tables' cells that `mortar ocr` puts in the right row and column.

Chromium lays the pages out. They are then turned a little, blurred and saved as JPEG, like scans.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import pypdfium2
from PIL import Image, ImageFilter

from bench.common import MORTAR, asset, print_heading, print_row
from bench.ocr_tables.samples import STYLES, Sample, sample


def print_to_pdf(samples: list[Sample], pdf: Path) -> None:
    page = pdf.with_suffix(".html")
    style = "<style>@page {size: A4; margin: 18mm} * {print-color-adjust: exact}</style>"
    page.write_text(f"<!DOCTYPE html>{style}{''.join(each.html for each in samples)}")
    flags = """--headless --disable-gpu --disable-background-networking --disable-component-update
        --disable-sync --no-first-run --no-pdf-header-footer""".split()  # noqa: SIM905
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    flags += [f"--user-data-dir={pdf.parent / 'profile'}", f"--print-to-pdf={pdf}"]
    subprocess.run(["chromium", *flags, page.as_uri()], check=True, capture_output=True)


def scan(pdf: Path, seed: int) -> list[Path]:
    generator = random.Random(seed)
    paths = []
    for number, page in enumerate(pypdfium2.PdfDocument(pdf)):
        image = page.render(scale=200 / 72, grayscale=True).to_pil()
        image = image.rotate(generator.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=255)
        paths.append(pdf.with_name(f"{number}.jpg"))
        image.filter(ImageFilter.GaussianBlur(0.6)).save(paths[-1], quality=70)
    return paths


def right_cells(rows: list[list[str]], record: dict[str, Any]) -> int:
    """A cell counts if the largest table has its text, but for a slip or two, in its place."""
    tables = [block.get("cells", []) for block in record["blocks"]]
    found = {(cell["row"], cell["column"]): cell["text"] for cell in max(tables, key=len)}
    return sum(
        SequenceMatcher(a=text, b=found.get((row, column), ""), autojunk=False).ratio() >= 0.9
        for row, cells in enumerate(rows)
        for column, text in enumerate(cells)
        if text
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench ocr_tables", description=__doc__)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=5000, help="that of the first page")
    parser.add_argument("--models", type=Path, default=asset("ocr-v6"))
    parser.add_argument("--pdf-text", action="store_true", help="use the PDF's own text, not scans")
    args = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    samples = [sample(seed) for seed in range(args.seed, args.seed + args.count)]
    with tempfile.TemporaryDirectory() as folder:
        pdf = Path(folder, "tables.pdf")
        print_to_pdf(samples, pdf)
        inputs = ["--pdf-text", str(pdf)] if args.pdf_text else map(str, scan(pdf, args.seed))
        command = [str(MORTAR), "ocr", "--json", f"--models={args.models}", *inputs]
        records = map(json.loads, subprocess.check_output(command).splitlines())

    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for each, record in zip(samples, records, strict=True):
        right[each.style] += right_cells(each.rows, record)
        total[each.style] += sum(bool(text) for cells in each.rows for text in cells)
    print_heading("Tables", "Cells", "In the right place", align_right=True)
    for style in filter(total.get, STYLES):
        print_row(style, total[style], f"{right[style] / total[style]:.3f}")
    print_row("all", total.total(), f"{right.total() / total.total():.3f}")


if __name__ == "__main__":
    main()

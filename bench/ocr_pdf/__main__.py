"""Pages a minute and word accuracy of searchable PDFs, beside OCRmyPDF with Tesseract.

The images of each FOLDER, which has their true texts beside them as NAME.txt, become one PDF. Each
program makes that searchable, start-up included, and pdftotext takes the words out again.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import img2pdf

from bench.common import MORTAR, ROOT, asset, print_heading, print_row
from bench.ocr.__main__ import labelled_images
from bench.ocr.scores import score


def commands(scan: Path, output: Path, models: Path, threads: int) -> dict[str, list[str]]:
    # OCRmyPDF's own advice for speed: no conversion to PDF/A, and no optimising.
    ocrmypdf = [sys.executable, "-m", "ocrmypdf", "--quiet", f"--jobs={threads}", "--optimize=0"]
    ocrmypdf += ["--output-type=pdf", "--fast-web-view=999999", str(scan), str(output)]
    mortar = [str(MORTAR), "ocr", str(scan), f"--output={output}", f"--threads={threads}"]
    return {
        "tesseract": ocrmypdf,
        "plugin": [*ocrmypdf, "--plugin=mortar.ocrmypdf", f"--mortar-models={models}"],
        "mortar": [*mortar, f"--models={models}"],
    }


def compare(folder: Path, scratch: Path, args: argparse.Namespace) -> None:
    truths = dict(list(labelled_images(folder).items())[:: args.every])
    scan, output = scratch / "scan.pdf", scratch / "searchable.pdf"
    layout = img2pdf.get_fixed_dpi_layout_fun((args.dpi, args.dpi))
    scan.write_bytes(img2pdf.convert(list(truths), layout_fun=layout, first_frame_only=True))
    print(f"\n{folder.name}: {len(truths)} pages at {args.dpi} dpi, {args.threads} threads\n")
    print_heading("Program", "Pages a minute", "word_f1", "kB added a page", align_right=True)
    for name in args.programs:
        start = time.perf_counter()
        subprocess.run(commands(scan, output, args.models, args.threads)[name], check=True)
        seconds = time.perf_counter() - start
        texts = subprocess.check_output(["pdftotext", output, "-"], text=True).split("\f")
        scores = score(list(zip(truths.values(), texts[:-1], strict=True)))
        added = (output.stat().st_size - scan.stat().st_size) / len(truths) / 1000
        print_row(
            name, f"{60 * len(truths) / seconds:.1f}", f"{scores.word_f1:.3f}", f"{added:.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench ocr_pdf", description=__doc__)
    parser.add_argument(
        "folders", metavar="FOLDER", type=Path, nargs="*", default=[ROOT / "docs" / "images"]
    )
    programs = ["tesseract", "plugin", "mortar"]
    parser.add_argument("--programs", nargs="+", choices=programs, default=programs)
    parser.add_argument("--models", type=Path, default=asset("ocr-v6"))
    parser.add_argument("--dpi", type=int, default=300, help="at which the images were scanned")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth file")
    args = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for folder in args.folders:
        with tempfile.TemporaryDirectory() as scratch:
            compare(folder, Path(scratch), args)


if __name__ == "__main__":
    main()

"""What Mortar adds to onnxruntime-web: OCR of one image, beside the same model calls made directly.

Both run on one WASM thread, in workers of the same headless Chromium, and take turns.
"""

import argparse
import importlib
import os
import sys
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "web" / "tools"))
chromium, serve = importlib.import_module("chromium"), importlib.import_module("serve")

MEASURE = "async (args) => (await import('/bench/measure.js')).measure(...args)"


def row(name: str, times: dict[str, list[float]]) -> str:
    cells = [name, str(times["calls"]), f"{median(times['direct']):.0f} ms"]
    for kind in ("sessions", "whole"):
        ratio = median(
            ours / theirs for ours, theirs in zip(times[kind], times["direct"], strict=True)
        )
        cells.append(f"{median(times[kind]):.0f} ms ({ratio - 1:+.1%})")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", type=Path, help="the default is the demo's sample")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--models", nargs="+", default=["v4", "v6"], choices=["v4", "v6"])
    args = parser.parse_args()

    print(
        "| Models | Calls | onnxruntime-web directly | Through `Session::run` | All of `recognise` |"
    )
    print("|---|---|---|---|---|")
    for name in args.models:
        files = serve.from_folder(Path(os.environ["MORTAR_DEPS"]) / "assets" / f"ocr-{name}")
        routes = {f"/{role}": file for role, file in files.items()}
        routes |= {"/bench/": Path(__file__).parent, "/sample.js": ROOT / "web/demo/sample.js"}
        if args.image:
            routes["/image"] = args.image
        with serve.FileServer(routes, {}).running() as server, sync_playwright() as playwright:
            page = chromium.launch(playwright, []).new_page()
            page.goto(f"{server.url}bench/")
            models = {role: f"/{role}" for role in files}
            times = page.evaluate(MEASURE, [models, args.image and "/image", args.rounds])
        print(row(f"PP-OCR{name}", times), flush=True)


if __name__ == "__main__":
    main()

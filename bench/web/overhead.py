"""What Mortar adds to onnxruntime-web: OCR of one image, beside the same model calls made directly.

Both run on one WASM thread, in workers of the same page, and take turns.
"""

from pathlib import Path
from statistics import median

from file_server import WEB, FileServer
from playwright.sync_api import Browser
from serve import from_folder

from bench.common import asset, print_heading, print_row

MEASURE = "async (args) => (await import('/bench/measure.js')).measure(...args)"


def beside(ours: list[float], theirs: list[float]) -> str:
    ratio = median(our / their for our, their in zip(ours, theirs, strict=True))
    return f"{median(ours):,.0f} ms ({ratio - 1:+.1%})"


def print_table(browser: Browser, image: Path | None, rounds: int) -> None:
    print_heading("Models", "Calls", "Directly", "Through `Session::run`", "All of `recognise`")
    for name in ("v4", "v6"):
        files = from_folder(asset(f"ocr-{name}"))
        routes = {f"/{role}": file for role, file in files.items()}
        routes |= {"/bench/": Path(__file__).parent, "/sample.js": WEB / "demo/sample.js"}
        if image:
            routes["/image"] = image
        with FileServer(routes, {}).running() as server, browser.new_page() as page:
            page.goto(f"{server.url}bench/")
            models = {role: f"/{role}" for role in files}
            times = page.evaluate(MEASURE, [models, "/image" if image else None, rounds])
        direct = times["direct"]
        cells = [beside(times[kind], direct) for kind in ("sessions", "whole")]
        print_row(f"PP-OCR{name}", times["calls"], f"{median(direct):,.0f} ms", *cells)
    print()

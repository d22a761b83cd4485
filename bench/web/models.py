"""The models of bench/backends, run by a C++ program in the browser and by native ONNX Runtime."""

import tempfile
import timeit
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnxruntime
from file_server import STRICT_HEADERS, FileServer
from huggingface_hub import hf_hub_download
from playwright.sync_api import Browser, Page

from bench.web.overhead import ASSETS

TURNS = 3
# The browser optimises its code during these.
WARM_UP_RUNS = 5
TIME_MODEL = """async ([args, names]) => {
  const { runProgram } = await import('/mortar/program.js');
  const files = Object.fromEntries(names.map((name) => [name, `/${name}`]));
  const lines = [];
  const onOutput = (line) => lines.push(line);
  if (await runProgram('/bin/time_model.js', { args, files, onOutput })) throw new Error(lines);
  return lines.map(Number);
}"""


def compare(page: Page, model: Path, feed: dict[str, Any], threads: int, rounds: int) -> str:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    runs = WARM_UP_RUNS + -(-rounds // TURNS)
    names = ["model.onnx", *(f"{name}.npy" for name in feed)]
    native: list[float] = []
    browser: list[float] = []
    for _ in range(TURNS):
        seconds = timeit.repeat(lambda: session.run(None, feed), number=1, repeat=runs)
        native += [each * 1e3 for each in seconds[WARM_UP_RUNS:]]
        browser += page.evaluate(TIME_MODEL, [[str(threads), str(runs)], names])[WARM_UP_RUNS:]
    ours, theirs = median(browser), median(native)
    return f"{theirs:,.1f} ms | {ours:,.1f} ms ({ours / theirs:.1f}×)"


def print_table(browser: Browser, rounds: int) -> None:
    random = np.random.default_rng(0)
    ids = random.integers(1000, 20000, (1, 128))
    models: dict[str, tuple[Path, dict[str, Any]]] = {
        "MiniLM-L6, 128 tokens": (
            Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")),
            {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0},
        ),
        "PP-OCRv4 recogniser, 48 × 320": (
            ASSETS / "ocr-v4/ch_PP-OCRv4_rec_infer.onnx",
            {"x": random.random((1, 3, 48, 320), np.float32)},
        ),
    }
    print("| Model | Threads | ONNX Runtime, `cpu` | The browser, `wasm` |\n|---|---|---|---|")
    for name, (model, feed) in models.items():
        with tempfile.TemporaryDirectory() as folder:
            for input_name, values in feed.items():
                np.save(Path(folder, f"{input_name}.npy"), values)
            site = FileServer({"/": Path(folder), "/model.onnx": model}, STRICT_HEADERS)
            with site.running(), browser.new_page() as page:
                page.goto(site.url)
                for threads in (1, 2):
                    times = compare(page, model, feed, threads, rounds)
                    print(f"| {name} | {threads} | {times} |", flush=True)

"""The models of bench/backends, run by a C++ program in the browser and by native ONNX Runtime."""

import tempfile
import timeit
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
from file_server import STRICT_HEADERS, FileServer
from playwright.sync_api import Browser, Page

from bench.common import print_heading, print_row
from bench.workloads import Feeds, workloads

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


def compare(page: Page, model: Path, feed: Feeds, threads: int, rounds: int) -> list[str]:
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
    return [f"{theirs:,.1f} ms", f"{ours:,.1f} ms ({ours / theirs:.1f}×)"]


def print_table(browser: Browser, rounds: int) -> None:
    print_heading("Model", "Threads", "ONNX Runtime, `cpu`", "The browser, `wasm`")
    for name, (model, feed) in workloads().items():
        with tempfile.TemporaryDirectory() as folder:
            for input_name, values in feed.items():
                np.save(Path(folder, f"{input_name}.npy"), values)
            site = FileServer({"/": Path(folder), "/model.onnx": model}, STRICT_HEADERS)
            with site.running(), browser.new_page() as page:
                page.goto(site.url)
                for threads in (1, 2):
                    print_row(name, threads, *compare(page, model, feed, threads, rounds))

"""Headless Chromium, for the tests and the benchmark."""

import os
import shutil

from playwright.sync_api import Browser, Playwright

# Software WebGPU, WebGL and WebNN, for machines without a GPU.
ACCELERATORS = [
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-unsafe-swiftshader",
    "--enable-features=WebMachineLearningNeuralNetwork",
]


def launch(playwright: Playwright, flags: list[str]) -> Browser:
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not program:
        raise FileNotFoundError("chromium is not on the PATH; install it, or set CHROMIUM")
    # The browser looks up no name, so its own services reach nothing either.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=program, args=[offline, *flags])

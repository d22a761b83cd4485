"""Headless Chromium, for the tests and the benchmark."""

import os
import shutil

from playwright.sync_api import Browser, Playwright

# The browser's own services stay off, and it looks up no name.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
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
    return playwright.chromium.launch(executable_path=program, args=[*OFFLINE, *flags])

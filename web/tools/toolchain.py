"""Install what the browser build needs, under $MORTAR_DEPS."""

import asyncio
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from fetch_package import CONDA_CLIENT, PIP, fetch

DEPS = Path(os.environ["MORTAR_DEPS"])
# conda-forge's 4.0.9 comes with a binaryen that is too old for its own Asyncify.
EMSCRIPTEN = "3.1.58"
ONNXRUNTIME_WEB = "1.31.1"
RUNTIME_FILES = [
    "ort.wasm.bundle.min.mjs",
    "ort-wasm-simd-threaded.wasm",
    "ort-wasm-simd-threaded.mjs",
    "ort.webgpu.bundle.min.mjs",
    "ort-wasm-simd-threaded.asyncify.wasm",
    "ort-wasm-simd-threaded.asyncify.mjs",
    "ort.webgl.min.mjs",
]


async def install_with_conda(spec: str, prefix: Path) -> None:
    rattler = importlib.import_module("rattler")
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=system)
    await rattler.install(records, target_prefix=prefix, show_progress=False)


def emscripten() -> Path:
    """The folder that holds emcmake and the compilers."""
    prefix = DEPS / "emscripten"
    spec = f"emscripten=={EMSCRIPTEN}"
    # conda writes the prefix into its files, so the folder cannot be staged and renamed.
    finished = prefix / f"installed-{spec}"
    if not finished.exists():
        print(f"installing Emscripten (2 GB) into {prefix}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as client:
            pip = [*PIP, "install", "--no-warn-script-location", "--target", client]
            subprocess.run([*pip, CONDA_CLIENT], check=True)
            sys.path.insert(0, client)
            asyncio.run(install_with_conda(spec, prefix))
        finished.touch()
    return prefix / "bin"


def onnxruntime_web() -> Path:
    folder = DEPS / f"onnxruntime-web-{ONNXRUNTIME_WEB}"
    patterns = [f"package/dist/{name}" for name in RUNTIME_FILES]
    fetch("npm", f"onnxruntime-web@{ONNXRUNTIME_WEB}", folder, patterns)
    return folder


def onnxruntime_licences() -> Path:
    """From the wheel of the same release, since the npm package has none."""
    release = ONNXRUNTIME_WEB.rpartition(".")[0]
    folder = DEPS / f"onnxruntime-licences-{release}"
    patterns = ["onnxruntime/LICENSE", "onnxruntime/ThirdPartyNotices.txt"]
    fetch("pip", f"onnxruntime=={release}.*", folder, patterns)
    return folder

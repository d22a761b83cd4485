"""Install what the browser build needs, under $MORTAR_DEPS."""

import asyncio
import getpass
import importlib
import os
import shutil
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


def yaml_cpp_source() -> Path:
    """The source of the system's yaml-cpp. apt works in a scratch folder, so it needs no root."""
    folder = DEPS / "yaml-cpp-source"
    if folder.is_dir():
        return folder
    if not shutil.which("apt-cache"):
        raise LookupError("it needs apt, as on Debian or Ubuntu, for the source of yaml-cpp")
    DEPS.mkdir(parents=True, exist_ok=True)
    offers = subprocess.check_output(["apt-cache", "madison", "libyaml-cpp-dev"], text=True)
    if not offers:
        raise LookupError("apt knows no libyaml-cpp-dev; run apt-get update")
    address, section = offers.splitlines()[0].split("|")[2].split()[:2]
    suite, component = section.rsplit("/", 1)
    with tempfile.TemporaryDirectory(dir=DEPS, prefix=".fetch-") as name:
        scratch = Path(name)
        (scratch / "lists" / "partial").mkdir(parents=True)
        (scratch / "sources.list").write_text(f"deb-src {address} {suite} {component}\n")
        settings = {
            "Dir::Etc::SourceList": scratch / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": scratch / "lists",
            "Dir::Cache": scratch,
            "APT::Sandbox::User": getpass.getuser(),  # apt's own user cannot write there
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        for step in (["update"], ["source", "--download-only", "yaml-cpp"]):
            subprocess.run([*apt, *step], cwd=scratch, check=True)
        shutil.unpack_archive(next(scratch.glob("yaml-cpp_*.orig.tar.?z")), scratch / "tree")
        next((scratch / "tree").iterdir()).rename(folder)
    return folder

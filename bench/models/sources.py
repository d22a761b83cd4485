"""Where model files come from. Each is fetched or made once, into $MORTAR_DEPS/models/NAME/."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx

from bench.common import ROOT, asset, python_with

DEPS = Path(os.environ["MORTAR_DEPS"])
EXPORT_REQUIREMENTS = Path(__file__).with_name("export-requirements.txt")

# Writes a model at the path given, and any second file of weights beside it.
Source = Callable[[Path], object]


def find(name: str, source: Source, file: str = "model.onnx") -> Path:
    folder = DEPS / "models" / name
    if not (folder / file).exists():
        print(f"bench: getting {name}", file=sys.stderr)
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / name
            draft.mkdir()
            source(draft / file)
            draft.rename(folder)
    return folder / file


def downloaded(repository: str, file: str) -> Source:
    return lambda path: shutil.copyfile(huggingface_hub.hf_hub_download(repository, file), path)


def from_assets(name: str) -> Source:
    return lambda path: shutil.copyfile(asset(name), path)


def exporting_python() -> Path:
    return python_with(EXPORT_REQUIREMENTS, "export-venv")


def run_exporter(*arguments: object) -> None:
    command = list(map(str, [exporting_python(), *arguments]))
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
    subprocess.run(command, stdout=sys.stderr, cwd=ROOT, env=environment, check=True)


def exported(kind: str, repository: str, *flags: str) -> Source:
    """The arguments are those of export.py."""
    return lambda path: run_exporter("-m", "bench.models.export", kind, repository, path, *flags)


def checkpoint(repository: str) -> str:
    """The folder of a PyTorch model, without its copies in other formats."""
    files = ["*.json", "*.txt", "model.safetensors"]
    return str(huggingface_hub.snapshot_download(repository, allow_patterns=files))


def built(repository: str, precision: str) -> Source:
    """By ONNX Runtime's builder of language models, which also writes the tokenizer's files."""

    def build(path: Path) -> None:
        with tempfile.TemporaryDirectory() as cache:
            folders = ["-i", checkpoint(repository), "-o", path.parent, "-c", cache]
            flags = ["-p", precision, "-e", "cpu", "--extra_options", "hf_token=false"]
            run_exporter("-m", "onnxruntime_genai.models.builder", *folders, *flags)

    return build


def lone_convolution(path: Path) -> None:
    """So cheap that changing the layout on the way in and out can cost more than it saves."""
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        lone (float[n, 3, h, w] x) => (float[n, 3, h, w] y) { y = Conv(x, weights) }
    """)
    weights = np.random.default_rng(0).standard_normal((3, 3, 1, 1), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(model, path)

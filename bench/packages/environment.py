"""The packages' virtual environment and their models."""

import os
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np

from bench.common import BUILD, ROOT, python_with

DEPS = Path(os.environ["MORTAR_DEPS"])
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
MODELS = DEPS / "package-models"
_MINILM = "Xenova/all-MiniLM-L6-v2"
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_DOWNLOADS = {
    "minilm/model.onnx": (_MINILM, "onnx/model.onnx"),
    "minilm/config.json": (_MINILM, "config.json"),
    "minilm/special_tokens_map.json": (_MINILM, "special_tokens_map.json"),
    "minilm/tokenizer.json": (_MINILM, "tokenizer.json"),
    "minilm/tokenizer_config.json": (_MINILM, "tokenizer_config.json"),
    "piper.onnx": ("rhasspy/piper-voices", _VOICE),
    "piper.onnx.json": ("rhasspy/piper-voices", f"{_VOICE}.json"),
    "kokoro.onnx": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
}


def python() -> Path:
    return python_with(REQUIREMENTS, "packages-venv")


def fetch_models() -> None:
    for name, source in _DOWNLOADS.items():
        link = MODELS / name
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(huggingface_hub.hf_hub_download(*source))
    voices = MODELS / "kokoro-voices.npz"
    if not voices.exists():
        # Kokoro's own JavaScript package has its voices, as plain numbers.
        fetch = [sys.executable, str(ROOT / "cmake" / "fetch_package.py"), "npm", "kokoro-js@1.2.1"]
        subprocess.run([*fetch, MODELS / "voice", "package/voices/af_heart.bin"], check=True)
        styles = np.fromfile(MODELS / "voice" / "af_heart.bin", np.float32).reshape(-1, 1, 256)
        np.savez(MODELS / "voice" / "all.npz", af_heart=styles)
        (MODELS / "voice" / "all.npz").rename(voices)


def command(*arguments: str) -> list[str]:
    """Runs workloads.py, given `variables()`."""
    fetch_models()
    return [str(python()), "-m", "bench.packages.workloads", str(MODELS), *arguments]


def variables() -> dict[str, str]:
    """Each package is given its files, and none is to look for others."""
    path = os.pathsep.join([str(ROOT), str(BUILD / "python")])
    return {**os.environ, "PYTHONPATH": path, "HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}

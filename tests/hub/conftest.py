import os
import subprocess
from pathlib import Path

import pytest
from model_hub import ModelHub


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A loopback hub, with the environment pointing at it and at empty caches."""
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with ModelHub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("MORTAR_CACHE", str(tmp_path / "mortar"))
        server.files["weights.bin"] = bytes(range(251)) * 4000
        yield server


@pytest.fixture
def fetch(mortar):
    return lambda *arguments, **options: Path(
        mortar("fetch", *arguments, **options).stdout.removesuffix("\n")
    )


@pytest.fixture
def start():
    """Starts a process that ends with the test."""
    processes = []

    def launch(*command):
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()

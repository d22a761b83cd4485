"""mortar.exe under Wine. ctest names this file, so pytest's own search leaves it out."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from model_hub import ModelHub
from small_models import ADD, CONVOLUTION


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


def on_linux(path):
    return Path(path.removeprefix("Z:").replace("\\", "/"))


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "模型 café 🙂"
    path.mkdir()
    return path


@pytest.fixture
def mortar(build_dir):
    def run(*arguments, code=0, env=None, program=build_dir / "bin" / "mortar.exe"):
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HF_", "HUGGING")) and not name.lower().endswith("_proxy")
        }
        result = subprocess.run(
            ["wine", program, *(on_windows(a) if isinstance(a, Path) else a for a in arguments)],
            env={**kept, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert result.returncode == code, result.stderr
        return result

    return run


def test_runs_a_model_on_files_with_any_names(mortar, folder):
    (folder / "加法.onnx").write_bytes(ADD)
    values = np.array([[1, 10]], np.float32)
    np.save(folder / "entrée.npy", values)
    given = on_windows(folder / "entrée.npy")
    inputs = ["-i", f"a={given}", "-i", f"b={given}"]
    mortar("run", folder / "加法.onnx", *inputs, "--output-dir", folder / "結果")
    np.testing.assert_array_equal(np.load(folder / "結果" / "output_0.npy"), 2 * values)


def test_an_error_spells_the_path(mortar, folder):
    assert "模型 café 🙂\\没有.onnx" in mortar("inspect", folder / "没有.onnx", code=1).stderr


def test_a_moved_copy_finds_its_runtime_and_provider(mortar, folder, build_dir):
    for file in [*build_dir.glob("bin/*.dll"), build_dir / "bin" / "mortar.exe"]:
        shutil.copy(file, folder)
    (folder / "卷积.onnx").write_bytes(CONVOLUTION)
    arguments = ["bench", folder / "卷积.onnx", "--runs", "3", "--profile", "--json"]
    result = json.loads(mortar(*arguments, program=folder / "mortar.exe").stdout)
    assert result["report"]["providers"][0] == {"name": "fast-cpu", "nodes": 2}
    assert result["peak_memory_bytes"] > 1e6
    assert "模型 café 🙂\\onnxruntime.dll" in mortar("doctor", program=folder / "mortar.exe").stdout


def test_directml_fails_aloud_or_falls_back(mortar, folder):
    (folder / "add.onnx").write_bytes(ADD)
    arguments = ["run", folder / "add.onnx", "--random", "--provider", "directml"]
    assert "directml (registration)" in mortar(*arguments, code=1).stderr
    result = mortar(*arguments, "--fallback", "--json")
    assert "directml" in result.stderr
    assert json.loads(result.stdout)["report"]["fallbacks"][0]["provider"] == "directml"


@pytest.mark.parametrize("name", ["权重 é.bin", "words.txt"])  # hashed by SHA-256 and by SHA-1
def test_downloads_resume_and_are_checked(mortar, folder, name):
    with ModelHub() as hub:
        hub.files[name] = bytes(range(251)) * 4000
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": on_windows(folder)}
        arguments = ["fetch", f"hf://owner/repo/{name}"]
        hub.faults = ["corrupt"]
        assert "damaged" in mortar(*arguments, "--retries", "0", code=1, env=env).stderr
        hub.faults = ["cut"]
        path = on_linux(mortar(*arguments, env=env).stdout.strip())
        assert "Range" in hub.downloads()[-1]
    assert path.is_relative_to(folder)
    assert path.read_bytes() == hub.files[name]
    assert on_linux(mortar(*arguments, "--offline", env=env).stdout.strip()) == path

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import small_models
from bundles import check_exec


class CMake:
    """Runs CMake as a user would, with no setting of ONNX Runtime inherited."""

    def __call__(self, *arguments, fails=False, env=None):
        clean = {key: value for key, value in os.environ.items() if key != "ORT_ROOT"}
        result = subprocess.run(
            ["cmake", *map(str, arguments)],
            env={**clean, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (result.returncode != 0) == fails, result.stdout
        # CMake wraps its messages.
        return " ".join(result.stdout.split())

    def configure(self, source, build, fails=False, env=None, **variables):
        flags = [f"-D{name}={value}" for name, value in variables.items()]
        return self("-GNinja", "-S", source, "-B", build, *flags, fails=fails, env=env)

    def build(self, source, build, env=None, **variables):
        log = self.configure(source, build, env=env, **variables)
        self("--build", build, "--parallel", os.environ.get("MORTAR_JOBS", "2"), env=env)
        return log

    def install_and_move(self, build, folder):
        self("--install", build, "--prefix", folder / "first")
        return shutil.move(folder / "first", folder / "moved prefix")


@pytest.fixture(scope="session")
def cmake():
    return CMake()


@pytest.fixture(scope="session")
def check_user_program():
    """Runs mortar_user's program, which must get its answer from the runtime in the folder."""

    def check(program, runtime_folder):
        answer, runtime = subprocess.check_output([program], text=True).splitlines()
        assert answer == "49"
        assert Path(runtime).resolve().parent == runtime_folder.resolve()

    return check


@pytest.fixture
def check_command(assets, source_dir, build_dir, tmp_path):
    """Runs a model on fast-cpu, and OCR, with an empty environment and the prefix's runtime."""

    def check(program, prefix):
        def run(*arguments):
            env = {"ORT_DISABLE_TELEMETRY": "1"}
            return subprocess.check_output([program, *arguments], cwd=tmp_path, env=env, text=True)

        (tmp_path / "model.onnx").write_bytes(small_models.CONVOLUTION)
        shutil.copy(source_dir / "docs/images/receipt.png", tmp_path)
        runtime = json.loads(run("doctor", "--json", "--provider", "fast-cpu"))["runtime"]
        assert Path(runtime["path"]).parent == (prefix / "lib").resolve()
        report = json.loads(run("run", "model.onnx", "--random", "--json"))["report"]
        assert report["providers"][0] == {"name": "fast-cpu", "nodes": 2}
        assert "Corner Bakery" in run("ocr", "receipt.png", "--models", assets / "ocr-v4")
        check_exec(program, tmp_path / "model.onnx", build_dir)

    return check


@pytest.fixture(scope="session")
def prefix(cmake, build_dir, tmp_path_factory):
    """An installed Mortar that is no longer where it was installed."""
    return cmake.install_and_move(build_dir, tmp_path_factory.mktemp("install"))

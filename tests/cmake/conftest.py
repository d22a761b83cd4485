import os
import shutil
import subprocess

import pytest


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
def prefix(cmake, build_dir, tmp_path_factory):
    """An installed Mortar that is no longer where it was installed."""
    return cmake.install_and_move(build_dir, tmp_path_factory.mktemp("install"))

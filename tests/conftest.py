"""Fixtures that every Python test can use."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Started in the background, pytest would pass an ignored Ctrl-C on to the programs under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only under ./dev test --all")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        for item in items:
            if "slow" in item.keywords:
                item.add_marker(pytest.mark.skip(reason="slow; ./dev test --all runs it"))


@pytest.fixture(scope="session")
def source_dir():
    return Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_dir(source_dir):
    return Path(os.environ.get("MORTAR_BUILD_DIR", source_dir / "build" / "release"))


@pytest.fixture(scope="session")
def assets():
    """The folder that holds each entry of assets.toml."""
    return Path(os.environ["MORTAR_DEPS"]) / "assets"


@pytest.fixture(scope="session")
def mortar(build_dir):
    """Runs the mortar command and checks its exit code. `env` adds to the environment."""

    def run(*arguments, code=0, env=None, **options):
        result = subprocess.run(
            [build_dir / "bin" / "mortar", *map(str, arguments)],
            env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
            **{"capture_output": True, "encoding": "utf-8", "timeout": 300, **options},
        )
        assert result.returncode == code, result.stderr
        return result

    return run

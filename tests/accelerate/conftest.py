import os
import subprocess

import numpy as np
import onnxruntime
import pytest
from small_models import CONVOLUTION


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.onnx").write_bytes(CONVOLUTION)
    return tmp_path / "model.onnx"


@pytest.fixture(scope="session")
def stock_sum():
    """What each client prints: the sum of the convolution's outputs, for an input of ones."""
    feed = {"x": np.ones((1, 32, 24, 24), np.float32)}
    total = onnxruntime.InferenceSession(CONVOLUTION).run(None, feed)[0].sum(dtype=np.float64)
    return pytest.approx(total, rel=1e-5)


@pytest.fixture(scope="session")
def library(build_dir):
    return build_dir / "lib" / "libmortar_onnxruntime.so"


@pytest.fixture
def through_library(tmp_path):
    """Runs a command without `mortar exec`. Returns its result, with what the library recorded."""

    def run(*command, code=0, **variables):
        journal = tmp_path / "journal"
        journal.write_text("")
        variables["MORTAR_EXEC_JOURNAL"] = journal
        env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert result.returncode == code, result.stderr
        result.outcomes = journal.read_text().split("\0")[1::2]
        return result

    return run

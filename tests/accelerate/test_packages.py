"""Real packages, unchanged, on their real models: under `mortar exec`, and on the drop-in."""

import functools
import json
import re
import subprocess

import numpy as np
import pytest

from bench.packages import environment
from bench.packages.workloads import PACKAGES

pytestmark = pytest.mark.slow


def run(command):
    result = subprocess.run(command, env=environment.variables(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr


@functools.cache
def on_stock(package):
    return run(environment.command(package))[0]


def loudness(samples):
    """Of each 25 ms. Kokoro's phase is chaotic, so its samples differ after any rounding."""
    return np.reshape(samples, (-1, 600)).std(axis=1)


def check(package, result):
    expected = on_stock(package)
    assert len(result) == len(expected) > 2
    if package == "kokoro-onnx":
        ours, theirs = loudness(result), loudness(expected)
        assert np.linalg.norm(ours - theirs) < 0.03 * np.linalg.norm(theirs)
    elif package in ("fastembed", "piper-tts"):
        np.testing.assert_allclose(result, expected, atol=1e-3 * np.abs(expected).max())
    else:
        assert result == expected


@pytest.mark.parametrize("package", PACKAGES)
def test_under_exec(build_dir, package):
    result, said = run([build_dir / "bin" / "mortar", "exec", "--", *environment.command(package)])
    check(package, result)
    taken = [int(count) for count in re.findall(r"fast-cpu took (\d+) of", said)]
    assert taken and all(taken) and "left as it is" not in said, said


@pytest.mark.parametrize("package", PACKAGES)
def test_on_the_drop_in(package):
    check(package, run(environment.command(package, "alias"))[0])

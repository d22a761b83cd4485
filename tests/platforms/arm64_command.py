"""What the installed Mortar does only on Arm. ctest names this file, as it does command.py."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from small_models import CONVOLUTION, IMAGES, parse

# The Cortex-A76 has the dot product, and no i8mm.
each_core = pytest.mark.parametrize(("core", "isa"), [("a53", "neon"), ("a76", "neondot")])


@pytest.fixture
def run(command, folder):
    def run_model(model, x, core, *flags):
        (folder / "model.onnx").write_bytes(model)
        np.save(folder / "x.npy", x)
        arguments = [folder / "model.onnx", "-i", folder / "x.npy", "--output-dir", folder]
        emulator = ["qemu-aarch64", "-cpu", f"cortex-{core}"]
        result = command("run", *arguments, "--json", *flags, emulator=emulator)
        return np.load(folder / "output_0.npy"), json.loads(result.stdout)["report"]

    return run_model


@each_core
def test_products_of_bytes_are_exact(run, core, isa):
    random = np.random.default_rng(0)
    x = random.integers(0, 256, (19, 203), np.uint8)
    weights = random.integers(-128, 128, (203, 70), np.int8)
    model = onnx.load_from_string(
        parse("g (uint8[19,203] x) => (int32[19,70] y) { y = MatMulInteger(x, w) }")
    )
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    y, report = run(model.SerializeToString(), x, core, "-p", f"fast-cpu:isa={isa},parts=all")
    assert report["providers"][0] == {"name": "fast-cpu", "nodes": 1}
    np.testing.assert_array_equal(y, x.astype(np.int32) @ weights)


def test_int8_runs_on_the_dot_product(run):
    exact, _ = run(CONVOLUTION, IMAGES, "a76", "-p", "cpu")
    rounded, _ = run(CONVOLUTION, IMAGES, "a76", "-p", "fast-cpu:precision=int8,parts=all")
    assert 1e-3 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 0.03


def test_the_forwarding_library_sees_a_session(command, folder, installed):
    (folder / "model.onnx").write_bytes(CONVOLUTION)
    (folder / "journal").touch()
    runtime = ["--runtime", installed / "lib" / "libmortar_onnxruntime.so", "-p", "cpu"]
    env = {"MORTAR_EXEC_JOURNAL": str(folder / "journal")}
    command("run", folder / "model.onnx", "--random", *runtime, env=env)
    assert "the program chose its providers" in (folder / "journal").read_text()

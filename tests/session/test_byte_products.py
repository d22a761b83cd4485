"""8-bit products on an emulated x64 processor that has AVX2 but no VNNI."""

import json
import platform
import subprocess

import numpy as np
import onnx
import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x64 saturates")

WEIGHTS = "int8[64,2] w = {" + ",".join(["127"] * 128) + "}"
EXACT = 255 * 127 * 64
MODELS = {
    "plain": (f"(int32[1,2] y) <{WEIGHTS}> {{ y = MatMulInteger(x, w) }}", EXACT),
    "shared weights": (
        f"""(int32[1,2] y) <{WEIGHTS}, uint8 zero = {{0}}, uint8 one = {{1}}, int8 z = {{0}}> {{
          a = MatMulInteger(x, w, zero, z)
          b = MatMulInteger(x, w, one, z)
          y = Add(a, b) }}""",
        EXACT + 254 * 127 * 64,
    ),
    "shared and fused": (
        f"""(float[1,2] y) <{WEIGHTS}, float s = {{1}}, float t = {{2}}, int8 z = {{0}}> {{
          v = DequantizeLinear(w, s, z)
          p = DequantizeLinear(x, s)
          q = DequantizeLinear(x, t)
          a = MatMul(p, v)
          b = MatMul(q, v)
          y = Add(a, b) }}""",
        3 * EXACT,
    ),
    "signed on both sides": (
        f"""(int8[1,2] y) <{WEIGHTS}, float s = {{1}}, float t = {{16129}}, int8 z = {{0}}> {{
          f = Cast<to = 1>(x)
          q = QuantizeLinear(f, s, z)
          y = QLinearMatMul(q, s, z, w, s, z, t, z) }}""",
        64,
    ),
}


@pytest.fixture
def run(build_dir, tmp_path):
    def on_haswell(kind, *flags):
        text = f'<ir_version: 9, opset_import: ["": 17]> g (uint8[1,64] x) => {MODELS[kind][0]}'
        onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
        np.save(tmp_path / "x.npy", np.full((1, 64), 255, np.uint8))
        command = ["qemu-x86_64", "-cpu", "Haswell", build_dir / "bin/mortar", *flags]
        command += [tmp_path / "model.onnx", "-i", tmp_path / "x.npy", "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    return on_haswell


@pytest.mark.parametrize("kind", MODELS)
def test_are_exact_by_default(run, kind):
    assert run(kind, "run")["outputs"][0]["value"] == [[MODELS[kind][1]] * 2]


def test_saturate_if_the_remedy_is_turned_off(run):
    result = run("plain", "run", "--provider", "cpu:session.x64quantprecision=0")
    assert result["outputs"][0]["max"] < EXACT


def test_compare_does_not_take_a_saturated_run_for_the_truth(run):
    [case] = run("plain", "compare", "--runs", "1")["cases"]
    assert case["passed"] and "8-bit" in case["why_no_unoptimised_run"]

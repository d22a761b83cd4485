"""Providers as the example and the command show them."""

import json
import os
import subprocess

import onnx
import pytest


@pytest.fixture
def relu_model(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 18]>
        relu (float[n, 4] x) => (float[n, 4] y) { y = Relu(x) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "relu.onnx")
    return tmp_path / "relu.onnx"


def test_denoising_example_keeps_its_data_on_webgpu(build_dir, assets):
    variables = {
        "ORT_DYLIB_PATH": str(assets / "ort-node"),
        "VK_ICD_FILENAMES": "/usr/lib/chromium/vk_swiftshader_icd.json",
    }
    output = subprocess.check_output(
        [build_dir / "bin" / "denoise_on_device"], env=os.environ | variables, text=True
    )
    assert "webgpu (4 nodes), cpu (0 nodes)" in output
    assert "condition: float32[1,64] on WebGPU" in output
    assert "latent after 20 steps: float32[1,64] on WebGPU" in output
    assert "matches the CPU" in output


def test_compare_and_verify_catch_a_provider_that_returns_zeros(mortar, build_dir, relu_model):
    faulty = f"faulty:library={build_dir}/tests/libfaulty_provider.so,fault="
    assert (
        "near zero" in mortar("compare", relu_model, "--provider", faulty + "zeros", code=1).stdout
    )
    mortar("compare", relu_model, "--provider", faulty + "none")

    run = ["run", relu_model, "--random", "--verify", "--provider", faulty + "zeros"]
    assert "near zero" in mortar(*run, code=1).stderr
    report = json.loads(mortar(*run, "--fallback", "--json").stdout)["report"]
    assert report["fallbacks"][0]["stage"] == "verification"

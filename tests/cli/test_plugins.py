"""Libraries named on the command line: a provider that is wrong on purpose, and operators."""

import json
import re
import shutil

import pytest
from onnx import TensorProto, helper

ROWS = (TensorProto.FLOAT, ["n", 4])


@pytest.fixture
def faulty(build_dir, make_model):
    """The arguments that run a Relu on the faulty provider, with the fault named."""
    model = make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": ROWS}, {"y": ROWS})
    plugin = build_dir / "tests/libfaulty_provider.so"
    return lambda fault: [model, "--plugin", plugin, "--provider", f"Faulty:fault={fault}"]


@pytest.mark.parametrize("fault", ["zeros", "nan", "later"])
def test_compare_catches_a_wrong_provider(as_json, faulty, fault):
    result = as_json("compare", *faulty(fault), code=1)
    assert not result["passed"]
    assert all(case["outputs"][0]["problem"] for case in result["cases"])


def test_compare_passes_a_right_one_and_names_it(as_json, faulty):
    result = as_json("compare", *faulty("none"), "--strict")
    assert result["passed"] and result["report"]["providers"][0] == {"name": "Faulty", "nodes": 1}


def test_verification_fails_or_falls_back(as_json, mortar, faulty):
    flags = ["run", *faulty("zeros"), "--random"]
    assert as_json(*flags)["outputs"][0]["max"] == 0
    assert "near zero" in mortar(*flags, "--verify", code=1).stderr
    result = as_json(*flags, "--verify", "--fallback")
    assert result["outputs"][0]["max"] > 0
    assert result["report"]["fallbacks"][0]["stage"] == "verification"


def test_custom_operators_by_a_bare_file_name(as_json, make_model, build_dir, tmp_path):
    node = helper.make_node("ScaledAdd", ["x", "x"], ["y"], domain="mortar.examples", scale=2.0)
    model = make_model([node], {"x": ROWS}, {"y": ROWS}, domains=["mortar.examples"])
    (tmp_path / "x.json").write_text(json.dumps([[1, 2, 3, 4]]))
    flags = [model, "--ops", "libmortar_example_ops.so", "-i", tmp_path / "x.json"]
    assert as_json("run", *flags, cwd=build_dir / "lib")["outputs"][0]["value"] == [[3, 6, 9, 12]]
    assert as_json("compare", *flags, cwd=build_dir / "lib")["passed"]


def test_cuda_without_cudnn_fails_at_load_if_the_model_needs_it(
    as_json, mortar, make_model, build_dir, classifier
):
    cuda = ["--plugin", build_dir / "tests/libfaulty_cuda.so", "--provider", "cuda:fault=cudnn"]
    [status] = as_json("doctor", *cuda, code=1)["providers"]
    assert status["in_build"] and not status["registers"]
    assert "cuDNN is not available" in status["reason"]

    assert "cuda (registration)" in mortar("run", classifier, "--random", *cuda, code=1).stderr
    report = as_json("run", classifier, "--random", *cuda, "--fallback")["report"]
    assert [skipped["provider"] for skipped in report["fallbacks"]] == ["cuda"]

    relu = make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": ROWS}, {"y": ROWS})
    report = as_json("run", relu, "--random", *cuda)["report"]
    assert report["providers"][0] == {"name": "cuda", "nodes": 1}


@pytest.mark.parametrize("on_the_path", [False, True])
def test_cuda_libraries_are_found_beside_the_runtimes_wheel(
    mortar, build_dir, assets, tmp_path, on_the_path
):
    capi = tmp_path / "onnxruntime/capi"
    capi.mkdir(parents=True)
    shutil.copy(next((assets / "ort-node").glob("libonnxruntime.so*")), capi)
    shutil.copytree(build_dir / "tests/fake-cuda", tmp_path / "nvidia")
    own = build_dir / "tests/fake-cuda/cudart/lib"
    env = {"ORT_DYLIB_PATH": capi, "LD_DEBUG": "libs"}
    env |= {"LD_LIBRARY_PATH": own} if on_the_path else {}

    def loaded(provider, code):
        log = mortar("doctor", "--provider", provider, env=env, code=code).stderr
        return re.findall(r"calling init: (.*/libcu(?:dart|blas)\.so\.99)", log)

    cudart = own if on_the_path else tmp_path / "nvidia/cudart/lib"
    assert loaded("cuda", 1) == [
        f"{cudart}/libcudart.so.99",
        f"{tmp_path}/nvidia/cublas/lib/libcublas.so.99",
    ]
    assert loaded("cpu", 0) == []

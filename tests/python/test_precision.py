"""The option `precision` on its way to fast-cpu, from Python and from the command line."""

import json
import pickle

import mortar as package
import numpy as np
import pytest
from small_models import ADD

from tests.fast_cpu.builder import Builder

KNOWN = r"exact.+bf16.+int8"


@pytest.mark.parametrize(
    ("providers", "expected"),
    [
        (None, [("fast-cpu", {"precision": "int8"})]),
        ("Fast-CPU:precision=bf16", [("Fast-CPU:precision=bf16", {"precision": "int8"})]),
        (["fast-cpu", "cpu"], [("fast-cpu", {"precision": "int8"}), ("cpu", {})]),
    ],
)
def test_the_keyword_becomes_fast_cpus_option_and_is_pickled(providers, expected):
    session = package.Session(ADD, providers=providers, precision="int8")
    assert pickle.loads(pickle.dumps(session))._settings.providers == expected


def test_an_unknown_precision_lists_the_known_ones_and_never_falls_back(mortar, model_folder):
    for options in [{"precision": "fp8"}, {"providers": "fast-cpu:precision=fp8"}]:
        with pytest.raises(package.InvalidArgumentError, match=f"fp8.+{KNOWN}"):
            package.Session(ADD, fallback=True, **options)
    with pytest.raises(package.InvalidArgumentError, match=KNOWN):
        package.ocr.Reader(precision="fp8")
    for command in ["run", "bench", "compare", "explain", "ocr"]:
        result = mortar(command, model_folder / "add.onnx", "--precision", "fp8", code=2)
        assert "exact|bf16|int8" in result.stderr


def test_only_exact_arithmetic_goes_without_fast_cpu(mortar, model_folder, assets):
    with pytest.raises(package.InvalidArgumentError, match="not among the providers"):
        package.Session(ADD, providers="cpu", precision="bf16")
    package.Session(ADD, providers="cpu", precision="exact")

    run = ["run", model_folder / "add.onnx", "--random", "--precision"]
    assert "not among the providers" in mortar(*run, "int8", "-p", "cpu", code=2).stderr
    old = ["--runtime", assets / "ort-1-20"]
    assert "fast-cpu" in mortar(*run, "int8", *old, code=1).stderr
    mortar(*run, "exact", *old)


def wide_layer(quantised=False):
    net = Builder()
    x = net.op("Relu", net.op("MatMul", "x", net.weights(512, 512, deviation=0.05)))
    for _ in range(6 * quantised):
        stored, scale, zero = net.op_with_outputs("DynamicQuantizeLinear", 3, x)
        weights = net.constant(net.random.integers(-64, 64, (512, 512)), np.int8)
        sums = net.op("Cast", net.op("MatMulInteger", stored, weights, zero), to=1)
        x = net.op("Tanh", net.op("Mul", sums, net.op("Mul", scale, 0.004)))
    return net.model({"x": [1, "length", 512]}, [x]).SerializeToString()


def test_the_report_says_how_much_ran_at_the_precision_and_verifying_how_far_off(monkeypatch):
    assert package.Session(wide_layer()).report.precision is None
    monkeypatch.setenv("MORTAR_FAST_CPU_PRECISION", "int8")
    report = package.Session(wide_layer(), verify=package.Verification(tolerance=0.1)).report
    assert report.precision == package.PrecisionUse("int8", bf16=0, int8=1, why_exact=None)
    assert "multiply-adds: 100% in int8, 0% exact" in str(report)
    assert 1e-3 < report.verified_error < 0.1


def test_a_precision_that_gains_nothing_runs_exact_and_says_so(mortar, tmp_path):
    (model := tmp_path / "model.onnx").write_bytes(wide_layer())
    flags = ["--provider", "fast-cpu:isa=avx2", "--precision", "bf16"]
    result = mortar("explain", model, *flags)
    assert "exact and not bf16, since bfloat16 is faster than float32 only with" in result.stdout
    assert "the model runs exact and not bf16" in result.stderr
    compared = json.loads(mortar("compare", model, *flags, "--json").stdout)
    assert compared["report"]["precision"]["bf16"] == 0
    assert compared["cases"][0]["outputs"][0]["relative_error"] < 1e-5
    use = package.Session(ADD, precision="int8").report.precision
    assert "no float32 layer of this model" in use.why_exact


def test_a_quantised_model_is_verified_within_its_own_rounding(mortar, tmp_path):
    (model := tmp_path / "model.onnx").write_bytes(wide_layer(quantised=True))
    assert 0.01 < package.Session(model, verify=True).report.verified_error < 0.25
    assert "so the tolerance is 0.25" in mortar("compare", model).stdout
    mortar("compare", model, "--tolerance", "0.01", code=1)

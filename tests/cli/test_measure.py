"""bench, compare and doctor."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

SHAPE = ["--shape", "x=1x3x48x192"]


def test_bench_figures_agree_with_each_other(as_json, classifier):
    result = as_json("bench", classifier, *SHAPE, "--runs", 7, "--threads", 1)
    latency = result["latency_seconds"]
    assert (result["runs"], result["threads"]) == (7, 1)
    assert (
        0 < latency["min"] <= latency["p50"] <= latency["p90"] <= latency["p99"] == latency["max"]
    )
    assert result["runs_per_second"] == pytest.approx(1 / latency["mean"])
    assert result["peak_memory_bytes"] > classifier.stat().st_size


@pytest.mark.parametrize("provider", ["cpu", "fast-cpu"])
def test_bench_profile_names_providers_as_the_report_does(as_json, classifier, provider):
    result = as_json("bench", classifier, *SHAPE, "--runs", 1, "--profile", "--provider", provider)
    assert {row["provider"] for row in result["profile"]} == {provider}


def test_bench_profile_counts_each_operator_once_a_run(as_json, mortar, make_model, tmp_path):
    matrix = (TensorProto.FLOAT, [64, 64])
    nodes = [
        helper.make_node(kind, [a], [b])
        for kind, a, b in [("Sin", *"xa"), ("Sin", *"ab"), ("Cos", *"by")]
    ]
    model = make_model(nodes, {"x": matrix}, {"y": matrix})
    flags = ["bench", model, "--provider", "cpu", "--profile", "--runs", 5]
    profile = as_json(*flags, env={"TMPDIR": tmp_path})["profile"]
    assert {row["operator"]: row["calls"] for row in profile} == {"Sin": 2, "Cos": 1}
    assert sum(row["share"] for row in profile) == pytest.approx(1)
    assert list(tmp_path.iterdir()) == [model]
    assert "Sin" in mortar(*flags).stdout


def test_compare_tries_several_shapes(as_json, classifier):
    def shapes(*flags):
        result = as_json("compare", classifier, "--provider", "fast-cpu", "--runs", 1, *flags)
        assert result["passed"] and all(case["speedup"] > 0 for case in result["cases"])
        return [case["inputs"][0]["shape"] for case in result["cases"]]

    assert shapes() == [[1, 3, 32, 32], [2, 3, 64, 64], [1, 3, 96, 96]]
    assert shapes(*SHAPE, "--shape", "x=2x3x48x96") == [[1, 3, 48, 192], [2, 3, 48, 96]]


def test_compare_never_passes_for_a_provider_that_was_skipped(mortar, classifier):
    result = mortar("compare", classifier, "--provider", "cuda", "--fallback", code=1)
    assert "cuda was skipped" in result.stderr


def test_compare_fails_on_a_fault_that_starts_with_the_second_run(mortar, make_model):
    # Two sessions with one seed agree on their first draw only.
    node = helper.make_node("RandomUniformLike", ["x"], ["y"], seed=1.0)
    vector = (TensorProto.FLOAT, [16])
    model = make_model([node], {"x": vector}, {"y": vector})
    result = mortar("compare", model, "--provider", "cpu", code=1)
    assert "FAILED" in result.stdout and "1 of 1 cases failed" in result.stderr
    mortar("compare", model, "--provider", "cpu", "--tolerance", 2)


def test_compare_notices_what_the_runtimes_optimiser_gets_wrong(as_json, mortar, tmp_path):
    def normalisation(keep):
        # Without keepdims the means are subtracted from the columns, but it is fused all the same.
        text = f"""<ir_version: 9, opset_import: ["": 17]>
            g (float[4,4] x) => (float[4,4] y)
            <float two = {{2}}, float small = {{1e-5}},
             float[4] gain = {{1,2,3,4}}, float[4] bias = {{0,1,0,1}}> {{
              mean = ReduceMean<axes = [-1], keepdims = {keep}>(x)
              centred = Sub(x, mean)
              squares = Pow(centred, two)
              variance = ReduceMean<axes = [-1], keepdims = {keep}>(squares)
              padded = Add(variance, small)
              deviation = Sqrt(padded)
              scaled = Div(centred, deviation)
              gained = Mul(scaled, gain)
              y = Add(gained, bias)
            }}"""
        onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
        return [tmp_path / "model.onnx", "--provider", "cpu", "-i", tmp_path / "x.npy"]

    np.save(tmp_path / "x.npy", np.arange(16, dtype=np.float32).reshape(4, 4) ** 2)
    [case] = as_json("compare", *normalisation(keep=1))["cases"]
    assert case["optimiser_problem"] is None and case["why_no_unoptimised_run"] is None
    [case] = as_json("compare", *normalisation(keep=0), code=1)["cases"]
    assert 'output "y" differs' in case["optimiser_problem"] and not case["passed"]
    assert "optimiser changes the result" in mortar("compare", *normalisation(0), code=1).stdout


def test_compare_does_not_blame_the_optimiser_for_quantized_rounding(as_json, tmp_path):
    generator, layers, weights = np.random.default_rng(0), "", []
    for n in range(12):
        values = generator.normal(128, 30, (64, 64)).clip(0, 255).astype(np.uint8)
        weights.append(onnx.numpy_helper.from_array(values, f"w{n}"))
        layers += f"""q{n} = QuantizeLinear(x{n}, step, middle)
            a{n} = DequantizeLinear(q{n}, step, middle)
            b{n} = DequantizeLinear(w{n}, fine, middle)
            x{n + 1} = MatMul(a{n}, b{n})
            """
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 17]>
        g (float[1024,64] x0) => (float[1024,64] x12)
        <float step = {{0.04}}, uint8 middle = {{128}}, float fine = {{0.004}}>
        {{ {layers} }}""")
    model.graph.initializer.extend(weights)
    onnx.save(model, tmp_path / "model.onnx")
    flags = ["--provider", "cpu", "--tolerance", 0.001, "--runs", 1]
    [case] = as_json("compare", tmp_path / "model.onnx", *flags)["cases"]
    assert case["passed"] and case["optimiser_problem"] and not case["against_unoptimised"]


def test_doctor_names_a_missing_locale_and_its_remedy(as_json, tmp_path):
    # With a search path of its own, the C library does not look in its archive.
    found = as_json("doctor", "--provider", "cpu", env={"LOCPATH": tmp_path})["text_locale"]
    if found["installed"]:
        pytest.skip("en_US.UTF-8 is a folder here, which cannot be hidden")
    assert found["replacement"] == "C.UTF-8" and "locales-all" in found["fix"]


def test_doctor_gives_a_reason_for_each_provider_that_fails(as_json, mortar):
    result = as_json("doctor")
    providers = {provider["name"]: provider for provider in result["providers"]}
    assert providers["cpu"]["registers"] and not providers["coreml"]["supported"]
    assert all(item["registers"] or item["reason"] for item in providers.values())
    assert any(device["hardware"] == "cpu" for device in result["devices"])
    assert result["runtime"]["version"] in mortar("doctor").stdout


def test_doctor_lists_each_runtime_once(mortar, build_dir, assets):
    def found(**env):
        listed = json.loads(mortar("doctor", "--json", "-p", "cpu", env=env).stdout)["candidates"]
        return [each["origin"] for each in listed if not each["problem"]]

    assert found() == found(LD_LIBRARY_PATH=build_dir / "lib") == ["beside Mortar"]
    assert found(ORT_DYLIB_PATH=assets / "ort-1-20") == ["ORT_DYLIB_PATH", "beside Mortar"]


def test_doctor_tells_listed_from_working(as_json, assets):
    result = as_json("doctor", "--runtime", assets / "ort-node", "--provider", "cuda", code=1)
    [cuda] = result["providers"]
    assert cuda["in_build"] and not cuda["registers"]


def test_doctor_explains_a_refused_runtime(mortar, assets):
    old = assets / "ort-1-16/libonnxruntime.so"
    result = json.loads(mortar("doctor", "--json", env={"ORT_DYLIB_PATH": old}, code=1).stdout)
    first = result["candidates"][0]
    assert (first["origin"], first["path"]) == ("ORT_DYLIB_PATH", str(old))
    assert "1.17" in first["problem"]

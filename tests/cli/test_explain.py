"""mortar explain: what fast-cpu took of a model, and why it left the rest."""

import json
import os
import platform
import subprocess
from collections import Counter

import onnx
import pytest
from onnx import TensorProto, helper

ALL = ["--provider", "fast-cpu:parts=all"]
LACKING = "fast-cpu does not have this operator"
CHAIN = "g (float[4] x) => (float[4] y) { a = Relu(x) b = Exp(a) c = Tan(b) y = Abs(c) }"
BRANCH = """g (float[4] x, bool c) => (float[4] y) {
  a = Relu(x)
  y = If(c) <then_branch = t () => (float[4] u) { v = Exp(a) u = Abs(v) },
             else_branch = e () => (float[4] w) { w = Abs(a) }>
}"""


@pytest.fixture
def save(tmp_path):
    def write(text):
        header = '<ir_version: 9, opset_import: ["": 19, "com.microsoft": 1, "local": 1]>'
        onnx.save(onnx.parser.parse_model(header + text), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return write


@pytest.fixture(params=["newest", "ort-1-23"])
def runtime(request, assets):
    """The oldest runtime that loads fast-cpu does not say where nodes run."""
    return [] if request.param == "newest" else ["--runtime", assets / request.param]


@pytest.fixture
def explain(as_json):
    """Also checks that the counts add up to the report's, where it has any."""

    def run(*arguments, **options):
        result = as_json("explain", *arguments, **options)
        placed = {each["name"]: each["nodes"] for each in result["report"]["providers"]}
        assert all(part["nodes"] == sum(part["operators"].values()) for part in result["parts"])
        assert bool(result["parts"]) == ("fast-cpu" in placed)
        assert bool(result["parts"]) == (result["report"]["why_not_fast_cpu"] is None)
        if placed["cpu"] is not None:
            assert sum(part["nodes"] for part in result["parts"]) == placed.pop("fast-cpu", 0)
            assert sum(each["count"] for each in result["left"]) == sum(placed.values())
        return result

    return run


def taken(result):
    return sum((Counter(part["operators"]) for part in result["parts"]), Counter())


def left(result):
    return sorted((each["operator"], each["count"], each["reason"]) for each in result["left"])


def test_lists_the_parts_and_the_nodes_left(explain, mortar, save, runtime):
    model = save(CHAIN)
    result = explain(model, *ALL, *runtime)
    assert sorted(result["parts"], key=lambda part: part["nodes"]) == [
        {"nodes": 1, "operators": {"Abs": 1}},
        {"nodes": 2, "operators": {"Exp": 1, "Relu": 1}},
    ]
    assert result["left"] == [{"operator": "Tan", "count": 1, "reason": LACKING}]
    assert mortar("explain", model, *ALL, *runtime).stdout.endswith(
        "\nfast-cpu takes 3 nodes in 2 parts\n"
        "  1 part of 2 nodes\n    1 Exp, 1 Relu\n"
        "  1 part of 1 node\n    1 Abs\n"
        f"\nIt leaves 1 node\n  1 node: {LACKING}\n    1 Tan\n"
    )


def test_a_real_model(explain, classifier, runtime):
    result = explain(classifier, *runtime)
    assert taken(result)["Conv"] == 53
    assert "Conv" not in {each["operator"] for each in result["left"]}


def test_the_report_gives_the_same_reasons(explain, save, runtime):
    result = explain(save(CHAIN), *runtime)
    assert [name for name, _, _ in left(result)] == ["Abs", "Exp", "Relu", "Tan"]
    why_not = result["report"]["why_not_fast_cpu"]
    assert f"{LACKING} (1 Tan)" in why_not and "no faster" in why_not
    assert all(each["reason"] in why_not for each in result["left"])


def test_one_operator_may_be_left_for_two_reasons(explain, save):
    model = save(
        "g (float[4] x, double[4] d) => (float[4] y, double[4] e) { y = Abs(x) e = Abs(d) }"
    )
    [(_, one, typed), (_, other, slow)] = left(explain(model))
    assert (one, other) == (1, 1) and "type" in typed and "no faster" in slow


def test_takes_nodes_inside_bodies(explain, save):
    result = explain(save(BRANCH), *ALL)
    assert taken(result) == {"Relu": 1, "Abs": 2, "Exp": 1}
    assert left(result) == [("If", 1, LACKING)]


def test_an_old_runtime_keeps_the_bodies(explain, save, assets):
    result = explain(save(BRANCH), *ALL, "--runtime", assets / "ort-1-23")
    inside = "it is inside If, whose body fast-cpu takes from ONNX Runtime 1.25 on"
    assert taken(result) == {"Relu": 1}
    assert left(result) == [("Abs", 2, inside), ("Exp", 1, inside), ("If", 1, LACKING)]


def test_every_node_of_nested_bodies_is_counted_once(explain, save, runtime):
    model = save("""g (int64 n, bool c, float[4] x) => (float[4] y) {
      y = Loop(n, c, x) <body = b (int64 i, bool go, float[4] s) => (bool on, float[4] t) {
        on = Not(go)
        r = Tan(s)
        t = If(go) <then_branch = p () => (float[4] u) { u = Exp(r) },
                    else_branch = q () => (float[4] w) { w = Exp(s) }>
      }>
    }""")
    result = explain(model, *ALL, *runtime)
    counts = taken(result) + Counter({name: count for name, count, _ in left(result)})
    assert counts == {"Loop": 1, "Not": 1, "Tan": 1, "If": 1, "Exp": 2}


def test_a_graph_that_is_offered_again_is_counted_once(explain, save, runtime):
    """The runtime expands a local function before optimising, and Bernoulli after an offer."""
    model = save("""g (float[4] x) => (float[4] y) { a = local.F(x) b = Bernoulli(a) y = Tan(b) }
      <domain: "local", opset_import: ["": 19]> F (p) => (q) { r = Tan(p) q = Sigmoid(r) }""")
    result = explain(model, *ALL, *runtime)
    assert taken(result)["Sigmoid"] == 1
    assert {("Tan", 2, LACKING), ("RandomUniformLike", 1, LACKING)} <= set(left(result))
    assert not {"Bernoulli", "local::F"} & {name for name, _, _ in left(result)}


def test_names_operators_as_inspect_does(explain, save, runtime):
    model = save("g (float[4,4] x) => (float[4,4] y) { y = com.microsoft.Inverse(x) }")
    assert left(explain(model, *runtime)) == [("com.microsoft::Inverse", 1, LACKING)]


def test_a_model_without_nodes(explain, save, runtime):
    result = explain(save("g () => (float y) { y = Constant<value_float = 1.0>() }"), *runtime)
    assert result["left"] == [] and "no nodes" in result["report"]["why_not_fast_cpu"]


def test_says_why_fast_cpu_never_saw_the_model(explain, save, assets):
    for flags, reason in [
        (["--provider", "cpu"], "other providers were asked for"),
        (["--runtime", assets / "ort-1-20"], "1.23"),
    ]:
        result = explain(save(BRANCH), *flags)
        why_not = result["report"]["why_not_fast_cpu"]
        counts = [("Abs", 2), ("Exp", 1), ("If", 1), ("Relu", 1)]
        assert reason in why_not and left(result) == [(*each, why_not) for each in counts]


def test_counts_the_nodes_of_a_provider_that_comes_first(explain, save, build_dir):
    faulty = ["--plugin", build_dir / "tests/libfaulty_provider.so", "-p", "Faulty:fault=none"]
    result = explain(save(CHAIN), *faulty, *ALL)
    assert taken(result) == {"Exp": 1, "Abs": 1}
    assert left(result) == [("Relu", 1, "Faulty has taken it"), ("Tan", 1, LACKING)]


def test_an_ort_file(explain, mortar, save, tmp_path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = model = str(tmp_path / "model.ort")
    onnxruntime.InferenceSession(save(CHAIN), options, ["CPUExecutionProvider"])
    result = explain(model, *ALL)
    assert taken(result) == {"Relu": 1, "Exp": 1, "Abs": 1}
    assert left(result) == [("Tan", 1, LACKING)]
    assert LACKING in explain(model)["report"]["why_not_fast_cpu"]
    assert explain(model, "--provider", "cpu")["left"] is None
    assert "takes no node: other providers" in mortar("explain", model, "-p", "cpu").stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates an old x86 processor")
def test_a_processor_without_vector_kernels(build_dir, save):
    command = ["qemu-x86_64", "-cpu", "Nehalem", build_dir / "bin/mortar", "explain", "--json"]
    environment = {**os.environ, "MORTAR_FAST_CPU_ISA": ""}
    result = json.loads(subprocess.check_output([*command, save(BRANCH)], env=environment))
    assert ("Relu", 1, "this processor has neither AVX2 nor NEON") in left(result)
    assert sum(each["count"] for each in result["left"]) == 5
    assert "neither AVX2 nor NEON" in result["report"]["why_not_fast_cpu"]


def test_thousands_of_nodes_fit_a_screen_or_two(explain, mortar, make_model):
    operators = [name for size in range(1, 65) for name in ["Sin"] * size + ["Tan"]]
    nodes = [helper.make_node(name, [f"v{n}"], [f"v{n + 1}"]) for n, name in enumerate(operators)]
    row = (TensorProto.FLOAT, [4])
    model = make_model(nodes, {"v0": row}, {f"v{len(nodes)}": row})
    assert sorted(part["nodes"] for part in explain(model, *ALL)["parts"]) == list(range(1, 65))
    text = mortar("explain", model, *ALL).stdout
    assert "takes 2080 nodes in 64 parts" in text and "44 more parts of 990 nodes" in text
    assert len(text.splitlines()) < 60


def test_text_from_the_model_stays_text(explain, mortar, make_model, assets):
    name = 'F\x1b[2J"\n'
    row = (TensorProto.FLOAT, [4])
    call = helper.make_node(name, ["x"], ["y"], domain="local")
    path = make_model([call], {"x": row}, {"y": row}, domains=["local"])
    model = onnx.load(path)
    body = [helper.make_node("Tan", ["p"], ["q"])]
    model.functions.append(
        helper.make_function("local", name, ["p"], ["q"], body, model.opset_import[:1])
    )
    onnx.save(model, path)
    old = ["--runtime", assets / "ort-1-20"]  # so that the file's own nodes are listed
    assert f"local::{name}" in {each["operator"] for each in explain(path, *old)["left"]}
    text = mortar("explain", path, *old).stdout
    assert "local::F" in text and "\x1b" not in text


def test_the_log_has_the_reasons_at_level_info(mortar, save):
    log = mortar("inspect", save(CHAIN), *ALL, env={"MORTAR_LOG": "info"}).stderr
    assert f"leaves 1 Tan: {LACKING}\n" in log

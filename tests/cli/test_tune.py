import itertools
import json
import os
import shlex
import subprocess

import mortar as package
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

QUICK = ["--seconds", 0]
ROWS = (TensorProto.FLOAT, ["n", 4])


def setting(trial):
    return trial["provider"], trial["precision"], trial["threads"]


def save(folder, **arrays):
    for name, array in arrays.items():
        np.save(folder / name, np.float32(array))
    return [folder / f"{name}.npy" for name in arrays]


def test_tries_each_setting_and_its_choice_can_be_pasted(mortar, classifier, source_dir, tmp_path):
    random = np.random.default_rng(0)
    files = save(tmp_path, a=random.random((1, 3, 48, 96)), b=random.random((2, 3, 48, 48)))
    cores = sorted(os.sched_getaffinity(0))[:2]
    result = mortar(
        *["tune", classifier, "-i", f"x={files[0]}", "-i", f"x={files[1]}", "--json", *QUICK],
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    found = json.loads(result.stdout)
    tried, best = found["tried"], found["best"]
    ways = [("cpu", "exact"), *(("fast-cpu", name) for name in ("exact", "bf16", "int8"))]
    threads = range(1, found["stock_threads"] + 1)
    assert list(map(setting, tried)) == [(*way, n) for way, n in itertools.product(ways, threads)]
    assert (found["samples"], found["random_inputs"]) == (2, False)
    assert result.stderr.count("trying") == len(tried) and "warning" not in result.stderr
    assert best["speedup"] == max(trial["speedup"] for trial in tried if trial["passed"])
    assert best["error"] <= found["tolerance"]
    assert all(trial["memory_bytes"] > 0 for trial in tried if trial["passed"])

    mortar("compare", classifier, "-i", files[0], "--runs", 1, *shlex.split(best["flags"]))
    session = eval(best["python"], {"mortar": package, "model": classifier})
    assert best["provider"] in session.report.providers
    code = (
        f"#include <mortar/session.hpp>\nauto load(const char* model) {{ return {best['cpp']}; }}"
    )
    compiler = ["g++", "-std=c++20", "-fsyntax-only", f"-I{source_dir / 'include'}", "-xc++", "-"]
    subprocess.run(compiler, input=code, text=True, check=True)


def test_flags_narrow_the_search_and_random_inputs_get_a_warning(mortar, classifier):
    flags = ["--provider", "fast-cpu", "--precision", "exact", "--threads", 1]
    result = mortar("tune", classifier, "--random", "--shape", "1x3x48x48", *flags, *QUICK)
    assert "means little" in result.stderr and "trying 1 of 1" in result.stderr
    assert " ".join(map(str, flags)) in result.stdout
    assert "mortar::Precision::exact" in result.stdout and "memory" in result.stdout


def test_a_wrong_or_failing_provider_is_never_chosen(as_json, make_model, build_dir):
    model = make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": ROWS}, {"y": ROWS})
    faulty = f"Faulty:library={build_dir / 'tests/libfaulty_provider.so'},fault=zeros"
    providers = ["-p", faulty, "-p", "cuda", "-p", "cpu"]
    found = as_json("tune", model, *providers, "--threads", 1, *QUICK)
    wrong, failed, stock = found["tried"]
    assert not wrong["passed"] and wrong["error"] > found["tolerance"]
    assert not failed["passed"] and failed["speedup"] is None and "cuda" in failed["problem"]
    assert setting(found["best"]) == setting(stock) and (stock["speedup"], stock["error"]) == (1, 0)


def test_a_precision_that_would_run_exact_is_never_chosen(as_json, make_model):
    model = make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": ROWS}, {"y": ROWS})
    found = as_json("tune", model, "-p", "fast-cpu:parts=all", "--threads", 1, *QUICK)
    exact, *lower = found["tried"]
    assert setting(found["best"]) == setting(exact)
    assert [trial["passed"] for trial in lower] == [False, False]
    assert all(f"exact and not {trial['precision']}, since" in trial["problem"] for trial in lower)


def test_it_says_when_a_quantized_model_needs_a_wider_tolerance(mortar, make_model):
    random, nodes, weights = np.random.default_rng(0), [], []
    for n in range(12):
        values = random.normal(0, 30, (64, 64)).clip(-127, 127).astype(np.int8)
        weights.append(numpy_helper.from_array(values, f"w{n}"))
        inputs, domain = [f"x{n}", f"w{n}", "scale"], "com.microsoft"
        nodes.append(helper.make_node("DynamicQuantizeMatMul", inputs, [f"y{n}"], domain=domain))
        nodes.append(helper.make_node("Tanh", [f"y{n}"], [f"x{n + 1}"]))
    weights.append(numpy_helper.from_array(np.float32(0.005), "scale"))
    rows = (TensorProto.FLOAT, [1024, 64])
    model = make_model(nodes, {"x0": rows}, {"x12": rows}, weights, ["com.microsoft"])
    flags = ["-p", "cpu", "-p", "fast-cpu:parts=all", "--precision", "exact", "--threads", 1]
    for tolerance, warns in [(1e-9, True), (0.25, False)]:
        result = mortar("tune", model, *flags, "--tolerance", tolerance, *QUICK)
        assert ("--tolerance 0.25 allows" in result.stderr) == warns


def test_a_model_that_draws_random_numbers_has_no_best_setting(mortar, make_model):
    node = helper.make_node("RandomNormalLike", ["x"], ["y"])
    model = make_model([node], {"x": ROWS}, {"y": ROWS})
    result = mortar("tune", model, "--json", "--threads", 1, *QUICK, code=1)
    assert json.loads(result.stdout)["best"] is None
    assert "random numbers" in result.stderr


@pytest.mark.parametrize(
    ("names", "samples"),
    [("llrr", 2), ("lrlr", 2), ("lllr", 3), ("    ", 2), ("l  ", 2), ("lllrr", None)],
)
def test_files_are_dealt_into_samples(mortar, subtract, tmp_path, names, samples):
    [file] = save(tmp_path, row=[[1, 2]])
    prefixes = {"l": "left=", "r": "right=", " ": ""}
    flags = [f"--input={prefixes[name]}{file}" for name in names]
    result = mortar(
        "tune", subtract, *flags, "-p", "cpu", "--json", *QUICK, code=0 if samples else 2
    )
    if samples:
        assert json.loads(result.stdout)["samples"] == samples
    else:
        assert "is given 2 times" in result.stderr


def test_each_json_object_is_a_sample(as_json, subtract, tmp_path):
    (tmp_path / "both.json").write_text('{"left": [[1, 2]], "right": [[3, 4]]}')
    files = ["-i", tmp_path / "both.json"] * 3
    found = as_json("tune", subtract, *files, "-p", "cpu", *QUICK)
    assert (found["samples"], found["random_inputs"]) == (3, False)

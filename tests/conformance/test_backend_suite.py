"""Whatever the official Python package passes must pass through Mortar on the same runtime."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from backend_suite import GROUPS, all_cases, run_cases
from onnx import numpy_helper

RUNTIME = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.*"))


def load(file, declared):
    kind = declared.type.WhichOneof("value")
    if kind == "sequence_type":
        return numpy_helper.to_list(onnx.SequenceProto.FromString(file.read_bytes()))
    if kind == "optional_type":
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(file.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(file))


def matches(actual, expected):
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(matches, actual, expected))
    if expected is None or actual is None:
        return actual is expected
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if expected.dtype == object:
        return actual.tolist() == expected.tolist()
    return np.allclose(actual, expected, rtol=1e-3, atol=1e-7, equal_nan=True)


def official_package_passes(case):
    graph = onnx.load(case / "model.onnx").graph
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(
            case / "model.onnx", options, ["CPUExecutionProvider"]
        )
        required = {value.name for value in session.get_inputs()}
        inputs = [value for value in graph.input if value.name in required]
        for data in case.glob("test_data_set*"):
            feed = {v.name: load(data / f"input_{i}.pb", v) for i, v in enumerate(inputs)}
            expected = [load(data / f"output_{i}.pb", v) for i, v in enumerate(graph.output)]
            if not matches(session.run(None, feed), expected):
                return False
    except Exception:  # The package has no common base class for its errors.
        return False
    return True


@pytest.fixture(scope="module")
def official():
    # Bernoulli's expected outputs are one random draw, which anything matches now and then.
    cases = [case for case in all_cases() if "bernoulli" not in case.name]
    passed = {case for case in cases if official_package_passes(case)}
    for topic in ["sequence", "optional", "string", "FLOAT16"]:
        assert any(topic in case.name for case in passed)
    assert len(passed) > len(cases) / 2
    return passed


@pytest.mark.parametrize("provider", ["cpu", "default"])
def test_mortar_passes_what_the_official_package_passes(build_dir, official, provider):
    results = run_cases(build_dir, RUNTIME, provider, all_cases())
    passed = {case for case, result in results.items() if result.passed}
    print(f"\n| Folder | Cases | Official package | Mortar, {provider} | With nodes on fast-cpu |")
    for group in GROUPS:
        cases = {case for case in results if case.parent.name == group}
        fast = [case for case in cases & passed if "fast-cpu" in results[case].detail]
        counts = [len(cases), len(cases & official), len(cases & passed), len(fast)]
        print(f"| `{group}` |", " | ".join(map(str, counts)), "|")

    crashed = {case for case, result in results.items() if result.detail.startswith("crashed")}
    problems = [f"{case.name}: {results[case].detail}" for case in (official - passed) | crashed]
    assert not problems, "\n".join(sorted(problems))


def test_the_runner_notices_a_wrong_number(build_dir, tmp_path):
    original = next(case for case in all_cases() if case.name == "test_exp")
    altered = Path(shutil.copytree(original, tmp_path / "altered"))
    file = altered / "test_data_set_0/output_0.pb"
    values = numpy_helper.to_array(onnx.load_tensor(file)).copy()
    values.flat[-1] *= 1.002
    onnx.save_tensor(numpy_helper.from_array(values), file)
    results = run_cases(build_dir, RUNTIME, "cpu", [original, altered])
    assert results[original].passed
    assert not results[altered].passed and "element 59" in results[altered].detail

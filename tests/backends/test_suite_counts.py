"""ONNX's backend suite: a backend may refuse a case, but never crash or answer wrongly unlisted."""

import re
import shutil

import onnx
import pytest
from backend_suite import all_cases, run_cases

FLOORS = {
    "published": {"tract": 1091, "candle": 567},
    "constants": {"tract": 1305, "candle": 567},
}
# docs/backends.md explains each.
WRONG = {
    "tract": {
        "test_dft",
        "test_dft_axis",
        "test_dft_axis_opset19",
        "test_dft_opset19",
        "test_dft_rfft",
        "test_dft_rfft_opset19",
        "test_gru_seq_length",
        "test_qlinearmatmul_2D_int8_float32",
        "test_qlinearmatmul_3D_int8_float32",
        "test_reduce_max_empty_set",
        "test_reduce_min_empty_set",
    },
    "candle": set(),
}


def with_constants(case, folder):
    """A copy whose later inputs are weights, as axes, sizes and scales are in real models."""
    model = onnx.load(case / "model.onnx")
    later = model.graph.input[1:]
    if (
        model.graph.initializer
        or not later
        or not all(v.type.HasField("tensor_type") for v in later)
    ):
        return case
    for index, value in enumerate(later, start=1):
        tensor = onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb")
        tensor.name = value.name
        model.graph.initializer.append(tensor)
    shutil.copytree(case / "test_data_set_0", folder / case.name / "test_data_set_0")
    onnx.save(model, folder / case.name / "model.onnx")
    return folder / case.name


@pytest.fixture(scope="module")
def suites(library_of, tmp_path_factory):
    library_of("tract")
    folder = tmp_path_factory.mktemp("constants")
    return {
        "published": all_cases(),
        "constants": [with_constants(case, folder) for case in all_cases()],
    }


@pytest.mark.parametrize("form", FLOORS)
def test_counts(build_dir, backend, library, suites, form):
    results = run_cases(build_dir, library, "default", suites[form])
    failures = {case.name: result.detail for case, result in results.items() if not result.passed}
    wrong = {name: why for name, why in failures.items() if re.match(r"element \d|got ", why)}
    passed = sum(result.passed for result in results.values())
    refused = len(results) - passed - len(wrong)
    print(f"\n{backend}, {form}: {passed} pass, {refused} are refused, these differ:", *wrong)

    assert not {name: why for name, why in failures.items() if why.startswith("crashed")}
    unlisted = [f"{name}: {why}" for name, why in wrong.items() if name not in WRONG[backend]]
    assert not unlisted, "\n".join(unlisted)
    assert passed >= FLOORS[form][backend]

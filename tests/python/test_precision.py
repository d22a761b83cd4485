"""The option `precision` on its way to fast-cpu, from Python and from the command line."""

import pickle

import mortar as package
import pytest
from small_models import ADD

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

"""ONNX's own cases, with the provider taking every node that it can."""

import re

import backend_suite
import onnx
import pytest
from onnx import numpy_helper

from tests.fast_cpu import checks

# NumPy has no type for the others.
PLAIN_TYPES = range(onnx.TensorProto.FLOAT, onnx.TensorProto.UINT64 + 1)


def load(case, has_constants):
    """The model and its feeds, or None if it is random or passes more than plain tensors."""
    model = onnx.load(case / "model.onnx")
    graph = model.graph
    is_plain = all(
        v.type.tensor_type.elem_type in PLAIN_TYPES for v in [*graph.input, *graph.output]
    )
    if not is_plain or re.search("random|bernoulli|training_dropout", case.name):
        return None
    given = {tensor.name for tensor in graph.initializer}
    names = [value.name for value in graph.input if value.name not in given]
    tensors = [
        onnx.load_tensor(case / f"test_data_set_0/input_{at}.pb") for at in range(len(names))
    ]
    feeds = dict(zip(names, map(numpy_helper.to_array, tensors), strict=True))
    if has_constants:
        graph.initializer.extend(
            numpy_helper.from_array(feeds.pop(name), name) for name in names[1:]
        )
        inputs = [value for value in graph.input if value.name in feeds]
        graph.ClearField("input")
        graph.input.extend(inputs)
        model.ir_version = max(model.ir_version, 4)
    return model, feeds


@pytest.mark.parametrize("weights", ["inputs", "constants"])
def test_as_many_cases_as_the_manual_says_reach_it_and_agree_with_stock(source_dir, weights):
    failures = []
    reached = whole = 0
    for case in backend_suite.all_cases():
        if (loaded := load(case, weights == "constants")) is None:
            continue
        model, feeds = loaded
        try:
            expected = checks.stock_session(model).run(None, feeds)
        except Exception:  # The runtime's errors have no common base.
            continue
        try:
            session = checks.fast_session(model, optimises=False)
            if checks.operators(session, taken=True):
                checks.assert_close(session.run(None, feeds), expected)
                reached += 1
                whole += not checks.operators(session, taken=False)
        except Exception as error:
            failures.append(f"{case.name}: {error}")
    assert not failures, "\n".join(failures)
    manual = (source_dir / "docs/testing.md").read_text(encoding="utf-8")
    assert f"| As {weights} | {reached:,} | {whole:,} |" in manual

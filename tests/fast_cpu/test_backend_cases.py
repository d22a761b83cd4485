"""ONNX's own cases for the operators that the provider knows.

As they stand it would take none of them, since their weights are inputs and most have no
convolution. So the weights become constants, and the data comes out of a convolution.
"""

import backend_suite
import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.fast_cpu import checks


def behind_a_convolution(case):
    """The case's model and feeds, or None if its first input is not a float tensor."""
    model = onnx.load(case / "model.onnx")
    graph = model.graph
    kinds = [value.type.tensor_type.elem_type for value in graph.input]
    files = sorted(case.glob("test_data_set_0/input_*.pb"))
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    if kinds[:1] != [onnx.TensorProto.FLOAT] or not all(kinds) or opsets.get("", 0) < 6:
        return None
    tensors = [onnx.load_tensor(file) for file in files]
    data = numpy_helper.to_array(tensors[0])
    if data.size == 0 or len(graph.node) > 30 or any("Random" in n.op_type for n in graph.node):
        return None

    for tensor, value in zip(tensors[1:], graph.input[1:], strict=False):
        tensor.name = value.name
        graph.initializer.append(tensor)
    graph.initializer.append(numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float32), "one"))
    graph.initializer.append(numpy_helper.from_array(np.array(data.shape, np.int64), "its_shape"))
    graph.node.insert(0, helper.make_node("Conv", ["image", "one"], ["same_image"]))
    graph.node.insert(
        1, helper.make_node("Reshape", ["same_image", "its_shape"], [graph.input[0].name])
    )
    del graph.input[:]
    graph.input.append(helper.make_tensor_value_info("image", kinds[0], [1, 1, 1, data.size]))
    model.ir_version = max(model.ir_version, 4)
    return model, {"image": data.reshape(1, 1, 1, -1)}


def test_every_case_that_stock_runs_gives_the_same_result():
    taken = set()
    failures = []
    for case in backend_suite.all_cases():
        if (prepared := behind_a_convolution(case)) is None or "dropout" in case.name:
            continue
        model, feeds = prepared
        try:
            expected = checks.stock_session(model).run(None, feeds)
        except Exception:  # The runtime's errors have no common base.
            continue
        try:
            session = checks.fast_session(model)
            actual = session.run(None, feeds)
            taken.update(checks.operators(session, taken=True))
            if all(getattr(output, "dtype", None) in (np.float32, np.int64) for output in expected):
                checks.assert_close(actual, expected)
        except Exception as error:
            failures.append(f"{case.name}: {error}")
    assert not failures, "\n".join(failures)
    common = "AveragePool BatchNormalization Clip Concat ConvTranspose Flatten Gelu Gemm MatMul"
    common += " MaxPool PRelu ReduceMean Resize Slice Softmax Split"
    assert taken >= set(common.split())

import json

import pytest
from onnx import TensorProto, helper


@pytest.fixture
def make_model(tmp_path):
    """Saves a model. Inputs and outputs map names to a TypeProto or an (element type, shape)."""

    def declare(values):
        return [
            helper.make_value_info(
                name, helper.make_tensor_type_proto(*kind) if isinstance(kind, tuple) else kind
            )
            for name, kind in values.items()
        ]

    def make(nodes, inputs, outputs, weights=(), domains=(), metadata=None):
        graph = helper.make_graph(nodes, "test", declare(inputs), declare(outputs), weights)
        opsets = [helper.make_opsetid("", 19), *(helper.make_opsetid(name, 1) for name in domains)]
        model = helper.make_model(graph, ir_version=9, opset_imports=opsets)
        helper.set_model_props(model, metadata or {})
        path = tmp_path / "model.onnx"
        path.write_bytes(model.SerializeToString())
        return path

    return make


@pytest.fixture
def identity(make_model):
    return lambda kind: make_model(
        [helper.make_node("Identity", ["x"], ["y"])], {"x": kind}, {"y": kind}
    )


@pytest.fixture
def subtract(make_model):
    rows = (TensorProto.FLOAT, ["rows", 2])
    node = helper.make_node("Sub", ["left", "right"], ["difference"])
    return make_model([node], {"left": rows, "right": rows}, {"difference": rows})


@pytest.fixture
def classifier(assets):
    return assets / "ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx"


@pytest.fixture
def as_json(mortar):
    return lambda *arguments, **options: json.loads(mortar(*arguments, "--json", **options).stdout)

"""The example library in Microsoft's own Python package, which knows nothing of Mortar."""

import shutil
import subprocess

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

DOMAIN = "mortar.examples"


@pytest.fixture(scope="module")
def library(build_dir, tmp_path_factory):
    """A copy with none of Mortar's libraries beside it."""
    return shutil.copy(build_dir / "lib/libmortar_example_ops.so", tmp_path_factory.mktemp("ops"))


def one_node(op, inputs, outputs, **attributes):
    node = helper.make_node(op, list(inputs), outputs, "the_node", domain=DOMAIN, **attributes)
    graph = helper.make_graph(
        [node],
        "test",
        [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(DOMAIN, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def scaled_add(element=TensorProto.FLOAT, **attributes):
    inputs = {"x": (element, ["rows", 3]), "y": (element, None)}
    return one_node("ScaledAdd", inputs, ["sum"], **attributes)


def load(library, model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.register_custom_ops_library(library)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("attributes", [{}, {"scale": -2.5}])
@pytest.mark.parametrize("rows", [0, 5])
def test_scaled_add(library, dtype, attributes, rows):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    session = load(library, scaled_add(element, **attributes))
    x, y = np.random.default_rng(1).normal(size=(2, rows, 3)).astype(dtype)
    (result,) = session.run(None, {"x": x, "y": y})
    assert result.dtype == dtype
    expected = x + attributes.get("scale", 1) * y
    np.testing.assert_allclose(result, expected, atol=8 * np.finfo(dtype).eps, rtol=0)
    assert session.get_outputs()[0].shape == ["rows", 3]


def test_exception_is_the_runs_error(library):
    inputs = {"x": np.zeros((2, 3), np.float32), "y": np.zeros(4, np.float32)}
    with pytest.raises(Exception, match=r"the_node.*cannot add float32\[2,3\] and float32\[4\]"):
        load(library, scaled_add()).run(None, inputs)


def test_attribute_of_the_wrong_kind_is_not_taken_for_a_missing_one(library):
    with pytest.raises(Exception, match=r'"the_node".*"scale" must be a float'):
        load(library, scaled_add(scale=2))


def test_attributes_of_each_kind(library):
    model = one_node(
        "Grade",
        {"x": (TensorProto.FLOAT, [4])},
        ["label", "code", "score"],
        edges=[0.0, 10.0],
        labels=["cold", "", "très chaud"],
        codes=[-1, 0, 2**40],
        scores=numpy_helper.from_array(np.array([0.25, 0.5, 1], np.float32)),
        prefix="is ",
        offset=1.0,
        closed_right=1,
    )
    label, code, score = load(library, model).run(None, {"x": np.float32([-1, 0, 9, 9.5])})
    assert label.tolist() == ["is cold", "is ", "is ", "is très chaud"]
    assert code.tolist() == [-1, 0, 0, 2**40]
    assert score.tolist() == [0.25, 0.5, 0.5, 1]


def test_missing_attribute(library):
    model = one_node("Grade", {"x": (TensorProto.FLOAT, [4])}, ["label", "code", "score"])
    with pytest.raises(Exception, match=r'examples::Grade.*required attribute "edges" is missing'):
        load(library, model)


def test_strings(library):
    session = load(library, one_node("Trim", {"text": (TensorProto.STRING, [2, 2])}, ["trimmed"]))
    (result,) = session.run(None, {"text": np.array([[" a b ", ""], [" \n", "\t名前"]], object)})
    assert result.tolist() == [["a b", ""], ["", "名前"]]


def test_exports_only_its_entry_point_and_needs_no_runtime(library):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert [line.split()[-1] for line in symbols.splitlines()] == ["RegisterCustomOps"]
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    needed = [line for line in dynamic.splitlines() if "NEEDED" in line]
    assert needed
    assert not [line for line in needed if "mortar" in line or "onnxruntime" in line]

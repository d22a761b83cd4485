import json

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

VECTOR = (TensorProto.FLOAT, ["batch", None, 3])


@pytest.fixture
def model(make_model):
    nodes = [helper.make_node("Add", ["x", "w"], ["t"]), helper.make_node("Relu", ["t"], ["y"])]
    weights = [numpy_helper.from_array(np.float32([1, 2, 3]), "w")]
    return make_model(nodes, {"x": VECTOR}, {"y": VECTOR}, weights, metadata={"k": '"\x1b[2J' * 99})


def test_json(as_json, model):
    info = as_json("inspect", model)
    assert info["inputs"] == [
        {
            "name": "x",
            "type": "float32[batch,?,3]",
            "kind": "tensor",
            "element_type": "float32",
            "shape": ["batch", None, 3],
        }
    ]
    assert (info["opsets"], info["operators"]) == ({"ai.onnx": 19}, {"Add": 1, "Relu": 1})
    assert (info["initializer_count"], info["initializer_bytes"]) == (1, 12)
    assert info["metadata"]["custom"] == {"k": '"\x1b[2J' * 99}


def test_text_is_short_and_cannot_steer_the_terminal(mortar, model):
    text = mortar("inspect", model).stdout
    assert "x  float32[batch,?,3]" in text and "Operators (2 nodes)" in text
    assert "... (495 B)" in text and "\x1b" not in text


def test_an_ort_file_has_a_signature(as_json, model, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    onnxruntime.InferenceSession(model, options)
    info = as_json("inspect", tmp_path / "model.ort")
    assert info["outputs"][0]["name"] == "y" and "operators" not in info


def test_a_model_that_cannot_load_still_shows_its_operators(mortar, make_model):
    node = helper.make_node("Mine", ["x"], ["y"], domain="acme")
    model = make_model([node], {"x": VECTOR}, {"y": VECTOR}, domains=["acme"])
    result = mortar("inspect", model, "--json", code=1)
    assert json.loads(result.stdout)["operators"] == {"acme::Mine": 1}
    assert "Mine" in result.stderr


@pytest.mark.parametrize("command", ["inspect", "run"])
def test_files_that_are_no_model(mortar, model, command):
    cases = {
        "truncated": model.read_bytes()[:60],
        "is empty": b"",
        "HTML page": b"<html></html>",
        "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    }
    for cause, content in cases.items():
        model.write_bytes(content)
        assert cause in mortar(command, model, code=1).stderr
    assert "is a folder" in mortar(command, model.parent, code=1).stderr
    assert "does not exist" in mortar(command, model.parent / "absent.onnx", code=1).stderr


def test_a_model_without_a_version(as_json, subtract):
    assert as_json("inspect", subtract)["metadata"]["version"] is None

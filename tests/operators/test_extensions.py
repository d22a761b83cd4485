"""Operators from Microsoft's onnxruntime-extensions, through the mortar command."""

import json
import sysconfig
from importlib import metadata
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, helper


@pytest.fixture
def model(tmp_path):
    node = helper.make_node("StringUpper", ["text"], ["upper"], domain="ai.onnx.contrib")
    text, upper = (
        helper.make_tensor_value_info(n, TensorProto.STRING, [2]) for n in ["text", "upper"]
    )
    graph = helper.make_graph([node], "shout", [text], [upper])
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.contrib", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), tmp_path / "shout.onnx")
    (tmp_path / "text.json").write_text(json.dumps(["brick", "and mortar"]))
    return [tmp_path / "shout.onnx", "-i", f"text={tmp_path / 'text.json'}"]


def test_string_upper(mortar, model):
    (library,) = [f for f in metadata.files("onnxruntime-extensions") if f.suffix == ".so"]
    # The wheel's library is also a Python module, so it needs Python's symbols to load.
    python = Path(*sysconfig.get_config_vars("LIBDIR", "INSTSONAME"))
    if python.suffix == ".a" or not python.exists():
        pytest.skip("this Python has no shared library, which the extensions' wheel needs")
    result = mortar("run", *model, "--ops", library.locate(), env={"LD_PRELOAD": python})
    assert "BRICK" in result.stdout
    assert "AND MORTAR" in result.stdout


def test_without_the_library_the_error_says_what_to_do(mortar, model):
    error = mortar("run", *model, code=1).stderr
    assert "ai.onnx.contrib:StringUpper" in error
    assert "--ops" in error

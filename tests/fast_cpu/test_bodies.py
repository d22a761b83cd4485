"""The bodies of If and Loop, which the runtime offers as graphs of their own."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.fast_cpu import checks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import assert_close, check, noise

WIDTH = 160


def body(nodes, outputs, constants=(), inputs=()):
    declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
    return helper.make_graph(nodes, "body", inputs, declared, constants)


def matrix(name, seed):
    return numpy_helper.from_array(noise(WIDTH, WIDTH, seed=seed) / 8, name)


def branch(seed):
    """It has a constant of its own, reads one from outside, and passes its input on."""
    nodes = [
        helper.make_node("MatMul", ["x", "own"], ["product"]),
        helper.make_node("MatMul", ["product", "outer"], ["y"]),
        helper.make_node("Identity", ["x"], ["same"]),
    ]
    return body(nodes, ["y", "same"], [matrix("own", seed)])


def choice():
    net = Builder()
    net.initializers.append(matrix("outer", 0))
    y, same = net.op_with_outputs("If", 2, "flag", then_branch=branch(1), else_branch=branch(2))
    return net.model(feeds_for(True), [net.op("MatMul", y, "outer"), same])


def feeds_for(flag):
    return {"x": noise(3, WIDTH), "flag": np.array(flag)}


@pytest.mark.parametrize("flag", [False, True])
def test_branches_may_give_one_name_to_different_constants(flag):
    check(choice(), feeds_for(flag), left=["If"], optimises=False)


@pytest.fixture
def stored(tmp_path):
    """A model whose outer weights are in a second file, and which only its bodies read."""
    model = choice()
    del model.graph.node[1]
    model.graph.output[0].name = model.graph.node[0].output[0]
    expected = checks.stock_session(model).run(None, feeds_for(True))
    path = tmp_path / "blobs" / "model.onnx"
    path.parent.mkdir()
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights")
    onnx.save(model, path)
    return path, expected


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_body_reads_outer_weights_from_a_second_file(stored, tmp_path, is_linked):
    path, expected = stored
    if is_linked:
        (tmp_path / "snapshot").mkdir()
        for file in path.parent.iterdir():
            (tmp_path / "snapshot" / file.name).symlink_to(file)
        path = tmp_path / "snapshot" / path.name
    session = checks.fast_session(path)
    assert checks.operators(session, taken=False) == ["If"]
    assert_close(session.run(None, feeds_for(True)), expected)


@pytest.mark.parametrize(
    ("key", "value"), [("location", "../weights"), ("offset", "999999"), ("location", "missing")]
)
def test_a_body_reads_no_outer_weights_that_stock_refuses(stored, tmp_path, key, value):
    path, _ = stored
    (tmp_path / "weights").write_bytes((path.parent / "weights").read_bytes())
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        if entry.key == key:
            entry.value = value
    path.write_bytes(model.SerializeToString())
    for load in (checks.stock_session, checks.fast_session):
        with pytest.raises(Exception, match=r"(?i)external|file"):
            load(path)


def test_an_outer_initializer_that_a_run_may_override_is_no_constant():
    model = choice()
    model.graph.input.append(helper.make_tensor_value_info("outer", TensorProto.FLOAT, [WIDTH] * 2))
    feeds = feeds_for(True)
    session = check(model, feeds, left=["If"], optimises=False)
    feeds["outer"] = noise(WIDTH, WIDTH, seed=9)
    assert_close(session.run(None, feeds), checks.stock_session(model).run(None, feeds))


def test_a_loop_carries_its_state_through_a_part():
    net = Builder()
    net.initializers.append(matrix("outer", 0))
    nodes = [
        helper.make_node("MatMul", ["state", "outer"], ["product"]),
        helper.make_node("Tanh", ["product"], ["next"]),
    ]
    inputs = [
        helper.make_tensor_value_info("turn", TensorProto.INT64, []),
        helper.make_tensor_value_info("goes_on", TensorProto.BOOL, []),
        helper.make_tensor_value_info("state", TensorProto.FLOAT, None),
    ]
    turn = body(nodes, ["goes_on", "next", "product"], inputs=inputs)
    outputs = net.op_with_outputs("Loop", 2, net.constant(4, np.int64), "flag", "x", body=turn)
    check(net.model(feeds_for(True), outputs), feeds_for(True), left=["Loop"])

"""Models in float16, which are computed in float32 and rounded at the edges."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from tests.fast_cpu import checks, networks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import assert_close, check, noise

each_isa = pytest.mark.parametrize("isa", checks.instruction_sets())


def run_wholly(model, feeds, **options):
    session = checks.fast_session(model, **options)
    assert not checks.operators(session, taken=False)
    return session.run(None, feeds)


@each_isa
def test_every_half_is_widened_exactly(isa):
    net = Builder()
    feeds = {"x": np.arange(2**16 - 3, dtype=np.uint16).view(np.float16)}
    model = net.model(feeds, [net.op("Cast", "x", to=TensorProto.FLOAT)])
    np.testing.assert_array_equal(run_wholly(model, feeds, isa=isa)[0], feeds["x"])


@each_isa
def test_a_cast_rounds_to_the_nearest_half_even_if_arithmetic_follows(isa):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves + np.append(halves[1:], np.float32(2**16))) / 2
    values = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    feeds = {"x": np.array([*values, *-values, 1e30, -np.inf, np.nan, 1e-30], np.float32)}
    net = Builder()
    half = net.op("Cast", "x", to=TensorProto.FLOAT16)
    model = net.model(feeds, [half, net.op("Cast", net.op("Neg", half), to=TensorProto.FLOAT)])
    with np.errstate(over="ignore"):
        expected = feeds["x"].astype(np.float16)
    rounded, negated = run_wholly(model, feeds, isa=isa, optimises=False)
    np.testing.assert_array_equal(rounded, expected)
    np.testing.assert_array_equal(negated, -expected)


def test_nothing_is_rounded_between_nodes():
    net = Builder()
    large = net.constant(4096, np.float16)
    feeds = {"x": np.arange(-8, 8, dtype=np.float16) / 4}
    y = net.op("Sub", net.op("Relu", net.op("Add", "x", large)), large)
    np.testing.assert_array_equal(run_wholly(net.model(feeds, [y]), feeds)[0], feeds["x"])


def test_halves_that_are_only_moved_meet_those_that_are_computed():
    net = Builder()
    feeds = {"x": noise(4, 6).astype(np.float16), "fill": np.array(2, np.float16)}
    moved, computed = net.op("Identity", "x"), net.op("Tanh", "x")
    pads = net.integers(1, 0, 0, 2)
    outputs = [
        net.op("Concat", moved, computed, net.constant(noise(1, 6), np.float16), axis=0),
        net.op("Concat", computed, moved, axis=1),
        net.op("Where", net.op("Less", "x", computed), moved, computed),
        net.op("Pad", moved, pads, net.constant(3, np.float16)),
        net.op("Pad", computed, pads, "fill"),
        net.op("Mul", net.op("Expand", "fill", net.integers(3, 4, 6)), moved),
    ]
    check(net.model(feeds, outputs), feeds)


def test_a_convolutional_network_gives_its_float32_twins_result_rounded_once():
    wide, half = networks.mobilenet_v3_small(), networks.mobilenet_v3_small()
    for one, other in zip(wide.graph.initializer, half.graph.initializer, strict=True):
        if one.data_type == TensorProto.FLOAT:
            rounded = numpy_helper.to_array(one).astype(np.float16)
            one.CopyFrom(numpy_helper.from_array(rounded.astype(np.float32), one.name))
            other.CopyFrom(numpy_helper.from_array(rounded, one.name))
    half.graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT16
    x = noise(1, 3, 224, 224).astype(np.float16)
    expected = checks.stock_session(wide).run(None, {"x": x.astype(np.float32)})
    outputs = run_wholly(half, {"x": x}, parts="faster", optimises=False)
    assert_close(outputs, [output.astype(np.float16) for output in expected])

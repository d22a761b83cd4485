"""Corners of single operators that the random graphs do not reach."""

import numpy as np
import pytest
from onnx import TensorProto

from tests.fast_cpu import checks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import check, noise, operators

ANY_IMAGE = {"x": ["n", "c", "h", "w"]}
IMAGE = {"x": noise(1, 4, 9, 9)}


def ints(*values):
    return np.array(values, np.int64)


def case(op, *inputs, opset=21, **attributes):
    """Floats of a shape that is given as a tuple, or an array, or None for an input left out."""
    return pytest.param(op, inputs, opset, attributes, id=op)


ODD_NUMBERS = np.array([np.nan, np.inf, -np.inf, 3e9, -3e9, 1e19, -1.5, 300.7, -0.0], np.float32)
CASES = [
    case("BatchNormalization", (5,), (1,), (1,), (1,), np.ones(1, np.float32)),
    case("ReduceSum", (2, 3, 4), ints(1, -2)),
    case("ReduceSum", (), keepdims=0),
    case("ReduceSum", (2, 0, 3), ints(1)),
    case("ReduceMean", (2, 0, 3), ints(1)),
    case("ReduceMean", (2, 0, 3), ints(2), keepdims=0),
    case("ReduceMean", (2, 3), ints(), noop_with_empty_axes=1),
    case("GlobalAveragePool", (2, 3, 2, 3, 4)),
    case("MatMul", (3, 0), (2, 0, 4)),
    case("MatMul", (0, 3, 2), (2, 4)),
    case("MatMul", (5,), (5,)),
    case("Gemm", (4, 3), (5, 4), (3, 1), transA=1, transB=1, alpha=0.5, beta=-2.0),
    case("Softmax", (2, 0, 3), axis=1),
    case("Softmax", (2, 3, 4), opset=11, axis=0),
    case("LayerNormalization", (2, 3, 4), (2, 1, 4), (3, 1), axis=1),
    case("LayerNormalization", (0, 4), (4,)),
    case("InstanceNormalization", (2, 3, 1), (3,), (3,)),
    case("GroupNormalization", (2, 6), (6,), (6,), num_groups=2),
    case("Pad", (0, 3), ints(1, 0, 1, 2)),
    case("Pad", (3, 4), ints(-3, 1, 2, 1)),
    case("Pad", (3, 6), ints(0, -2, 1, 2), mode="reflect"),
    case("Pad", (3, 6), ints(0, -2, 1, 2), mode="edge"),
    case("Pad", (0, 6), ints(0, 2, 0, 2), mode="reflect"),
    case("Pad", (3, 4), ints(0, -5, 0, 3)),
    case("Pad", (2, 3, 4), ints(1, 2), None, ints(-2)),
    case("Slice", (5, 3), ints(-9), ints(-9), ints(0), ints(-1)),
    case("Slice", (5, 3), ints(3), ints(2**63 - 1), ints(0), ints(-1)),
    case("Slice", (5, 3), ints(4), ints(-(2**63)), ints(0), ints(-(2**40))),
    case("Slice", (5, 3), ints(), ints()),
    case("Squeeze", (1, 3, 1), ints()),
    case("Squeeze", (1, 3, 1), ints(0, 0)),
    case("Unsqueeze", (), np.array(0)),
    case("Reshape", (2, 0, 3), ints(0, -1)),
    case("Reshape", (1, 1), ints()),
    case("Expand", (1, 3), ints(0, 1)),
    case("Expand", (), ints()),
    case("Tile", (2, 3), ints(0, 2)),
    case("Gather", (4, 3), np.zeros((0, 2), np.int64)),
    case("Gather", (0, 3), ints(2), axis=1),
    case("ConstantOfShape", ints()),
    case("Range", *np.array([0, 1, 0.1], np.float32)),
    case("Range", *np.array([0.1, 0.7, 0.2], np.float32)),
    case("Range", *np.array([-0.3, 2.4, 0.3], np.float32)),
    case("Range", *ints(5, -4, -3)),
    case("Range", *ints(5, 9, -3)),
    case("Div", ints(7, -7, 0, 2**62), ints(-2, 2, 5, 3)),
    case("Pow", np.array([-2, 0, 3], np.float32), np.array([[3], [0.5], [0]], np.float32)),
    case("Clip", (9,), np.float32(0.5), np.float32(-0.5)),
    case("Resize", (1, 2, 3, 4), None, np.array([1, 1, 1.1, 1.1], np.float32)),
    case("Resize", (1, 3, 4, 2), None, np.array([1, 2, 1.5, 1], np.float32), mode="linear"),
    case("Resize", (1, 2, 3, 4, 5), None, None, ints(1, 2, 5, 3, 9), mode="linear"),
    case("Resize", (1, 2, 5, 6), None, None, ints(1, 2, 9, 4), mode="cubic"),
    case("Resize", (0, 2, 3, 4), None, np.array([1, 1, 2, 2], np.float32)),
    case("MaxPool", (1, 2, 7), kernel_shape=[3], strides=[3], pads=[1, 1], ceil_mode=1),
    case("AveragePool", (1, 2, 6, 5), kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1),
    *(
        case("Cast", ODD_NUMBERS, to=getattr(TensorProto, kind))
        for kind in ("INT32", "INT64", "BOOL")
    ),
]


@pytest.mark.parametrize(("op", "inputs", "opset", "attributes"), CASES)
def test_an_operator_agrees_with_stock(op, inputs, opset, attributes):
    net = Builder(opset=opset)
    arrays = [noise(*each) if isinstance(each, tuple) else each for each in inputs]
    feeds = {"x": np.asarray(arrays[0])}
    rest = ["" if each is None else net.constant(each, each.dtype) for each in arrays[1:]]
    check(net.model(feeds, [net.op(op, "x", *rest, **attributes)]), feeds, optimises=False)


@pytest.mark.parametrize("rounding", ["Floor", "Ceil", "Round", "Cast", "Less"])
def test_arithmetic_before_a_rounding_is_done_as_written(rounding):
    """A product with 1/41 falls short of the quotient, and a fused multiply-add rounds once."""
    net = Builder()
    x = net.op("Relu", "x")
    results = [net.op("Div", x, divisor) for divisor in (41.0, 47.0, 82.0, 0.3, 7.0)]
    results += [net.op("Sub", net.op("Mul", x, 0.1), 3.0)]
    results += [net.op("Mul", net.op("Transpose", net.op("Div", x, 49.0)), 7.0)]
    operands = {"Less": [1.0]}.get(rounding, [])
    attributes = {"to": TensorProto.INT64} if rounding == "Cast" else {}
    outputs = [net.op(rounding, y, *operands, **attributes) for y in results]
    feeds = {"x": np.arange(3000, dtype=np.float32)}
    check(net.model(feeds, outputs), feeds, tolerance=0)


@pytest.mark.parametrize("isa", checks.instruction_sets())
@pytest.mark.parametrize(("near", "far"), [(8, 128), (16, 128), (80, 800), (32, 256)])
def test_relative_positions_fall_into_the_same_buckets(isa, near, far):
    """T5 and MPNet round a logarithm, which is a whole number at some distances."""
    net = Builder()
    share = net.op("Div", net.op("Log", net.op("Div", "x", float(near))), np.log(far / near))
    bucket = net.op("Cast", net.op("Mul", share, float(near)), to=TensorProto.INT64)
    feeds = {"x": np.arange(near, 2 * far, dtype=np.float32)}
    check(net.model(feeds, [bucket]), feeds, isa=isa)


def test_outputs_may_be_inputs_constants_or_each_other():
    net = Builder()
    y = net.op("Relu", "x")
    names = [y, y, "x", net.weights(3), net.op("Flatten", y), net.op("Shape", y)]
    check(
        net.model(IMAGE, [y, *(net.op("Identity", name) for name in names)]), IMAGE, optimises=False
    )


def test_nodes_that_nothing_reads_do_no_harm():
    net = Builder()
    net.op("Relu", net.op("Softsign", net.op("Neg", "x")))
    check(net.model(IMAGE, [net.op("Tanh", "x")]), IMAGE, left=["Softsign"], optimises=False)


def test_a_shape_may_depend_on_the_data():
    net = Builder()
    count = net.op(
        "Cast", net.op("ReduceSum", net.op("Abs", "x"), net.integers(0)), to=TensorProto.INT64
    )
    model = net.model({"x": ["n"]}, [net.op("Exp", net.op("Expand", 0.5, count))])
    fast = check(model, {"x": np.ones(3, np.float32)}, left=["Cast"])
    assert fast.run(None, {"x": np.full(3, 2, np.float32)})[0].shape == (6,)


def test_an_index_outside_its_table_is_an_error():
    net = Builder()
    model = net.model({"x": ints(0)}, [net.op("Gather", net.weights(5, 3), "x")])
    session = check(model, {"x": ints(-5, 4)})
    for index in (5, -6):
        with pytest.raises(Exception, match=f"index {index} is outside an axis of 5"):
            session.run(None, {"x": ints(0, index)})


@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("empty", [(0, 3, 2, 5), (2, 0, 3, 1), (2, 3, 0, 0)])
def test_joins_an_empty_input_of_another_shape(axis, empty):
    net = Builder()
    x = net.conv("x", 4, 4)
    joined = net.op("Concat", x, net.op("Relu", "y"), x, axis=axis)
    model = net.model({**ANY_IMAGE, "y": list("abcd")}, [joined])
    feeds = {**IMAGE, "y": noise(*empty)}
    session = checks.fast_session(model)
    (got,), (wanted,) = session.run(None, feeds), checks.stock_session(model).run(None, feeds)
    assert "Concat" in operators(session, taken=True)
    # Stock makes room for the empty input at the end, and writes nothing there.
    np.moveaxis(wanted, axis, 0)[wanted.shape[axis] - empty[axis] :] = 0
    checks.assert_close([got], [wanted])


@pytest.mark.parametrize("isa", checks.instruction_sets())
def test_one_session_convolves_thin_and_ordinary_images(isa):
    net = Builder()
    x = net.op("Add", net.conv("x", 32, 32, 3), "x")
    model = net.model({"x": ["n", 32, "h", "w"]}, [net.op("Relu", x)])
    fast, stock = checks.fast_session(model, isa), checks.stock_session(model)
    assert operators(fast, taken=False) == []
    for sides in [(1, 50), (20, 20), (2, 50), (3, 50), (50, 1), (1, 1)]:
        feeds = {"x": noise(2, 32, *sides)}
        checks.assert_close(fast.run(None, feeds), stock.run(None, feeds))


def test_ignores_the_region_of_a_resize_that_does_not_use_it():
    net = Builder()
    y = net.op("Resize", net.conv("x", 4, 4), "region", net.constant([1, 1, 2, 2]))
    check(net.model({**ANY_IMAGE, "region": None}, [y]), {**IMAGE, "region": noise(8)})


def test_a_sum_that_broadcasts_is_not_taken_for_a_residual():
    net = Builder()
    model = net.model({**ANY_IMAGE, "y": list("abcd")}, [net.op("Add", net.conv("x", 4, 4), "y")])
    for shape in [(1, 4, 9, 9), (3, 4, 9, 9), (1, 1, 9, 1)]:
        check(model, {**IMAGE, "y": noise(*shape)})


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric"])
def test_nearest_resizing_breaks_near_ties_as_the_runtime_does(rounding, coordinates):
    for before, after in [(14, 19), (7, 2), (7, 4), (7, 8)]:
        net = Builder()
        operands = net.conv("x", 4, 4), "", "", net.integers(1, 4, 3, after)
        resized = net.op(
            "Resize", *operands, nearest_mode=rounding, coordinate_transformation_mode=coordinates
        )
        model = net.model({"x": [1, 4, 3, before]}, [resized])
        check(model, {"x": noise(1, 4, 3, before)})


def test_arithmetic_that_depends_on_rounding_or_denormals_is_kept():
    net = Builder()
    image = net.conv("x", 4, 4)
    rounded = net.op("Sub", net.op("Add", net.conv("x", 4, 4), 12582912.0), 12582912.0)
    positive = net.op("Relu", image)
    guarded = net.op("Div", positive, net.op("Add", positive, 1e-38))
    check(net.model(ANY_IMAGE, [rounded, net.conv(guarded, 4, 4)]), IMAGE)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(("size", "stride", "counts_pad"), [(2, 2, 0), (3, 3, 1), (2, 1, 0)])
@pytest.mark.parametrize("opset", [17, 19])
def test_a_pooling_window_may_overhang_the_input(opset, pool, size, stride, counts_pad):
    attributes = {"kernel_shape": [size, size], "strides": [stride, stride]}
    if pool == "AveragePool":
        attributes["count_include_pad"] = counts_pad
    net = Builder(opset=opset)
    model = net.model(ANY_IMAGE, [net.op(pool, net.conv("x", 4, 16), **attributes)])
    check(model, {"x": noise(1, 4, 1, 7)})

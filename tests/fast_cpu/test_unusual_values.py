"""NaN, infinities, no-data values, denormals and stale shapes give what they give in stock."""

import numpy as np
import onnx
import pytest

from bench.models import sessions
from tests.fast_cpu import checks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import check, noise, operators
from tests.fast_cpu.test_provider import run_script

UNUSUAL = [np.nan, np.inf, -np.inf, -9999, -3.4e38]
each_instruction_set = pytest.mark.parametrize("isa", checks.instruction_sets())

# The operator, the input's sides, the window and the attributes.
CONVOLUTIONS = [
    ("Conv", (30, 29), (3, 3), {"pads": [1] * 4}),
    ("Conv", (12, 13), (3, 3), {}),
    ("Conv", (1201,), (3,), {"pads": [1, 1]}),
    ("Conv", (1202,), (7,), {"pads": [9, 9], "dilations": [3]}),
    ("Conv", (1203,), (11,), {"pads": [5, 5], "group": 2}),
    ("Conv", (2400,), (7,), {"strides": [2]}),
    ("ConvTranspose", (9, 8), (4, 4), {"strides": [2, 2], "pads": [1] * 4}),
    ("ConvTranspose", (9, 8), (3, 3), {"strides": [2, 2]}),
    ("ConvTranspose", (90,), (16,), {"strides": [8], "pads": [4, 4]}),
    ("ConvTranspose", (90,), (5,), {"strides": [3]}),
]


@each_instruction_set
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("op", "sides", "window", "attributes"), CONVOLUTIONS)
def test_an_unusual_input_spoils_no_output_that_does_not_read_it(
    isa, sparse, op, sides, window, attributes
):
    net = Builder()
    filters = noise(32, 32 // attributes.get("group", 1), *window) / 32
    if sparse:
        filters.reshape(*filters.shape[:2], -1)[..., :-1] = 0
    model = net.model({"x": None}, [net.op(op, "x", net.constant(filters), **attributes)])
    fast, stock = checks.fast_session(model, isa), checks.stock_session(model)
    assert operators(fast, taken=True) == [op]
    for seed, value in enumerate(UNUSUAL * 2):
        random = np.random.default_rng(seed)
        x = noise(1, 32, *sides)
        # Single elements or whole pixels, at the corners and anywhere within a tile.
        pixels = x.reshape(32, -1)[7 if seed < len(UNUSUAL) else slice(None)]
        pixels[..., [0, -1, *random.choice(pixels.shape[-1], pixels.shape[-1] // 100 + 1)]] = value
        (got,), (wanted,) = fast.run(None, {"x": x}), stock.run(None, {"x": x})
        np.testing.assert_array_equal(np.isfinite(got), np.isfinite(wanted))
        got, wanted = (np.where(np.isfinite(wanted), each, 0) for each in (got, wanted))
        size_of_pixel = np.abs(wanted).max(axis=1, keepdims=True)
        assert (np.abs(got - wanted) <= 1e-4 * np.maximum(size_of_pixel, 0.1)).all(), value


@each_instruction_set
@pytest.mark.parametrize(
    ("inputs", "outputs", "shape"),
    [(216, 216, (2, 7, 9)), (333, 136, (1, 30, 31)), (64, 721, (3, 14, 5))],
)
def test_filters_too_wide_for_the_cache_keep_a_no_data_value_in_its_place(
    isa, inputs, outputs, shape
):
    net = Builder()
    y = net.op("Tanh", net.op("Add", net.conv("x", inputs, outputs, 3), "residual"))
    feeds = {
        "x": noise(shape[0], inputs, *shape[1:]),
        "residual": noise(shape[0], outputs, *shape[1:]),
    }
    feeds["x"][-1, 5, 3, 2] = -3e30
    model = net.model(feeds, [y])
    alone = check(model, feeds, isa=isa).run(None, feeds)
    shared = checks.fast_session(model, isa, threads=3).run(None, feeds)
    np.testing.assert_array_equal(alone, shared)


FUNCTIONS = (
    "Abs Ceil Clip Cos Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Log Neg Reciprocal"
)
FUNCTIONS += " Relu Round Sigmoid Sin Sqrt Tanh"


@each_instruction_set
@pytest.mark.parametrize("op", [*FUNCTIONS.split(), "Add", "Mul", "Div", "Min", "Max", "PRelu"])
def test_an_elementwise_operator_takes_unusual_values(isa, op):
    net = Builder(opset=21)
    values = np.array([*UNUSUAL, 3.4e38, 0, 1e-30, 100, -100], np.float32)
    # Stock's product of minus infinity and zero is NaN, where the limit is zero.
    values = values[values != -np.inf] if op == "Gelu" else values
    operands = [] if op in FUNCTIONS.split() else [net.constant(values[:, None])]
    feeds = {"x": np.tile(values, (len(values), 1))}
    model = net.model(feeds, [net.op(op, "x", *operands)])
    session = checks.fast_session(model, isa)
    assert operators(session, taken=True) == [op]
    (got,), (wanted,) = session.run(None, feeds), checks.stock_session(model).run(None, feeds)
    np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=checks.LEAST_TOLERANCE)


@each_instruction_set
@pytest.mark.parametrize("sides", [(8, 9), (40,)])
def test_a_nan_hides_no_larger_number_from_max_pooling(isa, sides):
    net = Builder()
    x = noise(1, 19, *sides)
    x.flat[::7] = np.nan
    model = net.model({"x": None}, [net.op("MaxPool", "x", kernel_shape=[2] * len(sides))])
    session = checks.fast_session(model, isa)
    assert operators(session, taken=True) == ["MaxPool"]
    axes = tuple(range(-len(sides), 0))
    windows = np.lib.stride_tricks.sliding_window_view(x, [2] * len(sides), axes)
    np.testing.assert_array_equal(session.run(None, {"x": x})[0], np.nanmax(windows, axes))


@each_instruction_set
def test_a_nan_reaches_the_output(isa):
    net, image = Builder(), noise(1, 4, 9, 9)
    image[0, 0, 4, 4] = np.nan
    model = net.model({"x": None}, [net.conv(net.op("Relu", net.conv("x", 4, 20, 3)), 20, 5)])
    result = check(model, {"x": image}, isa=isa).run(None, {"x": image})[0]
    assert np.isnan(result).sum() == 5 * 3 * 3


def edited(model, shape):
    """As people make a model dynamic: the inner values keep the shapes inferred before."""
    model = onnx.shape_inference.infer_shapes(model)
    assert model.graph.value_info
    model.graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info("x", 1, shape))
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def test_stale_sizes_are_not_believed():
    net = Builder()
    x = net.conv("x", 4, 4)
    gate = net.op("Sigmoid", net.op("GlobalAveragePool", x))
    outputs = [net.op("Resize", x, "", "", net.integers(1, 4, 16, 16)), net.op("Mul", x, gate)]
    outputs += [net.op("Softmax", net.op("Flatten", x)), net.op("Add", x, net.weights(1, 4, 1, 1))]
    outputs += [net.op("Min", net.op("Shape", x, start=3), net.integers(5, 20))]
    model = edited(net.model({"x": [1, 4, 8, 8]}, outputs), ["n", 4, "h", "w"])
    for shape in [(1, 4, 8, 8), (2, 4, 8, 8), (3, 4, 1, 11)]:
        check(model, {"x": noise(*shape)}, optimises=False)


def test_stale_ranks_are_not_believed():
    net = Builder()
    x = net.op("Add", net.op("MatMul", net.op("Relu", "x"), net.weights(4, 6)), net.weights(6))
    x = net.op("LayerNormalization", net.op("Softmax", x), net.weights(6))
    model = edited(net.model({"x": [3, 4]}, [net.op("Transpose", x)]), None)
    for shape in [(3, 4), (4,), (2, 3, 4)]:
        check(model, {"x": noise(*shape)}, optimises=False)


@each_instruction_set
def test_a_tiny_probability_keeps_its_logarithm(isa):
    net = Builder()
    chosen = net.op("Gather", net.op("Softmax", "x", axis=1), net.integers(1), axis=1)
    feeds = {"x": np.array([[0, -80], [0, -95], [0, -97]], np.float32)}
    session = checks.fast_session(net.model(feeds, [net.op("Log", chosen)]), isa=isa)
    assert not operators(session, taken=False)
    # Stock is no reference here, since without AVX-512 it gives -inf for the last two.
    checks.assert_close(session.run(None, feeds), [feeds["x"][:, 1:]])


def underflowing_product(options):
    """Large enough for two threads to share."""
    net = Builder()
    y = net.op("Conv", "x", net.constant(np.full((64, 64, 1, 1), 1e-20)))
    session = sessions.load(net.model({"x": None}, [y]).SerializeToString(), options)
    assert operators(session, taken=True) == ["Conv"]
    return session.run(None, {"x": np.full((1, 64, 96, 96), 1e-21, np.float32)})[0].view(np.int32)


def test_denormals_are_kept_by_default():
    assert underflowing_product(checks.fast_options(threads=2)).all()


def test_denormals_are_flushed_on_every_thread_if_the_session_asks():
    # The runtime leaves the thread that makes the first session flushing for good.
    run_script("""
from tests.fast_cpu.test_unusual_values import *
assert underflowing_product(checks.fast_options()).all()
options = checks.fast_options(threads=2)
options.add_session_config_entry("session.set_denormal_as_zero", "1")
assert not underflowing_product(options).any()
assert np.float32(1e-20) * np.float32(1e-21) > 0
""")

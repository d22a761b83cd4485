"""Quantised operators against ONNX's reference, NumPy and stock."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from tests.fast_cpu import checks
from tests.fast_cpu.random_quantised import QuantisedBuilder

KINDS = [np.uint8, np.int8]


def results(net, outputs):
    """On each instruction set."""
    model = net.model(net.feeds, outputs)
    for isa in checks.instruction_sets():
        session = checks.fast_session(model, isa=isa, optimises=False)
        assert checks.operators(session, taken=False) == []
        yield session.run(None, net.feeds)


def assert_within_a_step(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    steps = np.abs(actual.astype(int) - expected)
    assert steps.max() <= 1
    assert steps.mean() < 0.01
    assert len(np.unique(expected)) > 5


@pytest.mark.parametrize("left", KINDS)
@pytest.mark.parametrize("right", KINDS)
def test_integer_sums_are_exact_where_sixteen_bits_would_saturate(left, right):
    net = QuantisedBuilder(0)
    x, weights = net.bytes(left, 9, 2500), net.bytes(right, 2500, 35)
    x[0], x[1] = np.iinfo(left).max, np.iinfo(left).min
    weights[:, 0], weights[:, 1] = np.iinfo(right).max, np.iinfo(right).min
    zeros = net.bytes(right, 35)
    operands = net.feed(x, left), net.constant(weights, right), net.feed(7, left)
    sums = net.op("MatMulInteger", *operands, net.constant(zeros, right))
    for (actual,) in results(net, [sums]):
        np.testing.assert_array_equal(actual, (x.astype(int) - 7) @ (weights.astype(int) - zeros))


@pytest.mark.parametrize("zero", [0, 3, 128, 255])
@pytest.mark.parametrize("spread", [20, 50, 70, 127])
@pytest.mark.parametrize("depth", [40, 301])
def test_integer_sums_are_exact_as_rows_grow_past_what_sixteen_bits_hold(zero, spread, depth):
    net = QuantisedBuilder(0)
    signs = net.random.choice([-1, 1], (depth, 1))
    weights = signs * net.random.integers(spread - 4, spread + 1, (depth, 150))
    weights[:, 64:128] //= 3
    # Pairs that could saturate by themselves are split, and summed apart from the runs.
    weights[8:10, 0], weights[20:22, 140] = 127, -128
    # Each row is further from the zero point than the last, and points along every column.
    x = np.clip(zero + np.arange(250)[:, None] * signs.T, 0, 255)
    operands = net.feed(x, np.uint8), net.constant(weights, np.int8), net.feed(zero, np.uint8)
    for (actual,) in results(net, [net.op("MatMulInteger", *operands)]):
        np.testing.assert_array_equal(actual, (x - zero) @ weights)


@pytest.mark.parametrize("left", KINDS)
@pytest.mark.parametrize("right", KINDS)
def test_a_convolution_of_small_bytes_is_exact(left, right):
    net = QuantisedBuilder(0)
    x = 90 + net.random.integers(-30, 30, (2, 38, 9, 11))
    x[0, 3, 4, 4:6] = np.iinfo(left).min
    weights = 20 + net.random.integers(-20, 20, (42, 19, 3, 3))
    operands = net.feed(x, left), net.constant(weights, right), net.feed(90, left)
    sums = net.op("ConvInteger", *operands, net.constant(20, right), group=2, pads=[1, 2, 1, 0])
    expected = ReferenceEvaluator(net.model(net.feeds, [sums])).run(None, net.feeds)
    for actual in results(net, [sums]):
        np.testing.assert_array_equal(actual[0], expected[0])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_quantising_matches_the_reference_exactly(kind, axis):
    net = QuantisedBuilder(0)
    x = net.random.integers(-600, 600, (3, 5, 37)) / 4
    count = () if axis is None else (x.shape[axis],)
    how = net.feed(net.random.choice([0.5, 1, 0.3], count)), net.feed(net.bytes(kind, *count), kind)
    stored = net.op("QuantizeLinear", net.feed(x), *how, axis=axis or 0)
    outputs = [stored, net.op("DequantizeLinear", stored, *how, axis=axis or 0)]
    net.opset = 21
    expected = ReferenceEvaluator(net.model(net.feeds, outputs)).run(None, net.feeds)
    for actual in results(net, outputs):
        checks.assert_close(actual, expected, tolerance=0, least=0)


@pytest.mark.parametrize(
    "values",
    [[0] * 5, [1, 2, 3], [-1, -2.5], [], [1e30, -1e30, 1], [1e-30, 3e-30], checks.noise(70_000)],
)
def test_dynamic_quantising_matches_stock_exactly(values):
    net = QuantisedBuilder(0)
    outputs = net.op_with_outputs("DynamicQuantizeLinear", 3, net.feed(values))
    expected = checks.stock_session(net.model(net.feeds, outputs)).run(None, net.feeds)
    for actual in results(net, outputs):
        checks.assert_close(actual, expected, tolerance=0, least=0)


def fused_forms(net):
    def activation(*shape, scale=0.02):
        return net.feed(net.bytes(np.uint8, *shape), np.uint8), scale, net.constant(120, np.uint8)

    def weights(*shape, axis):
        return (
            net.constant(net.bytes(np.int8, *shape, spread=64), np.int8),
            net.constant(net.random.uniform(0.001, 0.003, shape[axis])),
            net.constant(np.zeros(shape[axis]), np.int8),
        )

    def bias():
        return net.constant(net.random.integers(-9999, 9999, 24), np.int32)

    def interleaved(*rest):
        (a, a_scale, a_zero), (b, b_scale, b_zero) = activation(2, 9, 40), weights(40, 24, axis=1)
        return a, b, a_scale, b_scale, a_zero, b_zero, *rest

    def attention():
        a, b, *rest = interleaved()
        return a, b, net.weights(24), *rest[:2], "", *rest[2:]

    result, image = (0.03, net.constant(110, np.uint8)), (2, 8, 7, 9)
    return {
        "QLinearConv": lambda: (
            *activation(*image),
            *weights(24, 8, 3, 3, axis=0),
            *result,
            bias(),
        ),
        "QLinearMatMul": lambda: (*activation(2, 9, 40), *weights(40, 24, axis=1), *result),
        "com.microsoft.QGemm": lambda: (
            *activation(9, 40),
            *weights(24, 40, axis=0),
            bias(),
            *result,
        ),
        "com.microsoft.DynamicQuantizeMatMul": lambda: (
            net.feed(checks.noise(2, 9, 40)),
            *weights(40, 24, axis=1),
            net.weights(24),
        ),
        "com.microsoft.MatMulIntegerToFloat": lambda: interleaved(net.weights(24)),
        "com.microsoft.QAttention": attention,
        "com.microsoft.QLinearAdd": lambda: (
            *activation(*image),
            *activation(9, scale=0.0137),
            *result,
        ),
        "com.microsoft.QLinearMul": lambda: (*activation(*image), *activation(*image), *result),
        "com.microsoft.QLinearSigmoid": lambda: (*activation(*image), *result),
        "com.microsoft.QLinearLeakyRelu": lambda: (*activation(*image), *result),
        "com.microsoft.QLinearAveragePool": lambda: (*activation(*image, scale=0.0213), *result),
        "com.microsoft.QLinearGlobalAveragePool": lambda: (*activation(*image), *result),
        "com.microsoft.QLinearConcat": lambda: (*result, *activation(*image), *activation(*image)),
    }


ATTRIBUTES = {
    "QGemm": {"transB": 1, "alpha": 0.7},
    "QAttention": {"num_heads": 2},
    "QLinearLeakyRelu": {"alpha": 0.2},
    "QLinearAveragePool": {"kernel_shape": [3, 3], "pads": [1] * 4},
    "QLinearConcat": {"axis": 1},
}


@pytest.mark.parametrize("op", fused_forms(QuantisedBuilder(0)))
def test_an_operator_on_bytes_matches_stock(op):
    net = QuantisedBuilder(1)
    output = net.op(op, *fused_forms(net)[op](), **ATTRIBUTES.get(op.rpartition(".")[2], {}))
    (expected,) = checks.stock_session(net.model(net.feeds, [output])).run(None, net.feeds)
    for (actual,) in results(net, [output]):
        if expected.dtype == np.uint8:
            assert_within_a_step(actual, expected)
        else:
            checks.assert_close([actual], [expected])


@pytest.mark.parametrize("shape", [(), (2, 9, 1), (9, 1), (24,)])
@pytest.mark.parametrize("is_constant", [False, True])
def test_sums_may_be_scaled_by_row(shape, is_constant):
    net = QuantisedBuilder(0)
    x, weights = net.bytes(np.uint8, 2, 9, 40), net.bytes(np.int8, 40, 24)
    rows, columns, bias = checks.noise(*shape), checks.noise(24, seed=1), checks.noise(24, seed=2)
    output = net.op(
        "com.microsoft.MatMulIntegerToFloat",
        net.feed(x, np.uint8),
        net.constant(weights, np.int8),
        net.constant(rows) if is_constant else net.feed(rows),
        net.constant(columns),
        net.feed(7, np.uint8),
        "",
        net.constant(bias * 1e4),
    )
    expected = np.float32((x.astype(int) - 7) @ weights * rows * columns + bias * 1e4)
    for actual in results(net, [output]):
        checks.assert_close(actual, [expected])


@pytest.mark.parametrize("is_constant", [False, True])
def test_each_matrix_of_a_stack_may_have_its_own_scales(is_constant):
    net = QuantisedBuilder(0)
    given = net.constant if is_constant else net.feed
    left = net.feed(net.bytes(np.uint8, 2, 9, 40), np.uint8), 0.02, net.constant(120, np.uint8)
    right = (
        given(net.bytes(np.uint8, 2, 40, 24), np.uint8),
        given(net.random.uniform(0.001, 0.003, (2, 1, 24))),
        given(net.bytes(np.uint8, 2, 1, 24), np.uint8),
    )
    output = net.op("QLinearMatMul", *left, *right, 0.03, net.constant(110, np.uint8))
    (expected,) = checks.stock_session(net.model(net.feeds, [output])).run(None, net.feeds)
    for (actual,) in results(net, [output]):
        assert_within_a_step(actual, expected)


class Blocks(QuantisedBuilder):
    """A MatMulNBits node, and the floats that its weights stand for."""

    def __init__(self, seed):
        super().__init__(seed)
        self.bits, self.block = self.pick([4, 4, 8]), self.pick([16, 32, 32, 64, 128, 256])
        self.depth, self.width = self.pick([5, 32, 100, 576]), self.pick([1, 16, 40, 130])
        self.level = self.pick([0, 4, 4])
        shape = (self.width, -(-self.depth // self.block))
        integers = self.random.integers(0, 2**self.bits, (*shape, self.block))
        scales = self.random.uniform(-0.1, 0.1, shape).astype(np.float32)
        zeros, given = np.full(shape, 2 ** (self.bits - 1)), ""
        if self.chance(0.5):
            zeros = self.random.integers(0, 2**self.bits, shape)
            given = self.packed(zeros)
            if self.level == 0 and self.chance(0.5):
                zeros = zeros + 0.25
                given = self.constant(zeros)
        self.operands = [self.packed(integers), self.constant(scales), given]
        self.matrix = ((integers - zeros[..., None]) * scales[..., None]).reshape(self.width, -1)

    def packed(self, values):
        if self.bits == 4:
            padding = [(0, 0)] * (values.ndim - 1) + [(0, values.shape[-1] % 2)]
            values = np.pad(values, padding)
            values = values[..., ::2] + 16 * values[..., 1::2]
        return self.constant(values, np.uint8)

    def node(self, x, bias="", **changes):
        sizes = {"K": self.depth, "N": self.width, "bits": self.bits, "block_size": self.block}
        return self.op(
            "com.microsoft.MatMulNBits",
            x,
            *self.operands,
            "",
            bias,
            **{**sizes, "accuracy_level": self.level, **changes},
        )

    def expected(self, x):
        x = np.pad(x, [(0, 0), (0, self.matrix.shape[1] - self.depth)])
        if self.level == 4:
            blocks = x.reshape(len(x), -1, self.block)
            largest = np.maximum(np.abs(blocks).max(-1, keepdims=True), np.float32(1e-30))
            x = (np.rint(blocks * (127 / largest)) * (largest / 127)).reshape(x.shape)
        return x @ self.matrix.T


@pytest.mark.parametrize("seed", range(120))
def test_a_product_with_blocks_matches_its_definition(seed):
    net = Blocks(seed)
    x = checks.noise(net.pick([1, 2, 5, 12, 13, 47, 300]), net.depth, seed=seed)
    x[len(x) // 2, : net.depth // 2] = 0
    bias, residual = checks.noise(net.width), checks.noise(len(x), net.width)
    output = net.op("Add", net.node(net.feed(x), net.constant(bias)), net.feed(residual))
    expected = (net.expected(x) + bias + residual).astype(np.float32)
    for actual in results(net, [output]):
        checks.assert_close(actual, [expected], tolerance=2e-5)


@pytest.mark.parametrize("seed", range(8))
def test_a_row_that_is_not_finite_spoils_only_itself(seed):
    net = Blocks(seed)
    x = checks.noise(4, net.depth)
    x[1, 0], x[2, -1] = np.nan, np.inf
    for (actual,) in results(net, [net.node(net.feed(x))]):
        assert not np.isfinite(actual[1:3]).any()
        checks.assert_close([actual[::3]], [net.expected(x[::3]).astype(np.float32)])


@pytest.mark.parametrize(
    "change",
    [{"K": 9999}, {"N": 999}, {"K": -1}, {"block_size": 0}, {"block_size": 24}, {"bits": 5}],
)
def test_a_product_whose_sizes_are_wrong_is_left_to_the_runtime(change):
    net = Blocks(0)
    x = net.feed(checks.noise(2, abs(change.get("K", net.depth))))
    model = net.model(net.feeds, [net.node(x, **change)])
    errors = []
    for load in (checks.stock_session, checks.fast_session):
        with pytest.raises(Exception, match="ONNXRuntimeError") as caught:
            load(model).run(None, net.feeds)
        errors.append(str(caught.value))
    assert "Mortar" not in errors[1]


@pytest.mark.parametrize("rows", [1, 3, 40])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("axis", [0, 1])
def test_dequantised_weights_multiply_floats(rows, kind, axis):
    net = QuantisedBuilder(0)
    shape = (37, 70)
    weights = net.op(
        "DequantizeLinear",
        net.constant(net.bytes(kind, *shape), kind),
        net.weights(shape[axis], deviation=0.01),
        net.constant(net.bytes(kind, shape[axis]), kind),
        axis=axis,
    )
    outputs = [net.op("MatMul", net.feed(checks.noise(rows, 37)), weights)]
    expected = checks.stock_session(net.model(net.feeds, outputs)).run(None, net.feeds)
    for actual in results(net, outputs):
        checks.assert_close(actual, expected)


@pytest.mark.parametrize(("scales", "zeros"), [(4, 4), (5, 4), (0, 0)])
def test_scales_that_do_not_fit_are_a_clear_error(scales, zeros):
    net = QuantisedBuilder(0)
    how = net.feed(np.ones(scales)), net.feed(np.zeros(zeros), np.uint8)
    output = net.op("QuantizeLinear", net.feed(checks.noise(2, 5)), *how)
    session = checks.fast_session(net.model(net.feeds, [output]))
    with pytest.raises(Exception, match=r"scales or zero points of shape .* do not fit \[2,5\]"):
        session.run(None, net.feeds)


def test_a_unit_that_fast_cpu_lacks_stays_whole_for_the_runtime():
    net = QuantisedBuilder(0)
    how = net.constant(0.1), net.constant(3, np.uint8)
    x = net.op("DequantizeLinear", net.feed(net.bytes(np.uint8, 1, 4, 5, 5, 5), np.uint8), *how)
    filters = net.constant(net.bytes(np.uint8, 4, 4, 1, 1, 1), np.uint8)
    volume = net.op("Conv", x, net.op("DequantizeLinear", filters, 0.001, how[1]))
    output = net.op("QuantizeLinear", volume, *how)
    session = checks.fast_session(net.model(net.feeds, [output]))
    assert checks.operators(session, taken=True) == []

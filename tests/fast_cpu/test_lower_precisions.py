"""The precisions bf16 and int8 against exact arithmetic, with tolerances that follow from them."""

import numpy as np
import pytest

from tests.fast_cpu import checks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.random_quantised import QuantisedBuilder


def settings():
    """The portable kernels have both precisions, on a twin of AMX's tiles."""
    found = [("int8", isa) for isa in checks.instruction_sets()]
    has_bfloats = ("portable", "amx", "avx512bf16")
    return found + [("bf16", isa) for isa in checks.instruction_sets() if isa in has_bfloats]


each_setting = pytest.mark.parametrize(("precision", "isa"), settings())


def run(model, feeds, precision, isa, **options):
    session = checks.fast_session(model, isa=isa, precision=precision, **options)
    assert checks.operators(session, taken=False) == []
    return session.run(None, feeds)[0]


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def product(weights):
    net = Builder()
    return net.model({"x": ["rows", len(weights)]}, [net.op("MatMul", "x", net.constant(weights))])


def allowed_error(precision, x, weights):
    """For each result. Each side of each term is rounded once."""
    x, weights = x.astype(float), weights.astype(float)
    if precision == "bf16":
        return np.abs(x) @ np.abs(weights) * 2**-7
    # Rotating keeps each norm. No value exceeds it, so a step is at most 1/127 of it, and for
    # values that are not aligned with the errors, those of both sides add up to well under two.
    return np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(weights, axis=0)) * 2 / 127


@each_setting
@pytest.mark.parametrize("seed", range(12))
def test_a_product_is_within_its_rounding_at_any_scale(precision, isa, seed):
    net = QuantisedBuilder(seed)
    depth, columns = net.pick([16, 23, 64, 200, 384]), net.channels()
    x = checks.noise(net.pick([1, 5, 33]), depth, seed=seed)
    x *= 10.0 ** net.random.integers(-20, 20, (len(x), 1))
    weights = checks.noise(depth, columns, seed=seed + 1) * 10.0 ** net.random.integers(
        -9, 9, columns
    )
    weights = weights.astype(np.float32)
    actual = run(product(weights), {"x": x}, precision, isa)
    error = np.abs(actual - x.astype(float) @ weights)
    assert (error <= allowed_error(precision, x, weights)).all()
    assert (error > allowed_error(precision, x, weights) / 1000).any(), "it ran exact"


@each_setting
def test_each_row_has_its_own_answer_whatever_the_others_hold(precision, isa):
    model, x = product(checks.noise(96, 40)), checks.noise(37, 96, seed=1)
    x[1], x[2, 5], x[3, 95], x[4, 0], x[5] = 0, np.nan, np.inf, -np.inf, x[5] * 1e36
    together = run(model, {"x": x}, precision, isa)
    assert (together[1] == 0).all()
    assert not np.isfinite(together[2:5]).any()
    assert np.isfinite(together[5:]).all()
    for row in (0, 5, 36):
        np.testing.assert_array_equal(together[row], run(model, {"x": x[[row]]}, precision, isa)[0])


@pytest.mark.parametrize("isa", checks.instruction_sets())
@pytest.mark.parametrize("depth", [16, 72, 384, 700])
@pytest.mark.parametrize("size", [1, 1e-20, 1e18])
def test_rows_that_point_along_the_weights_do_not_overflow(isa, depth, size):
    # Each column has one channel, which rotating spreads into a group of equal sizes.
    weights = np.eye(depth, dtype=np.float32)
    x = np.vstack([weights, -weights]) * np.float32(size)
    actual = run(product(weights), {"x": x}, "int8", isa)
    np.testing.assert_allclose(actual, x, atol=0.03 * size)


@pytest.mark.parametrize("isa", checks.instruction_sets())
def test_an_outlier_channel_does_not_drown_the_others(isa):
    x, weights = checks.noise(20, 384), checks.noise(384, 64, seed=1)
    x[:, 100] = 60
    weights[100] /= 60
    steps = np.abs(x).max(axis=1, keepdims=True) / 127
    plain = relative_error(np.rint(x / steps) * steps @ weights, x @ weights)
    assert relative_error(run(product(weights), {"x": x}, "int8", isa), x @ weights) < plain / 5


def convolutions(seed, is_large):
    net = QuantisedBuilder(seed)
    axes, group = net.pick([1, 2]), net.pick([1, 1, 2])
    inputs, outputs = group * net.pick([16, 24, 35]), group * net.pick([16, 21, 70])
    x, window = net.image(inputs, axes, is_large), net.window(axes)
    filters = net.weights(outputs, inputs // group, *window["kernel_shape"], deviation=0.2)
    y = net.op("Relu", net.op("Conv", x, filters, net.weights(outputs), group=group, **window))
    filters = net.weights(outputs, outputs, *[3] * axes, deviation=0.1)
    y = net.op("Add", net.op("Conv", y, filters, pads=[1] * 2 * axes), y)
    return net.model(net.feeds, [y]), net.feeds


@each_setting
@pytest.mark.parametrize("seed", range(16))
def test_convolutions_are_close_and_the_same_on_any_threads(precision, isa, seed):
    model, feeds = convolutions(seed, is_large=seed % 4 == 0 and isa != "portable")
    (expected,) = checks.stock_session(model).run(None, feeds)
    actual = run(model, feeds, precision, isa)
    assert 1e-4 < relative_error(actual, expected) < {"bf16": 0.006, "int8": 0.025}[precision]
    np.testing.assert_array_equal(actual, run(model, feeds, precision, isa, threads=3))
    first = {name: value[:1] for name, value in feeds.items()}
    np.testing.assert_array_equal(actual[:1], run(model, first, precision, isa))


@pytest.mark.parametrize("isa", [isa for precision, isa in settings() if precision == "bf16"])
@pytest.mark.parametrize(("queries", "keys", "width"), [(32, 32, 32), (70, 131, 40), (200, 45, 64)])
def test_attention_in_bfloat16_keeps_its_mask(isa, queries, keys, width):
    net = QuantisedBuilder(0)
    q, k, v = (
        net.feed(checks.noise(2, n, width, seed=at)) for at, n in enumerate([queries, keys, keys])
    )
    mask = np.where(np.arange(keys) % 3 == 0, np.finfo(np.float32).min, 0)
    scores = net.op("Mul", net.op("MatMul", q, net.op("Transpose", k, perm=[0, 2, 1])), 0.3)
    weights = net.op("Softmax", net.op("Add", scores, net.feed(mask)), axis=-1)
    model = net.model(net.feeds, [net.op("MatMul", weights, v)])
    (expected,) = checks.stock_session(model).run(None, net.feeds)
    assert 1e-4 < relative_error(run(model, net.feeds, "bf16", isa), expected) < 0.006


@pytest.mark.parametrize("step", ["Ceil", "Round"])
def test_a_layer_whose_result_becomes_whole_steps_stays_exact(step):
    net = Builder()
    durations = net.op("Exp", net.op("MatMul", "x", net.weights(64, 64, deviation=0.2)))
    model = net.model({"x": [9, 64]}, [durations, net.op(step, durations)])
    feeds = {"x": checks.noise(9, 64)}
    (expected, _) = checks.stock_session(model).run(None, feeds)
    checks.assert_close([run(model, feeds, "int8", "")], [expected])


def test_the_variable_sets_the_precision_and_the_option_wins(monkeypatch):
    weights, x = checks.noise(64, 64), checks.noise(9, 64)
    monkeypatch.setenv("MORTAR_FAST_CPU_PRECISION", "int8")
    assert relative_error(run(product(weights), {"x": x}, "", ""), x @ weights) > 1e-3
    assert relative_error(run(product(weights), {"x": x}, "exact", ""), x @ weights) < 1e-6


def test_an_unknown_precision_lists_the_known_ones():
    with pytest.raises(Exception, match='the precision is "fp8"; expected exact, bf16 or int8'):
        checks.fast_session(product(checks.noise(4, 4)), precision="fp8")

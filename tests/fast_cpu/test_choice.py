"""What the provider takes by default, and what it leaves."""

import numpy as np
import pytest

from tests.fast_cpu import checks, networks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import check, noise, operators

WIDTH = 256


def taken_by_default(model):
    return operators(checks.fast_session(model, parts="faster"), taken=True)


def feed_forward(net, x):
    x = net.op("Relu", net.op("MatMul", x, net.weights(WIDTH, 4 * WIDTH, deviation=0.06)))
    return net.op("MatMul", x, net.weights(4 * WIDTH, WIDTH, deviation=0.03))


def test_leaves_a_model_that_it_would_not_speed_up():
    assert taken_by_default(networks.tiny_perceptron()) == []


@pytest.mark.parametrize("shape", [[1, 3, 224, 224], ["n", 3, "h", "w"]])
def test_leaves_a_lone_cheap_convolution(shape):
    net = Builder()
    assert taken_by_default(net.model({"x": shape}, [net.conv("x", 3, 3)])) == []


@pytest.mark.parametrize("cached", [False, True])
def test_takes_an_encoder_and_a_decoder(cached):
    net = Builder()
    query, key, value = (net.op("MatMul", "x", net.weights(WIDTH, WIDTH)) for _ in range(3))
    caches = [net.op("Concat", "past", new, axis=1) for new in (key, value) if cached]
    key, value = caches or (key, value)
    scores = net.op("MatMul", query, net.op("Transpose", key, perm=[0, 2, 1]))
    result = feed_forward(net, net.op("MatMul", net.op("Softmax", scores), value))
    model = net.model({"x": [1, "new", WIDTH], "past": [1, "old", WIDTH]}, [result, *caches])
    assert len(taken_by_default(model)) == len(model.graph.node)


def test_an_unknown_operator_does_not_cost_the_rest():
    net = Builder()
    y = feed_forward(net, net.op("Softsign", feed_forward(net, "x")))
    model = net.model({"x": [1, "length", WIDTH]}, [y])
    check(model, {"x": noise(1, 9, WIDTH)}, left=["Softsign"], parts="faster")


def test_a_large_table_of_embeddings_stays_with_the_runtime():
    net = Builder()
    feeds = {"ids": np.array([[3, 4999, 0]])}
    y = feed_forward(net, net.op("Gather", net.weights(5000, WIDTH), "ids"))
    for parts in ("faster", "all"):
        check(net.model(feeds, [y]), feeds, left=["Gather"], parts=parts)


def test_takes_narrow_convolutions_whose_result_is_joined_to_their_input():
    net = Builder()
    y = "x"
    for _ in range(4):
        y = net.op("Relu", net.conv(y, 8, 8, 3))
    model = net.model({"x": ["n", 8, "h", "w"]}, [net.op("Concat", "x", y, axis=1)])
    assert len(taken_by_default(model)) == len(model.graph.node)


def test_an_optional_output_that_nothing_reads_does_not_cost_its_node():
    net = Builder()
    y, _, _ = net.op_with_outputs("LayerNormalization", 3, "x", net.weights(WIDTH))
    model = net.model({"x": [1, "length", WIDTH]}, [feed_forward(net, y)])
    check(model, {"x": noise(1, 9, WIDTH)}, parts="faster")


def test_takes_a_model_that_quantises_its_products():
    net = Builder()
    y = "x"
    for _ in range(2):
        stored, scale, zero = net.op_with_outputs("DynamicQuantizeLinear", 3, y)
        sums = net.op("MatMulInteger", stored, net.constant(np.eye(WIDTH), np.int8), zero)
        y = net.op("Mul", net.op("Cast", sums, to=1), scale)
    model = net.model({"x": [1, "length", WIDTH]}, [y])
    assert len(taken_by_default(model)) == len(model.graph.node)


def test_cuts_out_a_layer_that_is_too_narrow_for_its_kernels():
    net = Builder()
    y = net.conv(net.conv("x", 32, 32, 3), 32, 32, 3)
    y = net.op("ConvTranspose", y, net.weights(32, 1, 16, 16), strides=[8, 8], group=32)
    assert taken_by_default(net.model({"x": [1, 32, 64, 64]}, [y])) == ["Conv", "Conv"]

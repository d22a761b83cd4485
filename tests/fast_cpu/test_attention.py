"""Masks of every form, with rows that they wholly hide, against the stock kernels."""

import numpy as np
import pytest

from bench.models import sessions
from tests.fast_cpu import checks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import check, noise

BATCH, HEADS, QUERIES, KEYS, DEPTH = 3, 2, 5, 19, 8
WIDTH = HEADS * DEPTH
LOWEST = float(np.finfo(np.float32).min)
ENDS = np.array([KEYS, 4, 0])
SHOWN = np.arange(KEYS) < ENDS[:, None]
each_hidden_score = pytest.mark.parametrize("hidden", [-np.inf, -1e4, LOWEST])


def tolerance_beside(hidden):
    """Added to -1e4, a score keeps three digits, and which way it rounds is chance."""
    return 1e-3 if hidden == -1e4 else checks.TOLERANCE


def operands(lengths=(QUERIES, KEYS, KEYS), heads=None):
    return {
        name: noise(
            *((BATCH, count, length, DEPTH) if count else (BATCH, length, WIDTH)), seed=ord(name)
        )
        for name, length, count in zip("qkv", lengths, heads or [0] * 3, strict=True)
    }


@pytest.mark.parametrize("isa", checks.instruction_sets())
@pytest.mark.parametrize("zeroes_nan", [False, True])
@pytest.mark.parametrize("form", ["Add", "Where"])
@each_hidden_score
def test_written_out(isa, zeroes_nan, form, hidden):
    net = Builder()
    scores = net.op("MatMul", "q", net.op("Transpose", "k", perm=[0, 1, 3, 2]))
    if form == "Add":
        scores = net.op("Add", scores, net.op("Where", "shown", 0.0, hidden))
    else:
        scores = net.op("Where", "shown", scores, hidden)
    weights = net.op("Softmax", scores)
    if zeroes_nan:
        weights = net.op("Where", net.op("IsNaN", weights), 0.0, weights)
    feeds = {**operands(heads=[HEADS] * 3), "shown": SHOWN[:, None, None]}
    model = net.model(feeds, [net.op("MatMul", weights, "v")])
    check(model, feeds, tolerance=tolerance_beside(hidden), isa=isa)


@pytest.mark.parametrize("heads", [None, [HEADS] * 3, [4, 2, 2], [4, 1, 1]])
@pytest.mark.parametrize("stack", [(), (BATCH, 1), (1, 1), (1,)])
@pytest.mark.parametrize("hidden", [False, -np.inf, -1e4, LOWEST])
def test_onnx_attention(heads, stack, hidden):
    net = Builder(opset=23 + len(stack) % 2)
    shown = noise(*stack, QUERIES, KEYS) > 0
    shown[..., 1, :] = False
    mask = shown if hidden is False else np.where(shown, 0, hidden).astype(np.float32)
    feeds = {**operands(heads=heads), "mask": mask}
    attributes = {} if heads else {"q_num_heads": HEADS, "kv_num_heads": HEADS}
    model = net.model(feeds, [net.op("Attention", *feeds, **attributes)])
    check(model, feeds, tolerance=tolerance_beside(hidden))


@pytest.mark.parametrize("hidden", [-np.inf, LOWEST, -3.4e38])
def test_onnx_attention_gives_zeros_by_its_mask_alone_and_hides_no_nan(hidden):
    net = Builder(opset=23)
    feeds = {**operands(heads=[HEADS] * 3), "mask": noise(QUERIES, KEYS)}
    feeds["mask"][:3] = hidden
    feeds["mask"][2, 5] = feeds["q"][0, 0, [0, 4]] = np.nan
    check(net.model(feeds, [net.op("Attention", *feeds)]), feeds)


KEY_MASKS = {
    "flags": SHOWN,
    "square": np.repeat(SHOWN[:, None], KEYS, 1),
    "ends": ENDS,
    "ends and offsets": np.array([*ENDS, 0, 19, 38, 57, 0, 19, 38, 57]),
    "ends and starts": np.array([KEYS, 9, 2, 0, 3, 5]),
    "placeholder": np.zeros((BATCH, 1)),
}


@pytest.mark.parametrize(
    ("op", "form"),
    [("Attention", form) for form in KEY_MASKS]
    + [("MultiHeadAttention", form) for form in list(KEY_MASKS)[:4]],
)
@pytest.mark.parametrize("biased", [False, True])
@each_hidden_score
def test_the_runtimes_own_attention(op, form, biased, hidden):
    net = Builder()
    feeds = {**operands([KEYS] * 3), "mask": KEY_MASKS[form].astype(np.int32)}
    bias = net.weights(1, HEADS, KEYS, KEYS) if biased else ""
    inputs = ["q", "k", "v", net.weights(3 * WIDTH), "mask", bias]
    if op == "Attention":
        inputs = ["q", net.weights(WIDTH, 3 * WIDTH, deviation=0.3), *inputs[3:5], "", bias]
    y = net.op(f"com.microsoft.{op}", *inputs, num_heads=HEADS, mask_filter_value=hidden)
    check(net.model(feeds, [y]), feeds, tolerance=tolerance_beside(hidden))


@pytest.mark.parametrize("op", ["Attention", "com.microsoft.MultiHeadAttention"])
@each_hidden_score
def test_a_bias_may_hide_a_whole_row(op, hidden):
    net = Builder(opset=23)
    bias = noise(1, HEADS, QUERIES, KEYS)
    bias[0, 1, 2] = hidden
    feeds = {**operands(), "bias": bias}
    if op == "Attention":
        y = net.op(op, *feeds, q_num_heads=HEADS, kv_num_heads=HEADS)
    else:
        y = net.op(op, "q", "k", "v", "", "", "bias", num_heads=HEADS)
    check(net.model(feeds, [y]), feeds, tolerance=tolerance_beside(hidden))


def test_values_may_be_wider_than_keys():
    net = Builder()
    feeds = {**operands(), "v": noise(BATCH, KEYS, 3 * WIDTH)}
    weights, bias = net.weights(WIDTH, 5 * WIDTH, deviation=0.3), net.weights(5 * WIDTH)
    sizes = [WIDTH, WIDTH, 3 * WIDTH]
    outputs = [
        net.op("com.microsoft.MultiHeadAttention", *feeds, bias, num_heads=HEADS),
        net.op(
            "com.microsoft.Attention", "q", weights, bias, num_heads=HEADS, qkv_hidden_sizes=sizes
        ),
    ]
    check(net.model(feeds, outputs), feeds)


def test_keys_and_values_may_come_split_by_head():
    net = Builder()
    feeds = operands(heads=[0, HEADS, HEADS])
    y = net.op("com.microsoft.MultiHeadAttention", *feeds, net.weights(3 * WIDTH), num_heads=HEADS)
    check(net.model(feeds, [y]), feeds)


@pytest.mark.parametrize("keeps_weights", [False, True])
def test_a_mask_after_the_softmax_is_in_the_same_step(keeps_weights, capfd):
    net = Builder()
    scores = net.op("MatMul", "x", net.op("Transpose", "x", perm=[0, 2, 1]))
    weights = net.op("Softmax", net.op("Where", "hidden", -np.inf, scores))
    weights = net.op("Mul", net.op("Where", "hidden", 0.0, weights), net.weights(2, 1, 1))
    hidden = noise(2, 60, 60) > 0
    hidden[:, 3] = True
    feeds = {"x": noise(2, 60, 8), "hidden": hidden}
    model = net.model(feeds, [weights if keeps_weights else net.op("MatMul", weights, "x")])
    check(model, feeds)

    options = checks.fast_options()
    options.log_severity_level = 0
    sessions.load(model.SerializeToString(), options).run(None, feeds)
    assert capfd.readouterr().err.count("stage took") == 1

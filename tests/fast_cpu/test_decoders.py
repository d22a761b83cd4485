"""Key-value caches: a prompt and the steps after it, caches in place, and wrong lengths."""

import numpy as np
import onnxruntime
import pytest

from tests.fast_cpu import checks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import assert_close, check, noise
from tests.fast_cpu.random_decoders import RandomDecoder

HEADS, CACHED_HEADS, DEPTH, ROOM = 4, 2, 16, 40
# Caches in half precision round the keys of every layer.
CACHED_HALVES_TOLERANCE = 5e-3


def generation(decoder, stock):
    """The feeds and the expected outputs of each run, with stock's caches carried on."""
    feeds = decoder.first_feeds()
    for length in [*decoder.lengths[1:], None]:
        expected = stock.run(None, feeds)
        yield feeds, expected
        if length:
            feeds = decoder.feeds_for(length, expected[1:])


def taking_session(decoder, model, **options):
    session = checks.fast_session(model, **options)
    assert set(checks.operators(session, taken=False)) <= set(decoder.may_leave)
    assert "MatMul" in checks.operators(session, taken=True)
    return session


@pytest.mark.parametrize("seed", range(120))
def test_a_random_decoder_matches_stock_with_the_same_bits_on_any_number_of_threads(seed):
    decoder = RandomDecoder(seed)
    model = decoder.build()
    isas = checks.instruction_sets()
    options = {"isa": isas[seed % 5 % len(isas)], "optimises": seed % 2 == 0}
    alone = taking_session(decoder, model, **options)
    shared = checks.fast_session(model, threads=3, **options)
    for feeds, expected in generation(decoder, checks.stock_session(model)):
        outputs = alone.run(None, feeds)
        assert_close(outputs, expected)
        assert_close(shared.run(None, feeds), outputs, tolerance=0, least=0)


@pytest.mark.parametrize("seed", range(200, 250))
def test_a_random_decoder_in_half_precision_is_close_to_its_float32_twin(seed):
    wide, half = RandomDecoder(seed), RandomDecoder(seed, np.float16)
    isas = checks.instruction_sets()
    session = taking_session(half, half.build(), isa=isas[seed % 5 % len(isas)])
    for feeds, expected in generation(wide, checks.stock_session(wide.build())):
        feeds = half.feeds_for(feeds["x"].shape[1], [feeds[name] for name in half.pasts])
        expected = [output.astype(np.float16) for output in expected]
        assert_close(session.run(None, feeds), expected, CACHED_HALVES_TOLERANCE)


def grouped_feeds(tokens, last, total=None, room=ROOM, kind=np.float32):
    batch = len(last)
    return {
        "x": noise(batch, tokens, (HEADS + 2 * CACHED_HEADS) * DEPTH).astype(kind),
        "keys": noise(batch, CACHED_HEADS, room, DEPTH, seed=1).astype(kind),
        "values": noise(batch, CACHED_HEADS, room, DEPTH, seed=2).astype(kind),
        "last": np.array(last, np.int32),
        "total": np.array(max(last) + 1 if total is None else total, np.int32),
    }


def grouped_model(kind=np.float32, also_returns=()):
    net = Builder()
    tables = [net.constant(noise(ROOM + 8, DEPTH // 2, seed=seed), kind) for seed in (3, 4)]
    inputs = "x", "", "", "keys", "values", "last", "total", *tables
    attributes = {"num_heads": HEADS, "kv_num_heads": CACHED_HEADS, "do_rotary": 1}
    outputs = net.op_with_outputs("com.microsoft.GroupQueryAttention", 3, *inputs, **attributes)
    outputs += [net.op("Mul", name, outputs[1]) for name in also_returns]
    return net.model(grouped_feeds(1, [0], kind=kind), outputs)


def run_in_place(session, feeds):
    """With one buffer as both the past and the present of each cache."""
    buffers = {name: feed.copy() for name, feed in feeds.items()}
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(b) for name, b in buffers.items()}
    binding = session.io_binding()
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    for at, output in enumerate(session.get_outputs()):
        if at in (1, 2):
            binding.bind_ortvalue_output(output.name, values["keys" if at == 1 else "values"])
        else:
            binding.bind_output(output.name)
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


@pytest.mark.parametrize("kind", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("tokens", "last"), [(7, [6]), (1, [0]), (1, [ROOM - 1]), (1, [3, 30, 0]), (9, [20])]
)
def test_a_full_length_cache_is_only_appended_to(tokens, last, kind):
    model, feeds = grouped_model(kind), grouped_feeds(tokens, last, kind=kind)
    for member, end in enumerate(last):
        feeds["keys"][member, :, end + 1 :] = feeds["values"][member, :, end + 1 :] = np.nan
    session = check(model, feeds)
    result, *caches = run_in_place(session, feeds)
    expected, *copies = session.run(None, feeds)
    np.testing.assert_array_equal(result, expected)
    for cache, copy in zip(caches, copies, strict=True):
        for member, end in enumerate(last):
            np.testing.assert_array_equal(cache[member, :, : end + 1], copy[member, :, : end + 1])
            assert np.isnan(cache[member, :, end + 1 :]).all()


def test_a_past_that_is_read_again_survives_being_bound_as_the_present():
    model, feeds = grouped_model(also_returns=["keys"]), grouped_feeds(1, [ROOM - 1])
    session = check(model, feeds)
    assert_close(run_in_place(session, feeds), session.run(None, feeds), tolerance=0, least=0)


def test_any_output_may_be_bound_to_an_inputs_memory():
    net = Builder()
    swapped = [net.op("MatMul", name, net.weights(DEPTH, DEPTH)) for name in ("values", "keys")]
    feeds = grouped_feeds(1, [0])
    session = check(net.model(feeds, [net.op("Add", *swapped), *swapped]), feeds)
    assert_close(run_in_place(session, feeds), session.run(None, feeds), tolerance=0, least=0)


def borrowing_model(kind):
    """As in Gemma 4, the second layer has no keys of its own, and attends to the first one's."""
    net = Builder()
    tables = [net.constant(noise(ROOM + 8, DEPTH // 2, seed=seed), kind) for seed in (3, 4)]
    rest = "last", "total", *tables
    attributes = {"num_heads": HEADS, "kv_num_heads": CACHED_HEADS, "do_rotary": 1}
    op = "com.microsoft.GroupQueryAttention"
    y, *caches = net.op_with_outputs(op, 3, "x", "", "", "keys", "values", *rest, **attributes)
    y = net.op("MatMul", y, net.constant(noise(HEADS * DEPTH, HEADS * DEPTH) / 4, kind))
    y = net.op(op, y, "none", "none", *caches, *rest, **attributes, local_window_size=6)
    inputs = grouped_feeds(1, [0], kind=kind) | {"none": no_keys(1, kind)}
    return net.model(inputs, [y, *caches])


def no_keys(batch, kind=np.float32):
    return np.zeros((batch, 0, CACHED_HEADS * DEPTH), kind)


@pytest.mark.parametrize("kind", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("tokens", "last", "room"),
    [(7, [6, 6], 0), (7, [6], ROOM), (1, [9], 9), (1, [3, 30, 0], ROOM), (9, [20], ROOM)],
)
def test_a_layer_may_borrow_the_cache_of_another(tokens, last, room, kind):
    feeds = grouped_feeds(tokens, last, room=room, kind=kind) | {"none": no_keys(len(last), kind)}
    session = check(borrowing_model(kind), feeds)
    if room == ROOM:
        np.testing.assert_array_equal(run_in_place(session, feeds)[0], session.run(None, feeds)[0])


@pytest.mark.parametrize(
    ("last", "total", "message"),
    [(2, 3, "3 is neither within the past of 2"), (4, 5, "5 is neither within the past of 2")],
)
def test_a_borrowed_cache_must_hold_every_token(last, total, message):
    net = Builder()
    inputs = "x", "none", "none", "keys", "values", "last", "total"
    attributes = {"num_heads": HEADS, "kv_num_heads": CACHED_HEADS}
    y = net.op("com.microsoft.GroupQueryAttention", *inputs, **attributes)
    feeds = grouped_feeds(3, [last], total, room=2)
    feeds |= {"x": noise(1, 3, HEADS * DEPTH), "none": no_keys(1)}
    with pytest.raises(Exception, match=message):
        checks.fast_session(net.model(feeds, [y])).run(None, feeds)


def test_rotary_tables_that_are_wider_than_what_they_turn_stay_with_the_runtime():
    net = Builder()
    tables = net.weights(9, DEPTH // 2), net.weights(9, DEPTH // 2)
    attributes = {"num_heads": HEADS, "rotary_embedding_dim": DEPTH // 2}
    y = net.op("com.microsoft.RotaryEmbedding", "x", "positions", *tables, **attributes)
    feeds = {"x": noise(1, 3, HEADS * DEPTH), "positions": np.array([[2, 3, 4]])}
    check(net.model(feeds, [net.op("Neg", y)]), feeds, left=["RotaryEmbedding"])


def test_a_prompt_may_end_in_padding():
    model, feeds = grouped_model(), grouped_feeds(30, [29, 4, 0], room=0)
    session = checks.fast_session(model)
    assert not checks.operators(session, taken=False)
    outputs, expected = session.run(None, feeds), checks.stock_session(model).run(None, feeds)

    def without_padding(tensors, member):
        return [tensor[member, ..., : feeds["last"][member] + 1, :] for tensor in tensors]

    for member in range(3):
        assert_close(without_padding(outputs, member), without_padding(expected, member))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"last": [-1]}, "seqlens_k holds -1"),
        ({"last": [ROOM]}, "seqlens_k holds 40"),
        ({"last": [2**31 - 1]}, "seqlens_k holds 2147483647"),
        ({"last": [1]}, "it must be from 2 to 39"),
        ({"last": [ROOM + 3], "total": ROOM + 3}, "it must be from 2 to 42"),
        ({"total": ROOM + 4}, "44 is neither within the past of 40"),
        ({"last": [5, 5]}, "1 seqlens_k, got"),
        ({"total": -1}, "total_sequence_length of -1"),
        ({"total": 2}, "does not fit 3 new tokens"),
        ({"values": noise(1, CACHED_HEADS, ROOM - 1, DEPTH)}, "expected past values of"),
        ({"keys": noise(1, 1, ROOM, DEPTH)}, "expected past keys of"),
        ({"x": noise(1, 3, 7)}, "cannot divide"),
        (grouped_feeds(3, [ROOM + 8], room=99), "position 48 is outside its tables"),
    ],
)
def test_a_wrong_length_is_an_error_that_names_it(changes, message):
    feeds = grouped_feeds(3, [20])
    session = check(grouped_model(), feeds)
    wrong = feeds | {name: np.array(value, feeds[name].dtype) for name, value in changes.items()}
    with pytest.raises(Exception, match=f"GroupQueryAttention node .*{message}"):
        session.run(None, wrong)


@pytest.mark.parametrize("seed", range(300, 330))
def test_a_random_decoder_refuses_a_cache_or_a_mask_of_the_wrong_size_if_stock_does(seed):
    decoder = RandomDecoder(seed)
    model = decoder.build()
    stock, session = checks.stock_session(model), taking_session(decoder, model)
    feeds, _ = list(generation(decoder, stock))[-1]
    name = decoder.pick([*decoder.pasts, "mask", "positions"])
    axis = decoder.dice.randrange(feeds[name].ndim)
    feeds[name] = np.concatenate([feeds[name]] * decoder.pick([2, 5]), axis)
    try:
        outputs = session.run(None, feeds)
    except Exception as error:  # The runtime's errors have no common base.
        assert " node " in str(error)
        return
    assert_close(outputs, stock.run(None, feeds))


def test_an_error_names_its_own_layer_although_layers_share_plans():
    net = Builder()
    y, presents = "x", []
    for past in ("first", "second"):
        y = net.op("MatMul", y, net.weights(DEPTH, DEPTH))
        presents.append(net.op("Concat", past, y, axis=0))
        scores = net.op("MatMul", y, net.op("Transpose", presents[-1]))
        y = net.op("MatMul", net.op("Softmax", scores), presents[-1])
    feeds = {"x": noise(1, DEPTH), "first": noise(5, DEPTH), "second": noise(5, DEPTH)}
    model = net.model(feeds, [net.op("MatMul", y, net.weights(DEPTH, 2)), *presents])
    with pytest.raises(Exception, match=f'Concat node "{presents[1].removesuffix("_0")}"'):
        check(model, feeds).run(None, feeds | {"second": noise(5, 3)})

"""mortar.Loop, against the same models wired by hand."""

import copy
from concurrent.futures import ThreadPoolExecutor

import mortar
import numpy as np
import onnx
import pytest
from small_models import parse

TOTAL = parse("""
g (float[n,2] x, float[n,2] total) => (float[n,2] next, float[n,2] before) {
  next = Add(total, x)
  before = Neg(total)
}""")

MERGED = parse("""
g (float[b,n] x, float[b,e] encoded, float[b,old] past_self, float[b,kept] past_cross,
   bool[1] use_cache_branch)
  => (float[b,?] seen, float[b,?] present_self, float[?,?] present_cross) {
  present_self = Concat<axis=1>(past_self, x)
  cross, present_cross = If(use_cache_branch) <
    then_branch = step () => (float[?,?] old, float[?,?] none) {
      old = Identity(past_cross)
      none = Constant<value=float[0,1] {}>()
    },
    else_branch = first () => (float[?,?] new, float[?,?] whole) {
      new = Neg(encoded)
      whole = Neg(encoded)
    }>
  seen = Concat<axis=1>(cross, present_self)
}""")

ATTENTION = onnx.parser.parse_model("""
<ir_version: 9, opset_import: ["": 19, "com.microsoft": 1]>
g (float[b,n,32] q, float[b,n,16] kv, float[b,1,old,head] past_key, float[b,1,old,head] past_value,
   int32[b] last, int32 total)
  => (float[b,n,32] y, float[b,1,all,head] present_key, float[b,1,all,head] present_value) {
  y, present_key, present_value = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1>(
    q, kv, kv, past_key, past_value, last, total)
}""").SerializeToString()


def attend(loop, first, end, seed=0):
    random = np.random.default_rng(seed)
    q, kv = (random.standard_normal((1, 9, width), np.float32)[:, first:end] for width in (32, 16))
    return loop.run({"q": q, "kv": kv, "last": [end - 1], "total": end})["y"]


@pytest.fixture(params=["cpu", "fast-cpu:parts=all"])
def attention(request):
    return mortar.Session(ATTENTION, providers=request.param, dimensions={"head": 16})


@pytest.mark.parametrize("dimensions", [{}, {"kept": 1}])
def test_a_merged_decoder_keeps_the_encoders_cache_of_its_first_run(dimensions):
    loop = mortar.Loop(mortar.Session(MERGED, dimensions=dimensions))
    for encoded in (7, 8):
        assert loop.run({"x": [[1]], "encoded": [[encoded]]}).keys() == {"seen"}
        loop.run({"x": [[2]], "encoded": [[0]]})
        assert loop.run({"x": [[3]], "encoded": [[0]]})["seen"].tolist() == [[-encoded, 1, 2, 3]]
        loop.reset()


def test_a_merged_decoder_goes_on_from_a_cache_that_it_is_given():
    loop = mortar.Loop(mortar.Session(MERGED), start={"past_self": [[1]], "past_cross": [[5]]})
    assert loop.run({"x": [[2]], "encoded": [[0]]})["seen"].tolist() == [[5, 1, 2]]


@pytest.mark.parametrize("capacity", [0, 8])
def test_steps_give_what_one_run_over_the_whole_text_gives(attention, capacity):
    loop = mortar.Loop(attention, capacity=capacity)
    parts, places = [], set()
    for first, end in [(0, 5), (5, 6), (6, 7), (7, 8)]:
        parts.append(attend(loop, first, end))
        places.add((loop.state["past_key"].ctypes.data, loop.state["past_key"].shape))
    whole = attend(mortar.Loop(attention), 0, 8)
    np.testing.assert_allclose(np.concatenate(parts, axis=1), whole, atol=1e-5)
    assert len(places) == (1 if capacity else 4)


@pytest.mark.parametrize("capacity", [0, 8])
@pytest.mark.parametrize("duplicate", [mortar.Loop.copy, copy.copy, copy.deepcopy])
def test_a_copy_goes_on_by_itself(attention, capacity, duplicate):
    loop = mortar.Loop(attention, capacity=capacity)
    attend(loop, 0, 3)
    other = duplicate(loop)
    attend(loop, 3, 4)
    attend(other, 3, 4, seed=1)
    whole = attend(mortar.Loop(attention), 0, 5)
    np.testing.assert_allclose(attend(loop, 4, 5), whole[:, 4:], atol=1e-5)


def test_a_full_buffer_is_an_error_that_names_the_capacity(attention):
    loop = mortar.Loop(attention, capacity=3)
    attend(loop, 0, 3)
    before = loop.state["past_key"].copy()
    with pytest.raises(mortar.Error, match="capacity of 3"):
        attend(loop, 3, 4)
    np.testing.assert_array_equal(loop.state["past_key"], before)


def test_a_cache_that_grows_cannot_have_a_capacity():
    with pytest.raises(mortar.Error, match="in place"):
        mortar.Loop(mortar.Session(MERGED), capacity=4).run({"x": [[1]], "encoded": [[1]]})


def test_an_open_axis_is_not_guessed_and_an_empty_start_settles_it():
    session = mortar.Session(ATTENTION)
    with pytest.raises(mortar.InvalidArgumentError, match=r"past_key.*old,head.*dimensions"):
        attend(mortar.Loop(session), 0, 2)
    empty = np.zeros((1, 1, 0, 16), np.float32)
    loop = mortar.Loop(session, start={"past_key": empty, "past_value": empty}, capacity=6)
    attend(loop, 0, 2)
    assert loop.state["past_key"].shape == (1, 1, 6, 16)


@pytest.mark.parametrize(
    ("x", "state", "shape"),
    [
        ("b,n", "b,3,old,4", (2, 3, 0, 4)),
        ("b,n", "b,3,n,4", (2, 3, 0, 4)),
        ("b,n", "2,b,3,old,4", (2, 2, 3, 0, 4)),
        ("?,?", "?,3,?,4", (2, 3, 0, 4)),
        ("?,?", "1,?,4", (1, 2, 4)),
        ("2,n", "2,?,4", (2, 0, 4)),
        ("b,n", "old,b,4", (0, 2, 4)),
    ],
)
def test_state_starts_in_the_shape_that_its_axes_suggest(x, state, shape):
    signature = f"(float[{x}] x, float[{state}] past) => (float[{state}] present)"
    loop = mortar.Loop(mortar.Session(parse(f"g {signature} {{ present = Neg(past) }}")))
    assert loop.run({"x": np.ones((2, 5), np.float32)}) == {}
    assert loop.state["past"].shape == shape


def test_a_sequence_starts_empty():
    model = parse("""g (float[1] x, seq(float[1]) past) => (seq(float[1]) present) {
      present = SequenceInsert(past, x) }""")
    loop = mortar.Loop(mortar.Session(model))
    x = np.ones(1, np.float32)
    loop.run({"x": x})
    x[0] = 2
    assert np.ravel(loop.run({"x": x}, ["present"])["present"]).tolist() == [1, 2]


def test_the_callers_arrays_are_never_the_state():
    mine = np.float32([[1, 2]])
    loop = mortar.Loop(mortar.Session(TOTAL), [("next", "total")], start={"total": mine})
    mine[:] = 50
    loop.run({"x": [[1, 1]]}, ["next"])["next"][:] = 0
    assert loop.state["total"].tolist() == [[2, 3]]
    assert not loop.state["total"].flags.writeable
    assert loop.run({"x": [[0, 0]], "total": mine})["before"].tolist() == [[-50, -50]]
    loop.reset()
    assert loop.run({"x": [[0, 0]]})["before"].tolist() == [[-1, -2]]


def test_threads_take_turns_and_a_stopped_run_changes_nothing():
    loop = mortar.Loop(mortar.Session(TOTAL), {"next": "total"})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(loop.run, [{"x": [[1, 2]]}] * 200))
    stop = mortar.Stop()
    stop.request()
    with pytest.raises(mortar.CancelledError):
        loop.run({"x": [[1, 2]]}, stop=stop)
    assert loop.state["total"].tolist() == [[200, 400]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give the loop its pairs"),
        ({"pairs": {"nxt": "total"}}, 'did you mean "next"'),
        ({"pairs": {"total": "next"}}, "a pair is an output, and then the input"),
        ({"pairs": {"next": "total", "before": "total"}}, "two outputs feed"),
        ({"pairs": {"next": "total"}, "start": {"x": [[1, 2]]}}, "no output feeds it"),
        ({"pairs": {"next": "total"}, "start": {"total": [1, 2]}}, "expects float32"),
        ({"pairs": {"next": "total"}, "capacity": -1}, "0 or more"),
    ],
)
def test_a_loop_that_cannot_work_says_why(options, message):
    with pytest.raises(mortar.InvalidArgumentError, match=message):
        mortar.Loop(mortar.Session(TOTAL), **options)

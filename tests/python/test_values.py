"""What goes into a run and what comes out."""

import gc
import sys
import weakref
from pathlib import Path

import ml_dtypes
import mortar
import numpy as np
import onnx
import pytest
from small_models import ADD, identity, parse

GRID = np.arange(24, dtype=np.float32).reshape(4, 6)


class Foreign:
    """A tensor of some other library, which offers nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def misaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    ("declared", "dtype"),
    [
        *((f"{sign}int{bits}",) * 2 for sign in ("", "u") for bits in (8, 16, 32, 64)),
        ("int64", np.longlong),
        ("bool", bool),
        ("float16", np.float16),
        ("float", np.float32),
        ("double", np.float64),
        ("bfloat16", ml_dtypes.bfloat16),
        ("float8e4m3fn", ml_dtypes.float8_e4m3fn),
    ],
)
def test_every_element_type_comes_back(declared, dtype):
    sent = np.array([0, 1, 5]).astype(dtype)
    received = mortar.Session(identity(f"{declared}[n]"))(sent)
    assert (received.dtype, received.tobytes()) == (sent.dtype, sent.tobytes())


@pytest.mark.parametrize(
    "array",
    [
        GRID[::2, ::-3],
        GRID.T,
        GRID.astype(">f4"),
        GRID.astype(">f4").T,
        read_only(GRID),
        misaligned(GRID),
        np.broadcast_to(GRID[0], (3, 6)),
        GRID.view(np.recarray),
        GRID[:0],
    ],
)
def test_any_layout_gives_the_right_result(array):
    session = mortar.Session(parse("g (float[a,b] x) => (float[a,b] y) { y = Neg(x) }"))
    assert session(array).tolist() == (-array).tolist()


def test_lists_and_numbers_take_the_models_type_unless_that_loses_something():
    small = mortar.Session(identity("int8[n]"))
    assert small([1, -2]).tolist() == [1, -2]
    assert small([]).shape == (0,)
    for bad, message in (([1.5], "list of float64"), ([300], "out of the range")):
        with pytest.raises(mortar.InvalidArgumentError, match=message):
            small(bad)
    scalar = mortar.Session(identity("float"))
    assert [scalar(2).shape, scalar(2.5), scalar(np.float32(3))] == [(), 2.5, 3]
    with pytest.raises(TypeError, match="datetime64"):
        scalar(np.datetime64("2020"))


def test_a_tensor_becomes_an_array():
    for array in (GRID, read_only(GRID), GRID.astype(ml_dtypes.bfloat16)):
        seen = np.asarray(mortar.Tensor(array))
        assert (seen.dtype, seen.flags.writeable) == (array.dtype, array.flags.writeable)
        assert np.shares_memory(seen, array) and np.array_equal(seen, array)
        assert not np.shares_memory(np.array(mortar.Tensor(array)), array)
    assert np.asarray(mortar.Tensor(GRID), dtype=np.int8).dtype == np.int8
    with pytest.raises(ValueError, match="copy"):
        np.asarray(mortar.Tensor(GRID), dtype=np.int8, copy=False)


def test_a_packed_tensor_refuses_to_become_an_array():
    cast = """<ir_version: 10, opset_import: ["" : 21]>
        pack (float[4,6] x) => (int4[4,6] y) { y = Cast<to = 22>(x) }"""
    packed = mortar.Session(onnx.parser.parse_model(cast).SerializeToString())(GRID)
    with pytest.raises(mortar.UnsupportedError, match="tobytes"):
        np.asarray(packed)


def test_arrays_are_shared_not_copied():
    for array in (GRID, read_only(GRID)):
        assert np.shares_memory(np.from_dlpack(mortar.Tensor(array)), array)
    result = mortar.Session(ADD)(GRID[:, :2], GRID[:, :2])
    assert np.shares_memory(np.from_dlpack(result.base), result)
    assert result.flags.writeable


def test_outputs_outlive_their_session_and_inputs_are_let_go():
    session = mortar.Session(identity("float[a,b]"))
    array = GRID.copy()
    first, watched = session(array), [weakref.ref(array), weakref.ref(session)]
    array += 1
    second = session(array)
    del session, array
    gc.collect()
    assert [each() for each in watched] == [None, None]
    assert (first.tolist(), second.tolist()) == (GRID.tolist(), (GRID + 1).tolist())


@pytest.mark.parametrize("dtype", [None, object, np.dtypes.StringDType(), str])
def test_strings(dtype):
    texts = [["", "a\0b"], ["猫 🐈", "x" * 1000]]
    sent = texts if dtype is None else np.array(texts, dtype).T.copy().T
    assert mortar.Session(identity("string[2,2]"))(sent).tolist() == texts


def test_bytes_that_are_not_utf8_survive_and_other_objects_are_refused():
    session = mortar.Session(identity("string[n]"))
    (text,) = session(session(np.array([b"\xff!"])))
    assert text.encode("utf-8", "surrogateescape") == b"\xff!"
    with pytest.raises(ValueError, match="object of type NoneType"):
        session(["a", None])


def test_sequences_and_optionals():
    sequence = mortar.Session(identity("seq(float[n])"))
    assert [each.tolist() for each in sequence([GRID[:2, 0], [7]])] == [[0, 6], [7]]
    assert sequence([]) == []
    optional = mortar.Session(
        parse("g (optional(float[n]) x) => (bool y) { y = OptionalHasElement(x) }")
    )
    assert [optional(GRID[0]), optional(None), optional()] == [True, False, False]


def test_maps():
    model = parse("""g (map(string, float) x) => (seq(map(int64, float)) y) {
        row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(x)
        y = ai.onnx.ml.ZipMap<classlabels_int64s = [10, 20]>(row) }""")
    assert mortar.Session(model)({"b": 2, "a": 0.5}) == [{10: 0.5, 20: 2}]


def test_dlpack_tensors_go_in_and_are_let_go():
    session = mortar.Session(identity("float[a,b]"))
    for array in (GRID.copy(), GRID[:, ::2]):
        references = sys.getrefcount(array)
        assert session(Foreign(array)).tolist() == array.tolist()
        mortar.Tensor(array).__dlpack__()  # a capsule that nobody takes
        assert sys.getrefcount(array) == references


def test_a_type_that_numpy_lacks_stays_a_tensor():
    graphs = (
        "g (float[4] x) => (int4[4] y) <float s={1}> { y = QuantizeLinear<output_dtype=22>(x, s) }",
        "g (int4[4] x) => (float[4] y) <float s={1}> { y = DequantizeLinear(x, s) }",
    )
    pack, unpack = (mortar.Session(parse(graph, opset=21)) for graph in graphs)
    packed = pack([1, 2, 3, -1])
    assert (packed.dtype, packed.shape, packed.tobytes()) == ("int4", (4,), b"\x21\xf3")
    assert unpack(packed).tolist() == [1, 2, 3, -1]


def test_a_binding_reads_and_writes_the_callers_arrays():
    a, total = np.ones((1, 2), np.float32), np.zeros((1, 2), np.float32)
    binding = mortar.Binding(mortar.Session(ADD))
    binding.bind_input("a", a)
    binding.bind_input("b", [[10, 20]])
    binding.bind_output("sum", total)
    a += 1
    assert np.shares_memory(binding.run()["sum"], total)
    assert total.tolist() == [[12, 22]]

    binding.bind_output("sum")
    assert not np.shares_memory(binding.run()["sum"], total)
    strided = GRID[:1, ::3]
    for unusable in (read_only(total), strided, Foreign(strided), total.astype(">f4")):
        with pytest.raises(ValueError, match="writable, contiguous"):
            binding.bind_output("sum", unusable)
    with pytest.raises(ValueError, match="no device 'cuda'; it has Cpu"):
        binding.bind_output("sum", "cuda")
    binding.clear()
    with pytest.raises(ValueError, match="missing"):
        binding.run()


SOFTWARE_GPU = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


@pytest.mark.skipif(not SOFTWARE_GPU.exists(), reason="needs Chromium's software Vulkan driver")
def test_data_stays_on_a_device(script, assets):
    code = """
        session = mortar.Session("add.onnx", providers="webgpu", runtime=sys.argv[1])
        device = session.devices[0]
        one = session.upload(np.ones((1, 2), np.float32), device)
        binding, total = mortar.Binding(session), one
        binding.bind_input("a", one)
        binding.bind_output("sum", device)
        for _ in range(3):
            binding.bind_input("b", total)
            total = binding.run()["sum"]
        print(total, session.download(total))
        try:
            np.asarray(total)
        except mortar.UnsupportedError as error:
            print(str(error).split("; ")[1])
    """
    env = {"VK_ICD_FILENAMES": str(SOFTWARE_GPU), "XDG_RUNTIME_DIR": "/tmp"}
    printed = script(code, assets / "ort-node", env=env)
    assert printed.splitlines() == [
        "<mortar.Tensor float32[1, 2] on WebGPU_Buffer:0> [[4. 4.]]",
        "use Session.download",
    ]

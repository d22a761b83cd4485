"""Files that NumPy and onnx write go through Mortar and come back to NumPy."""

import io
import itertools
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

NUMPY_TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
ONNX_TYPES = [name for name, number in TensorProto.DataType.items() if number]


@pytest.fixture
def convert(build_dir, tmp_path):
    """For each file's bytes: Mortar's description or error, and the arrays that it saved."""

    def run(name, *contents):
        paths = [tmp_path / str(index) / name for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.parent.mkdir()
            path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
        lines = subprocess.check_output([build_dir / "bin/convert_tensors", *paths], text=True)
        return [
            (line, [np.load(saved) for saved in sorted(path.parent.glob(f"{name}.*.npy"))])
            for line, path in zip(lines.splitlines(), paths, strict=True)
        ]

    return run


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def test_every_type_in_either_byte_order_and_layout(convert):
    random = np.random.default_rng(5)
    arrays = []
    for kind, order, layout, rank in itertools.product(NUMPY_TYPES, "<>", "CF", range(5)):
        shape = random.choice([0, 1, 2, 3, 5], rank, p=[0.04, 0.24, 0.24, 0.24, 0.24])
        values = random.integers(0, 120, shape) * (1 + 2j if kind[0] == "c" else 1)
        arrays.append(np.array(values, order + kind, order=layout))
    files = [npy(array, (1 + index % 3, 0)) for index, array in enumerate(arrays)]
    for array, (line, [saved]) in zip(arrays, convert("a.npy", *files), strict=True):
        assert line.startswith(array.dtype.name + "[")
        np.testing.assert_array_equal(saved, array.astype(array.dtype.name), strict=True)


@pytest.mark.parametrize("kind", ["<U9", ">U9"])
@pytest.mark.parametrize("layout", "CF")
def test_text(convert, kind, layout):
    array = np.array([["", "a\0b", "é"], ["漢字", "🙂", "plain"]], kind, order=layout)
    [(line, [saved])] = convert("a.npy", npy(array))
    assert (line, saved.tolist()) == ("string[2,3]", array.tolist())


def test_bytes_that_are_not_text_stay_bytes(convert):
    [(_, [saved])] = convert("a.npy", npy(np.array([b"ok", b"\xff\xfe"])))
    assert saved.tolist() == [b"ok", b"\xff\xfe"]


def test_arrays_that_are_no_tensor(convert):
    archive = io.BytesIO()
    np.savez(archive, a=np.ones(2))
    cases = {
        "pickled": npy(np.array([{}, 1], object)),
        "structured": npy(np.zeros(2, [("a", "f4")])),
        '"<M8[D]"': npy(np.array(["2020-01-01"], "datetime64[D]")),
        ".npz": archive.getvalue(),
    }
    for cause, (line, saved) in zip(cases, convert("a.npy", *cases.values()), strict=True):
        assert "a.npy" in line and cause in line and not saved


@pytest.mark.parametrize("name", ONNX_TYPES)
def test_every_onnx_type_raw_and_typed(convert, name):
    number = TensorProto.DataType.Value(name)
    values = {"STRING": ["a", "", "é"], "FLOAT8E8M0": [0.5, 1, 4], "COMPLEX64": [1, 2j, -3]}.get(
        name, [1, 0, 1] if name.startswith(("UINT", "BOOL")) else [1, -2, 0]
    )
    array = np.array(values * 3, helper.tensor_dtype_to_np_dtype(number)).reshape(3, 3)
    typed = helper.make_tensor("t", number, [3, 3], array.flatten())
    assert not typed.HasField("raw_data")
    for line, [saved] in convert("t.pb", typed, numpy_helper.from_array(array)):
        assert line.endswith("[3,3]") and saved.tolist() == [values] * 3


def test_extreme_integers(convert):
    arrays = [np.array([np.iinfo(t).min, np.iinfo(t).max], t) for t in NUMPY_TYPES[1:9]]
    typed = [
        helper.make_tensor("t", helper.np_dtype_to_tensor_dtype(a.dtype), [2], a) for a in arrays
    ]
    for array, (_, [saved]) in zip(arrays, convert("t.pb", *typed), strict=True):
        np.testing.assert_array_equal(saved, array, strict=True)


ONE, TWO = np.float32([1]), np.float32([2, 3])
WORDS = numpy_helper.from_list([np.array("v", object)])


@pytest.mark.parametrize(
    ("name", "message", "tensors"),
    [
        ("sequence", numpy_helper.from_list([ONE, TWO]), [[1], [2, 3]]),
        ("sequence", numpy_helper.from_list([[ONE], [TWO, ONE]]), [[1], [2, 3], [1]]),
        ("sequence", numpy_helper.from_list([{4: ONE[0]}, {5: TWO[0]}]), [[4], [1], [5], [2]]),
        ("sequence", numpy_helper.from_list([], "empty"), []),
        ("map", numpy_helper.from_dict({7: TWO[0], -1: TWO[1]}), [[7, -1], [2, 3]]),
        ("map", helper.make_map("m", TensorProto.STRING, [b"k"], WORDS), [["k"], ["v"]]),
        ("optional", numpy_helper.from_optional(TWO), [[2, 3]]),
        ("optional", numpy_helper.from_optional([ONE, TWO]), [[1], [2, 3]]),
        ("optional", numpy_helper.from_optional(None, "nothing"), []),
    ],
)
def test_containers(convert, name, message, tensors):
    [(line, saved)] = convert(f"{name}.pb", message)
    assert "cannot read" not in line
    assert [array.tolist() for array in saved] == tensors


def deep_sequence():
    outer = inner = onnx.SequenceProto()
    for _ in range(34):
        inner = inner.sequence_values.add(name="s")
    return outer


@pytest.mark.parametrize(
    ("name", "message", "cause"),
    [
        ("t", b"", "it is empty"),
        ("t", numpy_helper.from_array(TWO).SerializeToString()[:-1], "truncated"),
        ("t", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("t", TensorProto(data_type=1, dims=[3], float_data=[1]), "needs 12 bytes"),
        ("t", TensorProto(data_type=8, dims=[2**40]), "needs 1099511627776 values, got 0"),
        ("t", TensorProto(data_type=1, dims=[2**40, 2**40]), "overflows"),
        ("t", TensorProto(data_type=1, dims=[-1]), "negative"),
        ("t", TensorProto(data_type=99), "99, is unknown"),
        ("t", TensorProto(data_type=1, data_location=1), "external"),
        ("t", numpy_helper.from_list([ONE]), "holds a sequence"),
        ("sequence", numpy_helper.from_array(ONE), "another kind"),
        ("sequence", deep_sequence(), "limit of 32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pb_names_its_cause(convert, name, message, cause):
    [(line, saved)] = convert(f"{name}.pb", message)
    assert f"{name}.pb" in line and cause in line and not saved

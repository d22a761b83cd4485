"""Forms of operators that an engine gets wrong when left alone. Each must be right or refused."""

import mortar
import numpy as np
import onnx
import pytest
from small_models import parse

# Opset, the shape of float x, y's type, the constants, the nodes, and the backends that refuse it.
CASES = [
    (13, "2,3", "float", "", "y = LogSoftmax(x)", ""),
    (11, "2,3,4", "float", "", "y = Softmax(x)", "candle"),
    (11, "2,3,4", "float", "", "y = Softmax<axis=2>(x)", ""),
    (13, "2,3,4", "float", "", "y = Transpose(x)", ""),
    (13, "2,3,4", "float", "", "y = Flatten<axis=-1>(x)", ""),
    (13, "2,3,4", "float", "int64[2] s = {0,-1}", "y = Reshape(x, s)", ""),
    (11, "1,3,1", "float", "", "y = Squeeze<axes=[0]>(x)", ""),
    (13, "1,3,1", "float", "", "y = Squeeze(x)", ""),
    (11, "3", "float", "", "y = Unsqueeze<axes=[0,1]>(x)", ""),
    (11, "2,3", "float", "", "y = ReduceSum<axes=[-1]>(x)", ""),
    (11, "2,3", "float", "", "y = ReduceL2<axes=[0]>(x)", ""),
    (18, "2,3", "float", "int64[1] a = {1}", "y = ReduceMean(x, a)", ""),
    (11, "6", "float", "", "z, y = Split<split=[1,5]>(x)", ""),
    (18, "7", "float", "", "a, b, y = Split<num_outputs=3>(x)", ""),
    (13, "1,1,4,4", "float", "", "y = MaxPool<kernel_shape=[2,2]>(x)", ""),
    (13, "1,1,4,4", "float", "", "y = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(x)", "candle"),  # noqa: E501
    (10, "9", "float", "", "y = Clip<min=-0.1, max=0.1>(x)", "candle"),
    (16, "1,2,2", "float", "float[2] s = {2,3}", "y = PRelu(x, s)", ""),
    (13, "4,2", "float", "float[2] p = {2,3}", "y = Pow(x, p)", "candle"),
    (20, "9", "float", "", 'y = Gelu<approximate="tanh">(x)', "candle"),
    (15, "2,3,4", "int64", "", "y = Shape<end=2>(x)", ""),
    (13, "9", "bool", "", "y = Cast<to=9>(x)", ""),
    (13, "9", "float", "", "b = Cast<to=9>(x) y = Cast<to=1>(b)", ""),
    (13, "2,2", "int32", "int32[2,1] k = {1,2}", "i = Cast<to=6>(x) y = Add(i, k)", ""),
    (14, "3,3", "float", "float zero = {0}", "i = Div(x, zero) y = Trilu(i)", ""),
    (14, "3", "float", "float z = {0}, int64 a = {0}", "i = Div(x, z) y = CumSum(i, a)", ""),
    (14, "2,3,7", "float", "int64 a = {-1}", "y = CumSum(x, a)", ""),
    (14, "2,3,4", "float", "int64 k = {-1}", "y = Trilu<upper=0>(x, k)", ""),
    (13, "3,1", "float", "float[3,2] b = {1,2,3,4,5,6}", "y = Gemm<transA=1>(x, b)", ""),
    (13, "1,3", "float", "int64[2] s = {0,3}", "y = Expand(x, s)", ""),
    (13, "0,1", "float", "int64[2] s = {1,3}", "y = Expand(x, s)", ""),
    (13, "1,1,4,4", "float", "", 'y = MaxPool<kernel_shape=[2,2], pads=[0,0,0,0], dilations=[1,1], auto_pad="NOTSET">(x)', ""),  # noqa: E501
    (13, "2", "int64", "int64[2] k = {4,8}", "i = Cast<to=7>(x) j = Add(i, k) y = ReduceMean(j)", "candle"),  # noqa: E501
    (13, "1,3", "float", "int64[2] s = {3,3}", "e = Expand(x, s) y = MatMul(e, e)", ""),
    (13, "2,3", "float", "int64[2] r = {0,2}", "y = Tile(x, r)", "candle"),
    (13, "2,3", "float", "int64[2] r = {1,1}", "y = ConstantOfShape<value=float[1] {3}>(r)", ""),
]  # fmt: skip


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[4]}, opset {case[0]}")
def test_agrees_with_onnx_runtime_or_refuses(backend, library, case):
    opset, shape, result, constants, nodes, refusers = case
    model = parse(f"g (float[{shape}] x) => ({result}[] y) <{constants}> {{ {nodes} }}", opset)
    x = np.random.default_rng(0).normal(size=[*map(int, shape.split(","))]).astype(np.float32)
    if backend in refusers:
        with pytest.raises(mortar.UnsupportedError, match=rf"{backend} .* it lacks"):
            mortar.Session(model, runtime=library)(x)
    else:
        expected = mortar.Session(model, providers=["cpu"])(x)
        actual = mortar.Session(model, runtime=library)(x)
        np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("node", "lack"),
    [
        ("y = MaxPool<kernel_shape=[2,2], pads=[1,1,1,1]>(x)", "MaxPool with pads"),
        ("y = AveragePool<kernel_shape=[2,2], dilations=[2,2]>(x)", "AveragePool with dilations"),
        ("y = MaxPool<kernel_shape=[2]>(x)", "MaxPool with other than two axes"),
        ("y, i = MaxPool<kernel_shape=[2,2]>(x)", "MaxPool with indices"),
        ('y = Conv<auto_pad="SAME_UPPER">(x, x)', "Conv with auto_pad=SAME_UPPER"),
        ("y = Conv<strides=[1,2]>(x, x)", "Conv with unequal strides"),
        ("y = Conv<dilations=[1,2]>(x, x)", "Conv with unequal dilations"),
        ("y = Pad(x, x)", "Pad with mode=constant"),
        ('y = Pad<mode="edge">(x, x)', "Pad with mode=edge"),
        ('y = Resize<mode="linear">(x, , x)', "Resize with mode=linear"),
        ("y = Resize(x, , x)", "Resize with a nearest_mode"),
        ('y = LSTM<direction="bidirectional">(x, x, x)', "LSTM with direction=bidirectional"),
        ('y = RNN<activations=["Relu"]>(x, x, x)', "RNN with these activations"),
    ],
)
def test_candle_refuses_at_load_what_an_attribute_shows(library_of, node, lack):
    model = parse(f"g (float[] x) => (float[] y) {{ {node} }}")
    with pytest.raises(mortar.UnsupportedError, match=f"candle .* it lacks {lack}"):
        mortar.Session(model, runtime=library_of("candle"))


def test_tract_refuses_at_the_run_what_it_cannot_plan(library_of):
    model = parse("g (float[n,m] x, int64[1] axes) => (float[] y) { y = ReduceSum(x, axes) }")
    session = mortar.Session(model, runtime=library_of("tract"))
    with pytest.raises(mortar.UnsupportedError, match=r"tract .* it has no plan"):
        session([[1, 2]], [0])


@pytest.mark.parametrize(
    ("start", "limit", "step"), [(0, 1000, 0.1), (2**24, 2**24 + 8, 1), (3, 1, 1)]
)
def test_candle_does_not_drift_in_a_range_of_floats(library_of, start, limit, step):
    model = parse("g (float a, float b, float c) => (float[n] y) { y = Range(a, b, c) }")
    bounds = np.float32([start, limit, step])
    actual = mortar.Session(model, runtime=library_of("candle"))(*map(np.array, bounds))
    np.testing.assert_array_equal(actual, np.float32(np.arange(*bounds.tolist())), strict=True)


def test_candle_runs_a_long_lstm(library_of):
    model = parse("""
        g (float[n,1,1] x) => (float[] y, float[] h, float[] c) <float[1,4,1] w = {0.1,0.2,0.3,1}> {
          y, h, c = LSTM<hidden_size=1>(x, w, w)
        }""")
    inputs = {"x": np.random.default_rng(0).normal(size=(20_000, 1, 1)).astype(np.float32)}
    expected = mortar.Session(model, providers=["cpu"]).run(inputs)
    actual = mortar.Session(model, runtime=library_of("candle")).run(inputs)
    for name in "yhc":
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-5, strict=True)


@pytest.mark.parametrize("node", ["CumSum(x, one)", "Trilu(x)"])
def test_candle_needs_no_square_for_a_long_axis(library_of, node):
    model = parse(f"g (float[1,n] x) => (float[1,n] y) <int64 one = {{1}}> {{ y = {node} }}")
    x = np.ones((1, 1_000_000), np.float32)
    actual = mortar.Session(model, runtime=library_of("candle"))(x)
    np.testing.assert_array_equal(actual, mortar.Session(model, providers=["cpu"])(x))


def test_any_byte_but_zero_is_true(library):
    model = onnx.load_from_string(
        parse("g (bool[4] x) => (float[4] y, float[4] z) { y = Cast<to=1>(x) z = Cast<to=1>(w) }")
    )
    raw = bytes([0, 1, 2, 255])
    model.graph.initializer.add(name="w", data_type=onnx.TensorProto.BOOL, dims=[4], raw_data=raw)
    session = mortar.Session(model.SerializeToString(), runtime=library)
    outputs = session.run({"x": np.frombuffer(raw, bool)})
    assert outputs["y"].tolist() == outputs["z"].tolist() == [0, 1, 1, 1]


def test_an_operator_of_another_domain_is_not_taken_for_the_standard_one(backend, library):
    model = parse("g (float[2] x) => (float[2] y) { y = mortar.examples.Relu(x) }")
    with pytest.raises(mortar.UnsupportedError, match=rf"{backend}.*mortar.examples::Relu"):
        mortar.Session(model, runtime=library)


def test_a_size_beyond_memory_is_an_error(library):
    model = parse("""
        g (float[n,0] x) => (float[n] y) {
          size = Shape<end=1>(x)
          y = ConstantOfShape<value=float[1] {0}>(size)
        }""")
    session = mortar.Session(model, runtime=library)
    with pytest.raises(mortar.RunError, match=r"no memory|failed to allocate"):
        session(np.empty((2**50, 0), np.float32))
    assert session(np.empty((2, 0), np.float32)).tolist() == [0, 0]


def test_a_panic_is_a_silent_error(backend, library, capfd):
    model = parse("g (int64[n] a, int64[n] b) => (int64[n] y) { y = Div(a, b) }")
    session = mortar.Session(model, runtime=library, threads=2)
    with pytest.raises(mortar.RunError, match=f"{backend} .* divide by zero"):
        session([6], [0])
    assert session([6], [3]) == 2
    assert capfd.readouterr().err == ""


@pytest.fixture
def split_model(tmp_path):
    """A model whose weights are in weights.bin."""
    model = onnx.load_from_string(parse("g (float[3] x) => (float[3] y) { y = Add(x, w) }"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2, 3]), "w"))
    path = tmp_path / "blobs/model.onnx"
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def test_external_data_is_read_through_the_links_of_a_cache(library, split_model, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for file in split_model.parent.iterdir():
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    for path in (split_model, tmp_path / "snapshot/model.onnx"):
        assert mortar.Session(path, runtime=library)([1, 1, 1]).tolist() == [2, 3, 4]


def test_external_data_that_is_short_or_elsewhere_is_refused(library, split_model, tmp_path):
    weights = split_model.with_name("weights.bin")
    elsewhere = weights.rename(tmp_path / "elsewhere.bin")
    weights.write_bytes(bytes(8))
    with pytest.raises(mortar.Error, match=r"weights\.bin: it has 8 bytes"):
        mortar.Session(split_model, runtime=library)
    weights.unlink()
    weights.symlink_to(elsewhere)
    with pytest.raises(mortar.Error, match="not a file in the model's folder"):
        mortar.Session(split_model, runtime=library)

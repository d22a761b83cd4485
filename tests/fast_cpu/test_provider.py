"""The provider as a plug-in: what it takes, what it leaves, and how it behaves in a process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from PIL import Image

from bench.common import ROOT
from bench.models import footprint, sessions
from tests.fast_cpu import checks, networks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import check, noise, operators

ANY_IMAGE = {"x": ["n", "c", "h", "w"]}
IMAGE = {"x": noise(1, 4, 9, 9)}
OCR_MODELS = [
    ("ocr-v4/ch_PP-OCRv4_det_infer.onnx", [(1, 3, 32, 32), (2, 3, 352, 288)]),
    ("ocr-v4/ch_PP-OCRv4_rec_infer.onnx", [(1, 3, 48, 16), (3, 3, 48, 333)]),
    ("ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx", [(1, 3, 48, 192), (6, 3, 48, 192)]),
    ("ocr-v6/PP-OCRv6_det_small.onnx", [(1, 3, 32, 32), (1, 3, 352, 288)]),
    ("ocr-v6/PP-OCRv6_rec_small.onnx", [(1, 3, 48, 16), (2, 3, 48, 333)]),
]


def small_network(inputs=ANY_IMAGE, opset=17):
    net = Builder(opset=opset)
    return net.model(inputs, [net.conv(net.op("Relu", net.conv("x", 4, 20, 3)), 20, 5)])


def run_script(script, *arguments, **variables):
    """For what would change this process for good."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    subprocess.run(command, env={**os.environ, **variables}, cwd=ROOT, check=True)


@pytest.mark.parametrize(("name", "shapes"), OCR_MODELS)
def test_takes_the_whole_of_an_ocr_model(assets, name, shapes):
    stock = checks.stock_session(assets / name)
    for isa in set(checks.instruction_sets()) - {"portable"}:
        session = checks.fast_session(assets / name, isa)
        assert operators(session, taken=False) == []
        for shape in shapes:
            feeds = {"x": noise(*shape)}
            checks.assert_close(session.run(None, feeds), stock.run(None, feeds))


@pytest.mark.parametrize("name", [OCR_MODELS[0][0], OCR_MODELS[3][0]])
def test_a_detector_agrees_on_real_text(assets, source_dir, name):
    picture = Image.open(source_dir / "docs/images/receipt.png").convert("RGB").resize((384, 480))
    feeds = {"x": np.asarray(picture, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1}
    assert check(assets / name, feeds).run(None, feeds)[0].max() > 0.9


@pytest.mark.parametrize(
    "network", [networks.mobilenet_v3_small, networks.resnet_18, networks.yolo_v8_nano]
)
def test_takes_the_whole_of_a_vision_model(network):
    model = network()
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    assert operators(check(model, {"x": noise(*shape)}), taken=False) == []


def test_leaves_a_model_that_it_would_not_speed_up():
    assert operators(check(networks.tiny_perceptron(), {"x": noise(1, 16)}), taken=True) == []


@pytest.mark.parametrize("cached", [False, True])
def test_takes_an_encoder_and_leaves_a_decoder(cached):
    net = Builder()
    query, key, value = (net.op("MatMul", "x", net.weights(8, 8)) for _ in range(3))
    if cached:
        key, value = (net.op("Concat", "past", new, axis=1) for new in (key, value))
    scores = net.op("MatMul", query, net.op("Transpose", key, perm=[0, 2, 1]))
    result = net.op("MatMul", net.op("Softmax", scores), value)
    model = net.model({"x": [1, "new", 8], "past": [1, "old", 8]}, [result])
    session = check(model, {"x": noise(1, 5, 8), "past": noise(1, 3, 8)})
    assert operators(session, taken=cached) == []


def test_leaves_a_quantised_model_to_the_runtime():
    net = Builder()
    zero = net.constant(0, np.int8)

    def requantise(x):
        return net.op("DequantizeLinear", net.op("QuantizeLinear", x, 0.05, zero), 0.05, zero)

    weights = net.op("DequantizeLinear", net.constant(np.ones((6, 4, 3, 3)), np.int8), 0.1, zero)
    model = net.model(ANY_IMAGE, [requantise(net.op("Conv", requantise("x"), weights))])
    assert operators(checks.fast_session(model), taken=True) == []


@pytest.mark.parametrize("opset", [7, 9, 11, 13, 18, 22, 25])
def test_takes_any_opset(opset):
    assert operators(check(small_network(opset=opset), IMAGE), taken=False) == []


def test_takes_an_input_of_unknown_rank_and_checks_it():
    session = check(small_network({"x": None}), IMAGE)
    assert operators(session, taken=False) == []
    with pytest.raises(Exception, match=r'"x" should have 4 axes, but is \[4,9,9\]'):
        session.run(None, {"x": noise(4, 9, 9)})


def test_names_the_node_that_an_input_does_not_fit_and_carries_on():
    session = checks.fast_session(small_network())
    with pytest.raises(Exception, match=r'Conv node "Conv0": expected 4 channels, got \[1,3,9,9\]'):
        session.run(None, {"x": noise(1, 3, 9, 9)})
    assert session.run(None, IMAGE)[0].shape == (1, 5, 9, 9)


def test_reads_weights_from_an_external_file(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(small_network(), path, save_as_external_data=True, size_threshold=0)
    assert operators(check(path, IMAGE), taken=False) == []


def test_sees_an_initializer_that_a_run_overrides():
    net = Builder()
    adapter, shift = net.weights(4, 4, 1, 1), net.weights(4, 1, 1)
    x = net.op("Add", net.op("Add", net.conv("x", 4, 4, 3), net.op("Conv", "x", adapter)), shift)
    model = net.model({**ANY_IMAGE, adapter: [4, 4, 1, 1], shift: [4, 1, 1]}, [x])
    assert operators(check(model, IMAGE), taken=False) == ["Conv"]
    check(model, {**IMAGE, adapter: noise(4, 4, 1, 1), shift: noise(4, 1, 1)})


def test_works_around_a_branch_that_reads_its_tensors():
    net = Builder()
    before = net.conv("x", 4, 4, 3)
    shared = net.initializers[0].name

    def branch(name, *node):
        result = helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(*node, [name])], name, [], [result])

    chosen = net.op(
        "If",
        net.op("Greater", net.op("ReduceSum", "x", keepdims=0), 0.0),
        then_branch=branch("then", "Conv", [before, shared]),
        else_branch=branch("else", "Neg", [before]),
    )
    after = net.op("Add", net.op("GlobalAveragePool", net.conv(chosen, 4, 4)), before)
    for sign in (1, -1):
        session = check(net.model(ANY_IMAGE, [after]), {"x": IMAGE["x"] + sign})
        assert operators(session, taken=True).count("Conv") == 2


def test_passes_shapes_out_of_a_part_and_into_another():
    net = Builder()
    x = net.conv("x", 4, 4, 3)
    shape = net.op("Shape", x)
    width = net.op("Cast", net.op("Gather", shape, net.constant(3, np.int64)), to=TensorProto.INT32)
    flat = net.op("Softsign", net.op("Flatten", x))
    model = net.model(ANY_IMAGE, [net.conv(net.op("Reshape", flat, shape), 4, 2), shape, width])
    assert operators(check(model, IMAGE), taken=False) == ["Softsign"]


def test_calculates_with_a_shape_from_an_earlier_part():
    net = Builder()
    x = net.conv("x", 4, 4, 3)
    front = net.op("Slice", net.op("Shape", x), net.integers(0), net.integers(2))
    sides = net.op("Abs", net.op("Slice", net.op("Shape", x), net.integers(2), net.integers(4)))
    y = net.op("Reshape", x, net.op("Concat", front, sides, axis=0))
    session = check(net.model(ANY_IMAGE, [net.conv(y, 4, 2)]), IMAGE)
    assert operators(session, taken=False) == ["Abs"]


@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("empty", [(0, 3, 2, 5), (2, 0, 3, 1), (2, 3, 0, 0)])
def test_joins_an_empty_input_of_another_shape(axis, empty):
    net = Builder()
    x = net.conv("x", 4, 4)
    joined = net.op("Concat", x, net.op("Relu", "y"), x, axis=axis)
    model = net.model({**ANY_IMAGE, "y": list("abcd")}, [joined])
    feeds = {**IMAGE, "y": noise(*empty)}
    session = checks.fast_session(model)
    (got,), (wanted,) = session.run(None, feeds), checks.stock_session(model).run(None, feeds)
    assert "Concat" in operators(session, taken=True)
    # Stock makes room for the empty input at the end, and writes nothing there.
    np.moveaxis(wanted, axis, 0)[wanted.shape[axis] - empty[axis] :] = 0
    checks.assert_close([got], [wanted])


@pytest.mark.parametrize("isa", checks.instruction_sets())
def test_one_session_convolves_thin_and_ordinary_images(isa):
    net = Builder()
    x = net.op("Add", net.conv("x", 32, 32, 3), "x")
    model = net.model({"x": ["n", 32, "h", "w"]}, [net.op("Relu", x)])
    fast, stock = checks.fast_session(model, isa), checks.stock_session(model)
    for sides in [(1, 50), (20, 20), (2, 50), (3, 50), (50, 1), (1, 1)]:
        feeds = {"x": noise(2, 32, *sides)}
        checks.assert_close(fast.run(None, feeds), stock.run(None, feeds))


def test_ignores_the_region_of_a_resize_that_does_not_use_it():
    net = Builder()
    y = net.op("Resize", net.conv("x", 4, 4), "region", net.constant([1, 1, 2, 2]))
    session = check(net.model({**ANY_IMAGE, "region": None}, [y]), {**IMAGE, "region": noise(8)})
    assert operators(session, taken=False) == []


def test_a_sum_that_broadcasts_is_not_taken_for_a_residual():
    net = Builder()
    model = net.model({**ANY_IMAGE, "y": list("abcd")}, [net.op("Add", net.conv("x", 4, 4), "y")])
    for shape in [(1, 4, 9, 9), (3, 4, 9, 9), (1, 1, 9, 1)]:
        check(model, {**IMAGE, "y": noise(*shape)})


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric"])
def test_nearest_resizing_breaks_near_ties_as_the_runtime_does(rounding, coordinates):
    for before, after in [(14, 19), (7, 2), (7, 4), (7, 8)]:
        net = Builder()
        operands = net.conv("x", 4, 4), "", "", net.integers(1, 4, 3, after)
        resized = net.op(
            "Resize", *operands, nearest_mode=rounding, coordinate_transformation_mode=coordinates
        )
        model = net.model({"x": [1, 4, 3, before]}, [resized])
        assert "Resize" in operators(check(model, {"x": noise(1, 4, 3, before)}), taken=True)


def test_arithmetic_that_depends_on_rounding_or_denormals_is_kept():
    net = Builder()
    image = net.conv("x", 4, 4)
    rounded = net.op("Sub", net.op("Add", net.conv("x", 4, 4), 12582912.0), 12582912.0)
    positive = net.op("Relu", image)
    guarded = net.op("Div", positive, net.op("Add", positive, 1e-38))
    check(net.model(ANY_IMAGE, [rounded, net.conv(guarded, 4, 4)]), IMAGE)


def test_a_nan_reaches_the_output():
    image = IMAGE["x"].copy()
    image[0, 0, 4, 4] = np.nan
    for isa in checks.instruction_sets():
        result = checks.fast_session(small_network(), isa).run(None, {"x": image})[0]
        assert np.isnan(result).sum() == 5 * 3 * 3


def test_refuses_an_unknown_instruction_set(monkeypatch):
    with pytest.raises(Exception, match=r'"mmx" is not one that this processor .*portable'):
        checks.fast_session(small_network(), "mmx")
    monkeypatch.setenv("MORTAR_FAST_CPU_ISA", "sse")
    with pytest.raises(Exception, match='"sse" is not one'):
        checks.fast_session(small_network())
    check(small_network(), IMAGE, isa="portable")


def test_concurrent_runs_of_changing_widths_do_not_disturb_each_other(assets):
    session = checks.fast_session(assets / OCR_MODELS[1][0], threads=2)

    def read(width):
        return session.run(None, {"x": noise(1, 3, 48, width)})[0]

    widths = list(range(16, 200, 7))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(read, widths))
    for width, result in zip(widths, together, strict=True):
        np.testing.assert_array_equal(result, read(width))


def test_memory_stays_flat_over_a_thousand_shapes(assets):
    session = checks.fast_session(assets / OCR_MODELS[2][0])
    random = np.random.default_rng(0)
    session.run(None, {"x": noise(2, 3, 64, 400)})
    for count in range(1100):
        if count == 100:
            settled = footprint.memory("VmRSS")
        shape = (random.integers(1, 3), 3, random.integers(33, 65), random.integers(16, 401))
        session.run(None, {"x": np.zeros(shape, np.float32)})
    assert footprint.memory("VmRSS") - settled < 4e6


def test_flushes_denormals_on_every_thread_and_restores_the_mode():
    net = Builder()
    model = net.model(
        ANY_IMAGE, [net.op("Conv", "x", net.constant(np.full((64, 64, 1, 1), 1e-20)))]
    )
    tiny = {"x": np.full((1, 64, 128, 128), 1e-21, np.float32)}
    assert checks.stock_session(model).run(None, tiny)[0].all()
    assert not checks.fast_session(model, threads=2).run(None, tiny)[0].any()
    assert np.float32(1e-20) * np.float32(1e-21) > 0


def test_another_thread_can_stop_a_run_by_its_name():
    net, x = Builder(), "x"
    for _ in range(16):
        x = net.conv(x, 32, 32, 3)
    session, feed = checks.fast_session(net.model(ANY_IMAGE, [x])), {"x": noise(1, 32, 128, 128)}
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("ep.mortarfastcpu.run_name", "mine")
    with ThreadPoolExecutor(1) as pool:
        runs = pool.submit(lambda: all(session.run(None, feed, options) for _ in range(1000)))
        while not runs.done():
            session.set_ep_dynamic_options({"ep.mortarfastcpu.stop_run": "mine"})
    assert "was stopped" in str(runs.exception())
    assert session.run(None, feed, options)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(("size", "stride", "counts_pad"), [(2, 2, 0), (3, 3, 1), (2, 1, 0)])
def test_a_pooling_window_may_overhang_the_input(pool, size, stride, counts_pad):
    attributes = {"kernel_shape": [size, size], "strides": [stride, stride]}
    if pool == "AveragePool":
        attributes["count_include_pad"] = counts_pad
    net = Builder()
    model = net.model(ANY_IMAGE, [net.op(pool, net.conv("x", 4, 16), **attributes)])
    assert pool in operators(check(model, {"x": noise(1, 4, 1, 7)}), taken=True)


def test_runs_on_the_global_thread_pool():
    run_script("""
import onnxruntime
from tests.fast_cpu.test_provider import *
onnxruntime.set_global_thread_pool_sizes(2, 1)
options = sessions.fast_options(threads=0)
options.use_per_session_threads = False
model, feeds = small_network().SerializeToString(), {"x": noise(1, 4, 200, 200)}
actual = sessions.load(model, options).run(None, feeds)
options = sessions.stock_options(threads=0)
options.use_per_session_threads = False
checks.assert_close(actual, sessions.load(model, options).run(None, feeds))
""")


def test_exports_two_functions_and_needs_only_the_system_libraries():
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", sessions.LIBRARY], text=True)
    assert symbols.split() == ["CreateEpFactories", "ReleaseEpFactory"]
    headers = subprocess.check_output(["objdump", "-p", sessions.LIBRARY], text=True)
    needed = [line.split()[1] for line in headers.splitlines() if "NEEDED" in line]
    assert all(name.startswith(("libstdc++", "libm.", "libgcc", "libc.", "ld-")) for name in needed)

"""Whole models, with the parts that the provider chooses by itself."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from PIL import Image

from bench.models import footprint
from bench.models.catalogue import MODELS
from tests.fast_cpu import checks, networks
from tests.fast_cpu.checks import check, noise, operators

OCR_MODELS = [
    ("ocr-v4/ch_PP-OCRv4_det_infer.onnx", [(1, 3, 32, 32), (2, 3, 352, 288)]),
    ("ocr-v4/ch_PP-OCRv4_rec_infer.onnx", [(1, 3, 48, 16), (3, 3, 48, 333)]),
    ("ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx", [(1, 3, 48, 192), (6, 3, 48, 192)]),
    ("ocr-v6/PP-OCRv6_det_small.onnx", [(1, 3, 32, 32), (1, 3, 352, 288)]),
    ("ocr-v6/PP-OCRv6_rec_small.onnx", [(1, 3, 48, 16), (2, 3, 48, 333)]),
]


@pytest.mark.parametrize(("name", "shapes"), OCR_MODELS)
def test_takes_the_whole_of_an_ocr_model(assets, name, shapes):
    stock = checks.stock_session(assets / name)
    for isa in set(checks.instruction_sets()) - {"portable"}:
        session = checks.fast_session(assets / name, isa, parts="faster")
        assert operators(session, taken=False) == []
        for shape in shapes:
            feeds = {"x": noise(*shape)}
            checks.assert_close(session.run(None, feeds), stock.run(None, feeds))


@pytest.mark.parametrize("name", [OCR_MODELS[0][0], OCR_MODELS[3][0]])
def test_a_detector_agrees_on_real_text(assets, source_dir, name):
    picture = Image.open(source_dir / "docs/images/receipt.png").convert("RGB").resize((384, 480))
    feeds = {"x": np.asarray(picture, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1}
    assert check(assets / name, feeds, parts="faster").run(None, feeds)[0].max() > 0.9


@pytest.mark.parametrize(
    "network", [networks.mobilenet_v3_small, networks.resnet_18, networks.yolo_v8_nano]
)
def test_takes_the_whole_of_a_vision_model(network):
    model = network()
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    check(model, {"x": noise(*shape)}, parts="faster")


def named(name):
    return next(model for model in MODELS if model.name == name)


@pytest.fixture
def minilm():
    try:
        return named("minilm").find()
    except LocalEntryNotFoundError as error:
        pytest.skip(f"the hub cannot be reached: {error}")


def test_takes_all_of_minilm_but_its_table_of_words_for_any_batch_and_padding(minilm):
    fast, stock = checks.fast_session(minilm, parts="faster"), checks.stock_session(minilm)
    assert operators(fast, taken=False) == ["Gather"]
    for lengths in [[1], [37], [12, 5, 1], [9, 0]]:
        mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
        ids = np.random.default_rng(0).integers(1000, 30_000, mask.shape) * mask
        feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * mask}
        checks.assert_close(fast.run(None, feeds), stock.run(None, feeds))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "bert_base",
        "e5_small",
        "resnet50",
        "dinov2_small",
        "whisper_enc",
        "wav2vec2",
        "piper",
    ],
)
def test_a_model_of_the_benchmark_agrees_with_stock(name):
    model = named(name)
    fast = checks.fast_session(model.find(), threads=2, parts="faster")
    stock = checks.stock_session(model.find())
    products = [
        sum(op in ("Conv", "ConvTranspose", "MatMul", "Gemm") for op in operators(fast, taken))
        for taken in (True, False)
    ]
    assert products[0] > 4 * products[1]
    for length in [model.length, *model.stream[:1]]:
        feeds = model.feeds(length)
        assert model.error(fast.run(None, feeds)[0], stock.run(None, feeds)[0]) < 1e-3


@pytest.mark.slow
def test_kokoro_agrees_with_stock_once_both_have_the_same_excitation():
    """The excitation's phase is chaotic, so that stock itself changes with its optimisations."""
    model, feeds = onnx.load(named("kokoro").find()), named("kokoro").feeds()
    readers = [n for n in model.graph.node if n.op_type == "Conv" and "noise_convs" in n.name]
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(readers[0].input[0]))
    waveform, feeds["excitation"] = checks.stock_session(model).run(None, feeds)
    del model.graph.output[-1]
    model.graph.input.append(onnx.helper.make_tensor_value_info("excitation", 1, [1, None, None]))
    for reader in readers:
        reader.input[0] = "excitation"
    fast = checks.fast_session(model, parts="faster")
    assert operators(fast, taken=True).count("Conv") > 4 * operators(fast, taken=False).count(
        "Conv"
    )
    checks.assert_close(fast.run(None, feeds), [waveform], tolerance=1e-3)


def test_concurrent_runs_of_changing_widths_do_not_disturb_each_other(assets):
    session = checks.fast_session(assets / OCR_MODELS[1][0], threads=2)

    def read(width):
        return session.run(None, {"x": noise(1, 3, 48, width)})[0]

    widths = list(range(16, 200, 7))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(read, widths))
    for width, result in zip(widths, together, strict=True):
        np.testing.assert_array_equal(result, read(width))


def growth_over_a_thousand_shapes(model):
    session = checks.fast_session(model)
    random = np.random.default_rng(0)
    session.run(None, {"x": noise(2, 3, 64, 400)})
    for count in range(1100):
        if count == 100:
            settled = footprint.memory("VmRSS")
        shape = (random.integers(1, 3), 3, random.integers(33, 65), random.integers(16, 401))
        session.run(None, {"x": np.zeros(shape, np.float32)})
    return footprint.memory("VmRSS") - settled


def test_memory_stays_flat_over_a_thousand_shapes(assets, source_dir):
    # In this process, the heap would wander over free pages that earlier tests gave back.
    script = "import sys; from tests.fast_cpu.test_real_models import *;"
    script += "print(growth_over_a_thousand_shapes(sys.argv[1]))"
    command = [sys.executable, "-c", script, assets / OCR_MODELS[2][0]]
    assert int(subprocess.check_output(command, cwd=source_dir)) < 4e6

"""Model sets from folders and from the hub, and their dictionaries."""

import json

import onnx
import pytest
from model_hub import ModelHub
from onnx import TensorProto, helper
from text_images import Reader, paragraph, phrases, texts

LINES = phrases(2, 2)
DETECTOR_CONFIG = """Global:
  model_name: PP-OCRv6_small_det
PreProcess:
  transform_ops:
  - DecodeImage:
      img_mode: BGR
  - DetResizeForTest: null
  - NormalizeImage:
      mean: [0.485, 0.456, 0.406]
      order: hwc
      scale: 1./255.
      std: [0.229, 0.224, 0.225]
PostProcess:
  name: DBPostProcess
  thresh: 0.2
  box_thresh: 0.45
  unclip_ratio: 1.4
"""
CLASSIFIER_CONFIG = """PreProcess:
  transform_ops:
  - ResizeImage:
      size: [160, 80]
  - NormalizeImage:
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
PostProcess:
  Topk:
    label_list: [0_degree, 180_degree]
"""


def link_files(source, folder, pattern="*"):
    folder.mkdir(parents=True, exist_ok=True)
    for path in source.glob(pattern):
        (folder / path.name).symlink_to(path)
    return folder


def red_classifier():
    """Has PP-LCNet's input, and calls an image upside down if it is more red than blue."""
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["means"], axes=[2, 3], keepdims=0),
        helper.make_node("MatMul", ["means", "weights"], ["logits"]),
    ]
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, 80, 160])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["n", 2])],
        [helper.make_tensor("weights", TensorProto.FLOAT, [3, 2], [0, 1, 0, 0, 1, 0])],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])


@pytest.fixture(scope="module")
def official(assets):
    """The v6 models as PaddlePaddle publishes them: each file's bytes by repository and name."""
    recogniser = onnx.load(assets / "ocr-v6" / "PP-OCRv6_rec_small.onnx")
    entries = recogniser.metadata_props.pop().value.split("\n")
    config = "PostProcess:\n  name: CTCLabelDecode\n  character_dict:\n"
    config += "".join(f"  - {json.dumps(entry, ensure_ascii=False)}\n" for entry in entries)
    detector = (assets / "ocr-v6" / "PP-OCRv6_det_small.onnx").read_bytes()
    repositories = {
        "PP-OCRv6_small_det_onnx": (detector, DETECTOR_CONFIG),
        "PP-OCRv6_small_rec_onnx": (recogniser.SerializeToString(), config),
        "PP-LCNet_x0_25_textline_ori_onnx": (
            red_classifier().SerializeToString(),
            CLASSIFIER_CONFIG,
        ),
    }
    files = {}
    for repository, (model, config) in repositories.items():
        files[repository, "inference.onnx"] = model
        files[repository, "inference.yml"] = config.encode()
    return files


@pytest.fixture
def hub(tmp_path):
    with ModelHub() as server:
        server.env = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": tmp_path / "cache"}
        yield server


def test_the_default_models_come_from_the_hub(mortar, read, hub, official):
    for (repository, name), published in official.items():
        # The default detector runs with Mortar's settings, whatever is published beside it.
        content = published.replace(b"box_thresh: 0.45", b"box_thresh: 1")
        hub.files[f"PaddlePaddle/{repository}/resolve/main/{name}"] = content
        hub.files[f"PaddlePaddle/{repository}/resolve/{hub.commit}/{name}"] = content
    path = read.save(paragraph(LINES))
    assert mortar("ocr", path, "--no-classify", env=hub.env).stdout.splitlines() == LINES
    assert not any("textline" in path for _, path, _ in hub.requests)
    assert mortar("ocr", path, env=hub.env).stdout.splitlines() == LINES


def test_v4_comes_from_the_hub(mortar, read, hub):
    hub.files = {f"retto/onnx/{path.name}": path.read_bytes() for path in read.models.iterdir()}
    path = read.save(paragraph(LINES))
    assert mortar("ocr", path, "--models", "v4", env=hub.env).stdout.splitlines() == LINES


def test_a_refusal_says_how_to_use_a_folder(mortar, hub):
    hub.status = 403
    message = mortar("ocr", "page.png", env=hub.env, code=1).stderr
    assert "403" in message and "in a folder" in message
    assert "v5-latin" in mortar("ocr", "page.png", "-m", "v9", env=hub.env, code=1).stderr


def test_paddlepaddles_folders_are_understood(mortar, official, tmp_path):
    models = tmp_path / "模型 café"
    for (repository, name), content in official.items():
        (models / repository).mkdir(parents=True, exist_ok=True)
        (models / repository / name).write_bytes(content)
    read = Reader(mortar, models, models)
    image = paragraph(LINES)
    assert texts(read(image)) == LINES

    strips = [image.convert("RGB").point(lambda _: 0) for _ in range(2)]
    strips[0].paste("red", (0, 0, *image.size))
    strips[1].paste("blue", (0, 0, *image.size))
    assert [page["angle"] for page in read.many(strips, "--no-detect", "--no-recognise")] == [
        180,
        0,
    ]

    config = models / "PP-OCRv6_small_det_onnx" / "inference.yml"
    config.write_text(DETECTOR_CONFIG.replace("box_thresh: 0.45", "box_thresh: 1"))
    assert read(image, "--no-recognise")["lines"] == []
    assert texts(read(image, "--box-threshold", 0.5)) == LINES
    config.write_text("PostProcess: [")
    assert "config of the detector" in read.run("page.png", code=1).stderr


def test_a_classifier_is_not_needed(read, tmp_path):
    read.models = link_files(read.models, tmp_path / "models")
    (classifier,) = read.models.glob("*cls*")
    classifier.unlink()
    page = read(paragraph(LINES).rotate(180))
    assert (page["angle"], texts(page)) == (180, LINES)
    classifier.write_text("damaged")
    assert texts(read(paragraph(LINES), "--no-classify")) == LINES


def test_a_dictionary_may_be_saved_in_any_way(read, tmp_path):
    entries = (read.models / "ppocr_keys_v1.txt").read_bytes().rstrip(b"\n").split(b"\n")
    dictionary = tmp_path / "keys.txt"
    dictionary.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(entries) + b"\r\n")
    assert texts(read(paragraph(LINES), "--dictionary", dictionary)) == LINES
    dictionary.write_bytes(b"\n".join(entries[1:]))
    message = read.run("page.png", "--dictionary", dictionary, code=1).stderr
    assert "6622 entries" in message and "6625 classes" in message


def test_a_wrong_folder_is_explained(read, assets, tmp_path):
    v4 = read.models
    read.models = tmp_path
    assert "holds no OCR models" in read.run("page.png", code=1).stderr
    link_files(v4, tmp_path, "*det*")
    assert "no recogniser" in read.run("page.png", code=1).stderr
    link_files(v4, tmp_path, "*rec*")
    assert "no dictionary" in read.run("page.png", code=1).stderr
    link_files(assets / "ocr-v6", tmp_path, "*det*")
    assert "more than one detector" in read.run("page.png", code=1).stderr

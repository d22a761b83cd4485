"""Images, pipes and the best classes. tests/python/test_tables.py has the rules for tables."""

import io
import json
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from PIL import Image

FLOAT = TensorProto.FLOAT
SCORES = (FLOAT, ["rows", 4])


@pytest.fixture
def photo(tmp_path):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8))
    image.save(tmp_path / "photo.png")
    return image


@pytest.mark.parametrize(
    ("declared", "size", "mode", "arrange"),
    [
        (["n", 3, 8, 12], (12, 8), "RGB", lambda pixels: pixels.transpose(2, 0, 1)[None]),
        (["n", "c", "h", "w"], (40, 30), "RGB", lambda pixels: pixels.transpose(2, 0, 1)[None]),
        (["n", 15, "w", 3], (20, 15), "RGB", lambda pixels: pixels[None]),
        ([1, 8, 8], (8, 8), "L", lambda pixels: pixels[None]),
    ],
)
def test_unit_follows_the_declared_shape(
    mortar, identity, photo, tmp_path, declared, size, mode, arrange
):
    flags = ["-i", "photo.png", "--preprocess", "unit", "-o", "."]
    mortar("run", identity((FLOAT, declared)), *flags, cwd=tmp_path)
    expected = arrange(np.float32(photo.convert(mode).resize(size, Image.Resampling.BILINEAR)))
    found = np.load(tmp_path / "output_0.npy")
    np.testing.assert_allclose(found, expected / 255, atol=1e-6, strict=True)


@pytest.mark.parametrize("command", [["bench", "--runs", 1], ["compare", "--runs", 1]])
def test_other_commands_take_images(mortar, identity, photo, tmp_path, command):
    model = identity((TensorProto.FLOAT16, ["n", 3, "h", "w"]))
    flags = ["-i", tmp_path / "photo.png", "--preprocess", "imagenet"]
    assert "float16[1,3,224,224]" in mortar(*command, model, *flags).stdout


@pytest.mark.parametrize(
    ("kind", "flags", "code", "causes"),
    [
        (FLOAT, [], 2, ["photo.png is an image", "imagenet", "unit", "preprocessor_config.json"]),
        (FLOAT, ["--preprocess", "imgnet"], 2, ["imgnet is neither", "imagenet"]),
        (FLOAT, ["--preprocess", "model.onnx"], 1, ["model.onnx is not valid JSON"]),
        (FLOAT, ["--preprocess", "imagenet"], 1, ["float32[1,3,8,8], got float32[1,3,224,224]"]),
        (TensorProto.INT64, ["--preprocess", "unit"], 1, ["a tensor of floats"]),
    ],
)
def test_nothing_is_guessed(mortar, identity, photo, tmp_path, kind, flags, code, causes):
    model = identity((kind, [1, 3, 8, 8]))
    error = mortar("run", model, "-i", "photo.png", *flags, cwd=tmp_path, code=code).stderr
    assert [cause for cause in causes if cause not in error] == []


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("source", ["-", "x=/dev/stdin"])
@pytest.mark.parametrize(
    "encode",
    [
        as_npy,
        lambda array: numpy_helper.from_array(array).SerializeToString(),
        lambda array: json.dumps(array.tolist()).encode(),
        lambda array: b"P5 2 1 255 \xff\x00",
    ],
    ids=["npy", "pb", "json", "image"],
)
def test_a_pipe_is_known_by_its_content(as_json, identity, source, encode):
    array = np.float32([[[1, 0]]])
    content = encode(array)
    flags = ["-i", source, *(["--preprocess", "unit"] if content.startswith(b"P5") else [])]
    result = as_json("run", identity((FLOAT, [1, 1, 2])), *flags, input=content, encoding=None)
    assert result["outputs"][0]["value"] == array.tolist()


def test_mistakes_with_pipes(mortar, subtract):
    assert "standard input is empty" in mortar("run", subtract, "-i", "-", input="", code=1).stderr
    twice = mortar("run", subtract, "-i", "-", "-i", "-", input="[[1, 2]]", code=2)
    assert "standard input is given twice" in twice.stderr
    lines = '{"a": 1, "b": 2}\n\n{"a": 1, "b": }'
    assert (
        "line 3 of standard input" in mortar("run", subtract, "-i", "-", input=lines, code=1).stderr
    )
    flags = ["--random", "--preprocess", "unit"]
    assert (
        "no input is one"
        in mortar("run", subtract, *flags, stdin=subprocess.DEVNULL, code=2).stderr
    )


def test_a_table_fills_the_inputs_that_have_no_file(as_json, mortar, subtract, tmp_path):
    (tmp_path / "right.json").write_text("[[1, 1], [1, 1]]")
    (tmp_path / "rows.jsonl").write_text('\ufeff{"z": 5, "a": 7}\r{"a": 9}\r', encoding="utf-8")
    flags = ["run", subtract, "-i", "rows.jsonl", "-i", "right=right.json"]
    assert as_json(*flags, cwd=tmp_path)["outputs"][0]["value"] == [[4, 6], ["NaN", 8]]
    (tmp_path / "rows.jsonl").write_text('{"a": 9}\n{"z": 5, "a": 7}\n')
    assert 'lacks "z"' in mortar(*flags, cwd=tmp_path, code=1).stderr
    (tmp_path / "rows.jsonl").write_text('{"z": "5.5", "a": 7, "id": 1}\n' * 2)
    assert 'column "z" has numbers as text' in mortar(*flags, cwd=tmp_path, code=1).stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "\ufeffant\r\n\r\ncat \r\n犬\r\n\r\n"),
        ("labels.json", '["ant", "", "cat", "犬"]'),
        ("config.json", '{"id2label": {"3": "犬", "2": "cat", "1": "", "0": "ant"}}'),
    ],
)
def test_the_best_classes(mortar, as_json, identity, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    flags = ["run", identity(SCORES), "-i", "-", "--top", 2, "--labels", tmp_path / name]
    scores = '[["NaN", 1, 2, 2], [4, 3, -1, 0]]'
    [output] = as_json(*flags, input=scores)["outputs"]
    assert [[tuple(best.values()) for best in row] for row in output["top"]] == [
        [(2, "cat", 2), (3, "犬", 2)],
        [(0, "ant", 4), (1, None, 3)],
    ]
    lines = [line.strip() for line in mortar(*flags, input=scores).stdout.splitlines()]
    assert lines[-4:-1] == ["row 1", "4  ant (0)", "3  class 1"]


def test_labels_must_fit_the_scores(mortar, identity, tmp_path):
    (tmp_path / "labels.txt").write_text("background\na\nb\nc\nd\n")
    flags = ["run", identity(SCORES), "--random", "--labels", tmp_path / "labels.txt"]
    error = mortar(*flags, "--top", 1, code=1).stderr
    assert "the 5 classes" in error and "float32[1,4]" in error
    assert "add --top" in mortar(*flags, code=2).stderr

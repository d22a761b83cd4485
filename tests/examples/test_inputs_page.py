"""The two examples of docs/inputs.md, on real models."""

import json
import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from PIL import Image
from resnet import read_safetensors, resnet18
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

CONFIG = "hf://microsoft/resnet-50/config.json"


@pytest.fixture(scope="module")
def last_block(source_dir):
    text = (source_dir / "docs/inputs.md").read_text()
    return lambda language: re.findall(f"^```{language}\n(.*?)^```", text, re.M | re.S)[-1]


@pytest.fixture(scope="module")
def folder(build_dir, tmp_path_factory):
    """With resnet.onnx, classes.txt and a photo of the Summer Palace."""

    def fetch(source):
        command = [build_dir / "bin/mortar", "fetch", source, "--retries", "1"]
        result = subprocess.run(command, capture_output=True, text=True)
        if "cannot download" in result.stderr:
            pytest.skip(f"the hub cannot be reached: {result.stderr}")
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.strip())

    folder = tmp_path_factory.mktemp("photo")
    weights = read_safetensors(fetch("hf://timm/resnet18.a1_in1k/model.safetensors"))
    (folder / "resnet.onnx").write_bytes(resnet18(weights).SerializeToString())
    names = json.loads(fetch(CONFIG).read_text())["id2label"]
    (folder / "classes.txt").write_text("".join(f"{names[str(n)]}\n" for n in range(1000)))
    shutil.copy(files("sklearn.datasets.images") / "china.jpg", folder / "photo.jpg")
    return folder


def test_a_photo_to_its_best_classes(build_dir, source_dir, folder, last_block, mortar):
    assert last_block("cpp") in (source_dir / "examples/classify_photo.cpp").read_text()
    printed = subprocess.check_output([build_dir / "bin/classify_photo"], cwd=folder, text=True)
    scores, names = zip(*(line.split(maxsplit=1) for line in printed.splitlines()), strict=True)
    assert {"palace", "monastery"} <= set(names)

    photo = Image.open(folder / "photo.jpg").resize((383, 256), Image.Resampling.BILINEAR)
    pixels = np.asarray(photo.crop((80, 16, 304, 240))) / 255
    image = ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    official = onnxruntime.InferenceSession(folder / "resnet.onnx")
    expected = np.sort(official.run(None, {"image": np.float32([image])})[0][0])[:-6:-1]
    assert list(map(float, scores)) == pytest.approx(expected, abs=0.01)

    def best(way):
        flags = ["-i", "photo.jpg", "--preprocess", way, "--top", 5, "--labels", CONFIG, "--json"]
        [output] = json.loads(mortar("run", "resnet.onnx", *flags, cwd=folder).stdout)["outputs"]
        return tuple(entry["label"] for entry in output["top"][0])

    assert best("imagenet") == names
    assert "palace" in best("hf://microsoft/resnet-50/preprocessor_config.json")


def test_a_data_frame_to_predictions(last_block, tmp_path, monkeypatch):
    iris = load_iris(as_frame=True)
    flowers = iris.data.mask(np.random.default_rng(0).random(iris.data.shape) < 0.05)
    imputer = make_column_transformer((SimpleImputer(), [0, 1, 2, 3]))
    pipeline = make_pipeline(imputer, LogisticRegression(max_iter=500))
    pipeline.fit(flowers, iris.target_names[iris.target])
    inputs = [(name, FloatTensorType([None, 1])) for name in flowers]
    model = to_onnx(pipeline, initial_types=inputs, target_opset=17)
    monkeypatch.chdir(tmp_path)
    Path("iris.onnx").write_bytes(model.SerializeToString())
    flowers.assign(garden="Kew").to_csv("flowers.csv")

    exec(last_block("python"), {})
    assert pd.read_csv("predicted.csv")["species"].tolist() == pipeline.predict(flowers).tolist()

import json

import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


@pytest.mark.parametrize("named_classes", [False, True])
@pytest.mark.parametrize(
    "classifier", [LogisticRegression(max_iter=500), RandomForestClassifier(5, random_state=0)]
)
def test_a_classifier_gives_a_sequence_of_maps(mortar, tmp_path, classifier, named_classes):
    iris = load_iris()
    features = iris.data.astype("float32")
    classifier.fit(features, iris.target_names[iris.target] if named_classes else iris.target)
    model = tmp_path / "iris.onnx"
    model.write_bytes(to_onnx(classifier, features[:1], target_opset=17).SerializeToString())
    samples = features[::25]
    (tmp_path / "x.json").write_text(json.dumps(samples.tolist()))

    result = mortar("run", model, "-i", tmp_path / "x.json", "--json", "--output-dir", tmp_path)
    labels, probabilities = json.loads(result.stdout)["outputs"]
    assert labels["value"] == classifier.predict(samples).tolist()
    for row, expected in zip(
        probabilities["value"], classifier.predict_proba(samples), strict=True
    ):
        by_class = dict(zip(map(str, classifier.classes_), expected, strict=True))
        assert row == pytest.approx(by_class, abs=1e-5)
    assert json.loads((tmp_path / "output_1.json").read_text()) == probabilities["value"]
    result = mortar("run", model, "-i", tmp_path / "x.json", "--json", "--top", 1)
    best = [row[0] for row in json.loads(result.stdout)["outputs"][1]["top"]]
    assert [entry["label" if named_classes else "index"] for entry in best] == labels["value"]
    key = "string" if named_classes else "int64"
    assert f"sequence<map<{key},float32>>" in mortar("inspect", model).stdout


def test_a_text_pipeline_needs_no_locale(mortar, tmp_path):
    pipeline = make_pipeline(TfidfVectorizer(stop_words=["the"]), LogisticRegression())
    pipeline.fit(["the red fox", "a blue whale", "red hen", "the blue shark"], [0, 1, 0, 1])
    model = to_onnx(pipeline, initial_types=[("x", StringTensorType([None]))], target_opset=17)
    (tmp_path / "text.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "x.json").write_text(json.dumps(["The BLUE Whale", "RED Fox"]))
    arguments = ["run", tmp_path / "text.onnx", "-i", tmp_path / "x.json", "--json"]
    result = mortar(*arguments, env={"LOCPATH": tmp_path})  # which hides the archive of locales
    assert json.loads(result.stdout)["outputs"][0]["value"] == [1, 0]

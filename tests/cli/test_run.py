import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)


def test_a_real_model_matches_the_official_package(mortar, classifier, tmp_path):
    folder = tmp_path / "résultats 結果"
    image = np.random.default_rng(0).random((2, 3, 48, 192), np.float32)
    np.save(tmp_path / "a=b.npy", image)
    text = mortar("run", classifier, "-i", tmp_path / "a=b.npy", "--output-dir", folder).stdout
    assert "float32[2,2]" in text and "Ran on " in text
    [expected] = onnxruntime.InferenceSession(classifier).run(None, {"x": image})
    np.testing.assert_allclose(np.load(folder / "output_0.npy"), expected, atol=1e-4)
    assert [file.name for file in folder.iterdir()] == ["output_0.npy"]


@pytest.mark.parametrize(
    "files",
    [
        ["left=l.npy", "right=r.pb"],
        ["right=r.json", "left=l.npy"],
        ["l.npy", "r.json"],
        ["both.json"],
    ],
)
def test_ways_to_give_inputs(as_json, subtract, tmp_path, files):
    np.save(tmp_path / "l.npy", np.float32([[5, 7]]))
    onnx.save_tensor(numpy_helper.from_array(np.float32([[1, 2]])), tmp_path / "r.pb")
    (tmp_path / "r.json").write_text("\ufeff[[1, 2.0]]\r\n", encoding="utf-8")
    (tmp_path / "both.json").write_text('{"right": [[1, 2]], "left": [[5, 7]]}')
    flags = [word for file in files for word in ("-i", file)]
    [output] = as_json("run", *flags, subtract, cwd=tmp_path)["outputs"]
    assert (output["name"], output["shape"], output["value"]) == ("difference", [1, 2], [[4, 5]])
    assert (output["min"], output["max"], output["mean"]) == (4, 5, 4.5)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ((TensorProto.INT64, None), [[2**63 - 1], [-(2**63)]]),
        ((TensorProto.UINT64, None), [2**64 - 1]),
        ((TensorProto.INT8, None), [-128, 127]),
        ((TensorProto.BOOL, None), [True, False]),
        ((TensorProto.FLOAT16, None), 0.5),
        ((TensorProto.BFLOAT16, None), [1.5, -2]),
        ((TensorProto.DOUBLE, None), ["NaN", "-Infinity", 0.1]),
        ((TensorProto.STRING, None), [["", 'a\0"\n'], ["漢字", "🙂"]]),
        ((TensorProto.FLOAT, ["n", 3]), []),
        (helper.make_sequence_type_proto(FLOATS), [[1], [[2, 3]]]),
        (helper.make_optional_type_proto(FLOATS), [1]),
        (helper.make_optional_type_proto(FLOATS), None),
    ],
    ids=lambda item: json.dumps(item, default=lambda _: "container")[:30],
)
def test_json_comes_back_as_it_went(as_json, identity, tmp_path, kind, value):
    (tmp_path / "x.json").write_text(json.dumps(value))
    [output] = as_json("run", identity(kind), "-i", tmp_path / "x.json")["outputs"]
    assert output["value"] == value


def test_a_map_input(as_json, make_model, tmp_path):
    node = helper.make_node(
        "DictVectorizer", ["x"], ["y"], domain="ai.onnx.ml", string_vocabulary=["b", "c", "a"]
    )
    mapping = helper.make_map_type_proto(TensorProto.STRING, FLOATS)
    model = make_model([node], {"x": mapping}, {"y": FLOATS}, domains=["ai.onnx.ml"])
    (tmp_path / "x.json").write_text('{"a": 1, "b": 2}')
    assert as_json("run", model, "-i", tmp_path / "x.json")["outputs"][0]["value"] == [[2, 0, 1]]


def test_types_that_numpy_lacks_travel_as_float32(mortar, identity, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([1.5, -2]))
    mortar("run", identity((TensorProto.BFLOAT16, [2])), "-i", tmp_path / "x.npy", "-o", tmp_path)
    assert np.load(tmp_path / "output_0.npy").tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("element", "text", "cause"),
    [
        (TensorProto.FLOAT, "", "is empty"),
        (TensorProto.FLOAT, "[1, 2", "line 1, column 6"),
        (TensorProto.FLOAT, "[NaN]", "go in quotes"),
        (TensorProto.FLOAT, "1\0" + "2\0", "UTF-16"),
        (TensorProto.FLOAT, "[[1, 2], [3]]", "ragged"),
        (TensorProto.FLOAT, "[1, [2]]", "element 1 should be a number, got an array"),
        (TensorProto.FLOAT, '["1,5"]', 'got "1,5"'),
        (TensorProto.FLOAT, "[null]", "got null"),
        (TensorProto.FLOAT, '{"z": [1]}', 'no input "z"'),
        (TensorProto.FLOAT, '{"x": [1], "x": [2]}', "twice"),
        (TensorProto.FLOAT, "[" * 100_000 + "]" * 100_000, "limit of 64"),
        (TensorProto.FLOAT16, "[1e6]", "float16 cannot hold"),
        (TensorProto.UINT8, "[1, 256]", "uint8 cannot hold 256"),
        (TensorProto.INT32, "[1.5]", "int32 cannot hold 1.5"),
        (TensorProto.INT64, f"[{2**63}]", "whole number"),
        (TensorProto.UINT64, "[-1]", "whole number"),
        (TensorProto.STRING, "[1]", "should be a string"),
    ],
    ids=lambda item: str(item)[:20].replace("\0", ""),
)
def test_bad_json_names_its_cause(mortar, identity, tmp_path, element, text, cause):
    (tmp_path / "x.json").write_text(text)
    error = mortar("run", identity((element, None)), "-i", tmp_path / "x.json", code=1).stderr
    assert "x.json" in error and cause in error


def test_made_up_inputs_follow_the_seed_and_the_named_axes(as_json, subtract, tmp_path):
    def run(*flags):
        return as_json("run", subtract, "--random", *flags)

    assert [value["shape"] for value in run("--shape", "right=5x2")["inputs"]] == [[5, 2], [5, 2]]
    np.save(tmp_path / "l.npy", np.zeros((3, 2), np.float32))
    assert [value["shape"] for value in run("-i", tmp_path / "l.npy")["inputs"]] == [[3, 2], [3, 2]]
    assert run()["outputs"] == run()["outputs"] != run("--seed", 1)["outputs"]


def test_a_large_output_is_summarised(as_json, identity):
    [output] = as_json("run", identity(FLOATS), "--shape", "200x200")["outputs"]
    assert "value" not in output and output["mean"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ([], 2, 'input "left", float32[rows,2], is missing'),
        (["-i", "lefft=d.npy"], 1, 'did you mean "left"?'),
        (["-i", "left=d.npy", "--random"], 1, "got float64[1,2]"),
        (["-i", "left=d.npy", "-i", "left=d.npy"], 2, "given twice"),
        (["-i", "d.npy", "-i", "d.npy", "-i", "d.npy"], 2, "no input is left"),
        (["-i", "absent.npy"], 1, "absent.npy does not exist"),
        (["-i", "model.onnx"], 1, ".npy, .pb or .json"),
        (["--shape", "left=1x-1"], 2, "1x3x48x320"),
        (["--shape", "left=1x3"], 1, "float32[rows,2]"),
        (["--shape", "left=4294967296x4294967296"], 1, "overflows"),
        (["--random", "--output-dir", "d.npy/out"], 1, "cannot make the folder"),
    ],
)
def test_mistakes_are_explained(mortar, subtract, tmp_path, flags, code, cause):
    np.save(tmp_path / "d.npy", np.zeros((1, 2)))
    result = mortar("run", subtract, *flags, code=code, cwd=tmp_path)
    assert cause in result.stderr and result.stdout == ""


def test_a_missing_provider_is_an_error_or_one_warning(mortar, subtract):
    flags = ["run", subtract, "--random", "--provider", "cuda:device_id=0"]
    assert "cuda" in mortar(*flags, code=1).stderr.lower()
    result = mortar(*flags, "--fallback", "--json")
    assert result.stderr.count("warning:") == 1
    report = json.loads(result.stdout)["report"]
    assert [(item["provider"], item["stage"]) for item in report["fallbacks"]] == [
        ("cuda", "not_in_build")
    ]
    assert report["providers"][-1]["name"] == "cpu"
    mortar(*flags, "--fallback", "--strict", code=1)


def test_the_runtime_can_be_chosen(as_json, mortar, subtract, assets):
    report = as_json("run", subtract, "--random", "--runtime", assets / "ort-1-20")["report"]
    assert report["runtime"] == "ONNX Runtime 1.20.1"
    error = mortar("run", subtract, "--random", "--runtime", assets / "ort-1-16", code=1).stderr
    assert "1.16.3" in error

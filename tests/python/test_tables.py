"""Data frames in Python and records on the command line, which follow the same rules."""

import json
import subprocess
from decimal import Decimal

import mortar
import numpy as np
import pandas as pd
import polars as pl
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from small_models import identity, parse


def nullable(cells):
    """Keeps integers whole beside a missing value, which a plain column would not."""
    return cells if isinstance(cells[0], list) else pd.array(cells)


@pytest.fixture(params=["pandas", "polars", "records", "lines"])
def run(request, build_dir, tmp_path):
    """Runs a model on a dict of columns, in which None is a missing value."""

    def in_python(model, columns):
        if request.param == "polars":
            frame = pl.DataFrame(columns)
        else:
            frame = pd.DataFrame({name: nullable(cells) for name, cells in columns.items()})
        return list(mortar.Session(model).run(frame).values())

    def by_command(model, columns):
        (tmp_path / "model.onnx").write_bytes(model)
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        text = (
            json.dumps(rows) if request.param == "records" else "\r\n".join(map(json.dumps, rows))
        )
        command = [build_dir / "bin/mortar", "run", tmp_path / "model.onnx", "-i", "-", "--json"]
        result = subprocess.run(command, input=text, capture_output=True, text=True)
        if result.returncode == 1:
            raise ValueError(result.stderr)
        return [output["value"] for output in json.loads(result.stdout)["outputs"]]

    return in_python if request.param in ("pandas", "polars") else by_command


def columns_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def assert_predicts(outputs, pipeline, frame):
    labels, scores = outputs
    assert list(labels) == pipeline.predict(frame).tolist()
    found = [list(row.values()) for row in scores]
    np.testing.assert_allclose(found, pipeline.predict_proba(frame), atol=1e-5)


def test_a_pipeline_with_an_input_for_each_column(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "âge (years)": np.where(random.random(60) < 0.2, np.nan, random.uniform(1, 80, 60)),
            "2nd class": random.integers(0, 2, 60),
            "port": random.choice(["Cork", "São Tomé", "横浜"], 60),
            "siblings": random.integers(0, 5, 60),
        }
    )
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), [0, 3]), (OneHotEncoder(), [1, 2])
    )
    pipeline = make_pipeline(columns, LogisticRegression()).fit(frame, random.integers(0, 3, 60))
    types = [FloatTensorType, Int64TensorType, StringTensorType, FloatTensorType]
    inputs = [(name, kind([None, 1])) for name, kind in zip(frame, types, strict=True)]
    model = to_onnx(pipeline, initial_types=inputs, target_opset=17).SerializeToString()
    shuffled = frame[frame.columns[::-1]].assign(note="ignored", id=2**60 + 1)
    assert_predicts(run(model, columns_of(shuffled)), pipeline, frame)


def test_a_pipeline_with_one_matrix(run):
    frame, species = load_iris(return_X_y=True, as_frame=True)
    frame.iloc[::7, 1] = np.nan
    pipeline = make_pipeline(SimpleImputer(), DecisionTreeClassifier(max_depth=3)).fit(
        frame, species
    )
    model = to_onnx(pipeline, np.float32(frame), target_opset=17).SerializeToString()
    assert_predicts(run(model, {"name": ["a"] * 150, **columns_of(frame)}), pipeline, frame)


@pytest.mark.parametrize(
    ("declared", "columns", "expected"),
    [
        ("int64[n]", {"x": [2**63 - 1, -1]}, [2**63 - 1, -1]),
        ("int32[n,1]", {"x": [1.0, 2.0]}, [[1], [2]]),
        ("double[n]", {"x": [2**53, None]}, [2**53, np.nan]),
        ("float[n]", {"x": [None, None]}, [np.nan, np.nan]),
        ("float[n,2]", {"b": [1, 2], "a": [True, False]}, [[1, 1], [2, 0]]),
        ("float[n,2]", {"x": [1, 2], "y": [3, 4]}, [[1, 3], [2, 4]]),
        ("float[n,2]", {"id": [7, 8], "x": [[1, 2], [3, 4]]}, [[1, 2], [3, 4]]),
        ("float[n,2]", {"b": [1], "a": [2]}, [[1, 2]]),
        ("string[n,2]", {"b": ["p", "q"], "n": [1, 2], "a": ["r", ""]}, [["p", "r"], ["q", ""]]),
    ],
)
def test_columns_are_reshaped_and_cast(run, declared, columns, expected):
    found = np.array(run(identity(declared), columns)[0], np.asarray(expected).dtype)
    np.testing.assert_array_equal(found, np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    ("declared", "columns", "cause"),
    [
        ("float[n]", {"x": [1, 2**24 + 1]}, 'column "x" .* 16777217 exactly'),
        ("double[n]", {"x": [None, 2**53 + 1]}, 'column "x" .* 9007199254740993 exactly'),
        ("float[n]", {"x": [1e300, 0.5]}, 'column "x" .* float32 cannot hold 1e.300'),
        ("int64[n]", {"x": [1.0, 2.5]}, 'column "x" .* 2.5'),
        ("uint8[n]", {"x": [1, 256]}, 'column "x" .* uint8 cannot hold 256'),
        ("uint64[n]", {"x": [1, -1]}, 'column "x" .* -1'),
        ("int64[n]", {"x": [1, None]}, 'column "x" .* has no value'),
        ("string[n]", {"x": ["a", None]}, 'column "x" .* has no value'),
        ("string[n]", {"x": [1, 2]}, 'column "x" .* (text|string)'),
        ("float[n]", {"x": ["1,5", "2"]}, 'column "x" .*1,5'),
        ("float[n]", {"X": [1, 2]}, 'no column "x"'),
        ("float[n,2]", {"a": [1, 2], "b": [3, 4], "label": [0, 1]}, "3: a, b, label"),
        ("float[n,2]", {"a": [1, 2], "b": [0, 2**24 + 1]}, 'column "b" .* exactly'),
    ],
)
def test_mistakes_name_the_column(run, declared, columns, cause):
    with pytest.raises(ValueError, match=cause):
        run(identity(declared), columns)


def test_the_libraries_own_kinds_of_column():
    numbers, text = mortar.Session(identity("float[n,k]")), mortar.Session(identity("string[n]"))
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], "int32[pyarrow]"),
            "when": pd.to_datetime(["2020-01-01", None]),
            "price": [Decimal("1.5"), None],
            "flag": pd.array([None, True], "boolean"),
            "grade": pd.Categorical([3, 4]),
        },
        index=[9, 9],
    )
    expected = [[1, 1.5, np.nan, 3], [np.nan, np.nan, 1, 4]]
    np.testing.assert_array_equal(numbers(frame), expected)
    np.testing.assert_array_equal(numbers.run({"x": pl.from_pandas(frame)})["y"], expected)
    assert numbers(frame[["grade"]][:0]).shape == (0, 1)
    words = pd.DataFrame({"x": pd.Categorical(["b", "a"])})
    assert text(words).tolist() == text(pl.from_pandas(words)).tolist() == ["b", "a"]
    with pytest.raises(ValueError, match=r"column \"b\" .* 'n/a'"):
        numbers(pd.DataFrame({"a": [1, 2], "b": [3, "n/a"]}))
    with pytest.raises(ValueError, match="could both be"):
        text(pd.concat([words, words], axis=1))
    with pytest.raises(TypeError, match="collect"):
        numbers.run(pl.LazyFrame({"a": [1]}))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["?", "2"], "'[?]'"), (["1,5", "2"], "'1,5'"), (["1.5", "#DIV/0!"], "DIV")],
)
def test_a_misread_column_does_not_give_its_place_to_the_next(library, cells, cause):
    session = mortar.Session(identity("float[n,2]"))
    columns = {"code": ["007", "12"], "seat": ["12", "A7"], "a": [1, 2], "label": [0, 1]}
    assert session(library.DataFrame(columns)).tolist() == [[1, 0], [2, 1]]
    with pytest.raises(ValueError, match=f'column "b" .*{cause}'):
        session(library.DataFrame({**columns, "b": cells}))


def test_columns_of_objects():
    row = pd.DataFrame([{"a": None, "name": "Ann", "b": 1}])
    np.testing.assert_array_equal(mortar.Session(identity("float[n,2]"))(row), [[np.nan, 1]])
    integers = mortar.Session(identity("int64[n]"))
    for cells in ([Decimal(2**53 + 1), Decimal(2)], [2**53 + 1, 2.0]):
        assert integers(pd.DataFrame({"x": cells}, dtype=object)).tolist() == [2**53 + 1, 2]


def test_a_frame_alone_fills_every_input_of_a_call():
    session = mortar.Session(parse("g (float[n] a, float[n] b) => (float[n] y) { y = Sub(a, b) }"))
    assert session(pl.DataFrame({"b": [1], "a": [5]})).tolist() == [4]

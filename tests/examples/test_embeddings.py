"""The demo and the shared session, with the real model from the real hub."""

import json
import subprocess

import numpy as np
import onnxruntime
import pytest

MODEL = "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx"


@pytest.fixture(scope="module")
def model(build_dir):
    fetch = [build_dir / "bin/mortar", "fetch", MODEL, "--retries", "1"]
    result = subprocess.run(fetch, capture_output=True, text=True)
    if "cannot download" in result.stderr:
        pytest.skip(f"the hub cannot be reached: {result.stderr}")
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.fixture
def rank(build_dir, model):
    def run(*texts):
        lines = subprocess.check_output([build_dir / "bin/rank_sentences", *texts], text=True)
        return [line.split(maxsplit=1) for line in lines.splitlines()[1:]]

    return run


def test_the_answer_comes_first(rank):
    ranking = rank()
    assert len(ranking) == 4 and "inner tube" in ranking[0][1]


def test_scores_match_the_official_package(rank, model):
    session = onnxruntime.InferenceSession(model)

    def embed(*tokens):
        ids = np.int64([[101, *tokens, 102]])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = session.run(None, inputs)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)

    # hello , world ! and em ##bed ##ding ##s in BERT's vocabulary.
    expected = embed(7592, 1010, 2088, 999) @ embed(7861, 8270, 4667, 2015)
    [(score, _)] = rank("Hello, world!", "embeddings")
    assert float(score) == pytest.approx(expected, abs=0.001)


def test_too_many_tokens_are_blamed_on_the_models_own_node(mortar, model):
    error = mortar("run", model, "--shape", "input_ids=1x602", code=1).stderr
    assert 'model.onnx failed: Add node "/embeddings/Add_1": cannot broadcast' in error
    assert "The node was given float32[1,602,384], float32[1,512,384]" in error
    assert "input_ids: int64[1,602]" in error and "MortarFastCpu" not in error


def test_threads_that_share_a_session_agree_with_a_padded_batch(build_dir, rank):
    texts = [
        "a flat tyre",
        "",
        *(f"bicycle {'wheel ' * count}number {count}" for count in range(20)),
    ]
    printed = subprocess.check_output(
        [build_dir / "bin/shared_session"], input="\r\n".join(texts), text=True
    )
    answers = sorted(map(json.loads, printed.splitlines()), key=lambda answer: answer["line"])
    assert [answer["line"] for answer in answers] == list(range(1, len(texts) + 1))
    vectors = np.array([answer["vector"] for answer in answers])
    expected = {text: float(score) for score, text in rank(texts[0], *texts[2:])}
    assert vectors[2:] @ vectors[0] == pytest.approx([expected[t] for t in texts[2:]], abs=0.001)

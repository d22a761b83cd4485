"""Real models give ONNX Runtime's results, from Python and from the command."""

import json

import mortar as package
import numpy as np
import pytest
import tomllib
from text_images import Reader, paragraph, phrases, texts


@pytest.fixture(scope="module")
def minilm(library):
    try:
        return package.fetch("hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx")
    except package.Error as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(f"the hub cannot be reached: {error}")


@pytest.mark.parametrize("threads", [1, 2])
def test_minilm_agrees_with_onnx_runtime_in_one_process(minilm, backend, library, threads):
    reference = package.Session(minilm, providers=["cpu"])
    session = package.Session(minilm, runtime=library, threads=threads)
    assert session.report.runtime.startswith(backend)
    for shape in [(1, 5), (3, 40)]:
        ids = np.random.default_rng(0).integers(1000, 20000, shape)
        mask = np.ones_like(ids)
        mask[-1, -2:] = 0
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        [expected], [actual] = reference.run(feed).values(), session.run(feed).values()
        np.testing.assert_allclose(actual, expected, atol=1e-4, strict=True)


def test_the_command_finds_it_by_name_and_gives_its_version(
    mortar, source_dir, minilm, backend, library
):
    manifest = tomllib.loads((source_dir / "backends/Cargo.toml").read_text())
    version = manifest["workspace"]["dependencies"][f"{backend}-onnx"].lstrip("=")
    output = mortar("run", minilm, "--random", "--json", "--runtime", library.name).stdout
    assert json.loads(output)["report"]["runtime"] == f"{backend} {version}"


@pytest.mark.parametrize("models", ["ocr-v4", "ocr-v6"])
def test_ocr_on_tract_reads_what_onnx_runtime_reads(mortar, assets, tmp_path, library_of, models):
    library = library_of("tract")
    read = Reader(mortar, assets / models, tmp_path)
    lines = phrases(4, words=3)
    image = paragraph(lines)
    assert texts(read(image, "--runtime", library)) == texts(read(image)) == lines


def test_ocr_on_candle_names_what_it_lacks(mortar, assets, tmp_path, library_of):
    read = Reader(mortar, assets / "ocr-v4", tmp_path)
    image = read.save(paragraph(["Hello"]))
    error = read.run(image, "--runtime", library_of("candle"), code=1).stderr
    assert "candle" in error and "lacks the operator" in error

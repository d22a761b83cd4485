"""mortar.ocr, and the command that the package installs."""

import json
import pickle
import shutil
import subprocess
import sys

import mortar
import numpy as np
import pytest
from PIL import Image, ImageOps
from text_images import paragraph


@pytest.fixture(scope="module")
def reader(assets):
    return mortar.ocr.Reader(assets / "ocr-v4")


@pytest.fixture(scope="module")
def page(reader, receipt):
    return reader.read(receipt)


@pytest.fixture(scope="module")
def heading():
    return paragraph(["Corner Bakery"])


def test_gives_what_the_command_gives(page, receipt, assets, reader):
    command = [sys.executable, "-m", "mortar", "ocr", receipt, "--format", "jsonl", "--models"]
    record = json.loads(subprocess.check_output([*command, assets / "ocr-v4"]))
    assert (page.width, page.height, page.angle) == (record["width"], record["height"], 0)
    assert [line.text for line in page.lines] == [line["text"] for line in record["lines"]]
    word, expected = page.lines[0].words[1], record["lines"][0]["words"][1]
    assert (word.text, word.score) == ("Bakery", pytest.approx(expected["score"], abs=0.01))
    np.testing.assert_allclose(word.box, expected["box"], atol=1)
    assert "Total\t9.50" in page.text
    assert "fast-cpu" in reader.reports["recognise"].providers


def ink_on_transparent_black(grey):
    image = Image.new("RGBA", grey.size)
    image.putalpha(ImageOps.invert(grey))
    return image


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: grey,
        lambda grey: grey.convert("P"),
        lambda grey: grey.convert("CMYK"),
        lambda grey: Image.fromarray(np.asarray(grey).astype(np.uint16) * 200 + 5000),
        ink_on_transparent_black,
        np.asarray,
        lambda grey: np.asfortranarray(grey.convert("RGB"))[..., ::-1],
    ],
)
def test_reads_arrays_and_pil_images(reader, heading, convert):
    assert reader.read(convert(heading)).text.strip() == "Corner Bakery"


def test_bgr_arrays_read_as_rgb_ones_do(reader, heading):
    rgb = np.asarray(ImageOps.colorize(heading, "darkred", "yellow"))
    assert reader.read(rgb[..., ::-1], bgr=True) == reader.read(rgb)


def test_reads_paths_bytes_and_pages(reader, heading, tmp_path):
    path = tmp_path / "扫描 é.tiff"
    heading.save(path, save_all=True, append_images=[heading.rotate(180)])
    for source in (path, str(path), path.read_bytes()):
        pages = [(page.text.strip(), page.angle) for page in reader.read_pages(source)]
        assert pages == [("Corner Bakery", 0), ("Corner Bakery", 180)]
    with pytest.raises(ValueError, match="2 pages; use read_pages"):
        reader.read(path)


def test_stages_run_alone(reader, heading):
    (found,) = reader.detect(heading)
    assert found.text == ""
    assert [line.text for line in reader.recognise(heading, [found.box])] == ["Corner Bakery"]
    (limited,) = reader.recognise(heading, [found.box], allowed_characters="Corne")
    assert limited.text.startswith("Corner") and "k" not in limited.text
    assert reader.recognise(heading, []) == []


@pytest.mark.parametrize(
    ("act", "kind", "message"),
    [
        (lambda reader: reader.read("nowhere.png"), FileNotFoundError, "nowhere.png"),
        (lambda reader: reader.read(b"plain text"), mortar.InvalidDataError, "JPEG"),
        (lambda reader: reader.read(np.zeros((9, 9))), ValueError, r"got float64\[9, 9\]"),
        (lambda reader: reader.read(np.zeros((3, 9, 9), np.uint8)), ValueError, "channels"),
        (lambda reader: reader.read(np.zeros((0, 9), np.uint8)), ValueError, "0"),
        (lambda reader: reader.read(7), TypeError, "got int"),
        (lambda reader: reader.recognise(b"", [1, 2]), ValueError, "count,4,2"),
        (lambda reader: mortar.ocr.Reader("v6-smal"), mortar.Error, "v6-small"),
        (lambda reader: mortar.ocr.Reader(min_scor=1), TypeError, "min_score"),
    ],
)
def test_bad_input(reader, act, kind, message):
    with pytest.raises(kind, match=message):
        act(reader)


def test_pickles_with_its_options(assets, heading, receipt, tmp_path):
    folder = shutil.copytree(assets / "ocr-v4", tmp_path / "模型 é")
    original = mortar.ocr.Reader(folder, detect=False, providers="cpu", max_pixels=1000)
    copy = pickle.loads(pickle.dumps(original))
    assert list(copy.reports) == ["classify", "recognise"]
    assert list(copy.reports["recognise"].providers) == ["cpu"]
    assert copy.read(heading) == original.read(heading)
    with pytest.raises(mortar.InvalidDataError) as caught:
        copy.read(receipt)
    assert caught.value.code == "limit_exceeded"


def test_works_in_a_forked_child(script, assets, receipt):
    code = """
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        reader = mortar.ocr.Reader(sys.argv[1], threads=2)
        def first_line():
            return reader.read(sys.argv[2]).lines[0].text
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(first_line))
    """
    assert script(code, assets / "ocr-v4", receipt) == "Corner Bakery"

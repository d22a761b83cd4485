"""mortar.ocr, and the command that the package installs."""

import asyncio
import io
import json
import pickle
import shutil
import subprocess
import sys

import mortar
import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageOps
from text_images import paragraph, phrases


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
    with path.open("rb") as file:
        assert [page.angle for page in reader.read_pages(file, pages=[2, 1, 2])] == [180, 0, 180]
    for number in (0, 3):
        with pytest.raises(ValueError, match=f"no page {number}; the file has pages 1 to 2"):
            reader.read_pages(path, pages=[1, number])
    with path.open() as text, pytest.raises(TypeError, match='mode "rb"'):
        reader.read(text)


def test_a_read_can_be_limited_stopped_and_awaited(reader, heading, receipt):
    stop = mortar.Stop()
    assert reader.read(heading, timeout=600, stop=stop).text.strip() == "Corner Bakery"
    pixels = np.asarray(Image.open(receipt).convert("L"))
    for timeout in (0, 0.002):
        with pytest.raises(mortar.TimedOutError):
            reader.read(pixels, timeout=timeout, stop=stop)
    stop.request()
    for timeout in (None, 600):
        with pytest.raises(mortar.CancelledError):
            reader.read(heading, timeout=timeout, stop=stop)
    assert asyncio.run(reader.read_async(heading)) == reader.read(heading)
    with pytest.raises(mortar.TimedOutError):
        asyncio.run(reader.read_async(heading, timeout=0))


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["TIFF", "PNG"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_pil_fax_reads_as_its_file_does(reader, heading, kind, orientation):
    upright = heading.resize((heading.width, heading.height // 2))
    exif = Image.Exif()
    exif[0x112] = orientation
    fax, dpi = (
        (upright, (204, 98)) if orientation == 1 else (upright.rotate(90, expand=True), (98, 204))
    )
    content = encoded(fax, kind, dpi=dpi, exif=exif)
    page = reader.read(Image.open(io.BytesIO(content)))
    assert page == reader.read(content)
    assert (page.height, page.text.strip()) == (2 * upright.height, "Corner Bakery")


def test_a_damaged_image_raises_with_what_could_be_read(reader):
    lines = phrases(6, 2)
    content = encoded(paragraph(lines), "JPEG")[:-2000]
    with pytest.raises(mortar.ocr.DamagedError, match="cut short") as caught:
        reader.read(content)
    (page,) = pickle.loads(pickle.dumps(caught.value)).pages
    assert page.text.splitlines()[:3] == lines[:3] and page.damage == str(caught.value)
    with pytest.raises(mortar.InvalidDataError, match="cut short"):
        reader.detect(content)


def test_the_pages_of_a_damaged_file_come_before_its_error(reader, heading):
    options = {"compression": "tiff_lzw", "save_all": True, "append_images": [heading] * 2}
    pages = reader.read_pages(encoded(heading, "TIFF", **options)[:-500])
    first, second, lost = next(pages), next(pages), next(pages)
    assert first == second and (first.text.strip(), first.damage) == ("Corner Bakery", "")
    assert lost.lines == [] and "page 3 of the image: damaged TIFF" in lost.damage
    with pytest.raises(mortar.InvalidDataError, match="page 3"):
        next(pages)


def test_a_page_pickled_by_the_first_release_opens():
    stored = b"\x80\x02cmortar.ocr\nPage\n)\x81](K\x08K\x06KZ]X\x01\x00\x00\x00aeb."
    assert pickle.loads(stored) == mortar.ocr.Page(8, 6, 90, [], "a", damage="")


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


def test_a_page_has_blocks(page):
    assert [block.type for block in page.blocks] == ["heading", "paragraph", "table", "paragraph"]
    last = page.blocks[2].cells[-1]
    assert (last.row, last.column, last.text) == (3, 1, "9.50")
    assert "| Total | 9.50 |" in page.markdown and page.origin == "ocr"


def test_a_searchable_pdf_gives_its_text_back(reader, heading, tmp_path):
    scan, path = io.BytesIO(), tmp_path / "locked.pdf"
    heading.save(scan, "PDF", resolution=200, save_all=True, append_images=[heading])
    pikepdf.open(scan).save(path, encryption=pikepdf.Encryption(user="secret", owner="other"))
    with pytest.raises(mortar.UnsupportedError, match="needs a password"):
        reader.read_pages(path)
    reader.make_searchable(path, path, pages=[2], password="secret")
    pages = reader.read_pages(path, pdf_text=True, password="secret")
    found = [(page.origin, page.text) for page in pages]
    assert found == [("ocr", "Corner Bakery\n"), ("pdf", "Corner Bakery\n")]


def test_a_pdf_is_read_by_threads_and_by_a_child_forked_among_them(assets, heading, tmp_path):
    heading.save(tmp_path / "a.pdf", resolution=200)
    program = """if True:
        import os, threading, mortar.ocr, pypdfium2
        file = mortar._reader.Pages("a.pdf", {}, "")
        expected, done = file.decode(0)[0], threading.Event()
        def is_right():
            return bool((file.decode(0)[0] == expected).all())
        def draw():
            while not done.is_set():
                is_right() or os._exit(2)
        threads = [threading.Thread(target=draw) for _ in range(2)]
        for thread in threads:
            thread.start()
        for _ in range(8):
            pypdfium2.PdfDocument("a.pdf")[0].render()
            if (child := os.fork()) == 0:
                os._exit(not is_right())
            assert os.waitpid(child, 0)[1] == 0
        done.set()
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, timeout=60)

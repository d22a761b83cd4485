"""The inputs, outputs and options of `mortar ocr`."""

import csv
import io
import json
import os
import pty
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image, ImageChops
from text_images import bounds, paragraph, phrases, place, texts

LINES = phrases(3, 2)


def test_the_sample_reads_as_the_manual_shows(read_each, source_dir):
    sample = source_dir / "docs" / "images" / "receipt.png"
    expected = sample.with_suffix(".txt").read_text()
    assert read_each.run(sample).stdout.replace("\t", " ") == expected


@pytest.mark.parametrize("name", ["scan.tif", "scan.pdf"])
def test_every_page_of_a_file_is_read_and_numbered(read, name):
    first, *others = (paragraph([line]) for line in LINES)
    single = read.save(first, f"single-{name}", resolution=200)
    triple = read.save(first, name, save_all=True, append_images=others, resolution=200)
    with triple.open("rb") as file:
        pages = read.many([single, triple, "-"], stdin=file)
    assert [page["page"] for page in pages] == [1, 1, 2, 3, 1, 2, 3]
    assert [texts(page) for page in pages] == [[line] for line in [LINES[0], *LINES, *LINES]]


def test_a_folder_is_read_in_order_past_its_bad_files(read, tmp_path):
    (tmp_path / "inner").mkdir()
    for name, line in zip(["inner/a.png", "page2.PNG", "page10.png"], LINES, strict=True):
        read.save(paragraph([line]), name)
    (tmp_path / "page3.jpg").write_text("not an image")
    (tmp_path / "notes.txt").write_text("not named as an image")
    (tmp_path / "._page2.png").write_text("hidden")
    result = read.run("--json", tmp_path, tmp_path / "missing.png", code=1)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    names = [Path(record["source"]).name for record in records]
    assert names == ["a.png", "page2.PNG", "page3.jpg", "page10.png", "missing.png"]
    assert [texts(record)[0] for record in records if "error" not in record] == LINES
    assert "page3.jpg: not a JPEG" in result.stderr and "does not exist" in records[4]["error"]


def test_a_folder_gives_every_image_once_and_names_what_it_passes_over(read, tmp_path):
    scans, elsewhere = tmp_path / "scans", tmp_path / "elsewhere"
    for folder in (scans / "real", elsewhere):
        folder.mkdir(parents=True)
    kinds = {"a.gif": "GIF", "b.jp2": "JPEG2000", "c.pgm": "PPM", "fax.001": "TIFF", "plain": "PNG"}
    for name, kind in {**kinds, "real/d.png": "PNG", "../elsewhere/e.png": "PNG"}.items():
        paragraph(LINES[:1]).save(scans / name, kind)
    links = {"alias": "real", "linked": elsewhere, "linked2": elsewhere, "up": ".."}
    for name, target in {**links, "../elsewhere/back": scans, "dangling": "nowhere"}.items():
        (scans / name).symlink_to(target)
    (scans / "notes.txt").write_text("P1 12 things to do")
    (scans / ".hidden.png").touch()
    os.mkfifo(scans / "pipe")

    result = read.run("--json", scans)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    names = sorted([*kinds, "linked/e.png", "real/d.png"])
    assert [record["source"] for record in records] == [str(scans / name) for name in names]
    assert all(texts(record) == LINES[:1] for record in records)
    heading, *listed = result.stderr.splitlines()
    assert heading == "warning: passed over 8 files:"
    passed = [
        ".hidden.png",
        "alias",
        "dangling",
        "linked/back",
        "linked2",
        "notes.txt",
        "pipe",
        "up",
    ]
    assert [line.partition(":")[0].strip() for line in listed] == [str(scans / n) for n in passed]


@pytest.mark.parametrize("name", ["scan.jpg", "scan.png", "scan.tif", "scan.pdf"])
def test_a_damaged_file_gives_its_text_with_the_error(read, name):
    lines = phrases(8, 2)
    path = read.save(paragraph(lines), name, resolution=200)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    result = read.run("--json", path, code=1)
    record = json.loads(result.stdout)
    assert texts(record)[:4] == lines[:4]
    assert f"{name}: damaged" in record["error"] and result.stderr == f"error: {record['error']}\n"


def test_a_small_scan_placed_at_1200_dpi_is_read(read):
    assert texts(read(read.save(paragraph(LINES), "scan.pdf", resolution=1200))) == LINES


def test_an_image_over_the_limit_is_refused(read):
    page = read(Image.new("1", (12000, 12000)), code=1)
    assert "12000x12000 pixels are more than the limit of 100000000" in page["error"]


def test_hocr_is_xml_with_each_word_in_its_place(read):
    path = read.save(paragraph(["Salt & pepper", "cost < 20"]), 'a "<&>.png')
    expected = [word for line in read(path)["lines"] for word in line["words"]]
    root = ElementTree.fromstring(read.run("--format", "hocr", path).stdout)
    found = root.findall(".//*[@class='ocrx_word']")
    assert "".join(word.text for word in found) == "Salt&peppercost<20"
    for element, word in zip(found, expected, strict=True):
        assert element.get("title").startswith("bbox {} {} {} {};".format(*bounds(word["box"])))


def test_tsv_has_a_row_for_each_word_and_keeps_odd_names(read):
    path = read.save(paragraph(LINES), 'tab\tand "quote".png')
    output = read.run("--format", "tsv", path).stdout
    rows = list(csv.DictReader(io.StringIO(output), delimiter="\t"))
    assert [row["text"] for row in rows] == " ".join(LINES).split()
    assert (rows[3]["source"], rows[3]["line"], rows[3]["word"]) == (str(path), "2", "2")


def test_draw_saves_boxes_and_text_and_spares_the_input(read, tmp_path):
    image = place((300, 300), [(20, 20, LINES[0])])
    path = read.save(image, "résumé 扫描.png")
    before = path.read_bytes()
    read.run(path, "--draw", tmp_path)
    assert path.read_bytes() == before
    picture = Image.open(tmp_path / "résumé 扫描-2.png")
    assert picture.size == (600, 300)
    red, green, _ = picture.crop((0, 0, 300, 300)).split()
    assert ImageChops.difference(red, green).getbbox() is not None
    assert texts(read(picture.crop((300, 0, 600, 300)))) == [LINES[0]]


def test_draw_replaces_only_the_file_that_was_named(read, tmp_path):
    path = read.save(paragraph(LINES[:1]), "photo.jpg")
    (tmp_path / "photo.png").write_text("precious")
    read.run(path, "--draw", tmp_path)
    assert (tmp_path / "photo.png").read_text() == "precious"
    read.run(path, "--draw", tmp_path / "photo.png")
    assert (tmp_path / "photo.png").read_bytes() == (tmp_path / "photo-2.png").read_bytes()


def test_stages_can_be_skipped(read):
    image = paragraph(LINES).rotate(180)
    boxes = read(image, "--no-recognise")
    assert (boxes["angle"], texts(boxes)) == (180, [""] * 3)
    assert read(image, "--no-classify")["angle"] == 0
    (line,) = read(paragraph(["One line"], margin=4), "--no-detect")["lines"]
    assert (line["text"], line["box"][0]) == ("One line", [0, 0])


def test_each_threshold_has_its_effect(read):
    path = read.save(paragraph(LINES))
    for flag, value in [("--pixel-threshold", 1), ("--box-threshold", 1), ("--min-box-size", 99)]:
        assert read(path, "--no-recognise", flag, value)["lines"] == [], flag
    assert read(path, "--min-score", 1)["lines"] == []
    assert len(read(path, "--max-boxes", 2)["lines"]) == 2

    def first_box(*flags):
        return bounds(read(path, "--no-recognise", *flags)["lines"][0]["box"])

    usual = first_box()
    assert first_box("--unclip-ratio", 3)[0] < usual[0]
    assert first_box("--no-dilate") != usual
    assert read(path, "--no-recognise", "--turn-threshold", 0)["lines"][0]["box"][0][0] > 100


def test_a_provider_that_fails_is_an_error_or_a_warning(read):
    path = read.save(paragraph(LINES))
    assert "cuda" in read.run(path, "--provider", "cuda", code=1).stderr
    result = read.run(path, "--provider", "cuda", "--fallback")
    assert result.stderr.count("warning") == 1 and result.stdout.splitlines() == LINES
    on_cpu = [f"--on-cpu={stage}" for stage in ("detect", "classify", "recognise")]
    assert read.run(path, "--provider", "cuda", *on_cpu).stderr == ""


def test_a_terminal_shows_progress(read):
    path = read.save(paragraph(LINES))
    ours, theirs = pty.openpty()
    options = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": theirs}
    read.run(*[path] * 12, env={"TERM": "xterm"}, **options)
    os.close(theirs)
    assert b"pages" in os.read(ours, 65536)
    os.close(ours)


@pytest.mark.parametrize(
    ("flags", "flushes"),
    [([], True), (["-p", "fast-cpu"], True), (["-p", "fast-cpu:flush_denormals=0"], False)],
)
def test_fast_cpu_flushes_denormals_unless_told_not_to(mortar, assets, tmp_path, flags, flushes):
    Image.new("L", (32, 32), 255).save(tmp_path / "blank.png")
    command = ["ocr", tmp_path / "blank.png", "--models", assets / "ocr-v4", *flags]
    log = mortar(*command, env={"MORTAR_LOG": "info"}).stderr
    claims = [line for line in log.splitlines() if "] takes " in line]
    assert claims and all(line.endswith("flushing denormals") == flushes for line in claims)

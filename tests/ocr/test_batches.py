"""Many files and pages: which are read, and where their results go."""

import os
import signal
import subprocess

import pytest
from lxml import etree
from text_images import WORDS, paragraph, texts


def files_under(folder):
    return {
        str(path.relative_to(folder)): path.read_text()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def book(read):
    first, *rest = (paragraph([word]) for word in WORDS[1:6])
    return read.save(first, "book.tif", save_all=True, append_images=rest)


def test_pages_are_selected(read, book):
    pages = read.many([book], "--pages", "4-, 1-2,2")
    assert [(page["page"], *texts(page)) for page in pages] == [
        (number, WORDS[number]) for number in (1, 2, 4, 5)
    ]
    assert "has no page 7" in read.run(book, "--pages", "7-9", code=1).stderr
    for wrong in ("0", "3-1", "1,,2", "x"):
        assert "--pages" in read.run(book, "--pages", wrong, code=2).stderr


def test_a_folder_is_mirrored_and_resumed(read, tmp_path):
    box, results = tmp_path / "box", tmp_path / "box" / "results"
    (box / "inner").mkdir(parents=True)
    for name, text in {"a.png": "First", "a.jpg": "Second", "inner/b.png": "Third"}.items():
        paragraph([text]).save(box / name)
    whole = read.save(paragraph(["Fourth", "", "", "Fifth", "Sixth"]), "c.bmp").read_bytes()
    (box / "c.bmp").write_bytes(whole[: len(whole) // 2])
    (box / "d.png").write_text("not a picture")
    read.run(box, "--output-dir", results, code=1)
    done = {"a.png.txt": "First\n", "a.jpg.txt": "Second\n", "inner/b.png.txt": "Third\n"}
    assert files_under(results) == {**done, "c.bmp.partial.txt": "Fifth\nSixth\n"}

    (box / "c.bmp").write_bytes(whole)
    (box / "d.png").unlink()
    (results / "a.png.txt").write_text("kept")
    paragraph(["Changed"]).save(box / "a.jpg")
    os.utime(results / "a.jpg.txt", (0, 0))
    assert "2 files are done" in read.run(box, "--output-dir", results, "--resume").stderr
    changes = {"a.png.txt": "kept", "a.jpg.txt": "Changed\n", "c.bmp.txt": "Fourth\nFifth\nSixth\n"}
    assert files_under(results) == done | changes


def test_a_result_never_replaces_an_input(read, tmp_path):
    path = read.save(paragraph(["Only"]), "a.pdf")
    before = path.read_bytes()
    result = read.run(tmp_path, "--format", "pdf", "--output-dir", tmp_path, "--resume", code=1)
    assert "is an input" in result.stderr and path.read_bytes() == before


def test_an_extension_that_names_no_format_is_refused(read, tmp_path):
    path, result = read.save(paragraph(["Only"])), tmp_path / "result.json"
    assert "give --format" in read.run(path, "--output", result, code=2).stderr
    assert not result.exists()
    read.run(path, "--output", result, "--format", "text")
    assert result.read_text() == "Only\n"


def test_plain_text_names_its_files_and_their_errors(read, tmp_path):
    read.save(paragraph(["First"]), "a.png")
    (tmp_path / "b.png").touch()
    assert read.run("a.png", "b.png", code=1, cwd=tmp_path).stdout == (
        "==> a.png <==\nFirst\n\f\n==> b.png <==\n"
        "==> error: cannot read b.png: the file is empty <==\n"
    )


@pytest.mark.parametrize("name", ["hocr", "alto"])
def test_an_interrupted_document_is_closed(read, build_dir, book, name):
    command = [build_dir / "bin" / "mortar", "ocr", "-m", read.models, "-f", name, *[book] * 200]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        start = process.stdout.read(1500)
        process.send_signal(signal.SIGINT)
        document = etree.fromstring(start + process.stdout.read())
    assert process.returncode == -signal.SIGINT and len(document[-1]) > 0


def test_alto_is_valid_against_its_schema(read, assets, tmp_path):
    class Local(etree.Resolver):
        def resolve(self, url, _, context):
            is_xlink = url.endswith("xlink.xsd")
            (xlink,) = (assets / "alto-schema").glob("7711*.xsd")
            return self.resolve_filename(str(xlink), context) if is_xlink else None

    parser = etree.XMLParser()
    parser.resolvers.add(Local())
    schema = etree.XMLSchema(etree.parse(assets / "alto-schema" / "alto4.xsd", parser))
    rows = ["Fish & <chips>", "", "Tea          4.20", "Milk         3.10", "Rye          9.50"]
    page = read.save(paragraph(rows).rotate(90, expand=True), "a--b.png")
    broken = tmp_path / "b.png"
    broken.touch()
    for arguments, code in [([page, broken], 1), ([broken], 1), ([page, "--no-recognise"], 0)]:
        output = read.run("--format", "alto", *arguments, code=code).stdout
        document = etree.fromstring(output.encode())
        schema.assertValid(document)
        if arguments == [page, broken]:
            words = document.xpath("//*[local-name()='String']/@CONTENT")
            assert "".join(words) == "".join(rows).replace(" ", "")

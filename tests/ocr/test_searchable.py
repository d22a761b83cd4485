"""Searchable PDFs, checked by qpdf and Poppler, and the text that a PDF holds itself."""

import io
import re
import resource
import signal
import subprocess

import numpy as np
import pikepdf
import pytest
from PIL import Image
from text_images import bounds, font, in_order, paragraph, phrases, place, texts

LINES = phrases(3, 3)
WORDS = " ".join(LINES).split()
SCAN = paragraph(LINES, font(28), margin=60)


def scanned(*images):
    file = io.BytesIO()
    images[0].save(file, "PDF", resolution=200, save_all=True, append_images=images[1:])
    return pikepdf.open(file)


def add_text(pdf, page, content):
    helvetica = pikepdf.Dictionary(
        Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica
    )
    page.add_resource(helvetica, pikepdf.Name.Font, pikepdf.Name.F)
    page.contents_add(pdf.make_stream(content))


def extracted(path, *flags):
    subprocess.run(["qpdf", "--check", path], check=True, capture_output=True)
    result = subprocess.run(["pdftotext", *flags, path, "-"], capture_output=True, text=True)
    assert result.stderr == ""
    return result.stdout


def drawn(path, number=1):
    command = ["pdftoppm", "-cropbox", "-gray", "-r", "200", "-f", str(number), "-l", str(number)]
    return np.array(Image.open(io.BytesIO(subprocess.check_output([*command, path]))), int)


def word_boxes(path, number):
    """In pixels of `drawn`."""
    html = extracted(path, "-bbox", "-cropbox", "-r", "200", "-f", str(number), "-l", str(number))
    found = re.findall(r'<word xMin="(.*)" yMin="(.*)" xMax="(.*)" yMax="(.*)">', html)
    return [[round(float(edge)) for edge in box] for box in found]


def test_a_pdf_keeps_all_that_it_has_and_its_words_lie_on_their_ink(read, tmp_path):
    pdf = scanned(*(SCAN.rotate(angle, expand=True) for angle in (0, 90, 180, 270, 90)))
    for page, angle in zip(pdf.pages, (0, 90, 180, 270, 0), strict=True):
        page.Rotate = angle
        page.CropBox = [9, 5, page.MediaBox[2] - 3, page.MediaBox[3] - 12]
        page.contents_add(pdf.make_stream(b"3 0 0 3 9 9 cm q"))
    pdf.docinfo["/Title"] = "Minutes"
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem("Second", 1))
    source, result = tmp_path / "scan.pdf", tmp_path / "result.pdf"
    pdf.save(source)
    read.run(source, "--format", "pdf", "--output", result)

    assert [text.split() for text in extracted(result).split("\f")] == [WORDS] * 5 + [[]]
    assert result.stat().st_size - source.stat().st_size < 5000
    for number in range(1, 6):
        levels = drawn(result, number)
        assert (levels == drawn(source, number)).all()
        ink = levels < 128
        covered = np.zeros_like(ink)
        for left, top, right, bottom in word_boxes(result, number):
            covered[top:bottom, left:right] = True
        assert ink[covered].sum() > 0.95 * ink.sum() and covered.sum() < 8 * ink.sum()
    with pikepdf.open(result) as written, written.open_outline() as outline:
        assert written.docinfo["/Title"] == "Minutes"
        assert outline.root[0].destination[0].objgen == written.pages[1].objgen


def test_images_keep_their_pixels_and_their_compressed_data(read, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    fax = SCAN.point(lambda level: 255 * (level > 128)).convert("1")
    inked = Image.new("RGBA", SCAN.size)
    inked.putalpha(SCAN.point(lambda level: 255 - level))
    colour = SCAN.convert("RGB")
    paths = [
        read.save(SCAN.rotate(90, expand=True), "turned.jpg", exif=exif),
        read.save(SCAN.convert("CMYK"), "inks.jpg"),
        read.save(colour, "strips.tif", compression="jpeg", strip_size=SCAN.width * 3 * 32),
        read.save(fax, "fax.tif", compression="group4"),
        read.save(SCAN, "grey.png"),
        read.save(inked, "clear.png"),
        read.save(colour, "palette.gif"),
        read.save(SCAN, "wavelets.jp2"),
    ]
    result = tmp_path / "all.pdf"
    read.run(*paths, "--output", result)
    assert extracted(result).split() == WORDS * len(paths)
    assert paths[0].read_bytes() in result.read_bytes()
    assert result.stat().st_size < sum(path.stat().st_size + 1500 for path in paths)
    for number, path in enumerate(paths, 1):
        levels = drawn(result, number)[: SCAN.height, : SCAN.width]
        assert np.abs(levels - np.array(SCAN)).mean() < 7, path.name


def test_a_page_has_the_size_of_its_scan(read, tmp_path):
    read.run(read.save(Image.new("L", (600, 300), 255), dpi=(300, 300)), "-o", tmp_path / "a.pdf")
    with pikepdf.open(tmp_path / "a.pdf") as pdf:
        assert list(pdf.pages[0].MediaBox) == [0, 0, 144, 72]


def test_any_script_and_a_scan_that_is_askew_are_extracted_in_order(read, tmp_path):
    chinese = ["今天天气很好", "我们去公园散步"]
    long = phrases(4, 8)
    askew = paragraph(long).rotate(1.2, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    paths = read.save(paragraph(chinese, font(28, "chinese"))), read.save(askew, "askew.png")
    read.run(*paths, "--output", tmp_path / "a.pdf")
    assert extracted(tmp_path / "a.pdf").split() == chinese + " ".join(long).split()


@pytest.mark.parametrize("caption", [[], ["A view of", "the old port"]])
def test_columns_are_extracted_one_after_the_other(read, tmp_path, caption):
    """With a line just above and below both, or with a caption that they flow around."""
    above, below = ([] if caption else phrases(1, 10, seed) for seed in (1, 2))
    narrow = range(3, 7) if caption else ()
    columns = [
        [phrases(1, 3 if row in narrow else 5, 10 * side + row)[0].lower() for row in range(10)]
        for side in (1, 2)
    ]
    face = font(20, "mono")
    items = [(20, 20 + 284 * at, line) for at, lines in enumerate((above, below)) for line in lines]
    items += [(20, 46 + 26 * row, line) for row, line in enumerate(columns[0])]
    items += [
        (880 - face.getlength(line), 46 + 26 * row, line) for row, line in enumerate(columns[1])
    ]
    items += [
        (450 - face.getlength(line) / 2, 150 + 26 * row, line) for row, line in enumerate(caption)
    ]
    read.run(read.save(place((900, 350), items, face)), "--output", tmp_path / "a.pdf")
    expected = " ".join(above + columns[0] + columns[1] + caption + below).lower().split()
    assert in_order(expected, extracted(tmp_path / "a.pdf").lower().split()) > 0.95


@pytest.fixture
def mixed(tmp_path):
    """A scan, a page of real text, and a scan with a stamp of real text."""
    pdf = scanned(SCAN, SCAN)
    add_text(pdf, pdf.pages[1], b"BT/F 9 Tf 20 6 Td(Exhibit 12)Tj ET")
    add_text(
        pdf, pdf.add_blank_page(page_size=(90, 200)), b"BT/F 9 Tf 0 1 -1 0 40 9 Tm(Il1 O0)Tj ET"
    )
    pdf.pages[2].Rotate = 90
    pdf.save(tmp_path / "mixed.pdf")
    return tmp_path / "mixed.pdf"


def test_a_page_gives_its_own_text_and_only_the_rest_is_read(read, mixed):
    pages = read.many([mixed], "--pdf-text")
    assert [(page["origin"], texts(page)) for page in pages] == [
        ("ocr", LINES),
        ("mixed", [*LINES, "Exhibit 12"]),
        ("pdf", ["Il1 O0"]),
    ]
    rows, columns = np.nonzero(drawn(mixed, 3) < 128)
    ink = columns.min(), rows.min(), columns.max(), rows.max()
    assert bounds(pages[2]["lines"][0]["box"]) == pytest.approx(ink, abs=12)
    assert read(mixed, "--pages", 2)["origin"] == "ocr"


def test_no_page_gets_its_text_twice_even_in_its_own_file(read, mixed):
    for _ in range(2):
        read.run(mixed, "--format", "pdf", "--output", mixed)
        assert extracted(mixed).split() == [*WORDS, *WORDS, "Exhibit", "12", "Il1", "O0"]
    pages = read.many([mixed], "--pdf-text")
    assert (pages[0]["origin"], texts(pages[0])) == ("pdf", LINES)


def test_pages_that_are_not_selected_stay(read, mixed, tmp_path):
    read.run(mixed, "--pages", 1, "--output", tmp_path / "a.pdf")
    pages = [text.split() for text in extracted(tmp_path / "a.pdf").split("\f")]
    assert pages == [WORDS, ["Exhibit", "12"], ["Il1", "O0"], []]


def test_an_input_is_never_harmed(read, mixed, tmp_path):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    picture = read.save(SCAN)
    cut = tmp_path / "cut.pdf"
    cut.write_bytes(mixed.read_bytes()[:-3000])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    as_pdf = ["--format", "pdf", "--pages", 1, "--output"]
    assert "cannot write" in read.run(mixed, *as_pdf, mixed, code=1, preexec_fn=fill_disk).stderr
    assert "is an input" in read.run(mixed, "--format", "text", "--output", mixed, code=2).stderr
    for path in (picture, cut):
        assert "is an input" in read.run(path, *as_pdf, path, code=1).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_encrypted_pdf_takes_a_password_and_stays_encrypted(read, tmp_path):
    path, result = tmp_path / "locked.pdf", tmp_path / "result.pdf"
    scanned(SCAN).save(path, encryption=pikepdf.Encryption(user="sésame", owner="other"))
    assert "needs a password; give it with --password" in read.run(path, code=1).stderr
    assert "password is wrong" in read.run(path, "--password", "x", code=1).stderr
    read.run(path, "--output", result, env={"MORTAR_PDF_PASSWORD": "sésame"})
    with pytest.raises(pikepdf.PasswordError):
        pikepdf.open(result)
    assert texts(read(result, "--password", "sésame", "--pdf-text")) == LINES


def test_a_signature_is_not_broken(read, tmp_path):
    pdf = scanned(place((200, 60), [(10, 10, "Signed")]))
    field = pikepdf.Dictionary(FT=pikepdf.Name.Sig, T="Seal", V={}, Subtype=pikepdf.Name.Widget)
    pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[pdf.make_indirect(field)])
    pdf.save(tmp_path / "signed.pdf")
    result = read.run(tmp_path / "signed.pdf", "--output", tmp_path / "a.pdf", code=1)
    assert "is signed" in result.stderr and not (tmp_path / "a.pdf").exists()

"""The size at which PDF pages are drawn, and the damage that only a PDF can have."""

import io
import random
import zlib

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name, ObjectStreamMode
from text_images import paragraph, phrases

SCAN = paragraph(phrases(4, 3))
TEXT = b"".join(b"BT/F 12 Tf 9 %d Td(Item %d)Tj ET\n" % (130 - 13 * n, n) for n in range(10))


def document(*contents, size=(144, 144), scan=SCAN, **entries):
    pdf = pikepdf.new()
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    image = pdf.make_stream(zlib.compress(scan.tobytes()), Filter=Name.FlateDecode)
    image.Subtype, image.ColorSpace, image.BitsPerComponent = Name.Image, Name.DeviceGray, 8
    image.Width, image.Height = scan.size
    form = pdf.make_stream(b"/Scan Do", Subtype=Name.Form, BBox=[0, 0, 1, 1])
    for content in contents:
        page = pdf.add_blank_page().obj
        page.MediaBox, page.Contents = [0, 0, *size], pdf.make_stream(content)
        page.Resources = Dictionary(Font=Dictionary(F=font))
        if b" Do" in content:
            page.Resources.XObject = Dictionary(Scan=image, Form=form)
        for key, value in entries.items():
            page[f"/{key}"] = value
    return pdf


def saved(pdf, **options):
    file = io.BytesIO()
    pdf.save(file, **options)
    return file.getvalue()


def placed(dpi, name=b"Scan", scan=SCAN):
    return b"q %f 0 0 %f 0 0 cm/%s Do Q " % (scan.width * 72 / dpi, scan.height * 72 / dpi, name)


def with_hole(content, at, size=16):
    return content[:at] + bytes(size) + content[at + size :]


@pytest.mark.parametrize("unit", [0.25, 2, 9])
@pytest.mark.parametrize("options", [{}, {"object_stream_mode": ObjectStreamMode.generate}])
def test_user_unit_sets_the_size_of_the_page(salvage, unit, options):
    ((_, expected),) = salvage(saved(document(TEXT)))
    content = b"%.9f 0 0 %.9f 0 0 cm " % (1 / unit, 1 / unit) + TEXT
    pdf = document(content, size=(144 / unit, 144 / unit), UserUnit=unit)
    ((result, levels),) = salvage(saved(pdf, **options))
    assert (result, levels.shape) == ("ok", (400, 400))
    assert np.abs(levels - expected).mean() < 1


@pytest.mark.parametrize(
    ("content", "side", "pixels"),
    [
        (placed(1200), 18, 300),
        (placed(1200, b"Form"), 18, 300),
        (placed(600), 72, 600),
        (placed(1200) + b"3 Tr " + TEXT, 54, 900),
        (placed(300), 72, 200),
        (placed(1200) + TEXT, 144, 400),
        (placed(1200) + b"30 30 m 30 39 39 39 39 30 c f " * 300, 144, 400),
    ],
    ids=["alone", "in a form", "in a margin", "hidden text", "at 300 dpi", "a logo", "outlines"],
)
def test_a_small_scan_keeps_its_pixels(salvage, content, side, pixels):
    ((result, levels),) = salvage(saved(document(content, size=(side, side))))
    assert result == "ok" and levels.shape == pytest.approx((pixels, pixels), abs=1)


def test_a_fine_scan_as_wide_as_a_sheet_is_drawn_at_the_usual_resolution(salvage):
    strip = SCAN.resize((6600, 60))
    ((_, levels),) = salvage(saved(document(placed(600, scan=strip), size=(792, 9), scan=strip)))
    assert levels.shape == (25, 2200)


def test_a_jpeg_may_leave_its_height_to_the_pdf(salvage):
    file = io.BytesIO()
    SCAN.save(file, "JPEG")
    whole = file.getvalue()
    pages = []
    for jpeg in (whole, with_hole(whole, whole.index(b"\xff\xc0") + 5, size=2)):
        pdf = document(placed(200))
        pdf.pages[0].Resources.XObject.Scan.write(jpeg, filter=Name.DCTDecode)
        pages += salvage(saved(pdf))
    assert [result for result, _ in pages] == ["ok", "ok"]


def test_a_hole_in_a_stream_marks_its_page_alone(salvage):
    pdf = document(TEXT.replace(b"Item", b"Line"), TEXT, placed(200))
    content = saved(pdf, compress_streams=False)
    in_text, between_lines = content.index(b"Item 4"), content.index(b"ET\nBT/F 12 Tf 9 65 Td(Item")
    for at, size in [(in_text, 32), (between_lines + 3, 33)]:
        pages = salvage(with_hole(content, at, size))
        assert ["damaged PDF" in result for result, _ in pages] == [False, True, False]
        assert (pages[1][1][:140] < 128).any()
    generator, start = random.Random(0), content.index(b"stream\nx")
    for _ in range(4):
        pages = salvage(with_hole(content, start + generator.randrange(500, 2000)))
        assert ["damaged PDF" in result for result, _ in pages] == [False, False, True]


@pytest.mark.parametrize("lost", ["page", "contents"])
def test_a_lost_object_keeps_the_numbers_of_the_other_pages(salvage, lost):
    content = saved(document(TEXT, TEXT, TEXT))
    with pikepdf.open(io.BytesIO(content)) as pdf:
        page = pdf.pages[1].obj
        number = (page if lost == "page" else page.Contents).objgen[0]
    pages = salvage(with_hole(content, content.index(b"\n%d 0 obj" % number) + 1, 40))
    assert ["damaged PDF" in result for result, _ in pages] == [False, True, False]
    assert (pages[0][1] == pages[2][1]).all()


@pytest.mark.parametrize(
    "options", [{}, {"object_stream_mode": ObjectStreamMode.generate}, {"linearize": True}]
)
def test_a_cut_file_gives_the_pages_before_the_cut(salvage, options):
    content = saved(document(TEXT, TEXT, TEXT + b"%last"), compress_streams=False, **options)
    whole = salvage(content)
    first, second, (result, levels) = salvage(content[: content.index(b"%last") - 100])
    assert (first[0], second[0]) == ("ok", "ok") and (second[1] == whole[1][1]).all()
    assert "damaged PDF" in result and (levels[:200] == whole[2][1][:200]).all()


def test_a_page_that_has_lost_an_entry_does_not_pass_for_a_blank_one(salvage):
    content = saved(document(TEXT))
    ((result, _),) = salvage(
        with_hole(content, content.index(b"/Contents"), len("/Contents 4 0 R"))
    )
    assert "has a gap" in result


def test_a_scan_is_read_without_the_content_that_placed_it(salvage):
    content = saved(document(placed(200)), compress_streams=False)
    cut = content.replace(b"\n4 0 obj", b"\n8 0 obj")[: content.index(b"xref")]
    ((result, levels),) = salvage(cut)
    assert "damaged PDF" in result and levels.mean() == pytest.approx(np.mean(SCAN), abs=3)


def test_pages_are_found_without_their_tree(salvage):
    content = saved(document(TEXT, TEXT))
    first, last = salvage(with_hole(content, content.index(b"2 0 obj"), 50))
    assert first[0] == "ok" and "list of pages" in last[0] and (first[1] == last[1]).all()


def test_flaws_that_cost_nothing_are_not_damage(salvage):
    content = saved(document(TEXT))
    ((_, expected),) = salvage(content)
    for variant in (
        b"Content-Type: application/pdf\n\n" + content,
        content.replace(b"1 0 obj", b"% moves every object\n1 0 obj", 1),
        content.replace(b"/Count 1", b"/Count 2"),
        content.replace(b"%%EOF", b""),
        saved(document(b"h EMC /None gs " + TEXT + b"Q")),
        saved(document(TEXT.replace(b"(Item 5)Tj ET", b"(Item 5)Tj ET Q BX new EX"))),
        saved(document(TEXT), encryption=pikepdf.Encryption(owner="secret")),
    ):
        ((result, levels),) = salvage(variant)
        assert result == "ok" and (levels == expected).all()


@pytest.mark.parametrize(
    ("old", "new", "damage"),
    [
        (b"5)Tj", b"5)Xq", "unknown instruction"),
        (b"(Item 5)", b" ", "lost a text"),
        (b"5)", b"5", "breaks off"),
        (b"/F 12 Tf 9 65", b"/G 12 Tf 9 65", "font is missing"),
    ],
)
def test_instructions_that_lose_text_are_reported(salvage, old, new, damage):
    ((result, _),) = salvage(saved(document(TEXT.replace(old, new))))
    assert damage in result


def test_forms_that_multiply_are_refused(salvage):
    pdf = document(TEXT + b"/Form Do")
    form = pdf.pages[0].Resources.XObject.Form
    for _ in range(12):
        inner = pdf.make_stream(b"", Subtype=Name.Form, BBox=[0, 0, 1, 1])
        form.write(b"/Inner Do " * 9)
        form.Resources, form = Dictionary(XObject=Dictionary(Inner=inner)), inner
    assert "unpacks to more than the limit" in salvage(saved(pdf))[0][0]


def test_content_that_unpacks_without_measure_is_refused(salvage):
    pdf = document(TEXT)
    pdf.pages[0].Contents.write(zlib.compress(bytes(130 << 20), 1), filter=Name.FlateDecode)
    assert "unpacks to more than the limit" in salvage(saved(pdf))[0][0]


def test_a_password_is_asked_for(salvage):
    content = saved(document(TEXT), encryption=pikepdf.Encryption(user="secret", owner="secret"))
    assert "needs a password" in salvage(content)[0][0]


def test_a_form_that_draws_itself_ends(salvage):
    pdf = document(TEXT + b"/Form Do")
    pdf.pages[0].Resources.XObject.Form.write(b"/Form Do /Form Do /Form Do")
    ((_, levels),) = salvage(saved(pdf))
    assert (levels < 128).any()


@pytest.mark.parametrize("entries", [b"/Type/XRef/W[1 2 1]/Size 9", b"/Type/ObjStm/N 1/First 4"])
def test_an_index_that_unpacks_without_measure_is_refused(salvage, entries):
    data = zlib.compress(zlib.compress(bytes(80 << 20), 1))
    stream = b"<<%s/Filter[/FlateDecode/FlateDecode]/Length %d>>" % (entries, len(data))
    content = b"%PDF-1.5\n1 0 obj" + stream + b"stream\r\n" + data + b"\nendstream endobj\n"
    ((result, _),) = salvage(content + b"startxref\n9\n%%EOF\n")
    assert "unpacks to more than the limit" in result

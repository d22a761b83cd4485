"""A damaged file gives what is left of it, and never passes for a whole one."""

import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from text_images import paragraph, phrases

PAGE = paragraph(phrases(12, 3))
FAX = PAGE.point(lambda level: 255 * (level > 128)).convert("1")


def encode(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiff_with_description_first(image, compression, tile=None):
    """As scanners write it. libtiff puts the description last, where a cut loses everything."""
    width, height = tile or image.size
    corners = [(x, y) for y in range(0, image.height, height) for x in range(0, image.width, width)]
    blocks = [image.crop((x, y, x + width, y + height)).tobytes() for x, y in corners]
    blocks = [zlib.compress(block) if compression == 8 else block for block in blocks]
    channels = len(image.getbands())
    tags = {256: [image.width], 257: [image.height], 258: [8], 259: [compression]}
    tags |= {262: [1 if channels == 1 else 2], 277: [channels]}
    tags |= {322: [width], 323: [height]} if tile else {}
    sizes = [len(block) for block in blocks]
    offsets = (1000 + np.cumsum([0, *sizes[:-1]])).tolist()
    tags |= {324: offsets, 325: sizes} if tile else {273: offsets, 279: sizes}
    entries, lists = b"", b""
    for tag, values in sorted(tags.items()):
        entries += struct.pack(
            "<HHII", tag, 4, len(values), 200 + len(lists) if values[1:] else values[0]
        )
        lists += struct.pack(f"<{len(values)}I", *values) if values[1:] else b""
    header = b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries
    return header.ljust(200, b"\0") + lists.ljust(800, b"\0") + b"".join(blocks)


FILES = {
    "JPEG": lambda: encode(PAGE, "JPEG"),
    "JPEG, progressive": lambda: encode(PAGE.convert("RGB"), "JPEG", progressive=True),
    "JPEG 2000": lambda: encode(PAGE, "JPEG2000"),
    "PNG": lambda: encode(PAGE, "PNG"),
    "PNG, 16 bits": lambda: encode(Image.fromarray(np.array(PAGE, np.uint16) * 257), "PNG"),
    "GIF": lambda: encode(PAGE, "GIF", interlace=False),
    "WebP": lambda: encode(PAGE, "WEBP"),
    "WebP, lossless": lambda: encode(PAGE, "WEBP", lossless=True),
    "BMP": lambda: encode(PAGE, "BMP"),
    "PNM": lambda: encode(PAGE, "PPM"),
    "PNM, 1 bit": lambda: encode(FAX, "PPM"),
    "TIFF": lambda: encode(PAGE, "TIFF"),
    "TIFF, colour": lambda: encode(PAGE.convert("RGB"), "TIFF"),
    "TIFF, one packed strip": lambda: tiff_with_description_first(PAGE, 8),
    "TIFF, one packed colour strip": lambda: tiff_with_description_first(PAGE.convert("RGB"), 8),
    "TIFF, tiles": lambda: tiff_with_description_first(PAGE, 8, tile=(64, 64)),
    "PDF": lambda: encode(PAGE, "PDF", resolution=200),
    "PDF, fax": lambda: encode(FAX, "PDF", resolution=200),
}


def share_of_ink(levels, whole=PAGE):
    """How much of the page's ink is there, in rows that are right."""
    ink = np.array(whole)[: PAGE.height, : PAGE.width] < 128
    found = levels[: PAGE.height, : PAGE.width] < 128
    return ink[(ink != found).mean(axis=1) < 0.08].sum() / ink.sum()


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_gives_what_came_before_the_cut(salvage, convert, tmp_path, name):
    content = FILES[name]()
    ((result, whole),) = salvage(content)
    assert result == "ok" and whole.mean() == pytest.approx(np.mean(PAGE), abs=3)
    ((result, levels),) = salvage(content[: len(content) * 7 // 10])
    assert f"all of {tmp_path / 'file'}: damaged {name.partition(',')[0]}: " in result
    assert share_of_ink(levels, whole) > 0.5
    assert convert(tmp_path / "file") == [f"invalid_data: {result}"]


@pytest.mark.parametrize("optimize", [False, True])
def test_blank_parts_of_a_jpeg_are_no_gap(salvage, optimize):
    sheet = Image.new("L", (900, 900), 255)
    sheet.paste(PAGE.crop((0, 0, 100, 50)), (400, 400))
    content = encode(sheet, "JPEG", optimize=optimize)
    assert (bytes(100) in content) == optimize
    assert salvage(content)[0][0] == "ok"


def test_a_progressive_jpeg_cut_around_the_start_of_a_scan(salvage):
    content = FILES["JPEG, progressive"]()
    last_tables = content.rindex(b"\xff\xc4")
    for end in [last_tables, last_tables + 3, last_tables + 12, content.rindex(b"\xff\xda") + 5]:
        ((result, levels),) = salvage(content[:end])
        assert "damaged JPEG" in result and share_of_ink(levels) > 0.95


@pytest.mark.parametrize("name", ["JPEG", "JPEG, progressive"])
def test_a_jpeg_that_has_lost_no_pixel_is_whole(salvage, name):
    content = FILES[name]()
    for variant in (content[:-2], content[:-2] + bytes(40) + content[-2:], content + b"trailer"):
        assert salvage(variant)[0][0] == "ok"


@pytest.mark.parametrize(
    ("image", "kind", "options"),
    [
        (FAX, "TIFF", {"compression": "group4"}),
        (FAX, "TIFF", {"compression": "group3"}),
        (PAGE, "TIFF", {"compression": "tiff_adobe_deflate"}),
        (PAGE, "PNG", {}),
        (PAGE, "JPEG", {}),
        (FAX, "PDF", {"resolution": 200}),
    ],
)
def test_a_hole_that_changes_pixels_is_reported(salvage, image, kind, options):
    content = encode(image, kind, **options)
    ((_, whole),) = salvage(content)
    generator = random.Random(0)
    for _ in range(6):
        at = generator.randrange(len(content) * 3 // 10, len(content) * 6 // 10)
        ((result, levels),) = salvage(content[:at] + bytes(16) + content[at + 16 :])
        assert f"damaged {kind}" in result or (levels == whole).all()
        assert share_of_ink(levels, whole) > 0.15


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_the_strips_after_a_damaged_one_are_read(salvage, mode):
    options = {"compression": "tiff_adobe_deflate", "strip_size": 20 * PAGE.width * len(mode)}
    content = encode(PAGE.convert(mode), "TIFF", **options)
    at = Image.open(io.BytesIO(content)).tag_v2[273][3]
    ((result, levels),) = salvage(content[:at] + bytes(16) + content[at + 16 :])
    assert "damaged TIFF" in result
    assert (levels[80:] == np.array(PAGE)[80:]).all()


def test_a_tiff_cut_anywhere_keeps_its_whole_pages_and_says_that_others_are_lost(convert, tmp_path):
    page = PAGE.crop((20, 20, 50, 40))
    options = {"compression": "tiff_lzw", "save_all": True}
    one, two, three = (encode(page, "TIFF", append_images=[page] * n, **options) for n in range(3))
    # Pillow pads each page to a multiple of 16 bytes.
    paths = [tmp_path / str(end) for end in range(len(one) - 16, len(three) - 16)]
    for path in paths:
        path.write_bytes(three[: int(path.name)])
    lines = convert("--pages", *(path.name for path in paths), cwd=tmp_path)
    for path, line in zip(paths, lines, strict=True):
        *earlier, last = line.split("\t")
        assert "damaged TIFF" in last
        assert earlier.count("ok") >= sum(int(path.name) >= len(file) for file in (one, two))


def test_damage_that_leaves_a_blank_page_is_an_error(salvage):
    fax = bytearray(encode(FAX, "TIFF", compression="group4"))
    tags = Image.open(io.BytesIO(fax)).tag_v2
    (start,), (length,) = tags[273], tags[279]
    fax[start : start + length] = bytes(length)
    for content in (fax, FILES["PDF"]().replace(b"\xff\xd8\xff", b"abc", 1)):
        ((result, levels),) = salvage(content)
        assert result.startswith("invalid_data") and "damaged" in result and levels is None

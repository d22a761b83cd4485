"""Every decoder against Pillow, and on mangled files."""

import io
import random
import struct

import numpy as np
import pytest
from emulation import EMULATOR
from PIL import Image, ImageOps


def encode(mode, kind, **options):
    x, y = np.meshgrid(np.arange(37), np.arange(21))
    channels = np.dstack([6 * x, 12 * y, 255 - 3 * x - 5 * y, 255 - 2 * x]).astype(np.uint8)
    image = Image.fromarray(channels)
    file = io.BytesIO()
    (image if "A" in mode else image.convert("RGB")).convert(mode).save(file, kind, **options)
    return file.getvalue()


def pillow_decode(content):
    return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA"), int)


KINDS = [
    *[(mode, "PNG", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
    ("P", "PNG", {"transparency": 0}),
    *[(mode, "JPEG", {}) for mode in ("L", "RGB", "CMYK")],
    ("RGB", "JPEG", {"progressive": True}),
    *[(mode, "JPEG2000", {}) for mode in ("L", "LA", "RGB", "RGBA", "CMYK", "YCbCr")],
    ("RGB", "JPEG2000", {"no_jp2": True, "irreversible": True, "tile_size": (16, 16)}),
    ("L", "JPEG2000", {"signed": True}),
    *[(mode, "GIF", {"interlace": mode == "P"}) for mode in ("L", "P")],
    ("P", "GIF", {"transparency": 0}),
    *[(mode, "PPM", {}) for mode in ("1", "L", "RGB")],
    ("RGB", "WEBP", {}),
    ("RGBA", "WEBP", {"lossless": True}),
    *[(mode, "BMP", {}) for mode in ("1", "L", "P", "RGB")],
    *[(mode, "TIFF", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")],
    ("1", "TIFF", {"compression": "group4"}),
    ("RGB", "TIFF", {"compression": "tiff_lzw", "strip_size": 500}),
    ("RGB", "TIFF", {"compression": "jpeg"}),
    ("L", "TIFF", {"big_tiff": True}),
]


@pytest.mark.parametrize(("mode", "kind", "options"), KINDS)
def test_pixels_are_those_that_pillow_gives(decode, mode, kind, options):
    content = encode(mode, kind, **options)
    assert np.abs(decode(content) - pillow_decode(content)).max() <= 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation_is_applied(decode, kind):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        content = encode("RGB", kind, exif=exif)
        assert np.abs(decode(content) - pillow_decode(content)).max() <= 2, orientation


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG2000", "PPM"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_deep_grey_is_scaled_to_the_bits_in_use(decode, kind, bits):
    levels = np.arange(256, dtype=np.uint16).reshape(16, 16)
    file = io.BytesIO()
    Image.fromarray(levels << (bits - 8)).save(file, kind)
    assert (decode(file.getvalue())[..., 0] == levels).all()


def test_a_big_endian_tiff(decode):
    file = io.BytesIO()
    Image.frombytes("I;16B", (2, 1), b"\x12\0\xff\0").save(file, "TIFF")
    assert file.getvalue().startswith(b"MM")
    assert decode(file.getvalue())[..., 0].tolist() == [[0x12, 0xFF]]


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "JPEG", "BMP"])
def test_a_fax_gets_square_pixels(decode, kind):
    shapes = {(204, 98): (42, 37), (204, 196): (21, 37), (204, 391): (21, 74), (1, 300): (21, 37)}
    for dpi, shape in shapes.items():
        assert decode(encode("L", kind, dpi=dpi)).shape[:2] == shape


def test_pnm_as_text_with_comments_and_several_pages(salvage):
    content = (
        b"P1 # a comment\n3 1\n01 0\n"
        b"P2\n2 1 15\n5 # another\n15\n"
        b"P3 1 1 1000 200 200 200\n"
        b"P5 2 1 255\n\n#"
        b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\n\7\xff"
    )
    pages = [(result, levels[0].tolist()) for result, levels in salvage(content)]
    assert pages == [("ok", row) for row in ([255, 0, 255], [85, 255], [51], [10, 35], [7])]


def test_resize_agrees_with_pillow(decode):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8))
    file = io.BytesIO()
    noise.save(file, "PPM")
    for size in [(119, 89), (80, 50), (61, 46), (60, 45), (17, 31), (1, 2), (70, 200), (333, 91)]:
        found = decode(file.getvalue(), "--size", *map(str, size))[..., :3]
        assert np.abs(found - np.array(noise.resize(size, Image.Resampling.BILINEAR))).max() <= 1


def bmp(width, height, bits, compression, table, pixels):
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression)
    return b"BM" + struct.pack("<8xI", 54 + len(table)) + header + table + pixels


def test_bmp_runs_masks_and_top_down_rows(decode):
    greys = b"".join(bytes([10 * index] * 4) for index in range(4))
    runs_of_8 = bmp(4, 2, 8, 1, greys, bytes([4, 1, 0, 0, 0, 3, 1, 2, 3, 0, 1, 0, 0, 1]))
    assert decode(runs_of_8)[..., 0].tolist() == [[10, 20, 30, 0], [10, 10, 10, 10]]
    assert decode(bmp(3, 1, 4, 2, greys, bytes([3, 0x12, 0, 1])))[..., 0].tolist() == [[10, 20, 10]]
    masks = struct.pack("<III", 0xF800, 0x7E0, 0x1F)
    top_down = bmp(1, -2, 16, 3, masks, struct.pack("<II", 0xF800, 0x1F))
    assert decode(top_down).tolist() == [[[255, 0, 0, 255]], [[0, 0, 255, 255]]]


@pytest.mark.parametrize("kind", ["JPEG", "JPEG2000", "PNG", "GIF", "WEBP", "BMP", "PPM", "TIFF"])
def test_the_pixel_limit_holds(convert, tmp_path, kind):
    Image.new("L", (1001, 1000)).save(tmp_path / "large", kind)
    assert "1001x1000 pixels are more than the limit" in convert(tmp_path / "large")[0]


def test_a_large_pdf_page_is_rendered_within_the_limit(decode):
    height, width, _ = decode(encode("RGB", "PDF", resolution=1)).shape
    assert 900_000 < width * height <= 1_000_000


@pytest.mark.skipif(bool(EMULATOR), reason="it empties PATH, which the emulator needs")
def test_a_pdf_needs_no_other_program(convert, tmp_path):
    (tmp_path / "a.pdf").write_bytes(encode("RGB", "PDF"))
    assert convert(tmp_path / "a.pdf", env={"PATH": str(tmp_path)}) == ["ok"]


def test_mangled_files_never_crash(convert, tmp_path):
    generator = random.Random(0)
    paths = []
    for mode, kind, options in KINDS:
        original = encode(mode, kind, **options)
        for _ in range(20):
            content = bytearray(original)
            for _ in range(generator.randrange(1, 4)):
                at = generator.randrange(min(len(content), generator.choice([60, 250, 9999])))
                content[at] = generator.choice([0, 1, 255, generator.randrange(256)])
            paths.append(tmp_path / str(len(paths)))
            paths[-1].write_bytes(content)
    # Whole paths would be more than a command line holds on Windows.
    results = convert(*(path.name for path in paths), cwd=tmp_path)
    assert len(results) == len(paths) and 0 < results.count("ok") < len(paths)

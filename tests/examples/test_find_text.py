import subprocess

import pytest
from PIL import ImageDraw
from text_images import font, place

LINES = [(60, 50, "Gravel and timber"), (700, 400, "Walnut yogurt 42"), (200, 900, "Helmet")]


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_each_line_gets_a_box_in_the_images_own_pixels(build_dir, assets, tmp_path, mode):
    image = place((1500, 1100), LINES, font(48))
    image.convert(mode).save(tmp_path / "page.png")
    model = next((assets / "ocr-v4").glob("*det*.onnx"))
    printed = subprocess.check_output([build_dir / "bin/find_text", model, tmp_path / "page.png"])

    boxes = [tuple(map(int, line.split())) for line in printed.splitlines()]
    inked = [ImageDraw.Draw(image).textbbox((x, y), text, font(48)) for x, y, text in LINES]
    assert boxes == [pytest.approx(box, abs=20) for box in inked]

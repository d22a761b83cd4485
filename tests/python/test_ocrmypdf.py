"""The plug-in, in the real OCRmyPDF."""

import os
import subprocess
import sys

import pytest
from PIL import Image
from text_images import font, paragraph, phrases

LINES = phrases(4, 5)


@pytest.fixture
def ocrmypdf(assets, tmp_path):
    """Runs it with no program on the path, Tesseract included."""

    def run(image, *flags, code=0):
        image.save(tmp_path / "scan.pdf", resolution=200)
        command = [sys.executable, "-m", "ocrmypdf", "--plugin", "mortar.ocrmypdf", *flags]
        command += ["--output-type=pdf", "--optimize=0", "scan.pdf", "result.pdf"]
        environment = {**os.environ, "PATH": ""}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == code, result.stderr
        if code:
            return result.stderr
        return subprocess.check_output(["pdftotext", tmp_path / "result.pdf", "-"], text=True)

    return run


def test_a_scan_becomes_searchable(ocrmypdf, assets):
    text = ocrmypdf(paragraph(LINES, font(30)), f"--mortar-models={assets / 'ocr-v4'}")
    assert text.split() == " ".join(LINES).split()


@pytest.mark.slow
def test_a_page_is_turned_and_straightened_in_worker_processes(ocrmypdf, assets):
    image = paragraph(LINES, font(30), margin=80)
    image = image.rotate(94, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    flags = ["--rotate-pages", "--deskew", "--no-use-threads"]
    text = ocrmypdf(image, f"--mortar-models={assets / 'ocr-v4'}", *flags)
    assert [line for line in text.splitlines() if line.strip()] == LINES


@pytest.mark.slow
def test_a_language_without_models_is_refused(ocrmypdf):
    assert "--mortar-models" in ocrmypdf(paragraph(LINES), "--language=vie", code=1)

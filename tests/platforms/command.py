"""The installed command under Wine or QEMU. ctest names this file, so pytest's search skips it."""

import json
import subprocess

import numpy as np
import pytest
from emulation import here, there
from model_hub import ModelHub
from PIL import Image
from small_models import ADD, CONVOLUTION
from text_images import font, paragraph, texts


def test_runs_a_model_on_files_with_any_names(command, folder):
    (folder / "加法.onnx").write_bytes(ADD)
    values = np.array([[1, 10]], np.float32)
    np.save(folder / "entrée.npy", values)
    given = there(folder / "entrée.npy")
    inputs = ["-i", f"a={given}", "-i", f"b={given}"]
    command("run", folder / "加法.onnx", *inputs, "--output-dir", folder / "結果")
    np.testing.assert_array_equal(np.load(folder / "結果" / "output_0.npy"), 2 * values)


def test_an_error_spells_the_path(command, folder):
    assert there(folder / "没有.onnx") in command("inspect", folder / "没有.onnx", code=1).stderr


def test_finds_its_runtime_and_provider(command, folder, installed):
    (folder / "卷积.onnx").write_bytes(CONVOLUTION)
    arguments = ["bench", folder / "卷积.onnx", "--runs", "3", "--profile", "--json"]
    result = json.loads(command(*arguments).stdout)
    assert result["report"]["providers"][0] == {"name": "fast-cpu", "nodes": 2}
    assert result["peak_memory_bytes"] > 1e6
    assert there(installed) in command("doctor").stdout


def test_tunes(command, folder):
    (folder / "卷积.onnx").write_bytes(CONVOLUTION)
    quick = ["--seconds", "0", "--threads", "1", "--json"]
    tried = json.loads(command("tune", folder / "卷积.onnx", *quick).stdout)["tried"]
    passed = [trial["provider"] for trial in tried if trial["passed"]]
    assert passed[:2] == ["cpu", "fast-cpu"]


@pytest.mark.parametrize("name", ["权重 é.bin", "words.txt"])  # hashed by SHA-256 and by SHA-1
def test_downloads_resume_and_are_checked(command, folder, name):
    with ModelHub() as hub:
        hub.files[name] = bytes(range(251)) * 4000
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": there(folder)}
        arguments = ["fetch", f"hf://owner/repo/{name}"]
        hub.faults = ["corrupt"]
        assert "damaged" in command(*arguments, "--retries", "0", code=1, env=env).stderr
        hub.faults = ["cut"]
        path = here(command(*arguments, env=env).stdout.strip())
        assert "Range" in hub.downloads()[-1]
    assert path.is_relative_to(folder)
    assert path.read_bytes() == hub.files[name]
    assert here(command(*arguments, "--offline", env=env).stdout.strip()) == path


def test_reads_an_image_and_a_pdf_with_models_from_the_hub(command, folder, assets):
    scans = folder / "扫描"
    scans.mkdir()
    paragraph(["你好世界"], font(24, "chinese")).save(scans / "照片 é.png")
    paragraph(["Anchor 42"]).save(scans / "文件 ü.pdf", resolution=72)
    with ModelHub() as hub:
        hub.files = {file.name: file.read_bytes() for file in (assets / "ocr-v4").iterdir()}
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": there(folder / "缓存")}
        flags = ["--models", "v4", "--no-classify", "--scale", "1", "--dpi", "72", "--json"]
        output = command("ocr", scans, *flags, env=env).stdout
    assert {page["source"]: texts(page) for page in map(json.loads, output.splitlines())} == {
        there(scans / "照片 é.png"): ["你好世界"],
        there(scans / "文件 ü.pdf"): ["Anchor 42"],
    }


def test_makes_a_pdf_searchable_in_place_and_draws_it(ocr, folder, system_font):
    pdf = folder / "文件 ü.pdf"
    scan = paragraph(["Anchor 42"])
    scan.save(pdf, resolution=72)
    ocr(pdf, "--dpi", "72", "--output", pdf, "--draw", folder / "图.png")
    subprocess.run(["qpdf", "--check", pdf], check=True)
    assert subprocess.check_output(["pdftotext", pdf, "-"], text=True).split() == ["Anchor", "42"]
    assert sorted(file.name for file in folder.iterdir()) == ["图.png", "文件 ü.pdf"]
    # The text is drawn in black below the scan, and the boxes in colour.
    below = np.array(Image.open(folder / "图.png"))[scan.height :]
    assert (below.max(axis=2) < 60).sum() > 100

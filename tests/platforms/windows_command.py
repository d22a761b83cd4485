"""What the installed Mortar does only on Windows. ctest names this file, as it does command.py."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from emulation import there
from small_models import ADD
from text_images import paragraph, texts

SCAN = paragraph(["Anchor 42"])


def test_a_project_builds_against_it(installed, source_dir, tmp_path):
    toolchain = source_dir / "cmake" / "toolchains" / "windows-x64.cmake"
    configure = ["cmake", "-G", "Ninja", "-B", tmp_path, "--toolchain", toolchain]
    settings = [f"-DCMAKE_FIND_ROOT_PATH={installed}", "-DCOMPONENTS=ocr"]
    subprocess.run([*configure, *settings, source_dir / "tests/cmake/mortar_user"], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    env = {**os.environ, "WINEPATH": there(installed / "bin")}
    output = subprocess.check_output(["wine", tmp_path / "user.exe"], env=env, encoding="utf-8")
    assert output.splitlines() == ["49", there(installed / "bin" / "onnxruntime.dll")]


def test_directml_fails_aloud_or_falls_back(command, folder):
    (folder / "add.onnx").write_bytes(ADD)
    arguments = ["run", folder / "add.onnx", "--random", "--provider", "directml"]
    assert "directml (registration)" in command(*arguments, code=1).stderr
    result = command(*arguments, "--fallback", "--json")
    assert "directml" in result.stderr
    assert json.loads(result.stdout)["report"]["fallbacks"][0]["provider"] == "directml"


def test_exec_says_that_it_needs_linux(command):
    assert "only on Linux" in command("exec", "python", "-V", code=2).stderr


def test_wildcards_are_expanded_as_a_shell_would(ocr, folder):
    for name in ("一.png", "二.png", "三.jpg"):
        SCAN.save(folder / name)
    pages = map(json.loads, ocr("*.png", "--json", cwd=folder).stdout.splitlines())
    assert {page["source"]: texts(page) for page in pages} == {
        "一.png": ["Anchor 42"],
        "二.png": ["Anchor 42"],
    }


@pytest.mark.parametrize("output", [[], ["--output", "-"]])
def test_pipes_carry_bytes_unchanged(ocr, folder, output):
    SCAN.save(folder / "in.png")
    scan = (folder / "in.png").read_bytes()
    made = ocr("-", "--format", "pdf", *output, input=scan, encoding=None)
    (folder / "out.pdf").write_bytes(made.stdout)
    subprocess.run(["qpdf", "--check", folder / "out.pdf"], check=True)
    assert b"Anchor" in subprocess.check_output(["pdftotext", folder / "out.pdf", "-"])


def test_no_other_spelling_of_an_input_replaces_it(ocr, folder):
    (folder / "é").mkdir()
    pdf = folder / "é" / "scan.pdf"
    SCAN.save(pdf)
    before = pdf.read_bytes()
    result = ocr(folder / "é", "--format", "pdf", "--output-dir", folder / "É", code=1)
    assert "is an input" in result.stderr
    assert "is an input" in ocr(pdf, "-f", "text", "-o", folder / "É/SCAN.PDF", code=2).stderr
    assert pdf.read_bytes() == before


def test_standard_input_is_not_replaced(installed, folder):
    SCAN.save(folder / "scan.pdf")
    # Wine cannot tell which file a descriptor from Linux is, so its own shell must open it.
    line = "mortar ocr - --models . --output scan.pdf < scan.pdf"
    env = {**os.environ, "WINEPATH": there(installed / "bin")}
    result = subprocess.run(["wine", "cmd", "/c", line], cwd=folder, env=env, capture_output=True)
    assert result.returncode == 2 and b"is an input" in result.stderr


def test_another_drive_letter_does_not_hide_an_input(ocr, folder):
    SCAN.save(folder / "scan.pdf")
    before = (folder / "scan.pdf").read_bytes()
    drive = Path(os.environ["WINEPREFIX"], "dosdevices", "s:")
    drive.unlink(missing_ok=True)
    drive.symlink_to(folder.parent)
    try:
        result = ocr(folder / "scan.pdf", "-f", "text", "-o", f"S:/{folder.name}/scan.pdf", code=2)
    finally:
        drive.unlink()
    assert "is an input" in result.stderr
    assert (folder / "scan.pdf").read_bytes() == before


def test_a_drive_letter_has_no_case(ocr, folder):
    for name in ("a.png", "b.png"):
        SCAN.save(folder / name)
    ocr(folder / "a.png", "z" + there(folder / "b.png")[1:], "--output-dir", folder / "out")
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["a.png.txt", "b.png.txt"]


def test_a_folder_of_results_mirrors_one_drive(ocr, folder):
    result = ocr(folder / "a.png", "C:\\b.png", "--output-dir", folder / "out", code=2)
    assert "one drive" in result.stderr


def test_drawing_without_a_font_says_so(ocr, folder):
    SCAN.save(folder / "a.png")
    assert "Fonts folder" in ocr(folder / "a.png", "--draw", folder / "b.png", code=1).stderr

import subprocess

import pytest


@pytest.mark.slow
def test_the_examples_build_against_an_installed_mortar(source_dir, build_dir, assets, tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    for arguments in [
        ["--install", build_dir, "--prefix", prefix],
        ["-GNinja", "-S", source_dir / "examples", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", build],
    ]:
        subprocess.run(["cmake", *arguments], check=True)
    model = next((assets / "ocr-v4").glob("*det*.onnx"))
    command = ["find_text", model, source_dir / "docs/images/receipt.png"]
    boxes = subprocess.check_output(command, executable=build / "find_text")
    assert len(boxes.splitlines()) > 5
    assert boxes == subprocess.check_output(command, executable=build_dir / "bin/find_text")

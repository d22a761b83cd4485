import subprocess

import numpy as np
import pytest
from emulation import EMULATOR, EXE
from PIL import Image


@pytest.fixture
def convert(build_dir):
    def run(*arguments, **options):
        command = [*EMULATOR, build_dir / "bin" / f"image_convert{EXE}", *arguments]
        result = subprocess.run(command, capture_output=True, check=True, timeout=120, **options)
        assert result.stderr == b""
        return result.stdout.decode(errors="replace").splitlines()

    return run


@pytest.fixture
def decode(convert, tmp_path):
    def run(content, *flags):
        (tmp_path / "image").write_bytes(content)
        assert convert(*flags, tmp_path / "image") == ["ok"]
        return np.array(Image.open(tmp_path / "image.png").convert("RGBA"), int)

    return run


@pytest.fixture
def salvage(convert, tmp_path):
    """For each page, "ok" or what is wrong with it, and its grey levels or None."""

    def run(content):
        (tmp_path / "file").write_bytes(content)
        (line,) = convert("--pages", tmp_path / "file")
        pages = []
        for number, result in enumerate(line.split("\t"), 1):
            path = tmp_path / f"file.{number}.png"
            levels = np.array(Image.open(path).convert("L"), int) if path.exists() else None
            path.unlink(missing_ok=True)
            pages.append((result, levels))
        return pages

    return run

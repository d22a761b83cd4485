import os
import subprocess
from pathlib import Path

import pytest
from emulation import EMULATOR, EXE, ON_WINDOWS, there
from text_images import FONTS


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "模型 café 🙂"
    path.mkdir()
    return path


@pytest.fixture(scope="session")
def installed(build_dir, tmp_path_factory):
    """The prefix of `cmake --install`, moved since."""
    prefix = tmp_path_factory.mktemp("install") / "first"
    subprocess.run(["cmake", "--install", build_dir, "--prefix", prefix], check=True)
    return prefix.rename(prefix.with_name("程序 é"))


@pytest.fixture(scope="session")
def command(installed):
    """Runs the installed command in the emulator, and checks its exit code."""

    def run(*arguments, code=0, env=None, emulator=EMULATOR, **options):
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HF_", "HUGGING")) and not name.lower().endswith("_proxy")
        }
        spelt = [there(each) if isinstance(each, Path) else each for each in arguments]
        result = subprocess.run(
            [*emulator, installed / "bin" / f"mortar{EXE}", *spelt],
            env={**kept, **(env or {})},
            **{"capture_output": True, "encoding": "utf-8", "timeout": 600, **options},
        )
        assert result.returncode == code, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def ocr(command, assets):
    # The text is upright and large enough, which spares the emulator two stages.
    quick = ["--models", assets / "ocr-v4", "--no-classify", "--scale", "1"]
    return lambda *arguments, **options: command("ocr", *quick, *arguments, **options)


@pytest.fixture
def system_font():
    """Wine's folder of fonts starts empty. QEMU shows this machine's."""
    if not ON_WINDOWS:
        yield
        return
    link = Path(os.environ["WINEPREFIX"], "drive_c", "windows", "Fonts", "DejaVuSans.ttf")
    link.unlink(missing_ok=True)
    link.symlink_to(FONTS["sans"])
    yield
    link.unlink()

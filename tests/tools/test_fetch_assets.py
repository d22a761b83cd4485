"""tools/fetch_assets.py, with pip reading wheels from a folder."""

import os
import subprocess
import sys
import zipfile

import pytest


def write_wheel(folder, version):
    about = f"sample-{version}.dist-info"
    with zipfile.ZipFile(folder / f"sample-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"sample/{version}.txt", "")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\n")
        metadata = f"Metadata-Version: 2.1\nName: sample\nVersion: {version}\n"
        wheel.writestr(f"{about}/METADATA", metadata)


@pytest.fixture
def fetch(source_dir, tmp_path):
    """Asks for a version. Returns the exit code, whether it tried to fetch, and the files."""
    assets, manifest = tmp_path / "assets", tmp_path / "assets.toml"
    env = {**os.environ, "PYTHONPATH": str(source_dir / "cmake")}
    env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path.as_uri()}

    def run(version):
        manifest.write_text(f'[sample]\npip = "sample=={version}"\nfiles = ["sample/*"]\n')
        command = [sys.executable, source_dir / "tools/fetch_assets.py", assets, manifest]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert not list(assets.glob(".fetch-*"))
        return result.returncode, "Fetching" in result.stderr, os.listdir(assets / "sample")

    return run


def test_a_changed_entry_replaces_the_files_once_it_can_be_fetched(fetch, tmp_path):
    write_wheel(tmp_path, 1)
    assert fetch(1) == (0, True, ["1.txt"])
    assert fetch(2) == (1, True, ["1.txt"])
    assert fetch(1) == (0, False, ["1.txt"])
    write_wheel(tmp_path, 2)
    assert fetch(2) == (0, True, ["2.txt"])

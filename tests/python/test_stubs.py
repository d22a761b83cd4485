"""The type stubs describe the compiled modules."""

import subprocess
import sys


def test_stubs_match_the_modules(source_dir, tmp_path):
    (tmp_path / "cythons_own").write_text(r".*\.__pyx_capi__")
    modules = [f"mortar.{path.stem}" for path in (source_dir / "python/mortar").glob("*.pyx")]
    assert modules
    command = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "mypy.ini", *modules]
    command += ["--allowlist", tmp_path / "cythons_own"]
    result = subprocess.run(command, cwd=source_dir, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

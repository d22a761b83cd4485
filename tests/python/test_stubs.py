"""What is written twice agrees: the stubs and the modules, the version, and the public names."""

import pickle
import subprocess
import sys

import mortar
import tomllib


def test_stubs_match_the_modules(source_dir, tmp_path):
    (tmp_path / "cythons_own").write_text(r".*\.__pyx_capi__")
    modules = [f"mortar.{path.stem}" for path in (source_dir / "python/mortar").glob("*.pyx")]
    assert modules
    command = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "mypy.ini", *modules]
    command += ["--allowlist", tmp_path / "cythons_own"]
    result = subprocess.run(command, cwd=source_dir, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_distribution_has_the_librarys_version(source_dir):
    project = tomllib.loads((source_dir / "pyproject.toml").read_text())["project"]
    assert project["version"] == mortar.__version__


def test_only_public_names_show():
    assert {name for name in dir(mortar) if name[0] != "_"} == {*mortar.__all__, "ocr"}


def test_errors_go_by_their_public_names():
    error = mortar.ProviderError("no driver")
    assert repr(type(error)) == "<class 'mortar.ProviderError'>"
    assert type(pickle.loads(pickle.dumps(error))) is mortar.ProviderError

"""Mortar as a part of another project, cloned from a git URL."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

USER = Path(__file__).parent / "mortar_user"


@pytest.fixture(scope="module")
def settings(source_dir, tmp_path_factory):
    """With a repository that holds the working tree, uncommitted changes included."""
    repository = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=source_dir, text=True).split("\0"):
        if (source_dir / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source_dir / name, repository / name)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in ["init --initial-branch=main", "add --all", "commit --no-gpg-sign --message=test"]:
        subprocess.run([*git, *step.split()], check=True, capture_output=True)
    return {
        "REPOSITORY": repository.as_uri(),
        "MORTAR_BUILD_HUB": "OFF",
        "MORTAR_BUILD_OCR": "OFF",
    }


def test_the_parent_keeps_its_settings_and_gets_only_libraries(cmake, settings, tmp_path):
    assert "Left to this project: <>" in cmake.configure(USER, tmp_path, **settings)
    targets = subprocess.check_output(["ninja", "-C", tmp_path, "-t", "targets", "all"], text=True)
    assert "libmortar_fast_cpu.so" in targets
    assert set(re.findall(r"mortar-build/(\w+)/all:", targets)) == {"src"}
    assert not (tmp_path / "CPackConfig.cmake").exists()


@pytest.mark.slow
def test_program_runs_with_the_runtime_and_fast_cpu(cmake, settings, check_user_program, tmp_path):
    settings = {**settings, "FETCHCONTENT_BASE_DIR": tmp_path / "fetched"}
    cmake.configure(USER, tmp_path / "clone", **settings)
    # Where the release build would be, and with its flags, so that ccache has the objects.
    build = tmp_path / "fetched/mortar-src/build/release"
    settings |= {"CMAKE_BUILD_TYPE": "Release", "CMAKE_COMPILE_WARNING_AS_ERROR": "ON"}
    cmake.configure(USER, build, **settings)
    cmake("--build", build, "--target", "user", "--parallel", os.environ["MORTAR_JOBS"])
    libraries = tmp_path / "fetched/mortar-build/lib"
    check_user_program(build / "user", libraries)
    assert (libraries / "libmortar_fast_cpu.so").exists()

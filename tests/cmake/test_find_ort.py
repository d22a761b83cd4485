"""Each way that find_package(Ort) gets a runtime, with Microsoft's real library."""

import hashlib
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

USER = Path(__file__).parent / "ort_user"
VERSION = "1.32.0"
LIBRARY = f"libonnxruntime.so.{VERSION}"


@pytest.fixture(scope="module")
def release(prefix, tmp_path_factory):
    """The layout of Microsoft's archives, down to a CMake package that names missing folders."""
    root = tmp_path_factory.mktemp("release") / f"onnxruntime-linux-x64-{VERSION}"
    shutil.copytree(prefix / "include/onnxruntime", root / "include")
    package = root / "lib/cmake/onnxruntime"
    package.mkdir(parents=True)
    (package / "onnxruntimeConfig.cmake").write_text('message(FATAL_ERROR "lib64 is missing")\n')
    shutil.copy(prefix / "lib" / LIBRARY, root / "lib")
    (root / "lib/libonnxruntime.so.1").symlink_to(LIBRARY)
    (root / "lib/libonnxruntime.so").symlink_to("libonnxruntime.so.1")
    (root / "VERSION_NUMBER").write_text(VERSION + "\n")
    return root


@pytest.fixture(scope="module")
def archive(release):
    path = release.with_name(release.name + ".tgz")
    with tarfile.open(path, "w:gz", compresslevel=1) as packed:
        packed.add(release, release.name)
    return path


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def settings(source_dir, tmp_path):
    return {"CMAKE_MODULE_PATH": source_dir / "cmake", "ORT_CACHE_DIR": tmp_path / "cache"}


def version_printed(build):
    return subprocess.check_output([build / "program/version"], text=True).split()


def test_program_runs_once_moved_away_from_the_release(cmake, settings, release, tmp_path):
    root = shutil.copytree(release, tmp_path / "my release", symlinks=True)
    cmake.build(USER, tmp_path / "build", ORT_ROOT=root, **settings)
    shutil.rmtree(root)
    moved = shutil.move(tmp_path / "build", tmp_path / "moved")
    assert version_printed(moved) == [VERSION, "1320"]
    assert os.readlink(moved / "to ship/libonnxruntime.so.1") == LIBRARY
    assert (moved / "to ship" / LIBRARY).is_file()


def test_source_build(cmake, settings, release, tmp_path):
    root = tmp_path / "onnxruntime"
    shutil.copytree(release / "include", root / "include/onnxruntime/core/session")
    (root / "build/Linux/Release").mkdir(parents=True)
    shutil.copy(release / "lib" / LIBRARY, root / "build/Linux/Release")
    cmake.build(USER, tmp_path / "build", env={"ORT_ROOT": str(root)}, **settings)
    assert version_printed(tmp_path / "build") == [VERSION, "1320"]


def test_named_folder_is_never_passed_over(cmake, settings, release, tmp_path):
    log = cmake.configure(
        USER, tmp_path / "b", fails=True, ORT_ROOT=tmp_path, CMAKE_PREFIX_PATH=release, **settings
    )
    assert f"{tmp_path}: it holds no ONNX Runtime library" in log


def test_named_folder_of_too_old_a_version(cmake, settings, release, tmp_path):
    log = cmake.configure(USER, tmp_path, fails=True, ORT_ROOT=release, WANTED="1.99", **settings)
    assert VERSION in log
    assert "1.99" in log


@pytest.mark.parametrize("wanted", ["", "1.17", "1.32;EXACT"])
def test_installed_package(cmake, settings, release, tmp_path, wanted):
    settings.update(CMAKE_PREFIX_PATH=release, ORT_SOURCES="installed", WANTED=wanted)
    assert f"ORT_VERSION=1320 from {release}" in cmake.configure(USER, tmp_path, **settings)


@pytest.mark.parametrize("wanted", ["1.99", "1.20.1;EXACT"])
def test_installed_package_of_another_version(cmake, settings, release, tmp_path, wanted):
    settings.update(CMAKE_PREFIX_PATH=release, ORT_SOURCES="installed", WANTED=wanted)
    assert f"it is version {VERSION}" in cmake.configure(USER, tmp_path, fails=True, **settings)


def test_archive_is_fetched_once(cmake, settings, archive, tmp_path):
    served = Path(shutil.copy(archive, tmp_path))
    settings.update(ORT_ARCHIVE_URL=served.as_uri(), ORT_ARCHIVE_SHA256=sha256(served).upper())
    cmake.configure(USER, tmp_path / "first", **settings)
    served.unlink()
    cmake.build(USER, tmp_path / "second", **settings)
    assert version_printed(tmp_path / "second") == [VERSION, "1320"]


def test_named_archive_comes_before_an_installed_package(
    cmake, settings, release, archive, tmp_path
):
    settings.update(ORT_ARCHIVE_URL=archive.as_uri(), ORT_ARCHIVE_SHA256=sha256(archive))
    log = cmake.configure(USER, tmp_path / "build", CMAKE_PREFIX_PATH=release, **settings)
    assert f"from {tmp_path}/cache/archive-" in log


@pytest.mark.parametrize("fault", ["wrong hash", "no hash", "no file", "not an archive"])
def test_bad_archive_is_refused_and_leaves_nothing(cmake, settings, archive, tmp_path, fault):
    page = tmp_path / "page.tgz"
    page.write_text("<html>Please sign in</html>")
    url, digest, reason = {
        "wrong hash": (archive, "0" * 64, f"its SHA-256 is {sha256(archive)}, not {'0' * 64}"),
        "no hash": (archive, "", "set ORT_ARCHIVE_SHA256"),
        "no file": (tmp_path / "missing.tgz", "0" * 64, "missing.tgz:"),
        "not an archive": (page, sha256(page), "it is not an archive"),
    }[fault]
    settings.update(ORT_ARCHIVE_URL=url.as_uri(), ORT_ARCHIVE_SHA256=digest)
    assert reason in cmake.configure(USER, tmp_path / "build", fails=True, **settings)
    assert not list((tmp_path / "cache").glob("*"))


@pytest.mark.slow
def test_older_version_from_packages_with_headers_to_match(cmake, settings, tmp_path):
    cmake.build(USER, tmp_path / "build", WANTED="1.20.1;EXACT", ORT_SOURCES="packages", **settings)
    assert version_printed(tmp_path / "build") == ["1.20.1", "1201"]

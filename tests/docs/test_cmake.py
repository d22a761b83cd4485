"""The CMake blocks in README.md and docs/ work in a project, against an installed Mortar.

The project has the files in given/, and a program `app` unless the block makes its own. A block
that needs more than the default tests have says so on the line above it, and is then only parsed:

    <!-- not run: it needs Emscripten -->
"""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import pytest

GIVEN = Path(__file__).parent / "given"


def cmake(*arguments):
    result = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr


def test_it_parses_and_has_the_projects_names(cmake_block, cmake_names, tmp_path):
    (tmp_path / "block.cmake").write_text(f"if(FALSE)\n{cmake_block.code}endif()\n")
    cmake("-P", tmp_path / "block.cmake")
    names = re.findall(r"\b(?:MORTAR_|ORT_|ort_|Ort::)\w+", cmake_block.code)
    names += re.findall(r"mortar::(\w+)", cmake_block.code)
    assert {name for name in names if not {name, f"mortar::{name}"} & cmake_names} == set()


def test_it_builds(cmake_block, home, source_dir, tmp_path):
    if cmake_block.why_not_run:
        pytest.skip(cmake_block.why_not_run)
    code, build = cmake_block.code, tmp_path / "build"
    has_app = bool(re.search(r"\(app\b", code))
    if has_app and "add_executable(app" not in code:
        source = "app.cpp" if "mortar::" in code else "version.c"
        code = f"add_executable(app {source})\n{code}"
    shutil.copytree(GIVEN, tmp_path, dirs_exist_ok=True)
    shutil.copy(source_dir / "tests/cmake/ort_user/version.c", tmp_path)
    languages = "C CXX" if "version.c" in code else "CXX"
    opening = f"cmake_minimum_required(VERSION 3.25)\nproject(reader {languages})\n"
    (tmp_path / "CMakeLists.txt").write_text(opening + code)

    configure = ["-GNinja", "-S", tmp_path, "-B", build, "--no-warn-unused-cli"]
    configure += [f"-DCMAKE_PREFIX_PATH={home}/mortar"]
    cmake(*configure, f"-DFETCHCONTENT_SOURCE_DIR_MORTAR={source_dir}")
    if "FetchContent" in code:
        # Compiling Mortar again takes minutes, and tests/cmake does so in its slow tests.
        cmake("--build", build, "--target", "CMakeFiles/app.dir/app.cpp.o")
        return
    cmake("--build", build)
    if has_app:
        subprocess.run([build / "app"], check=True)
    for name in re.findall(r"ort_add_custom_op\((\w+)", code):
        assert ctypes.CDLL(build / f"lib{name}.so").RegisterCustomOps(None, None) == 0

"""The code in README.md and docs/ compiles, and its commands have the flags that it gives them.

A C++ block with `main` is a whole program. Any other is the body of a function, and may use the
names in given.hpp. A comment on the line above a block, which readers do not see, changes that:

    <!-- given: float* pointer; -->     declares more for it (in Python: `given: x: int; y: int`)
    <!-- top level -->                  puts it outside any function
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

INCLUDE = re.compile(r"^#include.*$", re.MULTILINE)
PYTHON_GIVEN = "import mortar, numpy, onnxruntime; image = numpy.zeros(1)"


def given(block):
    return block.note.removeprefix("given:").strip() if block.note.startswith("given:") else ""


@pytest.fixture
def check_syntax(source_dir, runtime_headers):
    command = ["g++", "-std=c++20", "-fsyntax-only", "-pedantic-errors", "-xc++", "-"]
    command.append("-Werror=missing-field-initializers")  # which a user's -Wextra turns on
    folders = [*source_dir.glob("*/include"), source_dir / "include", Path(__file__).parent]
    command += [f"-I{folder}" for folder in [*folders, runtime_headers]]
    command.append(f"-iquote{source_dir / 'src'}")  # for the page on extending fast-cpu

    def check(source):
        result = subprocess.run(command, input=source, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return check


def test_cpp_fragments(blocks, check_syntax):
    includes, bodies = ['#include "given.hpp"'], []
    for number, block in enumerate(blocks("cpp", "c++")):
        if "int main(" in block.code:
            continue
        includes += INCLUDE.findall(block.code)
        code = f'\n#line {block.line} "{block.page}"\n{INCLUDE.sub("", block.code)}'
        body = code if block.note == "top level" else f"void fragment() {{{code}}}"
        bodies.append(f"namespace block_{number} {{ {given(block)}\n{body} }}")
    check_syntax("\n".join([*includes, *bodies]))


def test_cpp_programs(blocks, check_syntax):
    programs = [block for block in blocks("cpp", "c++") if "int main(" in block.code]
    assert programs
    for block in programs:
        check_syntax(f'#line {block.line} "{block.page}"\n{block.code}')


def test_python_type_checks(blocks, source_dir, tmp_path):
    for number, block in enumerate(blocks("python", "py")):
        start = f"{PYTHON_GIVEN}; {given(block)}" + "\n" * (block.line - 1)
        name = f"{block.page.stem.replace('-', '_')}_{number}.py"
        (tmp_path / name).write_text(start + block.code)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", *tmp_path.glob("*.py")]
    result = subprocess.run(command, cwd=source_dir, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def flags(mortar):
    """Each command's long flags."""
    commands = re.findall(r"^  (\w+)  ", mortar("--help").stdout, re.MULTILINE)
    pattern = re.compile(r"^  (?:-\w,)?(--[\w-]+)", re.MULTILINE)
    return {name: set(pattern.findall(mortar(name, "--help").stdout)) for name in commands}


def test_commands_in_the_docs_have_their_flags(blocks, flags):
    calls = [
        call
        for block in blocks("sh", "console")
        for call in re.findall(r"^(?:\$ )?mortar (\w+)([^#|&\n]*)", block.code, re.MULTILINE)
    ]
    assert calls
    for command, arguments in calls:
        assert set(re.findall(r" (--[\w-]+)", arguments)) <= flags[command], arguments


def test_every_command_and_flag_is_in_the_docs(source_dir, flags):
    text = "".join(
        (source_dir / "docs" / name).read_text() for name in ["cli.md", "ocr.md", "documents.md"]
    )
    assert not [name for name in flags if f"`{name}" not in text]
    assert set().union(*flags.values()) - set(re.findall(r"--[\w-]+", text)) == set()

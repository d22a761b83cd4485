import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^(?:<!-- ((?:(?!-->).)*?) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)
# A test that takes one of these arguments is run for each block of that language.
EACH_BLOCK = {"shell_block": ["sh", "bash", "shell", "console"], "cmake_block": ["cmake"]}


@dataclass
class Block:
    page: Path
    line: int
    language: str
    note: str  # the HTML comment right above it
    code: str

    @property
    def why_not_run(self):
        return self.note.removeprefix("not run:").strip() if "not run:" in self.note else ""


def find_pages():
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def find_blocks(*languages):
    """The code blocks of these languages, of which there must be some."""
    found = []
    for page in find_pages():
        text = page.read_text()
        matches = list(BLOCK.finditer(text))
        assert 2 * len(matches) == len(re.findall(r"^\s*```", text, re.M)), f"odd fence in {page}"
        for match in matches:
            line = text.count("\n", 0, match.start(3)) + 1
            language = match[2] or ("console" if match[3].startswith("$ ") else "")
            if language in languages:
                found.append(Block(page, line, language, match[1] or "", match[3]))
    assert found
    return found


def pytest_generate_tests(metafunc):
    for argument, languages in EACH_BLOCK.items():
        if argument in metafunc.fixturenames:
            found = find_blocks(*languages)
            names = [f"{block.page.relative_to(ROOT)}:{block.line}" for block in found]
            metafunc.parametrize(argument, found, ids=names)


@pytest.fixture(scope="session")
def runtime_headers(build_dir):
    """The folder of ONNX Runtime's headers that the build compiles against."""
    cache = (build_dir / "CMakeCache.txt").read_text()
    found = re.search(r"^MORTAR_ORT_INCLUDE_DIR:INTERNAL=(.+)$", cache, re.M)
    assert found, f"{build_dir} does not name ONNX Runtime's headers; run ./dev build"
    return Path(found[1])


@pytest.fixture(scope="session")
def pages():
    return find_pages()


@pytest.fixture(scope="session")
def blocks():
    return find_blocks


@pytest.fixture(scope="session")
def home(build_dir, tmp_path_factory):
    """A reader's home folder, with Mortar installed in ~/mortar."""
    folder = tmp_path_factory.mktemp("home")
    install = ["cmake", "--install", build_dir, "--prefix", folder / "mortar"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    (folder / ".cache").mkdir()
    (folder / ".cache/mortar-deps").symlink_to(os.environ["MORTAR_DEPS"])
    return folder


@pytest.fixture(scope="session")
def cmake_names():
    """Every name that the project's own CMake files use."""
    listing = ["git", "ls-files", "*CMakeLists.txt", "*.cmake", "*.cmake.in", "cmake/*.json"]
    files = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    return set(re.findall(r"\w+(?:::\w+)?", "".join((ROOT / name).read_text() for name in files)))

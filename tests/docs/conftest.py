import re
from dataclasses import dataclass
from pathlib import Path

import pytest

BLOCK = re.compile(r"^(?:<!-- ((?:(?!-->).)*?) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    note: str  # the HTML comment right above it
    code: str


@pytest.fixture(scope="session")
def runtime_headers(build_dir):
    """The folder of ONNX Runtime's headers that the build compiles against."""
    cache = (build_dir / "CMakeCache.txt").read_text()
    found = re.search(r"^MORTAR_ORT_INCLUDE_DIR:INTERNAL=(.+)$", cache, re.M)
    assert found, f"{build_dir} does not name ONNX Runtime's headers; run ./dev build"
    return Path(found[1])


@pytest.fixture(scope="session")
def pages(source_dir):
    return [source_dir / "README.md", *sorted(source_dir.glob("docs/*.md"))]


@pytest.fixture(scope="session")
def blocks(pages):
    """The code blocks of these languages, of which there must be some."""
    found = []
    for page in pages:
        text = page.read_text()
        matches = list(BLOCK.finditer(text))
        assert 2 * len(matches) == len(re.findall(r"^\s*```", text, re.M)), f"odd fence in {page}"
        for match in matches:
            line = text.count("\n", 0, match.start(3)) + 1
            found.append(Block(page, line, match[2], match[1] or "", match[3]))

    def select(*languages):
        chosen = [block for block in found if block.language in languages]
        assert chosen
        return chosen

    return select

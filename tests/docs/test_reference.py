"""The generated API reference, and the names that the pages use."""

import os
import re
import subprocess
from xml.etree import ElementTree

import pytest

CMAKE_TARGETS = {"mortar", "operators", "fast_cpu", "image"}


@pytest.fixture(scope="module")
def generated(source_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    settings = (source_dir / "docs/Doxyfile").read_text() + f"GENERATE_TAGFILE={folder}/tags.xml\n"
    env = {**os.environ, "MORTAR_DOCS_DIR": str(folder)}
    result = subprocess.run(
        ["doxygen", "-"], input=settings, cwd=source_dir, env=env, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    return folder


@pytest.fixture(scope="module")
def documented(generated):
    """The full name of everything that has a place in the HTML."""
    names = set()
    for compound in ElementTree.parse(generated / "tags.xml").getroot():
        scope = "" if compound.get("kind") == "file" else compound.findtext("name") + "::"
        names.add(scope.removesuffix("::"))
        for member in compound.iter("member"):
            page = (generated / "html" / member.findtext("anchorfile")).read_text()
            assert member.findtext("anchor") in page
            names.add(scope + member.findtext("name"))
    return names


@pytest.fixture(scope="module")
def public_headers(source_dir):
    """Their text, without comments and without what is private or in namespace detail."""
    paths = [path for path in source_dir.glob("include/**/*.hpp") if "detail" not in path.parts]
    text = "".join(path.read_text() for path in paths)
    for hidden in [r"^namespace detail \{.*?^\}  // namespace detail", r"^ private:.*?^\};"]:
        text = re.sub(hidden, "", text, flags=re.MULTILINE | re.DOTALL)
    return re.sub(r"^ protected:.*?^(?=\S)|//[^\n]*", "", text, flags=re.MULTILINE | re.DOTALL)


def test_every_public_type_and_function_appears(documented, public_headers):
    types = re.findall(r"(?:class|struct) (?:MORTAR_API )?(\w+) (?:final )?[:{]", public_headers)
    declaration = r"^ {0,2}(?!return|.*operator\b|.*\\$)[A-Za-z][\w:<>,*& ]* [*&]?(\w+)\("
    functions = re.findall(declaration, public_headers, re.MULTILINE)
    assert {"Session", "Reader"} <= set(types) and {"run_into", "load_npy"} <= set(functions)
    assert {*types, *functions} - {name.split("::")[-1] for name in documented} == set()


def test_comments_come_through_and_internals_do_not(generated, documented):
    html = "".join(path.read_text() for path in generated.glob("html/*.html"))
    for comment in ["Copies share it", "A wrong name, type, shape", "Typed options for each"]:
        assert re.search(f'class="(textblock|mdescRight|fielddoc)"><?p?>?[^<]*{comment}', html)
    assert not [name for name in documented if "detail" in name]


def test_names_in_the_pages_exist(pages, documented):
    """Such as `Session::run` and `mortar::hub::fetch`."""
    known = {name.removeprefix("mortar::") for name in documented}
    scopes = {name.split("::")[-2] for name in documented if "::" in name}
    missing = []
    for page in pages:
        text = page.read_text()
        if page.name == "migrating.md":  # only a table's last column is Mortar's
            text = re.sub(r"^\|.*\| (?=.*\|$)", "", text, flags=re.MULTILINE)
        for name in re.findall(r"`(\w+(?:::\w+)+)", text):
            short = name.removeprefix("mortar::")
            is_known = short in known or any(each.endswith(f"::{short}") for each in known)
            if name.split("::")[0] in scopes and not is_known and short not in CMAKE_TARGETS:
                missing.append(f"{page.name}: {name}")
    assert missing == []


def test_names_in_the_migration_tables_exist(source_dir, public_headers, runtime_headers):
    official = "".join(path.read_text() for path in runtime_headers.glob("onnxruntime_*.h"))
    text = (source_dir / "docs/migrating.md").read_text()
    rows = re.findall(r"^\|.*\|.*\|(.*)\|(.*)\|$", text, re.MULTILINE)
    assert len(rows) > 40
    for column, headers in enumerate([official, public_headers]):
        code = " ".join(re.findall(r"`(.*?)`", "".join(row[column] for row in rows)))
        # Arguments are the reader's own names.
        names = re.findall(r"[A-Za-z]\w+", re.sub(r'"[^"]*"|\([^()]*\)', "", code))
        assert set(names) - set(re.findall(r"\w+", headers)) == set()

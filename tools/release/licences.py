"""Collects the licences of others' code that a package holds, and refuses unknown ones."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import tomllib

TERMS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
COMMON_LICENCES = Path("/usr/share/common-licenses")


def query(*arguments: str) -> str:
    if not shutil.which("dpkg-query"):
        sys.exit("licences: packages are made on Debian or Ubuntu; there is no dpkg-query here")
    result = subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"licences: cannot tell the licence of {arguments[-1]}: {result.stderr.strip()}")
    return result.stdout


def owners(files: list[str]) -> dict[str, str]:
    """The package of each file, which is given by the end of its path."""
    lines = query("--search", *(f"/*/{file}" for file in files)).splitlines()
    return {
        file: next(re.split(",|: ", line)[0] for line in lines if line.endswith(f"/{file}"))
        for file in files
    }


def terms_of(name: str, table: dict[str, str]) -> str:
    if name not in table:
        sys.exit(
            f"licences: the package would hold {name}, whose terms are not in "
            "tools/release/licences.toml. Add them there, or keep it out if it is under the GPL."
        )
    return table[name]


def copy_notice(package: str, folder: Path) -> str:
    name = package.partition(":")[0]
    text = Path("/usr/share/doc", name, "copyright").read_bytes()
    (folder / f"{name}.txt").write_bytes(text)
    # Debian's notices point to the long texts instead of repeating them.
    for common in COMMON_LICENCES.iterdir():
        if re.search(rb"common-licenses/%b\b" % re.escape(common.name.encode()), text):
            (folder / "common-licenses").mkdir(exist_ok=True)
            shutil.copyfile(common, folder / "common-licenses" / common.name)
    return f"{name}.txt"


def write_licences(documents: Path, libraries: Iterable[str] = ()) -> set[str]:
    """Makes third-party/ beside the prebuilt libraries' notices, and returns the licences in it.

    It covers those libraries, what is compiled in, and the system's libraries of these names.
    """
    terms = dict(TERMS["compiled-in"])
    for file in sorted(libraries):
        terms[file] = terms_of(re.sub(r"(-[\d.]+)?\.so.*", "", file), TERMS["bundled"])
    folder = documents / "third-party"
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for file, package in owners(list(terms)).items():
        source = query("--show", r"--showformat=${source:Package}\t${source:Version}", package)
        rows.append([file, copy_notice(package, folder), source, terms[file]])
    for name, table in TERMS["prebuilt"].items():
        for notice in sorted(path.name for path in documents.glob(f"{name}/*")):
            rows.append([name, f"../{name}/{notice}", "\t", terms_of(notice, table)])
    heading = ["file", "licence", "source package", "version", "terms"]
    lines = "".join("\t".join(row) + "\n" for row in [heading, *rows])
    (folder / "index.tsv").write_text(lines, encoding="utf-8")
    return {name for row in rows for name in row[-1].split(" AND ")}

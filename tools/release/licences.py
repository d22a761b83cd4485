"""Collects the licences of others' code that a package holds, from the system's package list."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

# A header of each library that is compiled into Mortar's own files.
COMPILED_IN = [
    "CLI/App.hpp",
    "dlpack/dlpack.h",
    "fmt/core.h",
    "hwy/highway.h",
    "nlohmann/json.hpp",
    "protozero/pbf_reader.hpp",
    "unicode/ubidi.h",
]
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


def write_licences(folder: Path, libraries: Iterable[str] = ()) -> None:
    """Fills the folder for what is compiled in, and for the system's libraries of these names."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["file\tlicence\tsource package\tversion"]
    for file, package in owners([*COMPILED_IN, *sorted(libraries)]).items():
        name = package.partition(":")[0]
        text = Path("/usr/share/doc", name, "copyright").read_bytes()
        (folder / f"{name}.txt").write_bytes(text)
        # Debian's notices point to the long texts instead of repeating them.
        for common in COMMON_LICENCES.iterdir():
            if re.search(rb"common-licenses/%b\b" % re.escape(common.name.encode()), text):
                (folder / "common-licenses").mkdir(exist_ok=True)
                shutil.copyfile(common, folder / "common-licenses" / common.name)
        source = query("--show", r"--showformat=${source:Package}\t${source:Version}", package)
        rows.append(f"{file}\t{name}.txt\t{source}")
    (folder / "index.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")

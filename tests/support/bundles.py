"""Checks that the wheel, the tarball and the .deb share."""

import csv
import re
import shlex
import subprocess
import sys

# What the manylinux standard lets a package take from the system. It is not imported from
# tools/release/stage.py, so that a library wrongly added to the list there fails the tests.
SYSTEM_LIBRARY = re.compile(r"ld-linux.*|lib(c|m|z|dl|rt|util|pthread|resolv|gcc_s|stdc\+\+)\.so.*")
# These ask only that their notices are kept. The MPL also covers changes to its own files.
PERMISSIVE = {
    "0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSD-Attribution-HPND-disclaimer",
    "BSL-1.0", "bzip2-1.0.6", "curl", "FTL", "HPND-sell-variant", "IJG", "libpng-2.0", "libtiff",
    "MIT", "MIT-Modern-Variant", "MPL-2.0", "OLDAP-2.8", "Unicode-3.0", "Zlib",
}  # fmt: skip
# These leave a program's terms alone as long as the library is a file that a user can replace.
IN_A_FILE_OF_ITS_OWN = {"LGPL-2.0-or-later", "LGPL-2.1-or-later", "LGPL-3.0-or-later"}
MORTARS_OWN = re.compile(r"mortar|libmortar(_\w+)?\.so.*|_\w+\.cpython-.*\.so")
PREBUILT = {"libonnxruntime": "onnxruntime", "libmortar_pdfium": "pdfium"}


def binaries_under(folder):
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    yield path


def stem(name):
    """Without the version, and without the hash that auditwheel adds."""
    return re.sub(r"-[0-9a-f]{8}(?=\.)|\.so.*", "", name)


def check_licences(package, folder):
    """Every binary in the package has accepted terms, and `folder` has their notices."""
    assert "MIT License" in (folder / "LICENSE").read_text()
    others = folder / "third-party"
    rows = list(csv.DictReader((others / "index.tsv").read_text().splitlines(), delimiter="\t"))
    listed = {stem(row["file"]) for row in rows}
    assert {"hwy/highway.h", "CLI/App.hpp", *PREBUILT.values()} <= listed
    for path in binaries_under(package):
        if not path.name.startswith(tuple(PREBUILT)) and not MORTARS_OWN.fullmatch(path.name):
            assert stem(path.name) in listed, f"{path.name} has no terms"
    notices = {path.resolve() for name in PREBUILT.values() for path in (folder / name).iterdir()}
    assert notices <= {(others / row["licence"]).resolve() for row in rows}

    for row in rows:
        accepted = PERMISSIVE | (IN_A_FILE_OF_ITS_OWN if ".so" in row["file"] else set())
        assert set(row["terms"].split(" AND ")) <= accepted, f"{row['file']} is {row['terms']}"
        assert (others / row["licence"]).stat().st_size > 0
        assert (row["source package"] and row["version"]) or row["file"] in PREBUILT.values()
        if row["terms"] in IN_A_FILE_OF_ITS_OWN:
            version = row["terms"].removesuffix("-or-later").removesuffix(".0")
            assert (others / "common-licenses" / version).exists(), row["file"]
    assert "Apache License" in (others / "common-licenses/Apache-2.0").read_text()


def check_exec(program, model, build_dir):
    """That command gives fast-cpu to a linked program, and to a Python that has no Mortar."""
    load = "import onnxruntime, sys; onnxruntime.InferenceSession(sys.argv[1])"
    commands = [[build_dir / "bin/official_client", model], [sys.executable, "-Bc", load, model]]
    line = " && ".join(shlex.join(map(str, command)) for command in commands)
    command = [program, "exec", "--", "/bin/sh", "-c", line]
    result = subprocess.run(command, env={}, capture_output=True, text=True)
    assert result.stderr == f"mortar: {model}: fast-cpu took 2 of 2 nodes (2 times)\n"

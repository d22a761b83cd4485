"""Checks that the wheel, the tarball and the .deb share."""

import csv
import re
import shlex
import subprocess
import sys

# What the manylinux standard lets a package take from the system. It is not imported from
# tools/release/stage.py, so that a library wrongly added to the list there fails the tests.
SYSTEM_LIBRARY = re.compile(r"ld-linux.*|lib(c|m|z|dl|rt|util|pthread|resolv|gcc_s|stdc\+\+)\.so.*")


def check_licences(folder, libraries):
    """The folder has the terms of Mortar, the runtime, what is compiled in, and these libraries."""
    for name in ["LICENSE", "onnxruntime/LICENSE"]:
        assert "MIT License" in (folder / name).read_text()
    assert (folder / "onnxruntime/ThirdPartyNotices.txt").exists()
    assert "Copyright" in (folder / "pdfium/pdfium.txt").read_text()

    others = folder / "third-party"
    rows = list(csv.DictReader((others / "index.tsv").read_text().splitlines(), delimiter="\t"))
    for wanted in ["hwy/highway.h", "CLI/App.hpp", *libraries]:
        assert any(row["file"].startswith(wanted.partition(".so")[0]) for row in rows), wanted
    for row in rows:
        assert "copyright" in (others / row["licence"]).read_text(errors="replace").lower()
        assert row["source package"] and row["version"]
    assert "Apache License" in (others / "common-licenses/Apache-2.0").read_text()
    assert (others / "common-licenses/LGPL-2.1").exists() or not libraries


def check_exec(program, model, build_dir):
    """That command gives fast-cpu to a linked program, and to a Python that has no Mortar."""
    load = "import onnxruntime, sys; onnxruntime.InferenceSession(sys.argv[1])"
    commands = [[build_dir / "bin/official_client", model], [sys.executable, "-Bc", load, model]]
    line = " && ".join(shlex.join(map(str, command)) for command in commands)
    command = [program, "exec", "--", "/bin/sh", "-c", line]
    result = subprocess.run(command, env={}, capture_output=True, text=True)
    assert result.stderr == f"mortar: {model}: fast-cpu took 2 of 2 nodes (2 times)\n"

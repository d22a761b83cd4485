"""Gives a wheel the libraries that it links, and their licences: `repair_wheel.py WHEEL FOLDER`."""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from auditwheel.wheeltools import InWheel
from libtiff import link_without_jbig
from licences import write_licences


def add_libraries(wheel: Path, scratch: Path) -> Path:
    link_without_jbig(scratch)
    first = ["env", f"AUDITWHEEL_LD_LIBRARY_PATH={scratch}"]
    subprocess.run([*first, "auditwheel", "repair", "--wheel-dir", scratch, wheel], check=True)
    (repaired,) = scratch.glob("*.whl")
    return repaired


def add_expat(tree: Path) -> None:
    """manylinux counts on the system for it, but Python's slim container images have none."""
    (fontconfig,) = tree.glob("*.libs/libfontconfig*")
    listing = subprocess.check_output(["ldd", fontconfig], text=True)
    for name, path in re.findall(r"(libexpat\.so\S*) => (.*) \(0x", listing):
        content = Path(path).read_bytes()
        private = name.replace(".so", f"-{hashlib.sha256(content).hexdigest()[:8]}.so")
        fontconfig.with_name(private).write_bytes(content)
        for edit in [
            ["--set-soname", private, str(fontconfig.with_name(private))],
            ["--replace-needed", name, private, str(fontconfig)],
        ]:
            subprocess.run(["patchelf", *edit], check=True)


def add_licences(tree: Path) -> None:
    (information,) = tree.glob("*.dist-info")
    # auditwheel puts a hash in each name.
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in tree.glob("*.libs/*")]
    terms = write_licences(information / "licenses", names)
    # Licence scanners read this field as the terms of all that the wheel holds.
    metadata, field = information / "METADATA", "\nLicense-Expression: MIT"
    others = "".join(f" AND {name}" for name in sorted(terms - {"MIT"}))
    text = metadata.read_text(encoding="utf-8")
    metadata.write_text(text.replace(field, field + others, 1), encoding="utf-8")


def main(wheel: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        repaired = add_libraries(wheel, Path(scratch))
        finished = Path(scratch, "finished")
        with InWheel(repaired, finished) as tree:
            add_expat(tree)
            add_licences(tree)
        shutil.move(finished, folder / repaired.name)
    print(folder / repaired.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())

"""Links the system's libtiff again without libjbig, which is under the GPL.

The code is that of the system's libtiff.a, so it has the distribution's security fixes and is what
the tests ran on. The result has the system library's name and symbols.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

STAND_IN = Path(__file__).with_name("libtiff_without_jbig.c")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def link_without_jbig(folder: Path) -> None:
    """Puts it in a folder that is to be searched before the system's."""
    system = Path(output("pkg-config", "--variable=libdir", "libtiff-4").strip())
    shared, archive = (system / "libtiff.so").resolve(), system / "libtiff.a"
    if not archive.exists():
        sys.exit(f"libtiff: packaging needs {archive}, which is in libtiff-dev")
    dynamic = output("readelf", "--dynamic", shared)
    (soname,) = re.findall(r"\(SONAME\).*\[(.*)\]", dynamic)
    needed = [name for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic) if "jbig" not in name]
    symbols = re.findall(r" \w (\w+)@@(\S+)", output("nm", "--dynamic", "--defined-only", shared))

    versions = defaultdict(list)
    for name, version in symbols:
        versions[version].append(f"{name};")
    script = folder / "libtiff.map"
    nodes = (f"{version} {{ {' '.join(names)} local: *; }};" for version, names in versions.items())
    script.write_text("\n".join(nodes).replace("{", "{ global:"), encoding="utf-8")

    command: list[str | Path] = ["cc", "-shared", "-fPIC", "-s", "-Wall", "-Wextra", STAND_IN]
    command += [f"-Wl,--require-defined={name}" for name, _ in symbols]
    command += [archive, *(f"-l:{name}" for name in needed), "-o", folder / shared.name]
    command += [f"-Wl,-soname,{soname},--version-script={script}"]
    command += ["-Wl,-Bsymbolic,--wrap=stderr,--no-undefined,-z,relro,-z,now"]
    subprocess.run(command, check=True)
    (folder / soname).symlink_to(shared.name)

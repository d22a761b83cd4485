"""CPack's last step before it packs: `stage.py TGZ|DEB FOLDER`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from libtiff import link_without_jbig
from licences import write_licences

# What every Linux system has, as in Python's manylinux standard.
SYSTEM_LIBRARY = re.compile(r"ld-linux.*|lib(c|m|z|dl|rt|util|pthread|resolv|gcc_s|stdc\+\+)\.so.*")
DOCUMENTS = "share/doc/mortar"
# Files of the .deb's prefix, each with its name under /usr if that differs.
LINKED_FROM_USR = {
    "bin/mortar": None,
    "share/doc/mortar/LICENSE": "share/doc/mortar/copyright",
    "share/doc/mortar/onnxruntime": None,
    "share/doc/mortar/pdfium": None,
    "share/doc/mortar/third-party": None,
    "share/bash-completion/completions/mortar": None,
    "share/fish/vendor_completions.d/mortar.fish": None,
    "share/zsh/site-functions/_mortar": "share/zsh/vendor-completions/_mortar",
}


def outside_libraries(binary: Path, prefix: Path, replacements: Path) -> dict[str, Path]:
    search = os.pathsep.join(filter(None, [str(replacements), os.environ.get("LD_LIBRARY_PATH")]))
    variables = {**os.environ, "LD_LIBRARY_PATH": search}
    listing = subprocess.check_output(["ldd", binary], env=variables, text=True)
    if missing := re.findall(r"(\S+) => not found", listing):
        sys.exit(f"stage: {binary.name} needs {', '.join(missing)}, which this machine lacks")
    found = {
        name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (.*) \(0x", listing)
    }
    return {
        name: path
        for name, path in found.items()
        if not SYSTEM_LIBRARY.fullmatch(name) and not path.is_relative_to(prefix)
    }


def bundle_libraries(prefix: Path, replacements: Path) -> list[str]:
    """Adds the libraries that Mortar links, in a folder that is on no one else's search path."""
    bundled = prefix / "lib/mortar"
    bundled.mkdir()
    libraries: dict[str, Path] = {}
    own = [*prefix.glob("bin/*"), *prefix.glob("lib/libmortar*.so*")]
    needs = {
        path: outside_libraries(path, prefix, replacements) for path in own if not path.is_symlink()
    }
    for binary, needed in needs.items():
        libraries |= needed
        if needed:
            search = "$ORIGIN/../lib:$ORIGIN/../lib/mortar"
            subprocess.run(["patchelf", "--set-rpath", search, binary], check=True)
    for name, path in libraries.items():
        shutil.copyfile(path, bundled / name)
        subprocess.run(["patchelf", "--set-rpath", "$ORIGIN", bundled / name], check=True)
    return [path.name for path in libraries.values()]


def stage_tarball(prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if any(prefix.glob("lib/libmortar_image.*")):
            link_without_jbig(Path(scratch))
        write_licences(prefix / DOCUMENTS, bundle_libraries(prefix, Path(scratch)))


def stage_deb(root: Path) -> None:
    """Makes /opt/mortar known to the shells and pkg-config. CMake looks there by itself."""
    prefix = root / "opt/mortar"
    write_licences(prefix / DOCUMENTS)
    for target, name in LINKED_FROM_USR.items():
        link = root / "usr" / (name or target)
        if (prefix / target).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(prefix / target, link.parent))

    folder = root / "usr/share/pkgconfig"
    folder.mkdir(parents=True)
    for path in prefix.glob("lib/pkgconfig/*.pc"):
        text = path.read_text(encoding="utf-8")
        text = text.replace("${pcfiledir}/../..", "${pcfiledir}/../../../opt/mortar")
        # The loader is not told of the folder, as it would then offer this runtime to everyone.
        text = text.replace("-L${libdir}", "-L${libdir} -Wl,-rpath,${libdir}")
        (folder / path.name).write_text(text, encoding="utf-8")


def main(generator: str, folder: Path) -> None:
    # A build may have these, but the licences of their crates are not collected.
    for backend in [*folder.rglob("libmortar_tract.*"), *folder.rglob("libmortar_candle.*")]:
        backend.unlink()
    {"TGZ": stage_tarball, "DEB": stage_deb}[generator](folder)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())

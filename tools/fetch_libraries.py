"""Unpack another system's prebuilt libraries, with all that they need, in ROOT/usr."""

import argparse
import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fetch_package import conda_client, newest_match
from fetch_source import run_apt

# The cross compiler has its own C and C++ libraries, which must not be mixed with these.
DEBIAN_TOOLCHAIN = re.compile(r"lib(c6|c-dev|crypt|gcc|stdc\+\+)")


def unpack_arm64(packages: list[str], scratch: Path, prefix: Path) -> Path:
    (scratch / "archives" / "partial").mkdir(parents=True)
    (scratch / "status").touch()  # with nothing installed, apt downloads every dependency
    settings = ["-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64"]
    settings.append(f"-oDir::State::status={scratch / 'status'}")
    install = ["install", "--download-only", "--no-install-recommends"]
    run_apt("deb", scratch, *settings, *install, *packages)
    tree = scratch / "tree"
    (tree / "usr" / "lib").mkdir(parents=True)
    for archive in (scratch / "archives").glob("*.deb"):
        name = archive.name.partition("_")[0]
        is_library = name.startswith(("lib", "zlib")) or name.endswith("-dev")
        if is_library and name != "linux-libc-dev" and not DEBIAN_TOOLCHAIN.match(name):
            subprocess.run(["dpkg-deb", "--extract", archive, tree], check=True)
    folder = tree / "usr" / "lib" / "aarch64-linux-gnu"
    # Up to Debian 12, some libraries are in /lib, and their links in /usr/lib are absolute.
    for library in list(tree.glob("lib/aarch64-linux-gnu/lib*")):
        library.rename(folder / library.name)
    for link in folder.glob("lib*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(target.name)
    for file in [*folder.glob("pkgconfig/*.pc"), *tree.glob("usr/share/pkgconfig/*.pc")]:
        if not file.is_symlink():
            relocate(file, "/usr", prefix)
    return tree / "usr"


def unpack_windows(packages: list[str], scratch: Path, prefix: Path) -> Path:
    rattler = conda_client(scratch)
    tree = scratch / "tree"

    async def install() -> None:
        windows = rattler.GenericVirtualPackage(
            rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0")
        )
        records = await rattler.solve(
            ["conda-forge"], packages, platforms=["win-64", "noarch"], virtual_packages=[windows]
        )
        # Microsoft's own libraries come with the system, and Wine has its own.
        records = [r for r in records if not r.name.normalized.startswith(("ucrt", "vc"))]
        await rattler.install(records, target_prefix=tree, show_progress=False)

    asyncio.run(install())
    folder = tree / "Library"
    # CMake before 3.27 looks for the DLLs that a file needs under their names in lower case.
    for library in list(folder.glob("bin/*.dll")):
        library.rename(library.with_name(library.name.lower()))
    for file in folder.glob("*/pkgconfig/*.pc"):
        relocate(file, str(folder), prefix)
    return folder


def unpack_macos(packages: list[str], scratch: Path, prefix: Path) -> Path:
    """Only the packages named: nothing is run, and the linker reads no library's dependencies."""
    rattler = conda_client(scratch)
    tree = scratch / "tree"

    async def install() -> None:
        gateway = rattler.Gateway()
        records = [await newest_match(gateway, spec, "osx-arm64") for spec in packages]
        await rattler.install(records, target_prefix=tree, show_progress=False)

    asyncio.run(install())
    for file in [*tree.glob("lib/pkgconfig/*.pc"), *tree.glob("lib/cmake/*/*.cmake")]:
        relocate(file, str(tree), prefix)
    return tree


def relocate(file: Path, old: str, new: Path) -> None:
    file.write_bytes(file.read_bytes().replace(old.encode(), bytes(new)))


def main() -> None:
    systems = {"arm64": unpack_arm64, "macos": unpack_macos, "windows": unpack_windows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=systems, help="from Debian, or from conda-forge")
    parser.add_argument("root", type=Path)
    parser.add_argument("packages", nargs="+")
    args = parser.parse_args()
    prefix = args.root.absolute() / "usr"
    stamp = prefix / "prebuilt.installed"
    wanted = " ".join(args.packages)
    if stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return
    print(f"Fetching libraries for {args.system}: {wanted}", file=sys.stderr)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=".fetch-") as scratch:
        try:
            tree = systems[args.system](args.packages, Path(scratch), prefix)
        except (subprocess.CalledProcessError, LookupError, OSError) as error:
            sys.exit(f"cannot fetch the libraries for {args.system}: {error}")
        (tree / stamp.name).write_text(wanted, encoding="utf-8")
        # What was built against the old libraries goes with them.
        if prefix.exists():
            shutil.rmtree(prefix)
        tree.rename(prefix)


if __name__ == "__main__":
    main()

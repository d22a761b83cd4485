"""Unpack the upstream source of one of the distribution's packages in $MORTAR_DEPS/sources."""

import argparse
import getpass
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def source_list(kind: str) -> str:
    """A line of that kind for each part of this release that apt takes binary packages from."""
    if not shutil.which("apt-get"):
        raise LookupError("it needs apt, as on Debian or Ubuntu")
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
    query = ["apt-get", "indextargets", "--format", f"{kind} $(REPO_URI) $(RELEASE) $(COMPONENT)"]
    listing = subprocess.check_output(
        [*query, "Created-By: Packages", f"Release: {release}"], text=True
    )
    if not listing:
        raise LookupError(f"apt knows no packages of the release {release!r}; run apt-get update")
    return "".join(sorted(set(listing.splitlines(keepends=True))))


def run_apt(kind: str, scratch: Path, *arguments: str) -> None:
    """apt keeps its lists in `scratch`, so it needs no root and the machine's settings stay."""
    (scratch / "lists" / "partial").mkdir(parents=True)
    (scratch / "sources.list").write_text(source_list(kind), encoding="utf-8")
    settings = {
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": scratch / "lists",
        "Dir::Cache": scratch,
        "APT::Sandbox::User": getpass.getuser(),  # apt's own user cannot write there
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    options = [argument for argument in arguments if argument.startswith("-o")]
    for step in ([*options, "update"], arguments):
        subprocess.run([*apt, *step], cwd=scratch, check=True)


def download(package: str, scratch: Path) -> Path:
    run_apt("deb-src", scratch, "source", "--download-only", package)
    for archive in scratch.glob("*.orig.tar.?z"):
        return archive
    raise LookupError(f"the source package {package} has no upstream archive")


def fetch_source(package: str) -> Path:
    """Returns the folder, which appears whole or not at all."""
    folder = Path(os.environ["MORTAR_DEPS"]).absolute() / "sources" / package
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".fetch-") as scratch:
        archive = download(package, Path(scratch))
        tree = Path(scratch, "tree")
        tree.mkdir()
        subprocess.run(["tar", "-xf", archive, "-C", tree, "--strip-components=1"], check=True)
        try:
            tree.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process finished first
                raise
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", help="the name of the source package")
    package = parser.parse_args().package
    try:
        print(fetch_source(package))
    except (subprocess.CalledProcessError, LookupError, OSError) as error:
        sys.exit(f"apt could not fetch the source of {package}: {error}")


if __name__ == "__main__":
    main()

"""Copy some files out of a PyPI, conda-forge or npm package into a folder.

The package's own client finds it and checks its hash. The folder appears whole or not at all.
"""

import argparse
import asyncio
import importlib
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# conda's client as a Python package, so that no conda installation is needed.
CONDA_CLIENT = "py-rattler==0.30.0"


def unpack_wheel(spec: str, platform: str | None, scratch: Path, tree: Path) -> None:
    # Native libraries are the same in every Python version's wheel.
    command = [*PIP, "download", "--no-deps", "--only-binary=:all:", "--python-version=3.12"]
    if platform:
        command += [f"--platform={tag}" for tag in platform.split(",")]
    subprocess.run([*command, "--dest", str(scratch), spec], check=True)
    with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
        wheel.extractall(tree)


def conda_client(scratch: Path) -> ModuleType:
    client = scratch / "client"
    install = [*PIP, "install", "--no-warn-script-location", "--target", str(client)]
    subprocess.run([*install, CONDA_CLIENT], check=True, capture_output=True)
    sys.path.insert(0, str(client))
    return importlib.import_module("rattler")


async def newest_match(gateway: Any, spec: str, subdir: str) -> Any:
    found = await gateway.query(["conda-forge"], [subdir], [spec], recursive=False)
    records = [record for group in found for record in group]
    if not records:
        raise LookupError(f"conda-forge has no package that matches {spec}")
    return max(records, key=lambda record: (record.version, record.build_number))


def unpack_conda(spec: str, platform: str | None, scratch: Path, tree: Path) -> None:
    rattler = conda_client(scratch)

    async def install_newest_match() -> None:
        newest = await newest_match(rattler.Gateway(), spec, platform or "linux-64")
        await rattler.install([newest], target_prefix=tree, show_progress=False)

    asyncio.run(install_newest_match())


def unpack_npm(spec: str, _platform: str | None, scratch: Path, tree: Path) -> None:
    subprocess.run(["npm", "pack", "--silent", spec], cwd=scratch, check=True, capture_output=True)
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tree)


CLIENTS = {"pip": unpack_wheel, "conda": unpack_conda, "npm": unpack_npm}


def fetch(
    client: str, spec: str, folder: Path, patterns: Sequence[str], platform: str | None = None
) -> None:
    """Put the package's files and folders that match the glob patterns directly in `folder`."""
    if folder.is_dir():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".fetch-") as name:
        scratch = Path(name)
        tree, staged = scratch / "tree", scratch / "staged"
        CLIENTS[client](spec, platform, scratch, tree)
        staged.mkdir()
        for pattern in patterns:
            for path in tree.glob(pattern):
                if path.is_dir():
                    shutil.copytree(path, staged / path.name)
                else:
                    shutil.copy(path, staged, follow_symlinks=False)
        if not any(staged.iterdir()):
            raise LookupError(f"{spec} holds no file that matches {' or '.join(patterns)}")
        try:
            staged.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process finished first
                raise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("client", choices=CLIENTS)
    parser.add_argument("spec")
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="+")
    parser.add_argument("--platform", help="wheel tags, comma-separated, or a conda subdir")
    args = parser.parse_args()
    try:
        fetch(args.client, args.spec, args.folder, args.patterns, args.platform)
    except (subprocess.CalledProcessError, LookupError, OSError) as error:
        sys.exit(f"{args.client} could not fetch {args.spec}: {error}")


if __name__ == "__main__":
    main()

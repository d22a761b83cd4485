"""Fetch what tests/assets.toml lists, or the manifest given second, into the folder given.

An entry is fetched again when it changes. Its old files stay until the new ones have arrived.
"""

import fcntl
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import tomllib
from fetch_package import CLIENTS, fetch


def update(folder: Path, entry: dict[str, Any]) -> None:
    # Beside the folder, since tests take every file in it for a part of the asset.
    stamp = folder.with_name(f".{folder.name}.json")
    wanted = json.dumps(entry, sort_keys=True)
    if folder.is_dir() and stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return
    client = next(client for client in CLIENTS if client in entry)
    print(f"Fetching {entry[client]} for the tests", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".fetch-") as name:
        scratch = Path(name)
        fetch(client, entry[client], scratch / "new", entry["files"], entry.get("platform"))
        (scratch / "stamp").write_text(wanted, encoding="utf-8")
        # In this order, an interruption never leaves a stamp that describes other files.
        stamp.unlink(missing_ok=True)
        if folder.exists():
            folder.rename(scratch / "old")
        (scratch / "new").rename(folder)
        (scratch / "stamp").rename(stamp)


def main() -> None:
    assets = Path(sys.argv[1])
    manifest = Path(__file__).parent.parent / "tests" / "assets.toml"
    if len(sys.argv) > 2:
        manifest = Path(sys.argv[2])
    assets.mkdir(parents=True, exist_ok=True)
    with (assets / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several checkouts may share the folder
        for name, entry in tomllib.loads(manifest.read_text(encoding="utf-8")).items():
            update(assets / name, entry)


if __name__ == "__main__":
    main()

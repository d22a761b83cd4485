"""Fetch what tests/assets.toml lists, or the manifest given second, into the folder given."""

import sys
from pathlib import Path

import tomllib
from fetch_package import CLIENTS, fetch


def main() -> None:
    manifest = Path(__file__).parent.parent / "tests" / "assets.toml"
    if len(sys.argv) > 2:
        manifest = Path(sys.argv[2])
    for name, entry in tomllib.loads(manifest.read_text(encoding="utf-8")).items():
        folder = Path(sys.argv[1]) / name
        if not folder.is_dir():
            client = next(client for client in CLIENTS if client in entry)
            print(f"Fetching {entry[client]} for the tests", file=sys.stderr)
            fetch(client, entry[client], folder, entry["files"], entry.get("platform"))


if __name__ == "__main__":
    main()

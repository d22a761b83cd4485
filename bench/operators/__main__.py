"""The cost of a Mortar operator against the same one written on the C API."""

import subprocess
from pathlib import Path

if __name__ == "__main__":
    root = Path(__file__).resolve().parents[2]
    subprocess.run([root / "build/release/bin/operators_bench"], check=True)

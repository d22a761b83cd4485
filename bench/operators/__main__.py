"""The cost of a Mortar operator against the same one written on the C API."""

import subprocess

from bench.common import BUILD

if __name__ == "__main__":
    subprocess.run([BUILD / "bin" / "operators_bench"], check=True)

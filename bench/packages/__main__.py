"""Other people's packages from end to end, without and with mortar.accelerate()."""

import argparse
import json
import subprocess

from bench.common import print_heading, print_row

from . import environment
from .workloads import PACKAGES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PACKAGES, default=PACKAGES)
    args = parser.parse_args()
    print_heading("Package", "stock, ms", "accelerated, ms", "Speed", align_right=True)
    for package in args.only:
        command = environment.command(package, "time")
        stock, fast = json.loads(subprocess.check_output(command, env=environment.variables()))
        print_row(package, f"{stock * 1000:.0f}", f"{fast * 1000:.0f}", f"{stock / fast:.2f}×")


if __name__ == "__main__":
    main()

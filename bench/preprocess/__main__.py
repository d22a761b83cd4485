"""Times mortar.preprocess beside torchvision with Pillow, and prints docs/inputs.md's table."""

import argparse
import subprocess
from importlib.resources import files

from bench.common import ROOT
from bench.models.sources import exporting_python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", default=files("sklearn.datasets.images") / "china.jpg")
    with open(parser.parse_args().photo, "rb") as photo:
        command = [exporting_python(), "-m", "bench.preprocess.measure"]
        subprocess.run(list(map(str, command)), stdin=photo, cwd=ROOT, check=True)


if __name__ == "__main__":
    main()

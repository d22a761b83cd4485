"""Adds to a repaired wheel the licences of the libraries that auditwheel put in it."""

import re
import sys
from pathlib import Path

from auditwheel.wheeltools import InWheel
from licences import write_licences


def main(wheel: Path) -> None:
    finished = wheel.with_suffix(".incomplete")
    with InWheel(wheel, finished) as tree:
        (metadata,) = tree.glob("*.dist-info")
        # auditwheel puts a hash in each name.
        names = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in tree.glob("*.libs/*")]
        write_licences(metadata / "licenses/third-party", names)
    finished.replace(wheel)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

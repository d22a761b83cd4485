"""How to start the programs of a cross build. ctest sets the variable."""

import os
import shlex
from pathlib import Path

EMULATOR = shlex.split(os.environ.get("MORTAR_EMULATOR", ""))
ON_WINDOWS = EMULATOR[:1] == ["wine"]
EXE = ".exe" if ON_WINDOWS else ""


def there(path):
    """The path as the emulated program spells it."""
    return "Z:" + str(path).replace("/", "\\") if ON_WINDOWS else str(path)


def here(path):
    return Path(path.removeprefix("Z:").replace("\\", "/"))

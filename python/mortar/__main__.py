"""The `mortar` command: the native program, on the runtime that this package uses."""

import os
import signal
import subprocess
import sys

from . import _paths


def main() -> None:
    environment = dict(os.environ)
    # The program that `exec` runs has its own runtime.
    if sys.argv[1:2] != ["exec"] and (runtime := _paths.default_runtime()):
        environment["ORT_DYLIB_PATH"] = runtime
    program = str(_paths.PACKAGE / "bin" / "mortar")
    if sys.platform == "win32":
        # execve there starts a second process and lets the shell go on. The child hears Ctrl-C too.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([f"{program}.exe", *sys.argv[1:]], env=environment))
    # Python ignores these as it starts, which the programs after it would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [program, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()

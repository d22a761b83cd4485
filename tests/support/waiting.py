"""Waiting for what another process does."""

import contextlib
import os
import time
from pathlib import Path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.01)


def has_lock_open(process):
    """Mortar keeps a lock's file open while it holds the lock, and between its tries for it."""
    assert process.poll() is None
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # closed since the listing
            if os.readlink(descriptor).endswith(".lock"):
                return True
    return False

"""Runs a reader as a process, and collects its text, time and memory."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass

from bench.common import MORTAR, ROOT


@dataclass
class Run:
    texts: dict[str, str]
    seconds: float
    peak_megabytes: float
    notes: str


def seconds_after(label: str, notes: str) -> float:
    found = re.search(rf"^{label}: ([\d.]+) s", notes, re.MULTILINE)
    if found is None:
        sys.exit(notes)
    return float(found[1])


def measure(command: list[str]) -> Run:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=output, stderr=errors, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        texts: dict[str, str] = defaultdict(str)
        for record in map(json.loads, output):
            texts[record["source"]] += "".join(
                f"{line['text']}\n" for line in record.get("lines", [])
            )
        notes = errors.read().decode(errors="replace")
    return Run(texts, seconds_after("reading", notes), usage.ru_maxrss * 1024 / 1e6, notes)


def mortar_command(provider: str, threads: int) -> list[str]:
    return [
        str(MORTAR),
        "ocr",
        "--json",
        "--timing",
        f"--provider={provider}",
        f"--threads={threads}",
    ]


def rapid_command(threads: int, tuned: bool) -> list[str]:
    command = [sys.executable, "-m", "bench.ocr.rapid", f"--threads={threads}"]
    return [*command, "--tuned"] if tuned else command

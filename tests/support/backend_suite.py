"""The cases of ONNX's backend suite, and running them through Mortar."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import onnx

GROUPS = ["node", "simple", "pytorch-converted", "pytorch-operator"]


class Result(NamedTuple):
    passed: bool
    detail: str  # The providers that took nodes, or why the case failed.


def all_cases():
    data = Path(onnx.__file__).parent / "backend/test/data"
    return [
        model.parent for group in GROUPS for model in sorted(data.glob(f"{group}/*/model.onnx"))
    ]


def run_cases(build_dir, runtime, provider, cases):
    """A Result for each case. A crash fails its case, and the rest run in a new process."""
    results = []
    while len(results) < len(cases):
        process = subprocess.run(
            [build_dir / "bin/conformance_runner", runtime, provider],
            input="".join(f"{case}\n" for case in cases[len(results) :]),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=900,
        )
        for line in process.stdout.split("\n")[:-1]:
            verdict, _, detail = line.partition("\t")
            results.append(Result(verdict == "pass", detail))
        if process.returncode != 0:
            assert len(results) < len(cases), f"the runner failed at exit: {process.stderr}"
            results.append(
                Result(False, f"crashed ({process.returncode}): {process.stderr[-500:]}")
            )
    return dict(zip(cases, results, strict=True))

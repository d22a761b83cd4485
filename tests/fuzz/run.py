"""Run the fuzzers. Each keeps its corpus, log and finds in build/fuzz/work/TARGET."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .seeds import SEEDS, WORDS, write_seeds, write_words

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build" / "fuzz"


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def prepare(target, work):
    """Returns the fuzzer's command."""
    write_seeds(target, work / "corpus")
    command = [BUILD / "bin" / "mortar_fuzz", work / "corpus", *HERE.glob(f"kept/{target}")]
    command += ["-max_len=4096", "-timeout=60", "-malloc_limit_mb=256", "-print_final_stats=1"]
    command.append(f"-artifact_prefix={work}/")
    if target in WORDS:
        write_words(target, work / "words")
        command.append(f"-dict={work / 'words'}")
    return command


def fuzz(target, seconds):
    """Returns whether it found nothing. The time is CPU time, so that load does not shorten it."""
    work = BUILD / "work" / target
    command = prepare(target, work)
    used = 0
    with (work / "log").open("w") as log:
        variables = {"UBSAN_OPTIONS": "print_stacktrace=1", "MORTAR_FUZZ_TARGET": target}
        process = subprocess.Popen(command, stderr=log, env={**os.environ, **variables})
        while process.poll() is None:
            used = cpu_seconds(process)
            if used >= seconds:
                process.send_signal(signal.SIGUSR1)  # libFuzzer stops after the current input.
            time.sleep(0.5)
    report = (work / "log").read_text(errors="replace")
    runs = re.search(r"number_of_executed_units: (\d+)", report)
    result = "no find" if process.returncode == 0 else f"FAILED, see {work / 'log'}"
    print(f"{target}: {used:.0f} s, {runs[1] if runs else 0} inputs, {result}", flush=True)
    return process.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("target", nargs="?", default="all", choices=["all", *SEEDS])
    parser.add_argument("seconds", nargs="?", type=int, default=600, help="CPU time for each")
    args = parser.parse_args()
    targets = SEEDS if args.target == "all" else [args.target]
    with ThreadPoolExecutor(int(os.environ.get("MORTAR_JOBS", 1))) as pool:
        clean = list(pool.map(lambda target: fuzz(target, args.seconds), targets))
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()

"""Print the figures for C++ in docs/performance.md."""

import os
import statistics
import subprocess
import tempfile

from bench.common import BUILD, minilm, print_row


def main() -> None:
    model = minilm()
    runtime = max((BUILD / "lib").resolve().glob("libonnxruntime.so.1.*"))
    os.environ.setdefault("ORT_DYLIB_PATH", str(runtime))
    program = BUILD / "bin" / "core_bench"
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([program, "time", model, scratch], check=True)

    def peak(who: str) -> float:
        runs = [int(subprocess.check_output([program, who, model])) for _ in range(3)]
        return statistics.median(runs) / 1024

    raw = peak("raw-memory")
    for label, who in [("stock CPU provider", "stock-memory"), ("defaults", "default-memory")]:
        own = peak(who)
        cells = f"{raw:.1f} MiB", f"{own:.1f} MiB", f"{own / raw:.3f}"
        print_row(f"MiniLM peak memory, {label}", *cells)


if __name__ == "__main__":
    main()

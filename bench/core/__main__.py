"""Print the tables of docs/performance.md."""

import os
import subprocess
import tempfile
from pathlib import Path

BIN = Path("build/release/bin")
MINILM = "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx"


def main() -> None:
    model = subprocess.check_output([BIN / "mortar", "fetch", MINILM], text=True).strip()
    runtime = max(Path("build/release/lib").resolve().glob("libonnxruntime.so.1.*"))
    os.environ.setdefault("ORT_DYLIB_PATH", str(runtime))
    program = BIN / "core_bench"
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([program, "time", model, scratch], check=True)

    def peak(who: str) -> float:
        runs = [int(subprocess.check_output([program, who, model])) for _ in range(3)]
        return sorted(runs)[1] / 1024

    raw = peak("raw-memory")
    for label, who in [("stock CPU provider", "stock-memory"), ("defaults", "default-memory")]:
        own = peak(who)
        print(f"| MiniLM peak memory, {label} | {raw:.1f} MiB | {own:.1f} MiB | {own / raw:.3f} |")


if __name__ == "__main__":
    main()

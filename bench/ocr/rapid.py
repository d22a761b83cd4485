"""Reads images with RapidOCR, and prints what `mortar ocr --format jsonl --timing` would."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

from rapidocr import RapidOCR

from bench.common import RECEIPT

# The fastest settings found for it on the CPU.
TUNED = {"EngineConfig.onnxruntime.enable_cpu_mem_arena": True, "Rec.rec_batch_num": 1}


def model_settings(folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for stage in ("Det", "Cls", "Rec"):
        settings[f"{stage}.model_path"] = str(next(folder.glob(f"*{stage.lower()}*.onnx")))
    for dictionary in folder.glob("*.txt"):
        settings["Rec.rec_keys_path"] = str(dictionary)
    return settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="+")
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--tuned", action="store_true")
    args = parser.parse_args()

    settings = {
        "Global.log_level": "critical",
        "EngineConfig.onnxruntime.intra_op_num_threads": args.threads,
        **model_settings(args.models),
        **(TUNED if args.tuned else {}),
    }
    engine = RapidOCR(params=settings)
    # It loads its models on first use, which is not to be timed.
    engine(str(RECEIPT))

    start = time.perf_counter()
    for image in args.images:
        try:
            texts = getattr(engine(image), "txts", None) or []
            record = {"source": image, "lines": [{"text": text} for text in texts]}
        except Exception as error:
            record = {"source": image, "error": repr(error)}
        print(json.dumps(record))
    print(f"reading: {time.perf_counter() - start:.3f} s", file=sys.stderr)


if __name__ == "__main__":
    main()

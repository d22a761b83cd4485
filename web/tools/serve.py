"""Serve the OCR demo and the C++ example."""

import argparse
import contextlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from file_server import STRICT_HEADERS, WEB, FileServer
from huggingface_hub import hf_hub_download

OFFICIAL = {
    "detector": "PaddlePaddle/PP-OCRv6_small_det_onnx",
    "classifier": "PaddlePaddle/PP-LCNet_x0_25_textline_ori_onnx",
    "recogniser": "PaddlePaddle/PP-OCRv6_small_rec_onnx",
}
NAME_PATTERNS = {
    "detector": r"(?<![a-z])det",
    "classifier": r"(?<![a-z])(cls|classif|textline)",
    "recogniser": r"(?<![a-z])rec",
    "dictionary": r"keys|dict",
}


def from_hub() -> dict[str, Path]:
    for repository in OFFICIAL.values():
        hf_hub_download(repository, "inference.yml")  # it lands beside the model
    return {role: Path(hf_hub_download(name, "inference.onnx")) for role, name in OFFICIAL.items()}


def from_folder(folder: Path) -> dict[str, Path]:
    found = {}
    for role, pattern in NAME_PATTERNS.items():
        files = sorted(folder.rglob("*.txt" if role == "dictionary" else "*.onnx"))
        files = [file for file in files if re.search(pattern, str(file.relative_to(folder)), re.I)]
        if len(files) > 1:
            sys.exit(f"{folder} holds more than one {role}: {', '.join(map(str, files))}")
        if files:
            found[role] = files[0]
        elif role in ("detector", "recogniser"):
            sys.exit(
                f"{folder} holds no {role}: expected an .onnx file with {role[:3]} in its path"
            )
    return found


def default_models() -> dict[str, Path]:
    try:
        return from_hub()
    except Exception as error:  # the hub's client has no one base class for its failures
        print(f"The hub did not give the models ({type(error).__name__}).", file=sys.stderr)
    tests_copy = Path(os.environ["MORTAR_DEPS"]) / "assets" / "ocr-v6"
    if not tests_copy.is_dir():
        sys.exit("Name a folder with --models, or run ./dev test, which fetches a copy of its own.")
    print("Using the tests' copy of PP-OCRv6 small; --models names your own.", file=sys.stderr)
    return from_folder(tests_copy)


def demo_routes(models: dict[str, Path], scratch: Path) -> dict[str, Path]:
    routes = {"/": WEB / "demo", "/example/": WEB / "example"}

    def publish(role: str, file: Path) -> str:
        # The browser caches by URL, so another file must get another one.
        url = f"models/{role}-{file.stat().st_size}-{int(file.stat().st_mtime)}{file.suffix}"
        routes[f"/{url}"] = file
        return url

    listing: dict[str, object] = {}
    for role, file in models.items():
        entry = {"model": publish(role, file)}
        # As in the command, the default detector runs with Mortar's own settings.
        is_default = OFFICIAL["detector"].replace("/", "--") in str(file)
        if file.with_suffix(".yml").exists() and not is_default:
            entry["config"] = publish(role, file.with_suffix(".yml"))
        listing[role] = entry["model"] if role == "dictionary" else entry
    routes["/models.json"] = scratch / "models.json"
    routes["/models.json"].write_text(json.dumps(listing), encoding="utf-8")
    return routes


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev web", description=__doc__)
    parser.add_argument("--models", type=Path, help="a folder; the default is PP-OCRv6 small")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free one")
    args = parser.parse_args()
    models = from_folder(args.models) if args.models else default_models()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            server = FileServer(demo_routes(models, Path(scratch)), STRICT_HEADERS, args.port)
        except OSError as error:
            sys.exit(f"cannot listen on port {args.port}: {error.strerror}; try --port")
        print(f"OCR demo:    {server.url}\nC++ example: {server.url}example/", flush=True)
        with server, contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()

"""The files that the docs' commands name as the reader's own."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import small_models
from backend_suite import all_cases
from onnx import numpy_helper
from text_images import paragraph

SHAPE = (1, 3, 32, 32)
CLASSES = 32
FLOWERS = small_models.parse("g (float[n,1] a, float[n,1] b) => (float[n,1] y) { y = Add(a, b) }")
LOAD = "import onnxruntime; onnxruntime.InferenceSession({!r})"


def classifier(input_name):
    model = onnx.load_from_string(
        small_models.parse(f"""g (float[n,3,h,w] {input_name}) => (float[n,{CLASSES}] scores) {{
            c = Conv({input_name}, weights) r = Relu(c) p = GlobalAveragePool(r) scores = Flatten(p)
        }}""")
    )
    weights = np.random.default_rng(0).normal(size=(CLASSES, 3, 3, 3)).astype(np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weights, "weights"))
    return model.SerializeToString()


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def write_inputs(folder):
    random = np.random.default_rng(1)
    for name in ["cat", "dog", "sample"]:
        np.save(folder / f"{name}.npy", random.random(SHAPE, np.float32))
    for name in ["first", "second"]:
        (folder / f"{name}.json").write_text(json.dumps(random.random(SHAPE).round(2).tolist()))
    (folder / "resnet.onnx").write_bytes(classifier("image"))
    (folder / "classes.txt").write_text("".join(f"class {n}\n" for n in range(CLASSES)))
    (folder / "iris.onnx").write_bytes(FLOWERS)
    (folder / "flowers.jsonl").write_text('{"a": 5.1, "b": 3.5}\n{"a": 4.9, "b": 3}\n')


def write_pages(folder):
    page = paragraph(["Corner Bakery"])
    (folder / "scans").mkdir()
    for name in ["photo.jpg", "page.png", "scan.pdf", "scans/first.png"]:
        page.save(folder / name, resolution=200)
    page.save(folder / "report.pdf", resolution=200, save_all=True, append_images=[page] * 6)


def write_programs(folder, assets, build_dir):
    shutil.copy(Path(__file__).parents[1] / "docs/given/app.cpp", folder)
    detector = "models/PP-OCRv6_det_small.onnx"
    link(folder / "models", assets / "ocr-v6")
    (folder / "app.py").write_text(LOAD.format("model.onnx"))
    (folder / "read_receipts.py").write_text(LOAD.format(detector))
    (folder / "linked.onnx").write_bytes(small_models.CONVOLUTION)
    programs = {
        "linked_program": f"'{build_dir}/bin/official_client' linked.onnx",
        # Like Rust's ort, the command opens the library that ORT_DYLIB_PATH names.
        "rust_program": "mortar run model.onnx --random",
    }
    for name, command in programs.items():
        (folder / name).write_text(f"#!/bin/sh\nexec {command}\n")
        (folder / name).chmod(0o755)


def write_all(folder, assets, build_dir):
    write_inputs(folder)
    write_pages(folder)
    write_programs(folder, assets, build_dir)
    case = next(case for case in all_cases() if case.name == "test_abs")
    link(folder / "onnx/backend/test/data/node/test_abs", case)
    runtime = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.*"))
    link(folder / "path/to/runtime.so", runtime)

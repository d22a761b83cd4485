"""The models that the benchmark runs, and their inputs."""

import json
import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from bench.common import BUILD, asset, minilm
from bench.fast_cpu import networks, sessions
from bench.workloads import Feeds, minilm_feeds


@dataclass(frozen=True)
class Case:
    name: str
    shape: tuple[int, ...]
    find: Callable[[], Path]

    def feeds(self) -> Feeds:
        random = np.random.default_rng(0)
        if self.find is not minilm:
            return {"x": random.uniform(-1, 1, self.shape).astype(np.float32)}
        return minilm_feeds(random, self.shape)


def fetched(name: str) -> Callable[[], Path]:
    return lambda: asset(name)


def built(network: Callable[[], onnx.ModelProto]) -> Callable[[], Path]:
    def write() -> Path:
        path = BUILD / "bench" / f"{network.__name__}.onnx"
        path.parent.mkdir(exist_ok=True)
        onnx.save(network(), path)
        return path

    return write


PAGE, LINE, PHOTO = (1, 3, 960, 736), (1, 3, 48, 640), (1, 3, 224, 224)
CASES = [
    Case("PP-OCRv4 detector", PAGE, fetched("ocr-v4/ch_PP-OCRv4_det_infer.onnx")),
    Case("PP-OCRv4 recogniser", LINE, fetched("ocr-v4/ch_PP-OCRv4_rec_infer.onnx")),
    Case(
        "PP-OCRv4 classifier",
        (6, 3, 48, 192),
        fetched("ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx"),
    ),
    Case("PP-OCRv6 small detector", PAGE, fetched("ocr-v6/PP-OCRv6_det_small.onnx")),
    Case("PP-OCRv6 small recogniser", LINE, fetched("ocr-v6/PP-OCRv6_rec_small.onnx")),
    Case("MobileNetV3 large", PHOTO, built(networks.mobilenet_v3_large)),
    Case("MobileNetV3 small", PHOTO, built(networks.mobilenet_v3_small)),
    Case("YOLOv8 nano", (1, 3, 640, 640), built(networks.yolo_v8_nano)),
    Case("ResNet-18", PHOTO, built(networks.resnet_18)),
    Case("MiniLM-L6", (1, 128), minilm),
    Case("Tiny convolutions", (1, 1, 28, 28), built(networks.tiny_convolutions)),
    Case("Tiny perceptron", (1, 16), built(networks.tiny_perceptron)),
]


def count_operations(model: Path, feeds: Feeds) -> float:
    """Two for each multiply-add in the convolutions and matrix products, as the model has them."""
    options = sessions.unoptimised_options()
    options.enable_profiling = True
    with tempfile.TemporaryDirectory() as folder:
        options.profile_file_prefix = str(Path(folder) / "profile")
        session = sessions.load(model, options)
        session.run(None, feeds)
        events = json.loads(Path(session.end_profiling()).read_text(encoding="utf-8"))

    # The profile leaves out the shapes of weights that the runtime has packed.
    graph = onnx.load(model).graph
    constants = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            constants[node.output[0]] = list(node.attribute[0].t.dims)
    filters = {
        f"{node.name}_kernel_time": constants[node.input[1]]
        for node in graph.node
        if node.op_type in ("Conv", "ConvTranspose")
    }

    total = 0
    for event in events:
        details = event.get("args", {})
        op = details.get("op_name")
        if op in ("Conv", "ConvTranspose", "MatMul", "Gemm"):
            first = details["input_type_shape"][0]["float"]
            result = details["output_type_shape"][0]["float"]
            depth = math.prod(filters[event["name"]][1:]) if op.startswith("Conv") else first[-1]
            total += 2 * depth * math.prod(first if op == "ConvTranspose" else result)
    return total

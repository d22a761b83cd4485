"""Quantise a float32 file with ONNX Runtime's own tools, which are slow to import."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx

from bench.models.inputs import Inputs

CALIBRATION_SAMPLES = 8


def to_float16(original: Path, path: Path) -> None:
    """With float32 inputs and outputs, as the hub's model_fp16.onnx files have."""
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = convert_float_to_float16(onnx.load(original), keep_io_types=True)
    OnnxModel(model).save_model_to_file(str(path))  # which puts the new casts in order


def to_dynamic_int8(original: Path, path: Path) -> None:
    from onnxruntime import quantization

    quantization.quantize_dynamic(original, path, weight_type=quantization.QuantType.QInt8)


def to_static_int8(original: Path, path: Path, inputs: Inputs, length: int) -> None:
    """As QDQ, with a scale for each channel and unsigned activations."""
    from onnxruntime import quantization

    random = np.random.default_rng(1)
    samples = (inputs(random, length) for _ in range(CALIBRATION_SAMPLES))
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder) / "prepared.onnx"
        quantization.quant_pre_process(original, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            path,
            SimpleNamespace(get_next=lambda: next(samples, None)),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )

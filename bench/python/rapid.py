"""RapidOCR on either package's InferenceSession, with nothing else changed."""

from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from rapidocr import RapidOCR
from rapidocr.inference_engine.onnxruntime import main as its_onnxruntime_code

from bench.ocr.rapid import model_settings


def make_engine(models: Path, package: ModuleType, warm_up: Path) -> Any:
    with mock.patch.object(its_onnxruntime_code, "InferenceSession", package.InferenceSession):
        engine = RapidOCR(params={"Global.log_level": "critical", **model_settings(models)})
        engine(warm_up)  # it makes its sessions on first use
    return engine

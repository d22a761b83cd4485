"""Models with their inputs, the same in every table that compares runtimes."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common import asset, minilm

Feeds = dict[str, NDArray[Any]]


def token_feeds(random: np.random.Generator, shape: tuple[int, ...]) -> Feeds:
    return {
        "input_ids": random.integers(1000, 20000, shape),
        "attention_mask": np.ones(shape, np.int64),
        "token_type_ids": np.zeros(shape, np.int64),
    }


def workloads() -> dict[str, tuple[Path, Feeds]]:
    random = np.random.default_rng(0)
    return {
        "MiniLM-L6, 128 tokens": (minilm(), token_feeds(random, (1, 128))),
        "PP-OCRv4 recogniser, 48 × 320": (
            asset("ocr-v4/ch_PP-OCRv4_rec_infer.onnx"),
            {"x": random.random((1, 3, 48, 320), np.float32)},
        ),
    }

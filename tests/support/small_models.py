"""Tiny models for the Python package's tests, written in ONNX's text syntax."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def parse(text, opset=19):
    header = f'<ir_version: 9, opset_import: ["": {opset}, "ai.onnx.ml": 3, "mortar.examples": 1]>'
    return onnx.parser.parse_model(header + text).SerializeToString()


def identity(declared):
    return parse(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")


ADD = parse("g (float[rows,2] a, float[rows,2] b) => (float[rows,2] sum) { sum = Add(a, b) }")
TWO_OUTPUTS = parse("g (float[n] x) => (float[n] neg, float[n] abs) { neg = Neg(x) abs = Abs(x) }")

# Counts to `steps`, which takes about a microsecond each.
COUNT = parse("""
    g (int64 steps) => (float total) <float zero = {0}, bool yes = {1}> {
      total = Loop(steps, yes, zero) <body = b (int64 i, bool go, float n) => (bool on, float m) {
        on = Identity(go)
        one = Constant<value_float = 1.0>()
        m = Add(n, one)
      }>
    }""")
FOREVER = {"steps": np.array(2**60)}


def convolution():
    """Wide enough for fast-cpu to take it."""
    model = onnx.load_from_string(
        parse("g (float[n,32,24,24] x) => (float[n,32,22,22] y) { c = Conv(x, w) y = Relu(c) }")
    )
    weights = np.random.default_rng(0).normal(size=(32, 32, 3, 3)).astype(np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    model.producer_name = "tests"
    helper.set_model_props(model, {"labels": "猫,dog"})
    return model.SerializeToString()


CONVOLUTION = convolution()
IMAGES = np.random.default_rng(1).normal(size=(2, 32, 24, 24)).astype(np.float32)

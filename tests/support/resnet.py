"""timm's ResNet-18 as an ONNX model, made from its published weights without PyTorch."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def read_safetensors(path):
    contents = path.read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    return {
        name: np.frombuffer(
            contents, np.float32, int(np.prod(entry["shape"])), start + entry["data_offsets"][0]
        ).reshape(entry["shape"])
        for name, entry in json.loads(contents[8:start]).items()
        if entry.get("dtype") == "F32"
    }


def resnet18(weights):
    nodes = []

    def add(operator, *inputs, **attributes):
        nodes.append(helper.make_node(operator, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def convolve(x, convolution, norm, stride):
        pad = weights[f"{convolution}.weight"].shape[-1] // 2
        y = add("Conv", x, f"{convolution}.weight", strides=[stride] * 2, pads=[pad] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return add("BatchNormalization", y, *(f"{norm}.{part}" for part in parts))

    x = add("Relu", convolve("image", "conv1", "bn1", 2))
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{index}." for layer in range(1, 5) for index in range(2)):
        shrinks = f"{block}downsample.0.weight" in weights
        y = add("Relu", convolve(x, f"{block}conv1", f"{block}bn1", 2 if shrinks else 1))
        if shrinks:
            x = convolve(x, f"{block}downsample.0", f"{block}downsample.1", 2)
        x = add("Relu", add("Add", x, convolve(y, f"{block}conv2", f"{block}bn2", 1)))
    x = add("Gemm", add("Flatten", add("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["n", 3, 224, 224])],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, ["n", 1000])],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])

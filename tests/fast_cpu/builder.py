"""Write ONNX graphs with seeded random weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

Shape = Sequence[int | str] | None


class Builder:
    """Each method adds to the graph and returns the name of the new tensor."""

    def __init__(self, seed: int = 0, opset: int = 17) -> None:
        self.random = np.random.default_rng(seed)
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []

    def constant(self, value: ArrayLike, dtype: type = np.float32) -> str:
        name = f"constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def weights(self, *shape: int, deviation: float = 1.0) -> str:
        return self.constant(self.random.standard_normal(shape, np.float32) * deviation)

    def op_with_outputs(
        self, op: str, count: int, *inputs: str | float, **attributes: Any
    ) -> list[str]:
        """A number among the inputs becomes a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        name = f"{op}{len(self.nodes)}"
        outputs = [f"{name}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(op, names, outputs, name, **attributes))
        return outputs

    def op(self, op: str, *inputs: str | float, **attributes: Any) -> str:
        return self.op_with_outputs(op, 1, *inputs, **attributes)[0]

    def conv(
        self, x: str, inputs: int, outputs: int, size: int = 1, stride: int = 1, group: int = 1
    ) -> str:
        """With the padding that keeps the size, and a batch norm folded in as exporters do."""
        deviation = (1.5 * group / (inputs * size * size)) ** 0.5
        return self.op(
            "Conv",
            x,
            self.weights(outputs, inputs // group, size, size, deviation=deviation),
            self.weights(outputs, deviation=0.1),
            strides=[stride, stride],
            pads=[size // 2] * 4,
            group=group,
        )

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        weights = self.weights(outputs, inputs, deviation=inputs**-0.5)
        return self.op("Gemm", x, weights, self.weights(outputs, deviation=0.1), transB=1)

    def model(self, inputs: Mapping[str, Shape], outputs: Sequence[str]) -> onnx.ModelProto:
        """The inputs are float32."""
        graph = helper.make_graph(
            self.nodes,
            "graph",
            [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
                for name, shape in inputs.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            self.initializers,
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

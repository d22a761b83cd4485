"""Write ONNX graphs with seeded random weights."""

import random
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
        """A number among the inputs becomes a constant. `op` may start with its domain."""
        domain, _, op = op.rpartition(".")
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        name = f"{op}{len(self.nodes)}"
        outputs = [f"{name}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(op, names, outputs, name, domain=domain, **attributes))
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

    def model(
        self, inputs: Mapping[str, Shape | np.ndarray], outputs: Sequence[str]
    ) -> onnx.ModelProto:
        """A shape declares floats. An array declares its type and its rank, with open sizes."""

        def declare(name: str, given: Shape | np.ndarray) -> onnx.ValueInfoProto:
            if not isinstance(given, np.ndarray):
                return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, given)
            kind = helper.np_dtype_to_tensor_dtype(given.dtype)
            return helper.make_tensor_value_info(name, kind, [None] * given.ndim)

        graph = helper.make_graph(
            self.nodes,
            "graph",
            [declare(name, given) for name, given in inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            self.initializers,
        )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


class RandomBuilder(Builder):
    """Its `build` gives a model to run on `feeds`. The provider may leave only `may_leave`."""

    opsets: Sequence[int] = (13, 17, 21)
    may_leave: Sequence[str] = ()

    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.pick = self.dice.choice
        super().__init__(seed, self.pick(self.opsets))
        self.feeds: dict[str, np.ndarray] = {}

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def feed(self, value: ArrayLike, dtype: type = np.float32) -> str:
        name = f"input{len(self.feeds)}"
        self.feeds[name] = np.array(value, dtype)
        return name

    def mean(self, name: str, *axes: int, **attributes: Any) -> str:
        if self.opset >= 18:
            return self.op("ReduceMean", name, self.integers(*axes), **attributes)
        return self.op("ReduceMean", name, axes=axes, **attributes)

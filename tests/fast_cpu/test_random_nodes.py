"""Single nodes with seeded random attributes and old opsets. Whatever stock runs must agree."""

import numpy as np
import pytest

from tests.fast_cpu import checks
from tests.fast_cpu.builder import RandomBuilder


class RandomNode(RandomBuilder):
    opsets = (9, 10, 11, 12, 13, 18, 19, 22)

    def some(self, count, *choices):
        return [self.pick(choices) for _ in range(count)]

    def data(self, *shape):
        return self.feed(self.random.uniform(-1, 1, shape))

    def any_data(self):
        shape = self.some(self.pick([1, 2, 3, 4]), 1, 2, 3, 4, 6)
        return self.data(*shape), shape

    def axes(self, rank):
        chosen = self.dice.sample(range(rank), self.dice.randint(1, rank))
        return [axis - rank * (self.opset >= 11 and self.chance(0.4)) for axis in chosen]

    def listed(self, op, since, x, outputs=1, **lists):
        """The lists were attributes before that opset, and are inputs from it on."""
        if self.opset < since:
            return self.op_with_outputs(op, outputs, x, **lists)
        return self.op_with_outputs(op, outputs, x, *(self.integers(*v) for v in lists.values()))

    def window(self, axes):
        attributes = {
            "kernel_shape": self.some(axes, 1, 2, 3, 4),
            "strides": self.some(axes, 1, 2, 3, 4),
        }
        if self.chance(0.3):
            return {**attributes, "auto_pad": self.pick(["VALID", "SAME_UPPER", "SAME_LOWER"])}
        return {**attributes, "pads": self.some(2 * axes, 0, 0, 1, 2, 3)}

    def pool(self):
        axes, op = self.pick([1, 2]), self.pick(["MaxPool", "AveragePool"])
        attributes = self.window(axes)
        if self.opset >= 10:
            attributes["ceil_mode"] = self.pick([0, 1])
        if op == "AveragePool":
            attributes["count_include_pad"] = self.pick([0, 1])
        x = self.data(2, self.pick([1, 3, 16]), *self.some(axes, 1, 2, 3, 5, 8, 9))
        return [self.op(op, x, **attributes)]

    def convolution(self):
        axes, group = self.pick([1, 2]), self.pick([1, 1, 2, 3])
        attributes = {**self.window(axes), "group": group, "dilations": self.some(axes, 1, 1, 2, 3)}
        inputs, outputs = self.some(2, 1, 2, 5, 8)
        x = self.data(2, group * inputs, *self.some(axes, 1, 1, 2, 3, 5, 9, 14))
        op, shape = "Conv", (group * outputs, inputs)
        if self.chance(0.6):
            op, shape = "ConvTranspose", (group * inputs, outputs)
            attributes["output_padding"] = list(map(self.dice.randrange, attributes["strides"]))
        weights = self.weights(*shape, *attributes["kernel_shape"])
        return [self.op(op, x, weights, self.weights(group * outputs), **attributes)]

    def resize(self):
        sides = self.some(self.pick([1, 2, 2, 3]), 1, 2, 3, 5, 7, 12)
        front = self.pick([[], [2, 3], [2, 3], [1, 1]])
        x, mode = self.data(*front, *sides), self.pick(["nearest", "linear"])
        scales = [1] * len(front) + self.some(len(sides), 0.4, 0.5, 0.75, 1, 1.2, 1.5, 2, 3, 10 / 3)
        if self.opset < 11:
            op = "Upsample" if self.opset < 10 else "Resize"
            return [self.op(op, x, self.constant(np.maximum(scales, 1)), mode=mode)]
        nothing = self.constant([]) if self.opset < 13 else ""
        operands = [nothing, self.constant(scales)]
        if self.chance(0.5):
            operands = [
                nothing,
                nothing,
                self.integers(*front, *self.some(len(sides), 1, 2, 5, 9, 12)),
            ]
        attributes = {
            "mode": self.pick([mode, mode, "cubic"]),
            "nearest_mode": self.pick(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]),
            "coordinate_transformation_mode": self.pick(
                ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
            ),
        }
        if attributes["mode"] == "cubic":
            attributes.update(
                exclude_outside=self.pick([0, 1]), cubic_coeff_a=self.pick([-0.5, -0.75])
            )
        return [self.op("Resize", x, *operands, **attributes)]

    def pad(self):
        x, shape = self.any_data()
        pads, mode = (
            self.some(2 * len(shape), 0, 0, 0, 1, 2, -1),
            self.pick(["constant", "reflect", "edge"]),
        )
        if self.opset < 11:
            return [self.op("Pad", x, pads=pads, mode=mode, value=1.5)]
        return [self.op("Pad", x, self.integers(*pads), 1.5, mode=mode)]

    def slice(self):
        x, shape = self.any_data()
        axes = self.axes(len(shape))
        starts, ends = (
            self.some(len(axes), 0, 1, 3, -1, -2, -7, 7, 2**31 - 1, 2**63 - 1, -(2**63))
            for _ in range(2)
        )
        steps = {"steps": self.some(len(axes), 1, 2, -1, -3)} if self.opset >= 10 else {}
        return self.listed("Slice", 10, x, starts=starts, ends=ends, axes=axes, **steps)

    def rearrangement(self):
        x, shape = self.any_data()
        ones = [axis for axis, size in enumerate(shape) if size == 1]
        even = {"num_outputs": 3} if self.opset >= 18 else {}
        forms = [
            lambda: self.listed("Unsqueeze", 13, x, axes=self.axes(len(shape) + 1)),
            lambda: self.listed("Squeeze", 13, x, **({"axes": ones[:1]} if ones else {})),
            lambda: self.listed("Split", 13, x, 2, split=[1, shape[0] - 1]),
            lambda: self.op_with_outputs("Split", 3, x, axis=self.axes(len(shape))[0], **even),
            lambda: [self.op("Flatten", x, axis=self.axes(len(shape))[0])],
        ]
        return self.pick(forms)()

    def reduction(self):
        x, shape = self.any_data()
        axes = self.axes(len(shape))
        forms = [
            lambda: self.listed("ReduceSum", 13, x, axes=axes),
            lambda: self.listed("ReduceMean", 18, x, axes=axes),
            lambda: [self.op("ReduceMean", x, keepdims=self.pick([0, 1]))],
            lambda: [self.op("Softmax", x, axis=axes[0])],
        ]
        return self.pick(forms)()


@pytest.mark.parametrize(
    "kind", ["pool", "convolution", "resize", "pad", "slice", "rearrangement", "reduction"]
)
def test_a_random_node_agrees_with_stock(kind, seeds=range(300)):
    compared, failures = 0, []
    for seed in seeds:
        net = RandomNode(seed)
        outputs = getattr(net, kind)()
        model = net.model(net.feeds, outputs)
        try:
            expected = checks.stock_session(model).run(None, net.feeds)
        except Exception:  # The runtime's errors have no common base.
            continue
        try:
            session = checks.fast_session(model, optimises=False)
            if not checks.operators(session, taken=False):
                checks.assert_close(session.run(None, net.feeds), expected)
                compared += 1
        except Exception as error:
            failures.append(f"seed {seed}: {error}")
    assert not failures, "\n".join(failures)
    assert compared > len(seeds) / 4

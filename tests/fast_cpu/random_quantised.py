"""Seeded random graphs of quantised models."""

import numpy as np

from tests.fast_cpu.builder import RandomBuilder


class QuantisedBuilder(RandomBuilder):
    opsets = (13, 19, 21)

    def bytes(self, dtype, *shape, spread=128):
        centre = 128 if dtype is np.uint8 else 0
        return self.random.integers(centre - spread, centre + spread, shape).astype(dtype)

    def window(self, axes):
        def some(*choices, count=axes):
            return [self.pick(choices) for _ in range(count)]

        if self.chance(0.3):
            return {"kernel_shape": [1] * axes}
        return {
            "kernel_shape": some(1, 2, 3, 3, 5),
            "strides": some(1, 1, 2, 3),
            "dilations": some(1, 1, 2),
            "pads": some(4, 4, 5, count=axes) + some(4, 4, 5, count=axes),
        }

    def channels(self, group=1):
        return group * self.pick([1, 3, 8, 16, 17, 40, 64, 70, 128][: 9 if group == 1 else 5])

    def image(self, channels, axes, is_large):
        sides = [300, 900] if axes == 1 else [40, 70]
        size = [self.pick(sides if is_large else [1, 2, 5, 9, 14]) for _ in range(axes)]
        return self.feed(self.random.uniform(-1, 1, (self.pick([1, 1, 2]), channels, *size)))


class RandomStatic(QuantisedBuilder):
    """QDQ networks. Every scale is a power of two, so float32 is exact and a step is a fault."""

    def __init__(self, seed, is_large=False):
        super().__init__(seed)
        self.is_large = is_large
        self.kind = self.pick([np.uint8, np.uint8, np.int8])

    def requantised(self, x, scale=1 / 32):
        how = self.constant(scale), self.constant(self.bytes(self.kind, spread=100), self.kind)
        stored = self.op("QuantizeLinear", x, *how)
        return lambda: self.op("DequantizeLinear", stored, *how)

    def layer_weights(self, shape, axis):
        kind, outputs = self.pick([np.int8, np.int8, np.uint8]), shape[axis]
        spread, count = self.pick([60, 128]), self.pick([(), (outputs,)])
        depth = np.prod(shape) / outputs
        scales = 2.0 ** (self.random.integers(1, 3, count) - np.ceil(np.log2(spread * depth**0.5)))
        zeros = self.bytes(kind, *count, spread=self.pick([1, 9]))
        integers = self.constant(self.bytes(kind, *shape, spread=spread), kind)
        weights = self.op(
            "DequantizeLinear",
            integers,
            self.constant(scales),
            self.constant(zeros, kind),
            axis=axis,
        )
        steps = self.constant(self.random.integers(-999, 999, outputs), np.int32)
        return weights, self.op("DequantizeLinear", steps, self.constant(scales / 32), axis=0)

    def activated(self, x):
        forms = [lambda: x, lambda: self.op("Relu", x), lambda: self.op("Clip", x, -0.3, 1.1)]
        return self.requantised(self.pick(forms)(), self.pick([1 / 32, 1 / 64]))

    def convolved(self, x, inputs, outputs, group, window):
        shape = (outputs, inputs // group, *window["kernel_shape"])
        return self.activated(
            self.op("Conv", x(), *self.layer_weights(shape, 0), group=group, **window)
        )

    def build(self):
        axes, group = self.pick([1, 2, 2]), self.pick([1, 1, 1, 2])
        channels = self.channels(group)
        x = self.requantised(self.image(channels, axes, self.is_large))
        same = {"kernel_shape": [3] * axes, "pads": [1] * 2 * axes}
        for _ in range(self.pick([1, 2, 3])):
            step = self.pick(["conv", "conv", "residual", "depthwise", "pool"])
            if step == "conv":
                outputs = self.channels(group)
                x, channels = (
                    self.convolved(x, channels, outputs, group, self.window(axes)),
                    outputs,
                )
            elif step == "residual":
                window = self.pick([same, {"kernel_shape": [1] * axes}])
                terms = [self.convolved(x, channels, channels, 1, window), x]
                self.dice.shuffle(terms)
                x = self.activated(self.op("Add", *(term() for term in terms)))
            elif step == "depthwise":
                x = self.convolved(x, channels, channels, channels, same)
            else:
                x = self.requantised(self.op("MaxPool", x(), **same))
        if self.chance(0.3):
            x = self.requantised(self.op("Transpose", x(), perm=[0, *range(2, 2 + axes), 1]))
            weights, bias = self.layer_weights((channels, self.channels()), 1)
            x = self.activated(
                self.op("Add", self.requantised(self.op("MatMul", x(), weights))(), bias)
            )
        return self.model(self.feeds, [x()])


class RandomDynamic(QuantisedBuilder):
    """One product of an input that is quantised in each run, and what exporters put after it."""

    def __init__(self, seed, is_large=False):
        super().__init__(seed)
        self.is_large = is_large

    def sums(self):
        """Returns them, their scale, and the shape of a value for each output."""
        # Stock's own products of larger signed weights saturate without VNNI.
        kind, spread = self.pick([(np.uint8, 128), (np.uint8, 50), (np.int8, 64)])
        axes, group = self.pick([0, 0, 1, 2]), self.pick([1, 1, 2])
        if axes == 0:
            inputs, outputs = self.pick([1, 6, 64, 200, 2100]), self.channels()
            rows = 700 if self.is_large else self.pick([1, 2, 7, 16, 33])
            x = self.feed(self.random.uniform(-1, 3, (*self.pick([(), (2,)]), rows, inputs)))
            op, shape, attributes, column = "MatMulInteger", (inputs, outputs), {}, (outputs,)
        else:
            inputs, outputs = self.channels(group), self.channels(group)
            if self.chance(0.15):
                group = outputs = inputs
            x, attributes = (
                self.image(inputs, axes, self.is_large),
                {**self.window(axes), "group": group},
            )
            op, shape = "ConvInteger", (outputs, inputs // group, *attributes["kernel_shape"])
            column = (outputs, *[1] * axes)
        stored, scale, zero = self.op_with_outputs("DynamicQuantizeLinear", 3, x)
        count = self.pick([(), column]) if axes == 0 else ()
        weights = self.constant(self.bytes(kind, *shape, spread=spread), kind)
        zeros = self.constant(self.bytes(kind, *count, spread=self.pick([1, 30])), kind)
        scales = self.op("Mul", scale, self.constant(self.random.uniform(1e-4, 1e-3, count)))
        return self.op(op, stored, weights, zero, zeros, **attributes), scales, column

    def build(self):
        x, scales, column = self.sums()
        if self.chance(0.3):
            x = self.op(
                "Add", x, self.constant(self.random.integers(-9999, 9999, column), np.int32)
            )
        outputs = [x] if self.chance(0.2) else []
        x = self.op("Mul", self.op("Cast", x, to=1), scales)
        for _ in range(self.pick([0, 1, 2, 3])):
            x = self.pick(
                [
                    lambda x: self.op("Add", self.weights(*column), x),
                    lambda x: self.op("Mul", x, self.weights(*column)),
                    lambda x: self.op("Mul", x, 0.125),
                    lambda x: self.op("Relu", x),
                    lambda x: self.op("com.microsoft.Gelu", x),
                    lambda x: self.op("Add", x, self.op("ConstantOfShape", self.op("Shape", x))),
                ]
            )(x)
        return self.model(self.feeds, [x, *outputs])

"""Seeded random networks on sequences of the shape [batch, channels, length], as in speech."""

from dataclasses import dataclass, replace

import numpy as np

from tests.fast_cpu.builder import RandomBuilder

CHANNELS = [1, 2, 6, 16, 17, 24, 32, 34, 40, 64, 72]


@dataclass(frozen=True)
class Signal:
    name: str
    channels: int
    length: int


class RandomSequences(RandomBuilder):
    opsets = (13, 18, 21, 23)

    def build(self):
        # Only long ones repay Winograd's method, and only the longest are streamed.
        length = self.dice.randint(
            *self.pick([(1, 12), (20, 90), (400, 900), (400, 900), (2500, 4000)])
        )
        shape = (self.pick([1, 1, 2, 3]) if length < 1000 else 1, self.pick(CHANNELS), length)
        signals = [Signal(self.feed(self.random.uniform(-1, 1, shape)), *shape[1:])]
        layers = [self.convolution] * 4 + [self.residual, self.normalise] * 2
        layers += [self.transposed, self.pool, self.pad, self.resize, self.snake, self.gate]
        layers += [self.as_flat_image, self.project]
        for _ in range(self.dice.randint(1, 5)):
            signals.append(
                self.pick(layers)(signals[-1] if self.chance(0.9) else self.pick(signals))
            )
        outputs = [x.name for x in signals[1:-1] if self.chance(0.15)] + [signals[-1].name]
        return self.model(self.feeds, outputs)

    def divisor(self, count):
        return self.pick([each for each in range(1, count + 1) if count % each == 0])

    def same_shape(self, x, op, *inputs, **attributes):
        return replace(x, name=self.op(op, x.name, *inputs, **attributes))

    def convolution(self, x):
        group = self.pick([1, 1, 1, 2 - x.channels % 2, x.channels, self.divisor(x.channels)])
        outputs = group * self.pick(CHANNELS[:9] if group < 3 else [1, 1, 2])
        taps = self.pick([1, 2, 3, 3, 4, 5, 6, 7, 7, 9, 10, 11, 16, 31])
        stride, dilation = self.pick([1, 1, 1, 2, 2, 3, 5]), self.pick([1, 1, 1, 2, 3, 5, 12])
        reach = (taps - 1) * dilation + 1
        pads = self.pick([[0, 0], [reach // 2] * 2, [reach - 1, 0], [1, reach + 2]])
        pads = [pads[0], max(pads[1], reach - x.length - pads[0])]
        inputs = x.channels // group
        weights = [self.weights(outputs, inputs, taps, deviation=(inputs * taps) ** -0.5)]
        weights += [self.weights(outputs, deviation=0.3)] * self.chance(0.7)
        attributes = {"strides": [stride], "dilations": [dilation], "pads": pads, "group": group}
        length = (x.length + sum(pads) - reach) // stride + 1
        return Signal(self.op("Conv", x.name, *weights, **attributes), outputs, length)

    def keeping_shape(self, x, outputs):
        taps, dilation = self.pick([1, 3, 5, 7, 11]), self.pick([1, 1, 3, 5])
        weights = self.weights(outputs, x.channels, taps, deviation=(x.channels * taps) ** -0.5)
        attributes = {"dilations": [dilation], "pads": [taps // 2 * dilation] * 2}
        name = self.op("Conv", x.name, weights, self.weights(outputs, deviation=0.3), **attributes)
        return Signal(name, outputs, x.length)

    def residual(self, x):
        y = self.keeping_shape(self.same_shape(x, "LeakyRelu", alpha=0.1), x.channels)
        activation = self.pick(["Relu", "Tanh"])
        if self.chance(0.5):
            return self.same_shape(self.same_shape(y, activation), "Add", x.name)
        return self.same_shape(self.same_shape(y, "Add", x.name), activation)

    def gate(self, x):
        both = self.keeping_shape(x, 2 * x.channels).name
        sizes = self.integers(x.channels, x.channels)
        first, second = self.op_with_outputs("Split", 2, both, sizes, axis=1)
        return replace(x, name=self.op("Mul", self.op("Tanh", first), self.op("Sigmoid", second)))

    def transposed(self, x):
        stride = self.pick([1, 2, 2, 3, 5, 8] if x.length < 1000 else [1, 2])
        taps, dilation = self.pick([1, 3, stride, 2 * stride, 2 * stride + 1]), self.pick([1, 1, 2])
        reach = (taps - 1) * dilation + 1
        pads = [self.dice.randint(0, (reach - 1) // 2) for _ in range(2)]
        extra = self.dice.randrange(stride) if self.chance(0.3) else 0
        group = self.pick([1, 1, x.channels, self.divisor(x.channels)])
        each = self.pick(CHANNELS[:7] if group == 1 else [1, 2])
        weights = self.weights(x.channels, each, taps, deviation=(x.channels // group) ** -0.5)
        attributes = {"strides": [stride], "dilations": [dilation], "pads": pads, "group": group}
        bias = self.weights(each * group)
        name = self.op("ConvTranspose", x.name, weights, bias, output_padding=[extra], **attributes)
        y = Signal(name, each * group, (x.length - 1) * stride + reach - sum(pads) + extra)
        if self.chance(0.3):
            return self.same_shape(y, "Add", self.weights(1, y.channels, y.length))
        return y

    def pool(self, x):
        size, stride = self.dice.randint(1, min(x.length, 6)), self.pick([1, 2, 3])
        pads = [self.dice.randrange(size) for _ in range(2)]
        op, attributes = self.pick(
            [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]
        )
        name = self.op(op, x.name, kernel_shape=[size], strides=[stride], pads=pads, **attributes)
        return Signal(name, x.channels, (x.length + sum(pads) - size) // stride + 1)

    def normalise(self, x):
        op, kind = self.op, self.pick(["instance", "groups", "rms", "layer"])
        affine = [self.weights(x.channels) for _ in range(2)]
        if kind == "instance":
            return self.same_shape(x, "InstanceNormalization", *affine, epsilon=0.01)
        groups = self.divisor(x.channels)
        if kind == "groups" and self.opset >= 21:
            return self.same_shape(
                x, "GroupNormalization", *affine, num_groups=groups, epsilon=0.01
            )
        if kind == "groups":
            plain = self.constant(np.ones(groups)), self.constant(np.zeros(groups))
            y = op("Reshape", x.name, self.integers(0, groups, -1))
            y = op("InstanceNormalization", y, *plain, epsilon=0.01)
            y = op("Mul", op("Reshape", y, op("Shape", x.name)), self.weights(x.channels, 1))
            return replace(x, name=op("Add", y, self.weights(x.channels, 1)))
        if (kind == "layer" and self.opset >= 17) or self.opset >= 23:
            y = op("Transpose", x.name, perm=[0, 2, 1])
            if kind == "layer":
                y = op("LayerNormalization", y, *affine, epsilon=0.01)
            else:
                y = op("RMSNormalization", y, affine[0], epsilon=0.01)
            return replace(x, name=op("Transpose", y, perm=[0, 2, 1]))
        axis = self.pick([1, 2, -1])
        y = op("Sub", x.name, self.mean(x.name, axis)) if kind == "layer" else x.name
        root = op("Sqrt", op("Add", self.mean(op("Pow", y, 2.0), axis), 0.01))
        y = op("Div", y, root) if self.chance(0.5) else op("Mul", y, op("Reciprocal", root))
        return replace(x, name=op("Mul", self.weights(x.channels, 1), y))

    def pad(self, x):
        before, after = (self.dice.randint(0, min(x.length - 1, 9)) for _ in range(2))
        mode = self.pick(["constant", "reflect", "edge"])
        name = self.op("Pad", x.name, self.integers(0, 0, before, 0, 0, after), mode=mode)
        return Signal(name, x.channels, x.length + before + after)

    def resize(self, x):
        scale = self.pick([0.25, 0.5] if x.length > 1000 else [1.5, 2, 3] + [0.5] * (x.length > 1))
        name = self.op(
            "Resize",
            x.name,
            "",
            self.constant([1, 1, scale]),
            mode=self.pick(["nearest", "linear"]),
            nearest_mode=self.pick(["floor", "round_prefer_floor"]),
            coordinate_transformation_mode=self.pick(["asymmetric", "half_pixel"]),
        )
        return Signal(name, x.channels, int(x.length * scale))

    def snake(self, x):
        rate = self.constant(self.random.uniform(0.5, 2, (1, x.channels, 1)))
        wave = self.op(self.pick(["Sin", "Cos"]), self.op("Mul", rate, x.name))
        term = self.op("Mul", self.op("Reciprocal", rate), self.op("Pow", wave, 2.0))
        return self.same_shape(x, "Add", term)

    def as_flat_image(self, x):
        """Paddle writes a convolution of a sequence as one of an image one pixel high."""
        taps, group = self.pick([1, 3, 7]), self.pick([1, x.channels])
        inputs = x.channels // group
        weights = self.weights(x.channels, inputs, 1, taps, deviation=(inputs * taps) ** -0.5)
        y = self.op("Unsqueeze", x.name, self.integers(2))
        y = self.op("Conv", y, weights, pads=[0, taps // 2] * 2, group=group)
        return replace(x, name=self.op("Squeeze", y, self.integers(2)))

    def project(self, x):
        outputs = self.pick(CHANNELS)
        weights = self.weights(x.channels, outputs, deviation=x.channels**-0.5)
        y = self.op("MatMul", self.op("Transpose", x.name, perm=[0, 2, 1]), weights)
        return Signal(self.op("Transpose", y, perm=[0, 2, 1]), outputs, x.length)

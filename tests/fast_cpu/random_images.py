"""Seeded random networks on images, which reach the corners of each operator."""

from dataclasses import dataclass, replace

from tests.fast_cpu.builder import RandomBuilder

CHANNELS = [1, 2, 3, 5, 8, 12, 16, 17, 24, 31, 32, 40, 48, 65, 72, 88]


@dataclass(frozen=True)
class Image:
    name: str
    channels: int
    height: int
    width: int

    @property
    def sides(self):
        return [self.height, self.width]


class RandomImages(RandomBuilder):
    may_leave = ("Softsign", "AveragePool", "MaxPool")

    def __init__(self, seed, largest_side=24):
        super().__init__(seed)
        self.largest_side = largest_side
        sides = [self.dice.randint(largest_side // 2, largest_side) for _ in range(2)]
        if self.chance(0.2):
            sides[self.pick([0, 1])] = self.pick([1, 2, 3])
        self.input = Image("x", self.pick(CHANNELS), *sides)
        self.images = [self.input]
        self.filters = {}
        shape = (1 + seed % 3, self.input.channels, *sides)
        self.feeds["x"] = self.random.uniform(-1, 1, shape).astype("float32")

    def build(self):
        layers = [self.convolution] * 5 + [self.activation, self.affine, self.merge] * 2
        layers += [self.transposed, self.pool, self.resize, self.excite, self.cut, self.turn]
        layers += [self.residual, self.normalise, self.attend, self.unsupported]
        self.images.append(self.convolution(self.input))
        for _ in range(self.dice.randint(1, 9)):
            x = self.images[-1] if self.chance(0.8) else self.pick(self.images)
            self.images.append(self.pick(layers)(x))
        inner = [image for image in self.images[1:-1] if self.chance(0.15)]
        outputs = dict.fromkeys(image.name for image in [self.images[1], *inner, self.images[-1]])
        if len(outputs) > 1 and self.chance(0.8):
            del outputs[self.images[1].name]
        sides = self.input.sides if self.chance(0.3) else ["h", "w"]
        return self.model({"x": ["n", self.input.channels, *sides]}, list(outputs))

    def same_shape(self, x, op, *inputs, **attributes):
        return replace(x, name=self.op(op, x.name, *inputs, **attributes))

    def filter(self, *shape, fan_in):
        """Layers of one shape often share their weights."""
        if shape not in self.filters or self.chance(0.3):
            self.filters[shape] = self.weights(*shape, deviation=fan_in**-0.5)
        return self.filters[shape]

    def window(self, x, sizes, dilates):
        """The attributes of a window that fits the image, and the sides of its result."""
        usual = self.chance(0.5)
        strides = [self.pick([1, 1, 2])] * 2 if usual else [self.pick([1, 2, 3]) for _ in sizes]
        if self.chance(0.15) and all(map(int.__le__, strides, sizes)):
            sides = [-(-side // stride) for side, stride in zip(x.sides, strides, strict=True)]
            return {"strides": strides, "auto_pad": self.pick(["SAME_UPPER", "SAME_LOWER"])}, sides
        dilations = [self.pick([1, 2]) if dilates and not usual else 1 for _ in sizes]
        pads = [size // 2 if usual else self.dice.randrange(size + dilates) for size in sizes * 2]
        sides = []
        for axis, side in enumerate(x.sides):
            reach = (sizes[axis] - 1) * dilations[axis] + 1
            while side + pads[axis] + pads[2 + axis] < reach:
                pads[axis if pads[axis] < pads[2 + axis] else 2 + axis] += 1
            sides.append((side + pads[axis] + pads[2 + axis] - reach) // strides[axis] + 1)
        extra = {"dilations": dilations} if dilates else {}
        return {"strides": strides, "pads": pads, **extra}, sides

    def sizes(self):
        if self.chance(0.7):
            return [self.pick([1, 3, 3, 3, 3, 5, 7, 9])] * 2
        return [self.dice.randint(1, 5) for _ in range(2)]

    def convolution(self, x):
        divisors = [count for count in range(1, x.channels + 1) if x.channels % count == 0]
        group = self.pick([1, 1, 1, x.channels, x.channels, self.pick(divisors)])
        outputs = self.pick(CHANNELS) if group == 1 else group * self.pick([1, 1, 1, 2, 3])
        sizes = self.sizes()
        attributes, sides = self.window(x, sizes, dilates=True)
        inputs = x.channels // group
        weights = self.filter(outputs, inputs, *sizes, fan_in=inputs * sizes[0] * sizes[1])
        bias = [self.weights(outputs, deviation=0.3)] if self.chance(0.7) else []
        name = self.op("Conv", x.name, weights, *bias, group=group, **attributes)
        return Image(name, outputs, *sides)

    def transposed(self, x):
        if max(x.sides) > self.largest_side:
            return self.pool(x)
        strides = [self.pick([1, 2, 2, 3]) for _ in range(2)]
        sizes = [stride + self.pick([0, 0, 1, 2]) for stride in strides]
        pads = [self.dice.randint(0, (size - 1) // 2) for size in sizes * 2]
        extra = [self.dice.randrange(stride) if self.chance(0.3) else 0 for stride in strides]
        sides = [
            (side - 1) * strides[axis] + sizes[axis] - pads[axis] - pads[2 + axis] + extra[axis]
            for axis, side in enumerate(x.sides)
        ]
        outputs = self.pick(CHANNELS[:9])
        weights = self.filter(x.channels, outputs, *sizes, fan_in=x.channels)
        attributes = {"strides": strides, "pads": pads, "output_padding": extra}
        name = self.op("ConvTranspose", x.name, weights, self.weights(outputs), **attributes)
        return Image(name, outputs, *sides)

    def pool(self, x):
        sizes = self.sizes()
        attributes, sides = self.window(x, sizes, dilates=False)
        op = self.pick(["MaxPool", "AveragePool"])
        if op == "AveragePool":
            attributes["count_include_pad"] = self.pick([0, 1])
        return Image(self.op(op, x.name, kernel_shape=sizes, **attributes), x.channels, *sides)

    def resize(self, x):
        choices = [0.5, 1] if max(x.sides) > self.largest_side else [0.5, 1, 1.5, 2, 2, 3]
        scales = [self.pick(choices) if side > 1 else 2 for side in x.sides]
        name = self.op(
            "Resize",
            x.name,
            "",
            self.constant([1, 1, *scales]),
            mode=self.pick(["nearest", "linear"]),
            nearest_mode=self.pick(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]),
            coordinate_transformation_mode=self.pick(
                ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
            ),
        )
        return Image(name, x.channels, int(x.height * scales[0]), int(x.width * scales[1]))

    def activation(self, x):
        op, name = self.op, x.name

        def tanh_gelu():
            cubic = op("Add", name, op("Mul", op("Pow", name, 3.0), 0.044715))
            gate = op("Add", op("Tanh", op("Mul", cubic, 0.7978845608)), 1.0)
            return op("Mul", op("Mul", name, 0.5), gate)

        def erf_gelu():
            gate = op("Add", op("Erf", op("Div", name, 2**0.5)), 1.0)
            return op("Mul", op("Mul", name, gate), 0.5)

        simple = ["Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "Erf", "Abs", "Neg"]
        simple += ["HardSwish"] * (self.opset >= 14) + ["Gelu"] * (self.opset >= 20)
        forms = [
            tanh_gelu,
            erf_gelu,
            lambda: op("Div", op("Mul", name, op("Clip", op("Add", name, 3.0), 0.0, 6.0)), 6.0),
            lambda: op("Mul", op("HardSigmoid", name, alpha=0.25), name),
            lambda: op("Mul", name, op("Sigmoid", op("Mul", name, self.pick([1.0, 1.702])))),
            lambda: op("Clip", name, -0.5, 1.5),
            lambda: op("PRelu", name, self.weights(x.channels, 1, 1)),
            lambda: op("Sqrt", op("Exp", op("Min", name, 2.0))),
        ]
        return replace(
            x, name=self.pick(forms)() if self.chance(0.5) else op(self.pick(simple), name)
        )

    def affine(self, x):
        if self.chance(0.25):
            variance = self.constant(self.random.uniform(0.5, 2, x.channels))
            statistics = [self.weights(x.channels) for _ in range(3)]
            return self.same_shape(x, "BatchNormalization", *statistics, variance)
        shape = self.pick([[], [1], [x.channels, 1, 1], [1, x.channels, 1, 1], [x.width], x.sides])
        operands = [x.name, self.constant(self.random.uniform(0.5, 2, shape))]
        op = self.pick(["Add", "Sub", "Mul", "Div"])
        if op != "Div":
            self.dice.shuffle(operands)
        return replace(x, name=self.op(op, *operands))

    def merge(self, x):
        other = self.pick([image for image in self.images if image.sides == x.sides])
        if other.channels in (x.channels, 1) and other != x and self.chance(0.7):
            return self.same_shape(x, self.pick(["Add", "Sub", "Mul", "Max"]), other.name)
        axis = self.pick([1, 1, 2, 3]) if other.channels == x.channels else 1
        dims = [x.channels, *x.sides]
        dims[axis - 1] += [other.channels, *other.sides][axis - 1]
        return Image(self.op("Concat", x.name, other.name, axis=axis), *dims)

    def residual(self, x):
        y = replace(x, name=self.conv(x.name, x.channels, x.channels, self.pick([1, 3])))
        if self.chance(0.5):
            return self.same_shape(self.activation(y), "Add", x.name)
        return self.activation(self.same_shape(y, "Add", x.name))

    def excite(self, x):
        if self.chance(0.5):
            x = replace(x, name=self.conv(x.name, x.channels, 40), channels=40)
        gate = self.op("Relu", self.conv(self.op("GlobalAveragePool", x.name), x.channels, 6))
        gate = self.op(self.pick(["Sigmoid", "HardSigmoid"]), self.conv(gate, 6, x.channels))
        y = self.same_shape(x, "Mul", gate)
        return self.same_shape(y, "Add", x.name) if self.chance(0.5) else y

    def cut(self, x):
        dims = [x.channels, *x.sides]
        axis = self.dice.randrange(3)
        start, step = self.dice.randrange(dims[axis]), self.pick([1, 1, 2])
        if start > 0 and step == 1:
            sizes = self.integers(start, dims[axis] - start)
            name = self.op_with_outputs("Split", 2, x.name, sizes, axis=axis + 1)[1]
        else:
            bounds = (start - dims[axis], 1 << 40, axis + 1, step)
            name = self.op("Slice", x.name, *map(self.integers, bounds))
        dims[axis] = len(range(start, dims[axis], step))
        return Image(name, *dims)

    def turn(self, x):
        order = self.dice.sample(range(3), 3)
        name = self.op("Transpose", x.name, perm=[0, *(axis + 1 for axis in order)])
        return Image(name, *([x.channels, *x.sides][axis] for axis in order))

    def normalise(self, x):
        if self.chance(0.4):
            return self.same_shape(x, "Softmax", axis=self.pick([1, 2, 3, -1]))
        if self.chance(0.5):
            return self.same_shape(x, "Add", self.mean(x.name, *self.pick([[1], [2], [1, 2], [3]])))
        if self.opset >= 17 and x.width > 1 and self.chance(0.4):
            affine = [self.weights(x.width) for _ in range(self.pick([1, 2]))]
            return self.same_shape(x, "LayerNormalization", *affine, epsilon=0.1)
        centred = self.op("Sub", x.name, self.mean(x.name, -1))
        variance = self.op("Add", self.mean(self.op("Pow", centred, 2.0), -1), 0.1)
        y = replace(x, name=self.op("Div", centred, self.op("Sqrt", variance)))
        return self.same_shape(self.same_shape(y, "Mul", self.weights(x.width)), "Add", 0.5)

    def attend(self, x):
        """Self-attention between pixels, with shapes that the graph works out."""
        count = x.height * x.width
        if count > 400:
            return self.pool(x)
        heads, depth = self.pick([1, 2, 3]), self.pick([1, 8, 15, 32])
        shape = self.op("Shape", x.name)
        batch = self.op("Slice", shape, self.integers(0), self.integers(1))

        def reshape(name, *dims):
            return self.op("Reshape", name, self.op("Concat", batch, self.integers(*dims), axis=0))

        def project(name, inputs, outputs):
            return self.op("MatMul", name, self.filter(inputs, outputs, fan_in=inputs))

        tokens = self.op("Transpose", reshape(x.name, x.channels, count), perm=[0, 2, 1])
        query, key, value = (
            self.op(
                "Transpose",
                reshape(project(tokens, x.channels, heads * depth), count, heads, depth),
                perm=order,
            )
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scores = self.op("Div", self.op("MatMul", query, key), depth**0.5)
        if self.chance(0.5):
            mask = self.pick([[count], [count, 1], [heads, count, count]])
            scores = self.op("Add", scores, self.weights(*mask))
        scores = self.op("Softmax" if self.chance(0.7) else "Tanh", scores)
        mixed = self.op("Transpose", self.op("MatMul", scores, value), perm=[0, 2, 1, 3])
        mixed = project(reshape(mixed, count, heads * depth), heads * depth, x.channels)
        return replace(
            x, name=self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1]), shape)
        )

    def unsupported(self, x):
        return self.same_shape(x, "Softsign")

"""Seeded random encoder blocks, as exporters and the runtime's transformer optimiser spell them."""

import numpy as np
from onnx import TensorProto

from tests.fast_cpu.builder import RandomBuilder

LOWEST = float(np.finfo(np.float32).min)


class RandomTransformer(RandomBuilder):
    opsets = (14, 17, 20, 23, 24)

    def __init__(self, seed):
        super().__init__(seed)
        self.batch, self.length = (
            self.pick([1, 1, 2, 3]),
            self.pick([1, 2, 7, 16, 33, 50, 130, 197]),
        )
        self.heads, self.depth = self.pick([1, 2, 3, 4]), self.pick([4, 8, 15, 24, 32, 64])
        self.width = self.heads * self.depth
        self.hidden_score = self.pick([-np.inf, -1e4, LOWEST])
        # Beside -1e4 a score keeps three digits, so a row that it wholly hides has its own test.
        fewest = 0 if self.hidden_score != -1e4 and self.chance(0.25) else 1
        self.ends = [
            self.pick([fewest, self.dice.randint(1, self.length)]) for _ in range(self.batch)
        ]
        self.shown = np.arange(self.length) < np.array(self.ends)[:, None]

    def build(self):
        x = self.feed(self.random.standard_normal((self.batch, self.length, self.width)))
        self.mask = self.feed(self.shown, np.int64)
        self.extra_outputs = []
        spellings = [self.eager, self.eager, self.traced_sdpa, self.dynamo, self.merged_heads]
        spellings += [self.fused, self.multi_head] + [self.standard] * 3 * (self.opset >= 23)
        for _ in range(self.pick([1, 1, 2])):
            x = self.add_and_normalise(self.linear(self.pick(spellings)(x)), x)
            x = self.add_and_normalise(self.linear(self.widen(x), 2 * self.width), x)
        return self.model(self.feeds, [x, *self.extra_outputs])

    def matrix(self, inputs, outputs):
        return self.weights(inputs, outputs, deviation=inputs**-0.5)

    def linear(self, x, inputs=None, outputs=None):
        inputs, outputs = inputs or self.width, outputs or self.width
        bias = self.weights(outputs, deviation=0.2)
        if self.chance(0.8):
            operands = [bias, self.op("MatMul", x, self.matrix(inputs, outputs))]
            return self.op("Add", *self.dice.sample(operands, 2))
        rows = self.op("Reshape", x, self.integers(-1, inputs))
        rows = self.op("Gemm", rows, self.matrix(inputs, outputs), bias)
        return self.reshape_like(rows, x, outputs)

    def size(self, x, axis):
        if self.opset >= 15 and self.chance(0.5):
            return self.op("Shape", x, start=axis, end=axis + 1)
        size = self.op("Gather", self.op("Shape", x), self.constant(axis, np.int64))
        return self.op("Unsqueeze", size, self.integers(0))

    def reshape_like(self, y, x, *rest):
        """With the batch and the length of x."""
        shape = self.op("Concat", self.size(x, 0), self.size(x, 1), self.integers(*rest), axis=0)
        return self.op("Reshape", y, shape)

    def by_head(self, x):
        """Queries, keys and values, each [batch, heads, length, depth]."""
        if self.chance(0.25):
            all = self.linear(x, outputs=3 * self.width)
            all = self.reshape_like(all, x, 3, self.heads, self.depth)
            all = self.op("Transpose", all, perm=[2, 0, 3, 1, 4])
            return [self.op("Gather", all, self.constant(at, np.int64)) for at in range(3)]
        split = [self.reshape_like(y, x, self.heads, self.depth) for y in self.side_by_side(x)]
        return [self.op("Transpose", y, perm=[0, 2, 1, 3]) for y in split]

    def side_by_side(self, x):
        if self.chance(0.7):
            return [self.linear(x) for _ in range(3)]
        all = self.linear(x, outputs=3 * self.width)
        return self.op_with_outputs("Split", 3, all, self.integers(*[self.width] * 3), axis=-1)

    def join_heads(self, y, x):
        return self.reshape_like(self.op("Transpose", y, perm=[0, 2, 1, 3]), x, self.width)

    def flags(self, x, square=False):
        """True where a key is shown, in four axes."""
        flags = self.op("Unsqueeze", self.mask, self.integers(1, 2))
        flags = self.op("Cast", flags, to=TensorProto.BOOL)
        if square or self.chance(0.5):
            sizes = self.size(x, 0), self.integers(1), self.size(x, 1), self.size(x, 1)
            flags = self.op("Expand", flags, self.op("Concat", *sizes, axis=0))
        if self.chance(0.2):
            length = self.op("Squeeze", self.size(x, 1))
            places = self.op(
                "Range", self.constant(0, np.int64), length, self.constant(1, np.int64)
            )
            earlier = self.op("LessOrEqual", places, self.op("Unsqueeze", places, self.integers(1)))
            flags = self.op("And", flags, earlier)
        return flags

    def addend(self, x, square=False):
        flags = self.flags(x, square)
        if self.hidden_score == -np.inf or self.chance(0.5):
            return self.op("Where", flags, 0.0, self.hidden_score)
        hidden = self.op("Sub", 1.0, self.op("Cast", flags, to=TensorProto.FLOAT))
        return self.op("Mul", hidden, self.hidden_score)

    def masked(self, scores, x):
        if self.chance(0.2):
            scores = self.op("Add", scores, self.weights(1, self.heads, self.length, self.length))
        forms = [
            lambda: scores,
            lambda: self.op("Add", scores, self.addend(x)),
            lambda: self.op("Add", self.addend(x), scores),
            lambda: self.op("Max", self.op("Add", scores, self.addend(x)), LOWEST),
            lambda: self.op("Where", self.flags(x), scores, self.hidden_score),
            lambda: self.op("Where", self.op("Not", self.flags(x)), self.hidden_score, scores),
        ]
        return self.pick(forms)()

    def turned(self, keys):
        return self.op("Transpose", keys, perm=[0, 1, 3, 2])

    def eager(self, x):
        queries, keys, values = self.by_head(x)
        if self.chance(0.3):
            scores = self.op("MatMul", self.op("Mul", queries, self.depth**-0.5), self.turned(keys))
        elif self.chance(0.3):
            fused = "com.microsoft.FusedMatMul"
            scores = self.op(fused, queries, keys, transB=1, alpha=self.depth**-0.5)
        else:
            scores = self.op("Div", self.op("MatMul", queries, self.turned(keys)), self.depth**0.5)
        weights = self.op("Softmax", self.masked(scores, x), axis=self.pick([-1, 3]))
        if self.chance(0.2):
            self.extra_outputs.append(self.pick([scores, weights]))
        if self.chance(0.1):
            weights = self.op("Mul", weights, self.weights(self.heads, 1, 1))
        return self.join_heads(self.op("MatMul", weights, values), x)

    def safe_product(self, scores, values, x):
        weights = self.op("Softmax", self.masked(scores, x), axis=-1)
        if self.chance(0.6):
            weights = self.op("Where", self.op("IsNaN", weights), 0.0, weights)
        return self.join_heads(self.op("MatMul", weights, values), x)

    def traced_sdpa(self, x):
        """The scale comes from the shape, and half of it goes to each side."""
        queries, keys, values = self.by_head(x)
        depth = self.op("Cast", self.size(queries, 3), to=TensorProto.FLOAT)
        scale = self.op("Sqrt", self.op("Div", self.constant([1]), self.op("Sqrt", depth)))
        sides = (self.op("Mul", side, scale) for side in (queries, self.turned(keys)))
        return self.safe_product(self.op("MatMul", *sides), values, x)

    def dynamo(self, x):
        """The keys are turned as a stack of three axes."""
        queries, keys, values = self.by_head(x)
        stack = self.op("Concat", self.integers(-1), self.size(keys, 2), self.size(keys, 3), axis=0)
        back = self.op("Concat", *(self.size(keys, axis) for axis in (0, 1, 3, 2)), axis=0)
        keys = self.op("Transpose", self.op("Reshape", keys, stack), perm=[0, 2, 1])
        sides = (queries, self.op("Reshape", keys, back))
        sides = (self.op("Mul", side, self.constant([self.depth**-0.25])) for side in sides)
        return self.safe_product(self.op("MatMul", *sides), values, x)

    def merged_heads(self, x):
        """BART and Whisper keep the batch and the heads in one axis, except for the mask."""
        stack = self.integers(-1, self.length, self.depth)
        queries, keys, values = (self.op("Reshape", y, stack) for y in self.by_head(x))
        keys = self.op("Transpose", keys, perm=[0, 2, 1])
        scores = self.op("MatMul", self.op("Mul", queries, self.depth**-0.5), keys)
        scores = self.op("Reshape", scores, self.integers(-1, self.heads, self.length, self.length))
        scores = self.op(
            "Reshape", self.masked(scores, x), self.integers(-1, self.length, self.length)
        )
        y = self.op("MatMul", self.op("Softmax", scores), values)
        y = self.op("Reshape", y, self.integers(-1, self.heads, self.length, self.depth))
        return self.join_heads(y, x)

    def standard(self, x):
        mask = self.pick([self.flags, self.addend])(x, square=True) if self.chance(0.8) else ""
        scale = {"scale": 0.2} if self.chance(0.3) else {}
        if self.chance(0.5):
            return self.join_heads(self.op("Attention", *self.by_head(x), mask, **scale), x)
        heads = {"q_num_heads": self.heads, "kv_num_heads": self.heads}
        y = self.op("Attention", *self.side_by_side(x), mask, **heads, **scale)
        # ONNX infers a width of zero where it knows none.
        return self.reshape_like(y, x, self.width)

    def runtime_operands(self):
        """A mask, a bias for the scores, and the attributes."""
        square = np.repeat(self.shown[:, None], self.length, 1)
        mask = self.pick([None, self.shown, self.shown, square, self.ends])
        stack = self.pick([1, self.batch]), self.pick([1, self.heads])
        bias = self.weights(*stack, self.length, self.length) if self.chance(0.3) else ""
        attributes = {"num_heads": self.heads, **({"scale": 0.2} if self.chance(0.3) else {})}
        if self.hidden_score != -1e4:
            attributes["mask_filter_value"] = self.hidden_score
        return "" if mask is None else self.feed(mask, np.int32), bias, attributes

    def fused(self, x):
        mask, bias, attributes = self.runtime_operands()
        weights = (
            self.matrix(self.width, 3 * self.width),
            self.weights(3 * self.width, deviation=0.2),
        )
        return self.op("com.microsoft.Attention", x, *weights, mask, "", bias, **attributes)

    def multi_head(self, x):
        mask, bias, attributes = self.runtime_operands()
        shift = self.weights(3 * self.width, deviation=0.2) if self.chance(0.5) else ""
        operands = *self.side_by_side(x), shift, mask, bias
        return self.op("com.microsoft.MultiHeadAttention", *operands, **attributes)

    def widen(self, x):
        op = self.op
        y = op("MatMul", x, self.matrix(self.width, 2 * self.width))
        bias = self.weights(2 * self.width)
        if self.chance(0.4):
            return op(f"com.microsoft.{self.pick(['BiasGelu', 'FastGelu'])}", y, bias)
        y = op("Add", y, bias)
        if self.opset >= 20:
            return op("Gelu", y, approximate=self.pick(["none", "tanh"]))
        if self.chance(0.3):
            return op(f"com.microsoft.{self.pick(['Gelu', 'FastGelu', 'QuickGelu'])}", y)
        return op("Mul", op("Mul", y, op("Add", op("Erf", op("Div", y, 2**0.5)), 1.0)), 0.5)

    def add_and_normalise(self, y, x):
        op = self.op
        scale, shift = (
            self.constant(self.random.uniform(0.5, 1.5, self.width)),
            self.weights(self.width, deviation=0.2),
        )
        if self.chance(0.4):
            name, operands = self.pick(
                [("SkipLayer", [scale, shift]), ("SkipSimplifiedLayer", [scale])]
            )
            operands += [self.weights(self.width)] * self.chance(0.5)
            results = self.op_with_outputs(
                f"com.microsoft.{name}Normalization", 4, y, x, *operands, epsilon=1e-5
            )
            self.nodes[-1].output[1:3] = ["", ""]
            self.extra_outputs += [results[3]] * self.chance(0.3)
            return results[0]
        y = op("Add", y, x)
        if self.opset >= 17:
            return op("LayerNormalization", y, scale, shift)
        y = op("Sub", y, self.mean(y, -1))
        y = op("Div", y, op("Sqrt", op("Add", self.mean(op("Pow", y, 2.0), -1), 1e-5)))
        return op("Add", op("Mul", y, scale), shift)

"""Seeded random graphs of views, types and broadcasting, at any rank and with empty tensors.

Values are read again and again, and products and norms read the views, so that a fusion or a layout
that wrongly counts on having a tensor to itself shows.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from onnx import helper, numpy_helper

from tests.fast_cpu.builder import RandomBuilder

NUMBERS = [np.float32, np.int32, np.int64]
CASTABLE = [*NUMBERS, np.int8, np.uint8, np.bool_]
MOST_ELEMENTS = 60_000


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    kind: type = np.float32
    is_exact: bool = True  # so that comparing or rounding it gives the same in any engine

    @property
    def rank(self):
        return len(self.shape)


class RandomViews(RandomBuilder):
    opsets = (14, 18, 21)
    may_leave = ("Softsign",)

    def __init__(self, seed, is_large=False):
        """Large tensors are streamed through rings, and shared between threads."""
        super().__init__(seed)
        self.is_large = is_large

    def build(self):
        self.sizes = [1, 1, 2, 3, 4, 5, 6, 17, 40] + [0] * self.chance(0.2)
        kind = np.float32 if self.chance(0.6) else self.pick([*CASTABLE, np.float16])
        shape = self.some_shape(self.pick([0, 1, 2, 3, 3, 4, 4, 5]))
        if self.is_large:
            shape = self.pick([(1500, 120), (2, 700, 130), (1, 24, 90, 80), (2, 100, 50, 16)])
        self.values = [self.fresh(shape, kind, is_input=True)]
        steps = [self.transpose, self.reshape, self.slice, self.arithmetic] * 2
        steps += [self.expand, self.tile, self.gather, self.concat, self.split, self.pad]
        steps += [self.squeeze, self.where, self.cast, self.compare, self.activate, self.reduce]
        steps += [self.multiply, self.multiply, self.normalise, self.convolve, self.from_shape]
        for _ in range(self.dice.randint(2, 16)):
            x = self.values[-1] if self.chance(0.75) else self.pick(self.values)
            fits = math.prod(size or 1 for size in x.shape) <= MOST_ELEMENTS * (
                1 + 6 * self.is_large
            )
            self.values.append((fits and self.pick(steps)(x)) or self.slice(x) or self.transpose(x))
        read = {name for node in self.nodes for name in node.input}
        outputs = [x.name for x in self.values[1:] if x.name not in read or self.chance(0.1)]
        if self.chance(0.2):
            outputs.append(self.op("Identity", self.pick(self.values).name))
        return self.model(self.feeds, outputs)

    def some_shape(self, rank):
        return tuple(
            self.pick(self.sizes if rank < 4 else self.sizes[:7] + self.sizes[9:])
            for _ in range(rank)
        )

    def fresh(self, shape, kind=np.float32, is_input=False):
        numbers = self.random.integers(-8, 9, shape)
        numbers = (
            numbers / 4
            if np.dtype(kind).kind == "f"
            else numbers > 0
            if kind is np.bool_
            else numbers
        )
        add = self.feed if is_input or self.chance(0.5) else self.constant
        return Value(add(np.asarray(numbers).astype(kind), kind), tuple(shape), kind)

    def viewed(self, shape, kind=np.float32):
        """A new tensor of this shape, in any layout."""
        order = self.dice.sample(range(len(shape)), len(shape))
        x = self.fresh([shape[axis] for axis in order], kind)
        return self.transpose(x, np.argsort(order).tolist()) if shape else x

    def partner(self, x, kind=None):
        """Something that broadcasts with x."""
        kind = kind or x.kind
        equals = [
            y for y in self.values if y.kind is kind and y.shape == x.shape[x.rank - y.rank :]
        ]
        if equals and self.chance(0.5):
            return self.pick(equals)
        grown = [
            self.pick([1, 1, 3]) if size == 1 else self.pick([size, size, 1]) for size in x.shape
        ]
        return self.viewed(self.pick([grown, grown[1:], grown[-1:], [], [1], [2, *grown]]), kind)

    def axis(self, x):
        return self.dice.randrange(-x.rank, x.rank)

    def resized(self, x, name, axis, *sizes):
        axis %= x.rank
        return replace(x, name=name, shape=(*x.shape[:axis], *sizes, *x.shape[axis + 1 :]))

    def broadcasting(self, op, operands, kind):
        shape = np.broadcast_shapes(*(x.shape for x in operands))
        name = self.op(op, *(x.name for x in operands))
        return Value(name, shape, kind, all(x.is_exact for x in operands))

    def transpose(self, x, order=None):
        if order is None and (x.rank == 0 or self.chance(0.1)):
            return replace(x, name=self.op("Transpose", x.name), shape=x.shape[::-1])
        order = order or self.dice.sample(range(x.rank), x.rank)
        shape = tuple(x.shape[axis] for axis in order)
        return replace(x, name=self.op("Transpose", x.name, perm=order), shape=shape)

    def reshape(self, x):
        cut = self.dice.randint(0, x.rank)
        if self.chance(0.2):
            shape = math.prod(x.shape[:cut]), math.prod(x.shape[cut:])
            return replace(x, name=self.op("Flatten", x.name, axis=cut), shape=shape)
        end = self.dice.randint(cut, x.rank)
        count = math.prod(x.shape[cut:end])
        factor = self.pick([each for each in range(1, 41) if count % each == 0])
        shape = (*x.shape[:cut], *self.pick([[count], [factor, count // factor]]), *x.shape[end:])
        target = [-1, *shape[1:]] if 0 not in shape and self.chance(0.5) else shape
        name = self.op("Reshape", x.name, self.integers(*target), allowzero=int(0 in shape))
        return replace(x, name=name, shape=shape)

    def slice(self, x):
        if x.rank == 0:
            return None
        axis, step = self.axis(x), self.pick([1, 1, 1, 2, 3, -1, -1, -2])
        size = x.shape[axis]
        start, end = self.pick([0, 0, size // 3, -size]), self.pick([size, 2**62, size - size // 3])
        if step < 0:
            start, end = (
                self.pick([-1, 2**62, size // 2]),
                self.pick([-(2**62), -size - 1, size // 4 - size - 1]),
            )
        end = start if 0 in self.sizes and self.chance(0.2) else end
        name = self.op("Slice", x.name, *map(self.integers, (start, end, axis, step)))
        return self.resized(x, name, axis, len(range(size)[start:end:step]))

    def split(self, x):
        if x.rank == 0:
            return None
        axis = self.axis(x)
        sizes = [x.shape[axis] // 2, x.shape[axis] - x.shape[axis] // 2]
        if sizes[0] == 0 and 0 not in self.sizes:
            return None
        first, second = self.op_with_outputs("Split", 2, x.name, self.integers(*sizes), axis=axis)
        if self.chance(0.7):
            self.values.append(self.resized(x, first, axis, sizes[0]))
        return self.resized(x, second, axis, sizes[1])

    def squeeze(self, x):
        if 1 in x.shape:
            axis = x.shape.index(1)
            return self.resized(x, self.op("Squeeze", x.name, self.integers(axis)), axis)
        axis = self.dice.randint(0, x.rank)
        name = self.op("Unsqueeze", x.name, self.integers(axis))
        return replace(x, name=name, shape=(*x.shape[:axis], 1, *x.shape[axis:]))

    def expand(self, x):
        target = [self.pick([1, 2, 5]) if size == 1 else self.pick([size, 1]) for size in x.shape]
        target = [self.pick([1, 3]), *target] if self.chance(0.4) else target
        name = self.op("Expand", x.name, self.integers(*target))
        return replace(x, name=name, shape=np.broadcast_shapes(x.shape, target))

    def tile(self, x):
        if x.rank == 0 or x.kind is np.float16:
            return None
        repeats = [self.pick([1, 1, 1, 2, 3]) for _ in x.shape]
        shape = tuple(size * count for size, count in zip(x.shape, repeats, strict=True))
        return replace(x, name=self.op("Tile", x.name, self.integers(*repeats)), shape=shape)

    def gather(self, x):
        if x.rank == 0 or x.shape[axis := self.axis(x)] == 0:
            return None
        shape = self.pick([(), (), (1,), (3,), (2, 2)])
        indices = self.random.integers(-x.shape[axis], x.shape[axis], shape)
        indices = self.pick([self.feed, self.constant])(indices, self.pick([np.int32, np.int64]))
        return self.resized(x, self.op("Gather", x.name, indices, axis=axis), axis, *shape)

    def concat(self, x):
        if x.rank == 0:
            return None
        axis = self.axis(x)
        other = self.viewed(
            self.resized(x, "", axis, self.pick(self.sizes[:6] + self.sizes[9:])).shape, x.kind
        )
        pieces = self.dice.sample([x, other, x], self.pick([1, 2, 3]))
        name = self.op("Concat", *(piece.name for piece in pieces), axis=axis)
        return self.resized(x, name, axis, sum(piece.shape[axis] for piece in pieces))

    def pad(self, x):
        if x.rank == 0 or 0 in x.shape or x.kind not in NUMBERS:
            return None
        mode = self.pick(["constant", "reflect", "edge"])
        pads = [min(self.pick([0, 0, 1, 2]), size - 1) for size in x.shape * 2]
        if mode == "constant" and x.shape[0] > 1 and self.chance(0.3):
            pads[0] = -1
        value = [self.fresh((), x.kind).name] * self.chance(0.5)
        name = self.op("Pad", x.name, self.integers(*pads), *value, mode=mode)
        shape = tuple(size + pads[at] + pads[x.rank + at] for at, size in enumerate(x.shape))
        return replace(x, name=name, shape=shape)

    def where(self, x):
        if x.kind not in [*NUMBERS, np.uint8]:
            return None
        other = self.partner(x)
        both = Value("", np.broadcast_shapes(x.shape, other.shape))
        operands = [self.partner(both, np.bool_), *self.dice.sample([x, other], 2)]
        return self.broadcasting("Where", operands, x.kind)

    def cast(self, x):
        if x.kind is np.float16 or not x.is_exact:
            return None
        kind = self.pick([np.float32, *(NUMBERS if x.kind is np.float32 else CASTABLE), np.bool_])
        name = self.op("Cast", x.name, to=helper.np_dtype_to_tensor_dtype(np.dtype(kind)))
        return replace(x, name=name, kind=kind)

    def compare(self, x):
        if x.kind is np.bool_ and self.chance(0.3):
            return replace(x, name=self.op("Not", x.name))
        if x.kind not in [*NUMBERS, np.bool_] or not x.is_exact:
            return None
        ops = ["And", "Or", "Xor"] if x.kind is np.bool_ else ["Less", "Greater", "GreaterOrEqual"]
        other = self.partner(x)
        other = other if other.is_exact else x
        return self.broadcasting(self.pick([*ops, "Equal"]), [x, other], np.bool_)

    def arithmetic(self, x):
        if x.kind not in NUMBERS:
            return None
        if self.chance(0.15):
            divisor = self.constant(self.pick([2, -3, 7, 41]), x.kind)
            return replace(x, name=self.op("Div", x.name, divisor))
        op = self.pick(["Add", "Add", "Add", "Sub", "Mul", "Mul", "Min", "Max"])
        return self.broadcasting(op, self.dice.sample([x, self.partner(x)], 2), x.kind)

    def activate(self, x):
        if x.kind is not np.float32:
            return None
        exact = ["Relu", "Neg", "Abs"] + ["Floor", "Ceil", "Round"] * x.is_exact
        op = self.pick([*exact, "Tanh", "Sigmoid", "Softsign"])
        return replace(x, name=self.op(op, x.name), is_exact=x.is_exact and op in exact)

    def reduce(self, x):
        if x.kind is not np.float32 or x.rank == 0 or 0 in x.shape:
            return None
        axes, keeps = (
            self.dice.sample(range(x.rank), self.dice.randint(1, x.rank)),
            self.pick([0, 1]),
        )
        if self.chance(0.5):
            name = self.mean(x.name, *axes, keepdims=keeps)
        else:
            name = self.op("ReduceSum", x.name, self.integers(*axes), keepdims=keeps)
        shape = [
            1 if at in axes else size for at, size in enumerate(x.shape) if keeps or at not in axes
        ]
        return Value(name, tuple(shape), is_exact=False)

    def multiply(self, x):
        if x.kind is not np.float32 or x.rank == 0 or 0 in x.shape:
            return None
        stack = self.pick([(), (), x.shape[:-2], x.shape[-3:-2], (2, *[1] * len(x.shape[:-2]))])
        columns = self.pick([1, 3, 8, 20])
        if self.chance(0.25):
            inner = x.shape[-2:][0]
            operands = self.viewed(self.pick([(inner,), (*stack, columns, inner)])), x
        elif self.chance(0.3):
            operands = x, Value(self.weights(x.shape[-1], columns), (x.shape[-1], columns))
        else:
            operands = (
                x,
                self.viewed(self.pick([x.shape[-1:], *[(*stack, x.shape[-1], columns)] * 4])),
            )
        shape = np.matmul(*(np.zeros(each.shape, np.float32) for each in operands)).shape
        name = self.op("MatMul", *(each.name for each in operands))
        name = self.op("Mul", name, 0.25) if self.chance(0.5) else name
        return Value(name, shape, is_exact=False)

    def normalise(self, x):
        if x.kind is not np.float32 or x.rank == 0 or 0 in x.shape:
            return None
        axis = self.pick([-1, self.axis(x)])
        if self.opset < 17 or self.chance(0.5):
            return replace(x, name=self.op("Softmax", x.name, axis=axis), is_exact=False)
        affine = [self.viewed(x.shape[axis:]).name for _ in range(self.pick([1, 2]))]
        name = self.op("LayerNormalization", x.name, *affine, axis=axis, epsilon=0.5)
        return replace(x, name=name, is_exact=False)

    def convolve(self, x):
        if x.kind is not np.float32 or x.rank not in (3, 4) or 0 in x.shape[1:]:
            return None
        outputs, taps, axes = self.pick([1, 3, x.shape[1]]), self.pick([1, 3]), x.rank - 2
        weights = self.weights(outputs, x.shape[1], *[taps] * axes, deviation=0.3)
        name = self.op("Conv", x.name, weights, pads=[taps // 2] * 2 * axes)
        return self.resized(replace(x, is_exact=False), name, 1, outputs)

    def from_shape(self, x):
        shape = self.op("Shape", x.name)
        if self.chance(0.3):
            return Value(shape, (x.rank,), np.int64)
        value = numpy_helper.from_array(np.array([3], x.kind))
        return replace(x, name=self.op("ConstantOfShape", shape, value=value))

"""Seeded random decoders, with their key-value caches as exporters write them."""

import numpy as np
from onnx import TensorProto, helper

from tests.fast_cpu.builder import RandomBuilder

POSITIONS = 160


class RandomDecoder(RandomBuilder):
    """Its outputs are the result and then the caches, in the order of `pasts`."""

    opsets = (17, 21, 23, 24)
    may_leave = ("If",)

    def __init__(self, seed, kind=np.float32):
        super().__init__(seed)
        self.kind = kind
        self.batch = self.pick([1, 1, 2, 3])
        self.spelling = self.pick(
            [self.written_out, self.grouped, self.multi_head][: self.pick([2, 3])]
            + [self.standard] * (self.opset >= 23)
        )
        self.cached_heads = self.pick([1, 2, 3])
        self.group = 1 if self.spelling == self.multi_head else self.pick([1, 2, 3])
        self.heads = self.cached_heads * self.group
        self.depth = self.pick([16, 32, 64, 80] + [4, 10] * (self.spelling != self.grouped))
        self.width = self.heads * self.depth
        self.is_merged = self.chance(0.3)
        # Only a batch of one may go on with several tokens in the runtime's grouped attention.
        later = [1, 1, 1] if self.batch > 1 and self.spelling == self.grouped else [1, 1, 2, 3, 30]
        self.lengths = [self.pick([1, 2, 5, 27, 60]), *(self.pick(later) for _ in range(3))]
        self.pasts = []

    def constant(self, value, dtype=np.float32):
        """Half precision holds every float exactly, so both kinds are the same model."""
        if dtype is not np.float32:
            return super().constant(value, dtype)
        return super().constant(np.asarray(value, np.float16), self.kind)

    def build(self):
        layers = self.pick([1, 2, 3])
        self.pasts = [f"past{at}" for at in range(2 * layers)]
        self.presents = []
        self.tables = self.rotary_tables()
        self.describe_positions()
        x = "x"
        # Layers that are alike share their plans, and those that differ must not.
        state = self.dice.getstate()
        are_alike = self.chance(0.7)
        for layer in range(layers):
            if are_alike:
                self.dice.setstate(state)
            attended = self.spelling(self.normalise(x), *self.pasts[2 * layer : 2 * layer + 2])
            x = self.op("Add", x, self.linear(attended))
        self.drop_unread([x, *self.presents])
        model = self.model(self.first_feeds(), [x, *self.presents])
        return self.merged(model) if self.is_merged else model

    def drop_unread(self, outputs):
        read, kept = set(outputs), []
        for node in reversed(self.nodes):
            if read & set(node.output):
                read |= set(node.input)
                kept.append(node)
        self.nodes = kept[::-1]

    def first_feeds(self):
        empty = np.zeros((self.batch, self.cached_heads, 0, self.depth), self.kind)
        return self.feeds_for(self.lengths[0], [empty] * len(self.pasts))

    def feeds_for(self, length, caches):
        past = caches[0].shape[2]
        x = np.random.default_rng(past).standard_normal((self.batch, length, self.width))
        feeds = {
            "x": x.astype(np.float16).astype(self.kind),
            "mask": np.ones((self.batch, past + length), np.int64),
            "last": np.full(self.batch, past + length - 1, np.int32),
            "positions": np.tile(np.arange(past, past + length), (self.batch, 1)),
            "use_cache": np.array([past > 0]),
        }
        if self.spelling != self.grouped:
            feeds["mask"][1:, 1::3] = 0
        return feeds | {
            name: cache.astype(self.kind) for name, cache in zip(self.pasts, caches, strict=True)
        }

    def merged(self, model):
        """Both branches read the outer graph's weights, and use the same names inside."""
        graph = model.graph
        outputs = [f"merged{at}" for at in range(len(graph.output))]
        branch = helper.make_graph(graph.node, "branch", [], graph.output)
        choice = helper.make_node(
            "If", ["use_cache"], outputs, then_branch=branch, else_branch=branch
        )
        declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph.CopyFrom(
            helper.make_graph([choice], "merged", graph.input, declared, graph.initializer)
        )
        return model

    def linear(self, x, outputs=None):
        matrix = self.weights(self.width, outputs or self.width, deviation=self.width**-0.5)
        return self.op("MatMul", x, matrix)

    def normalise(self, x):
        return self.op("LayerNormalization", x, self.weights(self.width))

    def size(self, x, axis):
        return self.op("Gather", self.op("Shape", x), self.integers(axis))

    def describe_positions(self):
        past = self.size(self.pasts[0], 2)
        self.total = self.pick([self.size("mask", 1), self.op("Add", past, self.size("x", 1))])
        zero, one = self.constant(0, np.int64), self.constant(1, np.int64)
        start, end = self.op("Squeeze", past), self.op("Squeeze", self.total)
        own = self.op("Unsqueeze", self.op("Range", start, end, one), self.integers(1))
        earlier = self.op("LessOrEqual", self.op("Range", zero, end, one), own)
        shown = self.op("Unsqueeze", "mask", self.integers(1, 2))
        self.flags = self.op("And", self.op("Cast", shown, to=TensorProto.BOOL), earlier)
        self.addend = self.op("Where", self.flags, 0.0, -60000.0)
        self.first_position = past

    def rotary_tables(self):
        turned = self.pick([self.depth, 16 if self.depth > 16 else self.depth])
        angles = self.random.uniform(-3, 3, (POSITIONS, turned // 2))
        self.turned = turned
        return self.constant(np.cos(angles)), self.constant(np.sin(angles))

    def projections(self, x):
        cached = self.cached_heads * self.depth
        return [self.linear(x, outputs) for outputs in (self.width, cached, cached)]

    def by_head(self, y):
        y = self.op("Reshape", y, self.integers(0, 0, -1, self.depth))
        return self.op("Transpose", y, perm=[0, 2, 1, 3])

    def join_heads(self, y):
        y = self.op("Transpose", y, perm=[0, 2, 1, 3])
        return self.op("Reshape", y, self.integers(0, 0, -1))

    def repeated(self, cache):
        if self.group == 1:
            return cache
        batch, length = self.size(cache, 0), self.size(cache, 2)

        def shape(*heads):
            sizes = batch, self.integers(*heads), length, self.integers(self.depth)
            return self.op("Concat", *sizes, axis=0)

        spread = self.op("Unsqueeze", cache, self.integers(2))
        spread = self.op("Expand", spread, shape(self.cached_heads, self.group))
        return self.op("Reshape", spread, shape(self.heads))

    def written_out(self, x, *pasts):
        queries, *fresh = map(self.by_head, self.projections(x))
        caches = [self.op("Concat", *pair, axis=2) for pair in zip(pasts, fresh, strict=True)]
        self.presents += caches
        keys, values = map(self.repeated, caches)
        keys = self.op("Transpose", keys, perm=[0, 1, 3, 2])
        root = self.constant(self.depth**-0.25)
        if self.chance(0.5):
            kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.kind))
            root = self.op("Cast", self.size(queries, 3), to=kind)
            root = self.op("Sqrt", self.op("Div", 1.0, self.op("Sqrt", root)))
        if self.chance(0.5):
            keys = self.op("Mul", *self.dice.sample([keys, root], 2))
        scores = self.op("MatMul", self.op("Mul", queries, root), keys)
        if self.chance(0.5):
            bounds = self.integers(0), self.size(keys, 3), self.integers(3)
            scores = self.op("Add", scores, self.op("Slice", self.addend, *bounds))
        else:
            scores = self.op("Where", self.flags, scores, -60000.0)
        return self.join_heads(self.op("MatMul", self.op("Softmax", scores), values))

    def grouped(self, x, *pasts):
        if self.chance(0.5):
            inputs = self.projections(x)
        else:
            inputs = [self.linear(x, (self.heads + 2 * self.cached_heads) * self.depth), "", ""]
        inputs += [*pasts, "last", self.op("Cast", self.total, to=TensorProto.INT32)]
        choices = {
            "do_rotary": [0, 1, 1],
            "rotary_interleaved": [0, 0, 1],
            "local_window_size": [-1, -1, 1, 4, 29],
            "softcap": [0.0, 0.0, 1.5],
            "scale": [0.0, 0.1],
            "smooth_softmax": [0, 0, 0, 1],
        }
        attributes = {name: self.pick(values) for name, values in choices.items()}
        inputs += self.tables if attributes["do_rotary"] else ["", ""]
        inputs.append("positions" if attributes["do_rotary"] and self.chance(0.3) else "")
        inputs.append(self.uneven_bias() if self.chance(0.2) else "")
        inputs.append(self.weights(self.heads) if self.chance(0.2) else "")
        attributes |= {"num_heads": self.heads, "kv_num_heads": self.cached_heads}
        y, *caches = self.op_with_outputs(
            "com.microsoft.GroupQueryAttention", 3, *inputs, **attributes
        )
        self.presents += caches
        return y

    def uneven_bias(self):
        table = self.weights(1, self.pick([1, self.heads]), max(self.lengths), POSITIONS)
        ends = self.op("Concat", self.size("x", 1), self.total, axis=0)
        return self.op("Slice", table, self.integers(0, 0), ends, self.integers(2, 3))

    def turn(self, op, y, heads, *inputs):
        attributes = {"interleaved": self.pick([0, 1]), "num_heads": heads}
        if self.turned != self.depth:
            attributes["rotary_embedding_dim"] = self.turned
        return self.op(op, y, *inputs, **attributes)

    def multi_head(self, x, *pasts):
        queries, keys, values = self.projections(x)
        positions = self.pick(["positions", self.first_position])
        queries, keys = (
            self.turn("com.microsoft.RotaryEmbedding", y, self.heads, positions, *self.tables)
            for y in (queries, keys)
        )
        bias = self.weights(3 * self.width) if self.chance(0.5) else ""
        mask = self.op("Cast", "mask", to=TensorProto.INT32) if self.chance(0.5) else ""
        inputs = queries, keys, values, bias, mask, self.uneven_bias() if self.chance(0.3) else ""
        attributes = {"num_heads": self.heads, "unidirectional": self.pick([0, 1, 1])}
        y, *caches = self.op_with_outputs(
            "com.microsoft.MultiHeadAttention", 3, *inputs, *pasts, **attributes
        )
        self.presents += caches
        return y

    def standard(self, x, *pasts):
        operands = self.projections(x)
        is_split = self.chance(0.5)
        if is_split:
            operands = [self.by_head(y) for y in operands]
        tables = [*self.tables, "positions"]
        if self.chance(0.3):
            tables = [self.op("Gather", table, "positions") for table in self.tables]
        for at, heads in enumerate([self.heads, self.cached_heads]):
            operands[at] = self.turn("RotaryEmbedding", operands[at], heads, *tables)
        attributes = {"is_causal": self.pick([0, 1, 1]), "softcap": self.pick([0.0, 0.0, 1.5])}
        if not is_split:
            attributes |= {"q_num_heads": self.heads, "kv_num_heads": self.cached_heads}
        mask = self.pick(["", self.flags, self.addend, self.uneven_bias()])
        y, *caches = self.op_with_outputs("Attention", 3, *operands, mask, *pasts, **attributes)
        self.presents += caches
        return self.join_heads(y) if is_split else y

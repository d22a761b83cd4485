"""Inputs for decoders, with the caches that their float32 forms leave, and what a step reads."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

from bench.models import inputs, sessions
from bench.workloads import Feeds

WHISPER_START = [50257, 50362]  # of a transcript, with no timestamps
SMOL_LAYERS, SMOL_HEADS, WHISPER_LAYERS, WHISPER_HEADS, HEAD_SIZE = 30, 3, 4, 6, 64


def tokens(count: int) -> list[int]:
    return [int(token) for token in np.random.default_rng(0).integers(1000, 20000, count)]


def empty_cache(layers: int, heads: int, *parts: str) -> Feeds:
    return {
        f"past_key_values.{layer}.{part}{kind}": np.zeros((1, heads, 0, HEAD_SIZE), np.float32)
        for layer in range(layers)
        for part in parts
        for kind in ("key", "value")
    }


def cache_after(model: Path, feeds: Feeds) -> Feeds:
    past = [name for name in feeds if name.startswith("past_key_values")]
    present = [name.replace("past_key_values", "present") for name in past]
    session = sessions.load(model, sessions.stock_options())
    return dict(zip(past, session.run(present, feeds), strict=True))


@functools.cache
def whisper_step(encoder: Path, decoder: Path, cached: int) -> Feeds:
    sound = inputs.mel_spectrum(np.random.default_rng(0), 30)
    [states] = sessions.load(encoder, sessions.stock_options()).run(["last_hidden_state"], sound)
    ids = np.array([[*WHISPER_START, *tokens(cached)]])
    first = {
        "input_ids": ids[:, :cached],
        "encoder_hidden_states": states,
        "use_cache_branch": np.array([False]),
        **empty_cache(WHISPER_LAYERS, WHISPER_HEADS, "decoder.", "encoder."),
    }
    step = {"input_ids": ids[:, cached : cached + 1], "use_cache_branch": np.array([True])}
    return {**first, **cache_after(decoder, first), **step}


def smol_prompt(length: int) -> Feeds:
    return {
        "input_ids": np.array([tokens(length)]),
        "attention_mask": np.ones((1, length), np.int64),
        **empty_cache(SMOL_LAYERS, SMOL_HEADS, ""),
    }


@functools.cache
def smol_step(model: Path, cached: int) -> Feeds:
    return {
        "input_ids": np.array([tokens(cached + 1)[-1:]]),
        "attention_mask": np.ones((1, cached + 1), np.int64),
        **cache_after(model, smol_prompt(cached)),
    }


def graphs_of_a_step(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """A merged decoder's step is the first branch of its If."""
    yield graph
    for node in graph.node:
        if node.op_type == "If":
            yield from graphs_of_a_step(onnx.helper.get_node_attr_value(node, "then_branch"))


def read_whole(node: onnx.NodeProto) -> list[str]:
    """Of a table of words or positions, a step needs only a row."""
    if node.op_type in ("Shape", "Gather", "GatherBlockQuantized"):
        return []
    return list(node.input[:7] if node.op_type == "GroupQueryAttention" else node.input)


def bytes_read(model: Path, feeds: Feeds) -> int:
    """The weights, as the file stores them, and the cache."""
    sizes = {name: value.nbytes for name, value in feeds.items()}
    read = set()
    for graph in graphs_of_a_step(onnx.load(model).graph):
        sizes |= {
            tensor.name: len(tensor.raw_data) or tensor.ByteSize() for tensor in graph.initializer
        }
        read |= {name for node in graph.node for name in read_whole(node)}
    return sum(sizes.get(name, 0) for name in read)

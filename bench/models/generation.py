"""Whole greedy generations through mortar.Loop, beside llama.cpp and CTranslate2."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import mortar
import numpy as np
from numpy.typing import NDArray

from bench.common import print_heading, print_row
from bench.models import decoders, peers
from bench.models.catalogue import MODELS
from bench.models.engines import FAST, STOCK, Setting
from bench.models.tables import milliseconds
from bench.models.timing import SPIN_SECONDS

PROMPT, NEW_TOKENS = 128, 64
WHISPER_END = 50256
NAMED = {model.name: model for model in MODELS}

Generation = Callable[[], Iterator[int]]


class Took(NamedTuple):
    whole: float
    first: float  # until the first token


def load(name: str, engine: str, setting: Setting, **options: Any) -> mortar.Session:
    provider = ("cpu", {}) if engine == STOCK else (FAST, {"isa": setting.isa})
    return mortar.Session(
        NAMED[name].find(), providers=provider, threads=setting.threads, **options
    )


def smol(setting: Setting) -> dict[str, Generation]:
    prompt, capacity = decoders.tokens(PROMPT), PROMPT + NEW_TOKENS

    def on(engine: str) -> Generation:
        open_axes = {"kv_cache_dim": decoders.HEAD_SIZE}
        session = load("smol_step", engine, setting, dimensions=open_axes)
        loop = mortar.Loop(session, capacity=capacity)

        def write() -> Iterator[int]:
            loop.reset()
            new = prompt
            for length in range(PROMPT, capacity):
                feeds = {"input_ids": np.array([new]), "attention_mask": np.ones((1, length), int)}
                new = [int(loop.run(feeds)["logits"][0, -1].argmax())]
                yield new[0]

        return write

    peer = peers.llama_cpp_writer(setting.threads, capacity)
    return {STOCK: on(STOCK), "llama.cpp": lambda: peer(prompt, NEW_TOKENS), FAST: on(FAST)}


def whisper(setting: Setting) -> dict[str, Generation]:
    features: NDArray[Any] = NAMED["whisper_enc_q8"].feeds()["input_features"]

    def on(engine: str) -> Generation:
        encoder = load("whisper_enc_q8", engine, setting)
        loop = mortar.Loop(load("whisper_dec_q8", engine, setting))

        def listen() -> Iterator[int]:
            loop.reset()
            [states] = encoder.run({"input_features": features}, ["last_hidden_state"]).values()
            new = decoders.WHISPER_START
            for _ in range(NEW_TOKENS):
                feeds = {"input_ids": np.array([new]), "encoder_hidden_states": states}
                scores = loop.run(feeds, ["logits"])["logits"][0, -1]
                scores[WHISPER_END] = -np.inf  # so that every engine makes as many tokens
                new = [int(scores.argmax())]
                yield new[0]

        return listen

    peer = peers.ctranslate2_listener(setting.threads, WHISPER_END)
    return {STOCK: on(STOCK), "CTranslate2": lambda: peer(features, NEW_TOKENS), FAST: on(FAST)}


def timed(name: str, generation: Generation) -> Took:
    time.sleep(SPIN_SECONDS)
    start = time.perf_counter()
    times = [time.perf_counter() - start for _ in generation()]
    if len(times) != NEW_TOKENS:
        raise RuntimeError(f"{name} made {len(times)} tokens, not {NEW_TOKENS}")
    return Took(times[-1], times[0])


def fastest(engines: dict[str, Generation], rounds: int) -> dict[str, Took]:
    turns = [{name: timed(name, run) for name, run in engines.items()} for _ in range(rounds + 1)]
    return {name: min(turn[name] for turn in turns) for name in engines}


def print_comparison(title: str, work: str, seconds: dict[str, float]) -> None:
    [peer] = seconds.keys() - {STOCK, FAST}
    times = [milliseconds(seconds[name]) for name in (STOCK, peer, FAST)]
    over_stock, over_peer = (f"{seconds[name] / seconds[FAST]:.2f}×" for name in (STOCK, peer))
    print_row(title, work, peer, *times, f"**{over_stock}**", over_peer)


def print_generations(names: set[str], setting: Setting, rounds: int) -> None:
    print()
    print_heading(
        f"Generation, {setting.threads} thread{'s' * (setting.threads > 1)}",
        *("Work", "Peer", "stock, ms", "peer, ms", "fast-cpu, ms", "Over stock", "Over the peer"),
        align_right=True,
    )
    if "smol_step" in names:
        took = fastest(smol(setting), rounds).items()
        rows = {
            f"a prompt of {PROMPT}, and {NEW_TOKENS} tokens": {name: t.whole for name, t in took},
            "of that, the prompt": {name: t.first for name, t in took},
            "of that, a step": {name: (t.whole - t.first) / (NEW_TOKENS - 1) for name, t in took},
        }
        for work, seconds in rows.items():
            print_comparison(NAMED["smol_step"].title, work, seconds)
    if "whisper_dec_q8" in names:
        seconds = {name: t.whole for name, t in fastest(whisper(setting), rounds).items()}
        print_comparison("Whisper tiny, int8", f"30 s, and {NEW_TOKENS} tokens", seconds)

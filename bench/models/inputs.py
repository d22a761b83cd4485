"""Seeded inputs in the ranges that each kind of model sees, for a given length."""

from collections.abc import Callable

import numpy as np

from bench.workloads import Feeds, token_feeds

Inputs = Callable[[np.random.Generator, int], Feeds]
SAMPLES_A_MILLISECOND = 16


def tokens(random: np.random.Generator, length: int) -> Feeds:
    return token_feeds(random, (1, length))


def photo(random: np.random.Generator, side: int) -> Feeds:
    return {"pixel_values": random.standard_normal((1, 3, side, side), np.float32)}


def pixels(count: int, height: int) -> Inputs:
    """Images scaled to between -1 and 1, whose length is their width."""
    return lambda random, width: {
        "x": random.uniform(-1, 1, (count, 3, height, width)).astype(np.float32)
    }


def waveform(random: np.random.Generator, milliseconds: int) -> Feeds:
    shape = (1, milliseconds * SAMPLES_A_MILLISECOND)
    return {"input_values": random.standard_normal(shape, np.float32)}


def mel_spectrum(random: np.random.Generator, seconds: int) -> Feeds:
    return {"input_features": random.uniform(-0.7, 1.3, (1, 80, 100 * seconds)).astype(np.float32)}


def kokoro_phonemes(random: np.random.Generator, length: int) -> Feeds:
    ids = random.integers(43, 69, (1, length))  # the letters
    ids[:, [0, -1]] = 0
    return {
        "input_ids": ids,
        "style": 0.1 * random.standard_normal((1, 256), np.float32),
        "speed": np.ones(1, np.float32),
    }


def piper_phonemes(random: np.random.Generator, length: int) -> Feeds:
    return {
        "input": random.integers(14, 39, (1, length)),  # the letters
        "input_lengths": np.array([length]),
        "scales": np.array([0, 1, 0], np.float32),  # no noise, at the ordinary pace
    }

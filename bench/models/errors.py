"""How far an output is from stock's, or from the float32 original's."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def of_values(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """The largest difference, over the largest output."""
    if actual.shape != expected.shape:
        return math.inf
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def distance(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """The length of the difference, over that of the output."""
    if actual.shape != expected.shape:
        return math.inf
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def magnitudes(waveform: NDArray[Any], window: int = 1024) -> NDArray[Any]:
    frames = np.lib.stride_tricks.sliding_window_view(waveform.ravel(), window)[:: window // 4]
    return np.abs(np.fft.rfft(frames * np.hanning(window)))


def of_spectrum(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """The relative distance of the short-time spectra, for a waveform whose phase is chaotic."""
    if actual.shape != expected.shape:
        return math.inf
    return distance(magnitudes(actual), magnitudes(expected))


def of_mean_spectrum(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """The same over the whole waveform, for one whose length may differ too."""
    return distance(magnitudes(actual).mean(axis=0), magnitudes(expected).mean(axis=0))

"""Measure, and print the results as Markdown tables."""

import dataclasses
from collections.abc import Sequence

from bench.common import print_heading, print_row
from bench.models import decoders, footprint, operations, timing
from bench.models.catalogue import Model
from bench.models.engines import FAST, READ_LOOP, STOCK, Setting


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:#.3g}".rstrip(".") if seconds < 0.1 else f"{seconds * 1e3:.0f}"


def start_timings(title: str, setting: Setting, *more: str) -> None:
    print()
    print_heading(
        f"{title}, {setting.threads} thread{'s' * (setting.threads > 1)}",
        "Input",
        *(f"{name}, ms" for name in [*setting.peers, FAST]),
        *(f"Over {name}" for name in setting.peers),
        *more,
        align_right=True,
    )


def print_timing(
    title: str, described: str, setting: Setting, seconds: dict[str, float], *more: str
) -> None:
    ratios = {name: f"{seconds[name] / seconds[FAST]:.2f}×" for name in setting.peers}
    ratios[STOCK] = f"**{ratios[STOCK]}**"
    times = [milliseconds(seconds[name]) for name in [*setting.peers, FAST]]
    print_row(title, described, *times, *ratios.values(), *more)


def print_speeds(models: Sequence[Model], setting: Setting, peak: float, rounds: int) -> None:
    """`peak` is one core's, in operations a second."""
    start_timings("One shape", setting, "Of FMA peak", "Error")
    for model in models:
        took = timing.one_shape(model, setting, rounds)
        share = operations.count(model) / took.seconds[FAST] / (setting.threads * peak)
        more = [f"{share:.0%}", f"{took.error:.0e}"]
        print_timing(model.title, model.described, setting, took.seconds, *more)


def print_quantised(models: Sequence[Model], setting: Setting, rounds: int) -> None:
    names = [*setting.peers, FAST]
    start_timings("Quantised", setting, f"From float32: {names[0]}", *names[1:])
    for model in models:
        seconds, distances = timing.against_float32(model, setting, rounds)
        more = [f"{distances[name]:.3g}" for name in names]
        print_timing(model.title, model.described, setting, seconds, *more)


def print_decoders(models: Sequence[Model], setting: Setting, rounds: int) -> None:
    setting = dataclasses.replace(setting, openvino=False)
    rates = ["Reads, MB", f"GB/s: {STOCK}", FAST, READ_LOOP]
    start_timings("Decoders", setting, *rates, f"From float32: {STOCK}", FAST)
    for model in models:
        size = decoders.bytes_read(model.find(), model.feeds()) if model.role == "step" else 0
        seconds, distances = timing.against_float32(model, setting, rounds, size)
        more = [""] * len(rates)
        if size:
            more = [f"{size / 1e6:.0f}"]
            more += [f"{size / seconds[name] / 1e9:.1f}" for name in (STOCK, FAST, READ_LOOP)]
        more += [f"{distances[name]:.3g}" for name in (STOCK, FAST)]
        print_timing(model.title, model.described, setting, seconds, *more)


def print_streams(models: Sequence[Model], setting: Setting, rounds: int) -> None:
    start_timings("Changing lengths", setting, "Error")
    for model in models:
        described = model.describe_input.format(f"{model.stream[0]} to {model.stream[-1]}")
        took = timing.changing_lengths(model, setting, rounds)
        print_timing(model.title, described, setting, took.seconds, f"{took.error:.0e}")


def print_footprints(models: Sequence[Model], isa: str, rounds: int) -> None:
    print()
    print_heading(
        "Model",
        *("Load: stock, ms", "fast-cpu"),
        *("After load: stock, MB", "fast-cpu"),
        *("Trimmed: stock, MB", "fast-cpu"),
        *("Peak: stock, MB", "fast-cpu"),
        align_right=True,
    )
    formats = [milliseconds, *[lambda size: f"{size / 1e6:.0f}"] * 3]
    for model in models:
        both = footprint.measure(model.find(), model.feeds(), isa, rounds)
        cells = []
        for show, stock, fast in zip(formats, *both, strict=True):
            cells += [show(stock), f"{show(fast)} ({fast / stock:.2f}×)"]
        print_row(model.title, *cells)

"""Measure, and print the results as Markdown tables."""

from collections.abc import Sequence

from bench.common import print_heading, print_row
from bench.models import footprint, operations, timing
from bench.models.catalogue import Model
from bench.models.engines import FAST, STOCK, Setting
from bench.models.timing import Timing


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
        "Error",
        align_right=True,
    )


def print_timing(title: str, described: str, setting: Setting, took: Timing, *more: str) -> None:
    ratios = {name: f"{took.seconds[name] / took.seconds[FAST]:.2f}×" for name in setting.peers}
    ratios[STOCK] = f"**{ratios[STOCK]}**"
    times = [milliseconds(took.seconds[name]) for name in [*setting.peers, FAST]]
    print_row(title, described, *times, *ratios.values(), *more, f"{took.error:.0e}")


def print_speeds(
    models: Sequence[Model], setting: Setting, peak: float, rounds: int
) -> dict[Model, Timing]:
    """`peak` is one core's, in operations a second."""
    start_timings("One shape", setting, "Of FMA peak")
    timings = {}
    for model in models:
        timings[model] = took = timing.one_shape(model, setting, rounds)
        share = operations.count(model) / took.seconds[FAST] / (setting.threads * peak)
        described = model.describe_input.format(model.length)
        print_timing(model.title, described, setting, took, f"{share:.0%}")
    return timings


def print_streams(models: Sequence[Model], setting: Setting, rounds: int) -> None:
    start_timings("Changing lengths", setting)
    for model in models:
        described = model.describe_input.format(f"{model.stream[0]} to {model.stream[-1]}")
        took = timing.changing_lengths(model, setting, rounds)
        print_timing(model.title, described, setting, took)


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

"""Time the float32 models at each precision that this processor gains from."""

from collections.abc import Sequence
from dataclasses import replace

from bench.common import print_heading, print_row
from bench.models import engines, sessions, timing
from bench.models.catalogue import Model
from bench.models.engines import FAST, OPENVINO, OPENVINO_BF16, STOCK, Setting
from bench.models.tables import milliseconds


def lower_precisions(isa: str) -> list[str]:
    return ["bf16", "int8"] if isa in ("amx", "avx512bf16") else ["int8"]


def print_precisions(
    models: Sequence[Model], setting: Setting, isa: str, rounds: int
) -> dict[str, dict[str, float]]:
    """Returns each engine's speed over stock, by the model's title."""
    precisions = lower_precisions(isa)
    rounded = [*[OPENVINO_BF16] * engines.openvino_has_bf16(), *precisions]
    names = [OPENVINO, FAST, *rounded]
    print()
    print_heading(
        f"Precisions, {setting.threads} thread{'s' * (setting.threads > 1)}",
        "stock, ms",
        *("exact" if name == FAST else name for name in names),
        *(f"Error: {name}" for name in rounded),
        align_right=True,
    )
    speedups = {}
    for model in models:
        path, feeds = model.find(), model.feeds()
        loaded = engines.load(path, replace(setting, baseline=None), feeds)
        if OPENVINO_BF16 in rounded:
            loaded[OPENVINO_BF16] = engines.openvino_engine(path, setting.threads, feeds, "bf16")
        for precision in precisions:
            options = sessions.fast_options(setting.threads, setting.isa, precision=precision)
            loaded[precision] = engines.runtime_engine(path, options)
        expected = loaded[STOCK](feeds)[0]
        errors = [model.distance(loaded[name](feeds)[0], expected) for name in rounded]
        seconds = timing.fastest(loaded, feeds, setting.threads, rounds)
        speedups[model.title] = over = {name: seconds[STOCK] / seconds[name] for name in names}
        cells = [*(f"{over[name]:.2f}×" for name in names), *(f"{error:.2g}" for error in errors)]
        print_row(model.title, milliseconds(seconds[STOCK]), *cells)
    return speedups

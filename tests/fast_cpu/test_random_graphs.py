import os
import subprocess
import sys

import numpy as np
import pytest

from tests.fast_cpu import checks
from tests.fast_cpu.random_images import RandomImages
from tests.fast_cpu.random_quantised import RandomDynamic, RandomStatic
from tests.fast_cpu.random_sequences import RandomSequences
from tests.fast_cpu.random_transformers import RandomTransformer
from tests.fast_cpu.random_views import RandomViews

KINDS = {RandomImages: 300, RandomSequences: 200, RandomTransformer: 200, RandomViews: 800}
KINDS |= {RandomStatic: 150, RandomDynamic: 150}
# An output may be the small difference of values near one.
LEAST_TOLERANCE = 1e-5


def cases(counts):
    return [(kind, seed) for kind, count in counts.items() for seed in range(count)]


def matching_session(graph, model, expected, **options):
    session = checks.fast_session(model, **options)
    assert set(checks.operators(session, taken=False)) <= set(graph.may_leave)
    checks.assert_close(session.run(None, graph.feeds), expected, least=LEAST_TOLERANCE)
    return session


@pytest.mark.parametrize(("kind", "seed"), cases(KINDS))
def test_a_random_graph_matches_stock_on_every_instruction_set(kind, seed):
    graph = kind(seed)
    model = graph.build()
    expected = checks.stock_session(model).run(None, graph.feeds)
    for isa in checks.instruction_sets():
        if isa != "portable" or seed % 3 == 0:
            session = matching_session(graph, model, expected, isa=isa, optimises=seed % 2 == 0)

    if kind is RandomImages:
        for output, full in zip(
            session.run(None, {"x": graph.feeds["x"][:0]}), expected, strict=True
        ):
            assert output.shape == (0, *full.shape[1:])


def large_images(seed):
    return RandomImages(seed, largest_side=110)


def large_views(seed):
    return RandomViews(seed, is_large=True)


def large_static(seed):
    return RandomStatic(seed, is_large=True)


def large_dynamic(seed):
    return RandomDynamic(seed, is_large=True)


@pytest.mark.parametrize(
    ("kind", "seed"),
    cases({large_images: 60, large_views: 60, RandomSequences: 60, RandomTransformer: 40})
    + cases({large_static: 25, large_dynamic: 15}),
)
def test_a_random_graph_gives_the_same_bits_on_any_number_of_threads(kind, seed):
    graph = kind(1000 + seed)
    model = graph.build()
    expected = checks.stock_session(model).run(None, graph.feeds)
    alone = matching_session(graph, model, expected).run(None, graph.feeds)
    shared = checks.fast_session(model, threads=3).run(None, graph.feeds)
    for first, second in zip(alone, shared, strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.slow
def test_the_random_graphs_pass_under_the_sanitizers(source_dir):
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    variables = {
        "MORTAR_BUILD_DIR": str(source_dir / "build" / "asan"),
        "LD_PRELOAD": " ".join(libraries),
        # Python leaves much of its own memory for the system to free.
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    others = [
        f"tests/fast_cpu/test_{name}.py" for name in ("decoders", "half_precision", "quantised")
    ]
    command = [sys.executable, "-m", "pytest", "-qsx", __file__, *others]
    subprocess.run(command, env={**os.environ, **variables}, cwd=source_dir, check=True)

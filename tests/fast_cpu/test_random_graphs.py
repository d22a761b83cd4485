import os
import subprocess
import sys

import numpy as np
import pytest

from tests.fast_cpu import checks
from tests.fast_cpu.random_graphs import RandomGraph


def feeds_for(graph, batch):
    return {"x": checks.noise(batch, graph.input.channels, *graph.input.sides)}


@pytest.mark.parametrize("seed", range(400))
def test_a_random_graph_matches_stock_on_every_instruction_set(seed):
    graph = RandomGraph(seed)
    model = graph.build()
    feeds = feeds_for(graph, batch=1 + seed % 3)
    expected = checks.stock_session(model).run(None, feeds)
    for isa in checks.instruction_sets():
        session = checks.fast_session(model, isa)
        assert not {"Conv", "ConvTranspose"} & set(checks.operators(session, taken=False))
        checks.assert_close(session.run(None, feeds), expected)

    for output, full in zip(session.run(None, feeds_for(graph, batch=0)), expected, strict=True):
        assert output.shape == (0, *full.shape[1:])


@pytest.mark.parametrize("seed", range(1000, 1080))
def test_a_large_random_graph_streams_to_the_same_bits_on_any_number_of_threads(seed):
    graph = RandomGraph(seed, largest_side=110)
    model = graph.build()
    feeds = feeds_for(graph, batch=1 + seed % 2)
    alone = checks.check(model, feeds).run(None, feeds)
    shared = checks.fast_session(model, threads=3).run(None, feeds)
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
    command = [sys.executable, "-m", "pytest", "-qsx", __file__]
    subprocess.run(command, env={**os.environ, **variables}, cwd=source_dir, check=True)

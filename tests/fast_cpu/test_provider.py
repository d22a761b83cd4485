"""The provider as a plug-in: how it meets the runtime, and how it behaves in a process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

from bench.common import ROOT
from bench.models import sessions
from tests.fast_cpu import checks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import check, noise

ANY_IMAGE = {"x": ["n", "c", "h", "w"]}
IMAGE = {"x": noise(1, 4, 9, 9)}


def small_network(inputs=ANY_IMAGE, opset=17):
    net = Builder(opset=opset)
    return net.model(inputs, [net.conv(net.op("Relu", net.conv("x", 4, 20, 3)), 20, 5)])


def run_script(script, *arguments, **variables):
    """For what would change this process for good."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    subprocess.run(command, env={**os.environ, **variables}, cwd=ROOT, check=True)


@pytest.mark.parametrize("opset", [7, 9, 11, 13, 18, 22, 25])
def test_takes_any_opset(opset):
    check(small_network(opset=opset), IMAGE)


def test_takes_an_input_of_unknown_rank_and_checks_it():
    session = check(small_network({"x": None}), IMAGE)
    with pytest.raises(Exception, match=r'"Conv0": expected 4 axes, got \[4,9,9\]'):
        session.run(None, {"x": noise(4, 9, 9)})


def test_names_the_node_that_an_input_does_not_fit_and_carries_on():
    session = checks.fast_session(small_network())
    with pytest.raises(Exception, match=r'Conv node "Conv0": expected 4 channels, got \[1,3,9,9\]'):
        session.run(None, {"x": noise(1, 3, 9, 9)})
    assert session.run(None, IMAGE)[0].shape == (1, 5, 9, 9)


def save_with_external_weights(folder, seed):
    net = Builder(seed)
    model = net.model(ANY_IMAGE, [net.conv(net.conv("x", 4, 64, 3), 64, 64, 3)])
    folder.mkdir()
    options = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(model, folder / "model.onnx", **options)
    return folder / "model.onnx"


@pytest.mark.parametrize("place", ["beside", "folder", "memory"])
def test_reads_the_external_weights_that_the_runtime_would(tmp_path, monkeypatch, place):
    path = save_with_external_weights(tmp_path / "real", seed=1)
    monkeypatch.chdir(save_with_external_weights(tmp_path / "other", seed=2).parent)
    options, weights = checks.fast_options(), path.with_name("weights").read_bytes()
    if place == "folder":
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(path.parent))
    if place == "memory":
        options.add_external_initializers_from_files_in_memory(
            ["weights"], [weights], [len(weights)]
        )
    session = sessions.load(path if place == "beside" else path.read_bytes(), options)
    assert checks.operators(session, taken=False) == []
    checks.assert_close(session.run(None, IMAGE), checks.stock_session(path).run(None, IMAGE))


def test_sees_an_initializer_that_a_run_overrides():
    net = Builder()
    adapter, shift = net.weights(4, 4, 1, 1), net.weights(4, 1, 1)
    x = net.op("Add", net.op("Add", net.conv("x", 4, 4, 3), net.op("Conv", "x", adapter)), shift)
    model = net.model({**ANY_IMAGE, adapter: [4, 4, 1, 1], shift: [4, 1, 1]}, [x])
    check(model, IMAGE, left=["Conv", "Add"])
    check(model, {**IMAGE, adapter: noise(4, 4, 1, 1), shift: noise(4, 1, 1)}, left=["Conv", "Add"])


def test_works_around_a_branch_that_reads_its_tensors():
    net = Builder()
    before = net.conv("x", 4, 4, 3)
    shared = net.initializers[0].name

    def branch(name, *node):
        result = helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(*node, [name])], name, [], [result])

    chosen = net.op(
        "If",
        net.op("Greater", net.op("ReduceSum", "x", keepdims=0), 0.0),
        then_branch=branch("then", "Conv", [before, shared]),
        else_branch=branch("else", "Neg", [before]),
    )
    after = net.op("Add", net.op("GlobalAveragePool", net.conv(chosen, 4, 4)), before)
    for sign in (1, -1):
        check(net.model(ANY_IMAGE, [after]), {"x": IMAGE["x"] + sign}, left=["If"])


def test_passes_shapes_out_of_a_part_and_into_another():
    net = Builder()
    x = net.conv("x", 4, 4, 3)
    shape = net.op("Shape", x)
    width = net.op("Cast", net.op("Gather", shape, net.constant(3, np.int64)), to=TensorProto.INT32)
    flat = net.op("Softsign", net.op("Flatten", x))
    model = net.model(ANY_IMAGE, [net.conv(net.op("Reshape", flat, shape), 4, 2), shape, width])
    check(model, IMAGE, left=["Softsign"])


def test_calculates_with_a_shape_from_an_earlier_part():
    net = Builder()
    x = net.conv("x", 4, 4, 3)
    front = net.op("Slice", net.op("Shape", x), net.integers(0), net.integers(2))
    sides = net.op("Abs", net.op("Slice", net.op("Shape", x), net.integers(2), net.integers(4)))
    y = net.op("Reshape", x, net.op("Concat", front, sides, axis=0))
    check(net.model(ANY_IMAGE, [net.conv(y, 4, 2)]), IMAGE, left=["Abs", "Concat"])


def test_refuses_an_unknown_choice_of_parts():
    with pytest.raises(Exception, match='parts is "most"; expected faster or all'):
        checks.fast_session(small_network(), parts="most")


def test_refuses_an_unknown_instruction_set(monkeypatch):
    with pytest.raises(Exception, match=r'"mmx" is not one that this processor .*portable'):
        checks.fast_session(small_network(), "mmx")
    monkeypatch.setenv("MORTAR_FAST_CPU_ISA", "sse")
    with pytest.raises(Exception, match='"sse" is not one'):
        checks.fast_session(small_network())
    check(small_network(), IMAGE, isa="portable")


def test_another_thread_can_stop_a_run_by_its_name():
    net, x = Builder(), "x"
    for _ in range(16):
        x = net.conv(x, 32, 32, 3)
    session, feed = checks.fast_session(net.model(ANY_IMAGE, [x])), {"x": noise(1, 32, 128, 128)}
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("ep.mortarfastcpu.run_name", "mine")
    with ThreadPoolExecutor(1) as pool:
        runs = pool.submit(lambda: all(session.run(None, feed, options) for _ in range(1000)))
        while not runs.done():
            session.set_ep_dynamic_options({"ep.mortarfastcpu.stop_run": "mine"})
    assert "was stopped" in str(runs.exception())
    assert session.run(None, feed, options)


def test_runs_on_the_global_thread_pool():
    run_script("""
import onnxruntime
from tests.fast_cpu.test_provider import *
onnxruntime.set_global_thread_pool_sizes(2, 1)
options = checks.fast_options(threads=0)
options.use_per_session_threads = False
model, feeds = small_network().SerializeToString(), {"x": noise(1, 4, 200, 200)}
session = sessions.load(model, options)
assert checks.operators(session, taken=False) == []
actual = session.run(None, feeds)
options = sessions.stock_options(threads=0)
options.use_per_session_threads = False
checks.assert_close(actual, sessions.load(model, options).run(None, feeds))
""")


def test_exports_three_functions_and_needs_only_the_system_libraries():
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", sessions.LIBRARY], text=True)
    assert symbols.split() == ["CreateEpFactories", "MortarFastCpuListen", "ReleaseEpFactory"]
    headers = subprocess.check_output(["objdump", "-p", sessions.LIBRARY], text=True)
    needed = [line.split()[1] for line in headers.splitlines() if "NEEDED" in line]
    assert all(name.startswith(("libstdc++", "libm.", "libgcc", "libc.", "ld-")) for name in needed)

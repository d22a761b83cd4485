"""Compare the provider with the stock one, in the official Python package."""

import numpy as np
import onnxruntime

from bench.models import sessions

TOLERANCE = 1e-4
# For float16: a few roundings, each of 5e-4.
HALF_TOLERANCE = 2e-3
# The stock sigmoid is this far off, however small its result.
LEAST_TOLERANCE = 3e-7


def instruction_sets():
    """The best of each width of vector. The C++ tests hold the others' integer sums to the same."""
    best = sessions.device().ep_metadata["isa"]
    if best == "portable":
        return [best]
    return [best, *(["avx2"] if best.startswith(("amx", "avx512")) else []), "portable"]


def as_loadable(model):
    return model.SerializeToString() if hasattr(model, "SerializeToString") else model


def fast_options(isa="", threads=1, parts="all", precision=""):
    """By default it takes whatever it can run, so that no estimate decides what is tested."""
    options = sessions.stock_options(threads)
    settings = {"isa": isa, "parts": parts, "precision": precision}
    options.add_provider_for_devices([sessions.device()], settings)
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def fast_session(model, isa="", threads=1, parts="all", optimises=True, precision=""):
    """Unless it `optimises`, the runtime offers the nodes as they are written."""
    options = fast_options(isa, threads, parts, precision)
    if not optimises:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return sessions.load(as_loadable(model), options)


def stock_session(model):
    """Unoptimised, so that each operator means exactly what its own kernel does."""
    return sessions.load(as_loadable(model), sessions.unoptimised_options())


def operators(session, taken):
    """The operators that the provider took, or those that it left."""
    return sorted(
        node.op_type
        for part in session.get_provider_graph_assignment_info()
        if (part.ep_name == sessions.PROVIDER) == taken
        for node in part.get_nodes()
    )


def assert_close(actual, expected, tolerance=TOLERANCE, least=LEAST_TOLERANCE):
    """Floats within a share of their largest, with the same NaNs and infinities. Others equal."""
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.kind != "f":
            np.testing.assert_array_equal(got, wanted)
            continue
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        share = max(tolerance, HALF_TOLERANCE) if wanted.dtype == np.float16 else tolerance
        allowed = max(share * float(largest), least)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=allowed)


def noise(*shape, seed=0):
    return np.array(np.random.default_rng(seed).uniform(-1, 1, shape), np.float32)


def check(model, feeds, left=(), tolerance=TOLERANCE, **options):
    """Returns the provider's session, which takes every node but `left` and agrees with stock."""
    session = fast_session(model, **options)
    assert operators(session, taken=False) == sorted(left)
    assert operators(session, taken=True)
    assert_close(session.run(None, feeds), stock_session(model).run(None, feeds), tolerance)
    return session

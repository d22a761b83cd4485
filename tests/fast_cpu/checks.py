"""Compare the provider with the stock one, in the official Python package."""

import numpy as np

from bench.models import sessions

TOLERANCE = 1e-4
# The stock sigmoid is this far off, however small its result.
LEAST_TOLERANCE = 3e-7


def instruction_sets():
    best = sessions.device().ep_metadata["isa"]
    slower = {"avx512": ["avx2", "portable"], "portable": []}
    return [best, *slower.get(best, ["portable"])]


def as_loadable(model):
    return model.SerializeToString() if hasattr(model, "SerializeToString") else model


def fast_session(model, isa="", threads=1):
    options = sessions.fast_options(threads, isa)
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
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


def assert_close(actual, expected):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        allowed = max(TOLERANCE * largest, LEAST_TOLERANCE)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=allowed)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def check(model, feeds, isa=""):
    """Returns the provider's session, after finding that it agrees with the stock one."""
    session = fast_session(model, isa)
    assert_close(session.run(None, feeds), stock_session(model).run(None, feeds))
    return session

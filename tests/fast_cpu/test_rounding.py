"""Arithmetic with single numbers is rounded as written wherever the last bit can matter."""

import numpy as np
import pytest

from tests.fast_cpu import checks
from tests.fast_cpu.builder import Builder
from tests.fast_cpu.checks import check, noise


def levels_and_gamma(net, x):
    return net.op("Pow", net.op("Div", net.op("Sub", net.op("Clip", x, 0.1, 1.0), 0.1), 0.9), 0.45)


def root_of_the_inverse(net, x):
    return net.op("Sqrt", net.op("Sub", 1.0, net.op("Div", net.op("Clip", x, 0.0, 255.0), 255.0)))


def log_across_a_view(net, x):
    scaled = net.op("Transpose", net.op("Mul", net.op("Clip", x, 0.0, 10.0), 0.1))
    return net.op("Log", net.op("Sub", 1.0, scaled))


@pytest.mark.parametrize("tail", [levels_and_gamma, root_of_the_inverse, log_across_a_view])
def test_a_zero_at_a_bound_stays_zero(tail):
    net = Builder()
    model = net.model({"x": [8, 50]}, [tail(net, "x")])
    check(model, {"x": 1000 * noise(8, 50)}, optimises=False)


@pytest.mark.parametrize("last", ["Floor", "Mod", "Identity"])
def test_a_whole_quotient_stays_whole(last):
    net = Builder()
    joined = net.op("Concat", net.op("Div", "x", 41.0), "x", axis=0)
    result = net.op("Mod", joined, 1.0, fmod=1) if last == "Mod" else net.op(last, joined)
    model, feeds = net.model({"x": [200]}, [result]), {"x": 41 * np.arange(200, dtype=np.float32)}
    session = check(model, feeds, left=["Mod"] * (last == "Mod"), optimises=False)
    expected = checks.stock_session(model).run(None, feeds)
    np.testing.assert_array_equal(session.run(None, feeds), expected)

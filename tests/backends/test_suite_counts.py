"""ONNX's backend suite: a backend may refuse a case, but never crash or answer wrongly unlisted."""

import re

from backend_suite import all_cases, run_cases

FLOORS = {"tract": 0, "candle": 0}
# docs/backends.md names these too.
WRONG = {"tract": set(), "candle": set()}


def test_counts(build_dir, backend, library):
    # Bernoulli's expected outputs are one random draw.
    cases = [case for case in all_cases() if "bernoulli" not in case.name]
    results = run_cases(build_dir, library, "default", cases)
    failures = {case.name: result.detail for case, result in results.items() if not result.passed}
    wrong = {name: why for name, why in failures.items() if re.match(r"element \d|got ", why)}
    passed = sum(result.passed for result in results.values())
    refused = len(cases) - passed - len(wrong)
    print(f"\n{backend}: of {len(cases)}, {passed} pass, {refused} are refused, {len(wrong)} differ")

    assert not {name: why for name, why in failures.items() if why.startswith("crashed")}
    assert not {name: why for name, why in wrong.items() if name not in WRONG[backend]}
    assert passed >= FLOORS[backend]

"""A wrong kernel gives one error, and that error says what to write."""

import subprocess

import pytest

IN, OUT = "TensorView<const float>", "KernelOutput<float>"
CASES = {
    f"[](TensorView<float>, {OUT}) {{}}": "must be an input (TensorView<const T>",
    f"[]({IN}, float, {OUT}) {{}}": "must be an input (TensorView<const T>",
    f"[]({IN}) {{}}": "needs a KernelOutput<T>",
    f"[]({IN}, {OUT}) {{ return 1; }}": "returns void",
    f"[n = 0]({IN}, {OUT}) mutable {{ ++n; }}": "cannot be mutable",
    f"[](auto, {OUT}) {{}}": "cannot be mutable",
    f"[](std::vector<{IN}>, {IN}, {OUT}) {{}}": "only a kernel's last input",
    f"[]({IN}, AnyKernelOutput) {{}}": "needs exactly one AnyView",
}


@pytest.fixture(scope="module")
def errors(source_dir):
    lines = ["#include <mortar/operator.hpp>", "using namespace mortar;", "void define() {"]
    lines += [f'make_operator("test::Op", {kernel});' for kernel in CASES]
    command = ["g++", "-std=c++20", "-fsyntax-only", "-I", source_dir / "include", "-xc++", "-"]
    result = subprocess.run(command, input="\n".join([*lines, "}"]), capture_output=True, text=True)
    return [line for line in result.stderr.splitlines() if "error:" in line]


def test_each_mistake_gives_one_error_that_explains_it(errors):
    assert len(errors) == len(CASES), "\n".join(errors)
    for reason in CASES.values():
        assert sum(reason in error for error in errors) == list(CASES.values()).count(reason)

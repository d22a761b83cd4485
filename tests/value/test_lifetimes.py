"""Clang warns of a view that outlives what it borrows, and of no sound use."""

import re
import subprocess

import pytest

START = """\
#include <mortar/image.hpp>
#include <mortar/mortar.hpp>
using namespace mortar;
using Floats = TensorView<const float>;
extern Outputs outputs;
extern Session session;
extern Tensor<float> tensor;
extern std::vector<float> numbers;
"""

# Each is a function's result type and its body.
DANGLING = [
    ("Floats", "std::vector<float> local(2); return {{2}, local};"),
    ("Floats", "float local[2]; return {{2}, local, Device()};"),
    ("void", "Floats view({2}, std::span<const float>(std::vector<float>(2)));"),
    ("AnyView", "float local; return {ElementType::float32, {}, &local};"),
    ("AnyMutableView", "float local; return {ElementType::float32, {}, &local};"),
    ("AnyMutableView", "Tensor<float> local({2}); return local;"),
    ("auto", "Tensor<float> local({2}); return local.data();"),
    ("auto", "const Tensor<float> local({2}); return local.data();"),
    ("auto", "Tensor<float> local({2}); return local.view();"),
    ("auto", "Tensor<float> local({2, 2}); return local.slice(1);"),
    ("void", "const Shape& shape = outputs[0].as<float>().shape();"),
    ("void", "auto first = Shape{1, 2}.begin();"),
    ("auto", "Value local; return local.items();"),
    ("const AnyTensor&", "Outputs local = session.run({tensor}); return local[0].tensor();"),
    ("void", 'const Value* found = session.run({tensor}).find("y");'),
    ("void", "Input input(Tensor<float>({2}));"),
    ("void", 'Input input(std::string("x"), tensor);'),
    ("void", "OutputBuffer buffer(tensor.view());"),
    ("void", "Inputs inputs = session.run({tensor});"),
    ("void", "ArgumentList<Input> inputs = std::vector<Input>();"),
    ("void", 'ImageView view = load_image("page.png");'),
    ("void", "auto pixels = Image(2, 2).pixels();"),
    ("auto", "Image local(2, 2); return local.view();"),
]
SOUND = [
    ("auto", 'auto scores = outputs["y"].as<float>().data(); return scores;'),
    ("auto", 'auto row = outputs["y"].as<float>().slice(0); return row;'),
    ("auto", "auto view = tensor.reshaped({2, 2}).view(); return view;"),
    ("AnyView", "AnyView view = tensor.reshaped({2, 2}); return view;"),
    ("AnyView", "Floats local = tensor.view(); return local;"),
    ("auto", "auto row = tensor.slice(0).slice(1).data(); return row;"),
    ("Floats", "std::span<const float> local = numbers; return {Shape{2}, local};"),
    ("Floats", "Floats view(Shape{2}, std::span(numbers).first(2)); return view;"),
    ("void", "const AnyTensor& kept = session.run({tensor})[0].tensor();"),
    ("void", "for (const Value& item : session.run({tensor})[0].items()) describe(item);"),
    ("auto", 'return session.run({{"x", Tensor<float>({2})}});'),
    ("void", 'std::string_view name = "x"; Input input(name.substr(0), tensor);'),
    ("auto", 'return resize(load_image("page.png"), 2, 2);'),
]


@pytest.fixture(scope="module")
def diagnosed(source_dir, tmp_path_factory):
    cases = DANGLING + SOUND
    functions = [f"{result} case_{n}() {{ {body} }}\n" for n, (result, body) in enumerate(cases)]
    source = tmp_path_factory.mktemp("lifetimes") / "cases.cpp"
    source.write_text(START + "".join(functions))
    # clang-tidy wants one check of its own besides the compiler's warnings.
    command = ["clang-tidy", "--config={Checks: '-*,clang-diagnostic-*,misc-unused-alias-decls'}"]
    command += [source, "--", "-std=c++20", f"-I{source_dir / 'include'}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    warning = r"^(.+):(\d+):\d+: warning: .*\[clang-diagnostic-(?:dangling|return-stack-address)"
    found = re.findall(warning, result.stdout, re.MULTILINE)
    assert {path for path, _ in found} == {str(source)}, result.stdout
    return {cases[int(line) - START.count("\n") - 1] for _, line in found}


def test_dangling_uses_are_diagnosed(diagnosed):
    assert [case for case in DANGLING if case not in diagnosed] == []


def test_sound_uses_are_not(diagnosed):
    assert [case for case in SOUND if case in diagnosed] == []

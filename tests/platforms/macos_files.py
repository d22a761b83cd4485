"""What the files of the macOS cross build show without being run. `./dev test macos` runs this."""

import importlib
import os
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

LIBRARIES = ["mortar", "mortar_hub", "mortar_image", "mortar_ocr"]
OWN_FILES = ["bin/mortar", "lib/libmortar_fast_cpu.dylib"]
OWN_FILES += [f"lib/lib{name}.0.1.dylib" for name in LIBRARIES]
STOPPING_PROGRAM = """
#include <mortar/mortar.hpp>
int main() {
  const std::stop_source source;
  mortar::Session("model.onnx", {.stop = source.get_token()}).run({}, {.stop = source.get_token()});
}
"""


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def load_commands(file, kind, field):
    text = output("llvm-otool-19", "-l", file)
    return re.findall(rf"cmd {kind}\n(?:(?!Load command).*\n)*? +{field} (\S+)", text)


def exports(file):
    listing = output("llvm-objdump-19", "--macho", "--exports-trie", file)
    return set(re.findall(r"^0x\S+ +_(\S+)", listing, re.MULTILINE))


def needs(file):
    """The names of the libraries that it expects on its rpaths."""
    names = load_commands(file, "LC_LOAD_DYLIB", "name")
    return {name.removeprefix("@rpath/") for name in names if name.startswith("@rpath/")}


@pytest.fixture(scope="module")
def prefix(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", build_dir, "--prefix", folder)
    return folder


@pytest.mark.parametrize("name", OWN_FILES)
def test_an_installed_file_finds_mortar_wherever_the_prefix_is(prefix, name):
    file = prefix / name
    assert re.search(r"\bARM64\b", output("llvm-otool-19", "-hv", file))
    assert load_commands(file, "LC_BUILD_VERSION", "minos") == ["14.0"]
    assert load_commands(file, "LC_RPATH", "path") == ["@loader_path", "@loader_path/../lib"]
    for needed in load_commands(file, "LC_LOAD_DYLIB", "name"):
        assert needed.startswith(("@rpath/", "/usr/lib/"))
        if "mortar" in needed:
            library = prefix / "lib" / Path(needed).name
            assert load_commands(library, "LC_ID_DYLIB", "name") == [needed]


def test_the_plug_in_has_the_name_that_is_looked_for(prefix, source_dir, monkeypatch):
    assert b".dylib\0" in (prefix / "lib/libmortar.dylib").read_bytes()
    assert not list(prefix.glob("lib/*.so*"))
    # Only the module of paths, since the compiled ones cannot load here.
    package = types.ModuleType("for_macos")
    package.__path__ = [str(source_dir / "python/mortar")]
    monkeypatch.setitem(sys.modules, package.__name__, package)
    paths = importlib.import_module("for_macos._paths")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        name = Path(paths.fast_cpu_library()).name
    assert (prefix / "lib" / name).is_file()


def test_plug_ins_export_only_their_entry_points(build_dir, source_dir):
    fast_cpu = build_dir / "lib/libmortar_fast_cpu.dylib"
    on_windows = (source_dir / "src/fast_cpu/exports.def").read_text(encoding="utf-8").split()[1:]
    operators = build_dir / "lib/libmortar_example_ops.dylib"
    assert exports(fast_cpu) == set(on_windows)
    assert exports(operators) == {"RegisterCustomOps"}
    assert needs(fast_cpu) | needs(operators) == {"libc++.1.dylib"}


def test_the_core_exports_its_interface_and_hides_its_loader(build_dir):
    names = exports(build_dir / "lib/libmortar.dylib")
    assert "_ZN6mortar9to_stringENS_9ErrorCodeE" in names
    assert not [name for name in names if name.startswith("_ZN6mortar6detail13SharedLibrary")]


def test_the_bundled_libraries_have_what_mortar_asks_of_them(prefix, source_dir):
    header = (source_dir / "src/image/pdfium.hpp").read_text(encoding="utf-8")
    functions = set(re.findall(r"\((FPDF\w+),", header))
    assert len(functions) > 10
    assert functions <= exports(prefix / "lib/libmortar_pdfium.dylib")
    assert "OrtGetApiBase" in exports(prefix / "lib/libonnxruntime.1.dylib")


def test_python_modules_have_the_names_that_python_looks_for(build_dir, source_dir):
    sources = sorted(source_dir.glob("python/mortar/*.pyx"))
    assert sources
    for source in sources:
        (module,) = build_dir.glob(f"python/mortar/{source.stem}.*so")
        assert f"PyInit_{source.stem}" in exports(module)


def test_only_the_symbols_of_python_and_qpdf_are_left_unbound(build_dir):
    """The linker's flag for those would hide any other symbol that is missing."""
    folder = output("pkg-config", "--variable=libdir", "libqpdf").strip()
    listing = output(
        "nm", "-DC", "--defined-only", "--without-symbol-versions", f"{folder}/libqpdf.so"
    )
    # The types of parameters have other names in libc++.
    of_qpdf = set(re.findall(r"^\w+ \w ([^(\[@\n]+)", listing, re.MULTILINE))
    unbound = set()
    for file in [*build_dir.glob("python/mortar/*.so"), *build_dir.glob("lib/libmortar*.dylib")]:
        symbols = output("c++filt", "--strip-underscore", input=output("llvm-nm-19", "-mu", file))
        unbound |= set(re.findall(r"external ([^(\[\n]+).* \(dynamically looked up\)", symbols))
    assert unbound & of_qpdf
    assert [name for name in unbound - of_qpdf if not name.lstrip("_").startswith("Py")] == []


@pytest.fixture
def users_project(source_dir, tmp_path):
    """Builds the stopping program with those lines of CMake, and returns its folder."""

    def build(lines, *settings):
        (tmp_path / "app.cpp").write_text(STOPPING_PROGRAM, encoding="utf-8")
        head = "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n"
        (tmp_path / "CMakeLists.txt").write_text(head + "\n".join(lines), encoding="utf-8")
        toolchain = source_dir / "cmake/toolchains/macos-arm64.cmake"
        folder = tmp_path / "build"
        output(
            "cmake", "-GNinja", "-S", tmp_path, "-B", folder, "--toolchain", toolchain, *settings
        )
        built = subprocess.run(["cmake", "--build", folder], capture_output=True, text=True)
        return folder, built

    return build


def test_a_program_passes_a_stop_token_and_ships_the_runtime(users_project, prefix):
    lines = [
        "find_package(mortar REQUIRED)",
        "find_package(Ort REQUIRED)",
        "add_executable(app app.cpp)",
        "target_link_libraries(app PRIVATE mortar::mortar)",
        "ort_add_dependency(app)",
    ]
    folder, built = users_project(lines, f"-DCMAKE_FIND_ROOT_PATH={prefix}")
    assert built.returncode == 0, built.stdout
    assert load_commands(folder / "app", "LC_RPATH", "path")[0] == "@loader_path"
    (runtime,) = [name for name in needs(folder / "app") if "onnxruntime" in name]
    assert (folder / runtime).is_file()
    assert (folder / "libmortar_fast_cpu.dylib").is_file()


def test_a_program_built_by_hand_is_told_the_flag_that_pkg_config_gives(users_project, prefix):
    lines = [
        "add_library(app OBJECT app.cpp)",
        f'target_compile_options(app PRIVATE -std=c++20 "-I{prefix}/include")',
    ]
    _, built = users_project(lines)
    flag = re.search(r"error: \"Mortar needs std::stop_token.* (-D\w+)", built.stdout)[1]
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    assert flag in output("pkg-config", "--cflags", "mortar", env=environment).split()

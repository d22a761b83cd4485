"""The wheel, and pip's build from git, each in a new virtual environment outside the checkout."""

import os
import re
import subprocess
import venv
from pathlib import Path

import pytest
from bundles import SYSTEM_LIBRARY, binaries_under, check_exec, check_licences
from packaging.metadata import Metadata
from text_images import paragraph

pytestmark = pytest.mark.slow

USE_IT = """
import sys, mortar, numpy as np
session = mortar.Session(sys.argv[1])
assert session(np.ones((1, 32, 24, 24), np.float32)).any()
assert session.report.providers["fast-cpu"] == 2, session.report
reader = mortar.ocr.Reader(sys.argv[2])
assert reader.read(sys.argv[3]).lines[0].text == "Corner Bakery"
assert "onnxruntime" not in sys.modules
print(open("/proc/self/maps").read())
"""

ACCELERATE = """
import sys, mortar, onnxruntime
with mortar.accelerate() as acceleration:
    onnxruntime.InferenceSession(sys.argv[1])
print(acceleration.loads[0][1])
"""

# Opens the library by path, as a binding does. The numbers are places in OrtApi.
THROUGH_LIBRARY = """
import ctypes as c, importlib.util, os, sys
(package,) = importlib.util.find_spec("mortar").submodule_search_locations
entry = c.CDLL(package + "/lib/libmortar_onnxruntime.so").OrtGetApiBase
entry.restype = table = c.POINTER(c.c_void_p)
api = c.CFUNCTYPE(table, c.c_int)(entry()[0])(23)
call, env, session = c.CFUNCTYPE(c.c_void_p), c.c_void_p(), c.c_void_p()
open("journal", "w").close()
os.environ["MORTAR_EXEC_JOURNAL"] = "journal"
assert not call(api[3])(3, b"", c.byref(env))  # CreateEnv
assert not call(api[7])(env, os.fsencode(sys.argv[1]), None, c.byref(session))  # CreateSession
print(open("journal").read().split("\\0")[1], flush=True)
os._exit(0)
"""


@pytest.fixture
def environment(tmp_path):
    """Runs one of a new environment's programs, with nothing of the checkout in reach."""
    venv.create(tmp_path / "环境 é", with_pip=True)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program, *arguments):
        command = [tmp_path / "环境 é" / "bin" / program, *arguments]
        result = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
        return result.stdout

    return run


@pytest.fixture(autouse=True)
def reuse_compiled_objects(monkeypatch):
    """With the flags of the ordinary build, ccache has most of the objects already."""
    monkeypatch.setenv("CXX", os.environ.get("CXX", "c++"))  # Python would choose "g++"
    monkeypatch.setenv("SKBUILD_CMAKE_DEFINE", "CMAKE_COMPILE_WARNING_AS_ERROR=ON")
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", os.environ["MORTAR_JOBS"])


@pytest.fixture
def use_it(environment, model_folder, assets, receipt, tmp_path):
    """Runs a model, OCR and the command. Returns the libraries that Python had loaded."""

    def use():
        model, ocr_models = model_folder / "convolution.onnx", assets / "ocr-v4"
        paragraph(["Corner Bakery"]).save(tmp_path / "scan.pdf", resolution=200)
        assert "Corner Bakery" in environment("mortar", "ocr", "scan.pdf", "--models", ocr_models)
        maps = environment("python", "-c", USE_IT, model, ocr_models, receipt)
        return {Path(name) for name in re.findall(r" (/.*\.so[.\d]*)$", maps, re.MULTILINE)}

    return use


@pytest.fixture
def ways_in(environment, model_folder, build_dir, tmp_path):
    """The three ways to speed up a program that uses ONNX Runtime."""

    def check():
        model = model_folder / "convolution.onnx"
        for code in (ACCELERATE, THROUGH_LIBRARY):
            assert environment("python", "-c", code, model) == "fast-cpu took 2 of 2 nodes\n"
        check_exec(tmp_path / "环境 é" / "bin" / "mortar", model, build_dir)

    return check


def runtime_folder(libraries):
    (runtime,) = (path for path in libraries if path.name.startswith("libonnxruntime.so"))
    return runtime.parent.parts[-2:]


def test_the_wheel_carries_its_libraries(source_dir, environment, use_it, ways_in, tmp_path):
    subprocess.run([source_dir / "dev", "wheel"], check=True)
    (wheel,) = (source_dir / "build" / "dist").glob("*manylinux*.whl")
    environment("pip", "install", wheel)
    libraries = use_it()
    assert runtime_folder(libraries) == ("mortar", "lib")

    (bundled,) = {path.parent for path in libraries if path.parent.name == "mortar_onnx.libs"}
    for binary in binaries_under(bundled.with_name("mortar")):
        needs = subprocess.check_output(["ldd", binary], text=True)
        assert "not found" not in needs
        for name, found in re.findall(r"(\S+) => (.*) \(0x", needs):
            assert found.startswith(str(tmp_path)) or SYSTEM_LIBRARY.fullmatch(name), found

    (licences,) = bundled.parent.glob("mortar_onnx-*.dist-info/licenses")
    for folder in [bundled, bundled.with_name("mortar")]:
        check_licences(folder, licences)
    terms = Metadata.from_email((licences.parent / "METADATA").read_text()).license_expression
    assert terms.startswith("MIT AND ") and "LGPL-2.1-or-later" in terms

    environment("pip", "install", "--no-deps", "onnxruntime==1.32.0")
    assert runtime_folder(use_it()) == ("onnxruntime", "capi")
    ways_in()


def test_pip_installs_from_git(source_dir, environment, use_it):
    environment("pip", "install", f"git+{source_dir.as_uri()}")
    assert not [path for path in use_it() if path.is_relative_to(source_dir)]

"""An installed Mortar has the backends, and a program can carry them inside it."""

import os
import re
import shutil
import subprocess

import mortar as package
import numpy as np
import pytest
from small_models import convolution, parse


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def build(source, folder, *flags):
    run("cmake", "-GNinja", "-S", source, "-B", folder, *flags)
    run("cmake", "--build", folder, "--parallel", os.environ.get("MORTAR_JOBS", "2"))


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.onnx").write_bytes(convolution())
    return tmp_path / "model.onnx"


def test_the_installed_command_finds_it(build_dir, backend, library, model, tmp_path):
    run("cmake", "--install", build_dir, "--prefix", tmp_path, "--component", "runtime")
    command = [tmp_path / "bin/mortar", "run", model, "--random", "--json"]
    assert f'"{backend} ' in run(*command, "--runtime", library.name)


@pytest.fixture(scope="module")
def standalone(source_dir, build_dir, library_of, tmp_path_factory):
    library_of("tract")
    static, scratch = build_dir.parent / "static-backends", tmp_path_factory.mktemp("standalone")
    parts = ["FAST_CPU", "HUB", "OCR", "CLI", "EXAMPLES", "TESTS", "BENCHMARKS"]
    cache = (build_dir / "CMakeCache.txt").read_text()
    flags = [
        "-DMORTAR_CARGO=" + re.search(r"^MORTAR_CARGO:\w+=(.*)", cache, re.MULTILINE)[1],
        "-DBUILD_SHARED_LIBS=OFF",
        "-DMORTAR_INSTALL_RUNTIME=OFF",
        "-DMORTAR_BUILD_BACKENDS=ON",
    ]
    build(source_dir, static, *flags, *(f"-DMORTAR_BUILD_{part}=OFF" for part in parts))
    run("cmake", "--install", static, "--prefix", scratch / "prefix")
    build(source_dir / "backends/example", scratch, f"-DCMAKE_PREFIX_PATH={scratch / 'prefix'}")
    shutil.rmtree(scratch / "prefix")
    return scratch / "standalone"


@pytest.mark.slow
def test_one_file_runs_a_model_with_no_library(standalone, backend, model, tmp_path):
    headers = run("readelf", "--program-headers", standalone)
    assert "LOAD" in headers and "INTERP" not in headers and "DYNAMIC" not in headers
    assert "RWE" not in headers

    x = np.random.default_rng(0).normal(size=(2, 32, 24, 24)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    assert run(standalone, backend, model, "x.npy", "y.npy", cwd=tmp_path, env={}).startswith(
        backend
    )
    expected = package.Session(model, providers="cpu")(x)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, atol=1e-4)

    # The static C++ and Rust runtimes must both unwind. Either engine panics on this.
    model.write_bytes(parse("g (int64[n] x) => (int64[n] y) <int64 k = {6}> { y = Div(k, x) }"))
    np.save(tmp_path / "x.npy", np.int64([0]))
    failed = subprocess.run(
        [standalone, backend, model, "x.npy", "y.npy"], cwd=tmp_path, capture_output=True, text=True
    )
    assert failed.returncode == 1 and "divide by zero" in failed.stderr

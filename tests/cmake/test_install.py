"""Other projects against an installed Mortar whose prefix has been moved."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import onnxruntime
import pytest
from text_images import paragraph

HERE = Path(__file__).parent


def test_find_package(cmake, prefix, check_user_program, tmp_path):
    cmake.build(HERE / "mortar_user", tmp_path, CMAKE_PREFIX_PATH=prefix)
    check_user_program(tmp_path / "user", prefix / "lib")


def test_missing_component_is_named(cmake, prefix, tmp_path):
    log = cmake.configure(
        HERE / "mortar_user", tmp_path, fails=True, CMAKE_PREFIX_PATH=prefix, COMPONENTS="speech"
    )
    assert 'no component "speech"' in log


def test_find_ort_takes_the_runtime_in_the_prefix(cmake, prefix, tmp_path):
    log = cmake.build(HERE / "ort_user", tmp_path, CMAKE_PREFIX_PATH=prefix, WANTED="1.17")
    assert f"from {prefix}/lib" in log
    subprocess.run([tmp_path / "program/version"], check=True)


def test_pkg_config(prefix, check_user_program, tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "mortar"], env=env)
    source, program = HERE / "mortar_user/main.cpp", tmp_path / "user"
    command = ["g++", "-std=c++20", source, "-o", program, *shlex.split(flags.decode())]
    subprocess.run([*command, f"-Wl,-rpath,{prefix}/lib"], check=True)
    check_user_program(program, prefix / "lib")


def test_command_finds_its_libraries(prefix):
    command = prefix / "bin/mortar"
    assert "0." in subprocess.check_output([command, "--version"], text=True)
    needed = subprocess.check_output(["ldd", command], text=True).splitlines()
    own = [line for line in needed if "libmortar" in line]
    assert own
    assert all(str(prefix) in line for line in own)


def test_the_image_library_needs_neither_ocr_nor_the_hub(prefix):
    needed = subprocess.check_output(["ldd", prefix / "lib/libmortar_image.so"], text=True)
    assert "libjpeg" in needed
    assert not [name for name in ("mortar_ocr", "mortar_hub", "libcurl") if name in needed]


def test_command_runs_a_model_and_ocr(prefix, check_command):
    check_command(prefix / "bin/mortar", prefix)


def test_command_reads_a_pdf_with_no_other_program(prefix, assets, tmp_path):
    paragraph(["Corner Bakery"]).save(tmp_path / "a.pdf", resolution=200)
    command = [prefix / "bin/mortar", "ocr", "--models", assets / "ocr-v4", tmp_path / "a.pdf"]
    environment = {"PATH": "", "ORT_DISABLE_TELEMETRY": "1"}
    assert subprocess.check_output(command, env=environment, text=True) == "Corner Bakery\n"
    assert (prefix / "share/doc/mortar/pdfium/pdfium.txt").exists()


def test_no_text_names_the_build(prefix, source_dir):
    files = [*prefix.glob("lib/cmake/*/*"), *prefix.glob("lib/pkgconfig/*")]
    assert files
    for path in files:
        assert str(source_dir) not in path.read_text()
        assert os.environ["MORTAR_DEPS"] not in path.read_text()


def test_operator_example_as_a_project_of_its_own(cmake, prefix, source_dir, tmp_path):
    cmake.build(source_dir / "examples/custom_ops", tmp_path, CMAKE_PREFIX_PATH=prefix)
    library = tmp_path / "libmortar_example_ops.so"
    onnxruntime.SessionOptions().register_custom_ops_library(str(library))


def operator_project(folder, call):
    (folder / "raw.c").write_text("void* RegisterCustomOps(void* a, void* b) { return 0; }\n")
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(raw C)\nfind_package(Ort REQUIRED)\n" + call
    )
    return folder


def test_operator_library_is_copied_to_its_folder(cmake, prefix, tmp_path):
    source = operator_project(tmp_path, "ort_add_custom_op(raw CPU package/ops raw.c)")
    cmake.build(source, tmp_path / "build", CMAKE_PREFIX_PATH=prefix)
    library = tmp_path / "build/package/ops/libraw.so"
    onnxruntime.SessionOptions().register_custom_ops_library(str(library))


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ('raw GPU "" raw.c', "usage: ort_add_custom_op"),
        ("raw CPU raw.c", "usage: ort_add_custom_op"),
        ('raw CUDA "" raw.c', "needs enable_language(CUDA)"),
    ],
)
def test_misuse_of_ort_add_custom_op(cmake, prefix, tmp_path, arguments, reason):
    source = operator_project(tmp_path, f"ort_add_custom_op({arguments})")
    assert reason in cmake.configure(source, tmp_path / "b", fails=True, CMAKE_PREFIX_PATH=prefix)


@pytest.mark.slow
@pytest.mark.parametrize(("shared", "linked"), [("OFF", "OFF"), ("OFF", "ON"), ("ON", "ON")])
def test_other_configurations(cmake, source_dir, check_user_program, tmp_path, shared, linked):
    everything = "ON" if (shared, linked) == ("OFF", "OFF") else "OFF"
    parts = {f"MORTAR_BUILD_{part}": everything for part in ["HUB", "OCR", "CLI", "FAST_CPU"]}
    parts |= {f"MORTAR_BUILD_{part}": "OFF" for part in ["EXAMPLES", "TESTS", "BENCHMARKS"]}
    # Beside the release build and with its flags, so that ccache serves most files.
    build = source_dir / "build" / f"shared-{shared}-linked-{linked}".lower()
    parts["CMAKE_COMPILE_WARNING_AS_ERROR"] = "ON"
    cmake.build(source_dir, build, BUILD_SHARED_LIBS=shared, MORTAR_LINK_RUNTIME=linked, **parts)
    prefix = cmake.install_and_move(build, tmp_path)
    assert (prefix / "lib/libmortar.a").exists() == (shared == "OFF")

    user = tmp_path / "user"
    settings = {"CMAKE_PREFIX_PATH": prefix}
    if everything == "ON":
        settings |= {"COMPONENTS": "ocr", "SHIP_RUNTIME": "ON"}
    cmake.build(HERE / "mortar_user", user, **settings)
    check_user_program(user / "user", user if everything == "ON" else prefix / "lib")
    if everything == "ON":
        assert (user / "libmortar_fast_cpu.so").exists()
        subprocess.run([prefix / "bin/mortar", "doctor"], check=True)
    else:
        assert "libonnxruntime.so" in subprocess.check_output(["ldd", user / "user"], text=True)


@pytest.mark.slow
def test_cuda_example_compiles(cmake, prefix, source_dir, tmp_path):
    toolkit = Path(os.environ["MORTAR_DEPS"]) / "nvcc-13.0"
    if not toolkit.exists():
        pip = ["python", "-m", "pip", "install", "--quiet", "--target", tmp_path / "wheels"]
        subprocess.run([*pip, "cuda-toolkit[nvcc,nvvm,crt,cudart,cccl]==13.0.2"], check=True)
        # nvcc looks for its libraries in lib64.
        (tmp_path / "wheels/nvidia/cu13/lib64").symlink_to("lib")
        shutil.move(tmp_path / "wheels/nvidia/cu13", toolkit)
    cmake.build(
        source_dir / "examples/custom_ops",
        tmp_path / "build",
        CMAKE_PREFIX_PATH=prefix,
        EXAMPLE_OPS_CUDA="ON",
        CMAKE_CUDA_COMPILER=toolkit / "bin/nvcc",
        CMAKE_CUDA_ARCHITECTURES="80",
    )
    library = tmp_path / "build/libmortar_example_ops_cuda.so"
    assert ".nv_fatbin" in subprocess.check_output(["readelf", "-SW", library], text=True)
    onnxruntime.SessionOptions().register_custom_ops_library(str(library))

"""libmortar_onnxruntime.so, under a program that is linked to the official library."""

import json
import shutil
import sys
from pathlib import Path

import onnx
import pytest

TOOK_ALL = "fast-cpu took 2 of 2 nodes"
# Prints how many entries of the library's table differ from the real one's.
COMPARE_TABLES = """
import ctypes, os, sys
def table(path):
    entry = ctypes.CDLL(path).OrtGetApiBase
    entry.restype = ctypes.POINTER(ctypes.c_void_p)
    get_api = ctypes.CFUNCTYPE(ctypes.POINTER(ctypes.c_size_t), ctypes.c_uint32)(entry()[0])
    return get_api(int(sys.argv[2]))
ours, real = table(sys.argv[1]), table(os.environ["MORTAR_REAL_RUNTIME"])
print(ours and sum(ours[at] != real[at] for at in range(int(sys.argv[3]))) if real else bool(ours))
"""


@pytest.fixture
def client(through_library, build_dir, library, model):
    def run(*steps, preload=library, **options):
        program = build_dir / "bin" / "official_client"
        return through_library(program, model, *steps, LD_PRELOAD=preload, **options)

    return run


@pytest.mark.parametrize("steps", ["", "policy", "cpu clone", "cuda", "unoptimised optimised"])
def test_a_cpu_session_gets_fast_cpu(client, stock_sum, steps):
    result = client(*steps.split())
    assert (float(result.stdout), result.outcomes, result.stderr) == (stock_sum, [TOOK_ALL], "")


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ("weights", "weights"),
        ("weights clone", "weights"),
        ("policy weights", "weights"),  # the policy would choose any provider that is registered
        ("azure", "chose its providers"),
        ("cpu azure", "chose its providers"),
        ("off policy", "chose its providers"),
        ("unoptimised", "optimisation is off"),
    ],
)
def test_others_give_what_stock_gives_to_the_last_bit(client, steps, reason):
    # At this level stock reads the program's weights, and does not fold the model's.
    steps = ["optimised", *steps.split()]
    result = client(*steps)
    assert result.stdout == client(*steps, preload="").stdout
    assert reason in result.outcomes[0] and result.stderr == ""
    assert (float(result.stdout) == 32 * 9 * 32 * 22 * 22) == (reason == "weights")


def test_a_program_may_add_fast_cpu_by_hand(client, library):
    plugin = str(library.with_name("libmortar_fast_cpu.so"))
    result = client(plugin)
    assert result.stdout == client(plugin, preload="").stdout == client().stdout
    assert result.outcomes == ["left as it is: the program chose its providers"]


def test_a_saved_model_is_portable(client, tmp_path):
    assert "saves its model" in client("policy", "optimised", "save").outcomes[0]
    assert [node.op_type for node in onnx.load(tmp_path / "saved.onnx").graph.node] == ["FusedConv"]


def test_if_fast_cpu_fails_stock_runs_with_one_warning(client, stock_sum):
    result = client(MORTAR_FAST_CPU_ISA="abacus")
    assert float(result.stdout) == stock_sum
    (warning,) = result.stderr.splitlines()
    assert "runs on stock" in warning and "abacus" in warning and ".cc:" not in warning


def test_without_fast_cpu_stock_runs_with_one_warning(client, library, stock_sum, tmp_path):
    result = client(preload=shutil.copy(library, tmp_path))
    assert float(result.stdout) == stock_sum
    (warning,) = result.stderr.splitlines()
    assert "runs on stock" in warning and "libmortar_fast_cpu.so" in warning


def test_a_bad_model_gives_the_runtimes_own_error(client, model):
    model.write_text("not a model")
    assert client(code=1).stderr == client(code=1, preload="").stderr


@pytest.fixture
def run_module(through_library, build_dir, library, model):
    """The client as a module, so that the runtime that it links is not the whole program's."""

    def run(named_runtime, first=""):
        code = f"""import ctypes, sys; {first}
arguments = (ctypes.c_char_p * 2)(b"client", sys.argv[2].encode())
sys.exit(ctypes.CDLL(sys.argv[1]).run_client(2, arguments))"""
        module = build_dir / "lib" / "libofficial_module.so"
        variables = {"LD_PRELOAD": library, "MORTAR_REAL_RUNTIME": named_runtime}
        return through_library(sys.executable, "-c", code, module, model, **variables)

    return run


def test_a_module_with_its_own_runtime_is_reached(run_module):
    assert run_module("not this one").outcomes == [TOOK_ALL]


@pytest.fixture
def compare_tables(through_library, library, assets, build_dir):
    def compare(folder, version, length):
        runtime = next(
            (assets / folder if folder else build_dir / "lib").glob("libonnxruntime.so*")
        )
        command = [sys.executable, "-c", COMPARE_TABLES, library, str(version), str(length)]
        return through_library(*command, MORTAR_REAL_RUNTIME=runtime)

    return compare


@pytest.mark.parametrize(
    ("folder", "version", "length", "wrapped"),
    [("ort-1-23", 23, 390, 32), ("ort-node", 31, 428, 33), ("", 1, 429, 33), ("", 32, 429, 33)],
)
def test_the_table_is_whole(compare_tables, folder, version, length, wrapped):
    result = compare_tables(folder, version, length)
    assert (int(result.stdout), result.stderr) == (wrapped, "")


def test_a_version_that_the_runtime_lacks_is_refused(compare_tables):
    assert compare_tables("ort-1-23", 24, 0).stdout.strip() == "False"


def test_an_old_runtime_is_handed_over(compare_tables):
    result = compare_tables("ort-1-20", 20, 280)
    assert int(result.stdout) == 0
    (warning,) = result.stderr.splitlines()
    assert "stock ONNX Runtime 1.20.1" in warning and "needs 1.23" in warning


@pytest.fixture
def future_runtime(through_library, tmp_path):
    """No real one is newer than the library."""
    (tmp_path / "future.c").write_text("""
        static const void* table[999] = {table};
        static const void* get_api(unsigned version) { return table; }
        static const char* name(void) { return "1.99.0"; }
        static const void* base[] = {get_api, name};
        const void* OrtGetApiBase(void) { return base; }""")
    through_library("cc", "-shared", "-fPIC", "future.c", "-o", "future.so")
    return tmp_path / "future.so"


def test_a_second_runtime_is_handed_over(run_module, future_runtime, stock_sum):
    result = run_module(future_runtime, first="ctypes.CDLL(None).OrtGetApiBase()")
    (warning,) = result.stderr.splitlines()
    assert float(result.stdout) == stock_sum and "second runtime" in warning


def test_a_newer_table_than_it_knows_is_handed_over(through_library, library, future_runtime):
    command = [sys.executable, "-c", COMPARE_TABLES, library, "99", "999"]
    result = through_library(*command, MORTAR_REAL_RUNTIME=future_runtime)
    assert int(result.stdout) == 0
    (warning,) = result.stderr.splitlines()
    assert "stock ONNX Runtime 1.99.0" in warning and "API version 99" in warning


@pytest.mark.parametrize("named", ["/nowhere/libonnxruntime.so", "itself"])
def test_a_missing_runtime_is_named(mortar, library, model, named):
    named = library if named == "itself" else named
    env = {"ORT_DYLIB_PATH": library, "MORTAR_REAL_RUNTIME": named}
    message = mortar("run", model, "--random", env=env, code=1).stderr
    assert f"no runtime to forward to ({named}" in message and "MORTAR_REAL_RUNTIME" in message


@pytest.mark.parametrize("provider", ["cpu", "fast-cpu"])
def test_mortars_own_sessions_keep_the_providers_in_their_report(mortar, library, model, provider):
    command = ["run", model, "--random", "--json", "--provider", provider]
    report = json.loads(mortar(*command, env={"ORT_DYLIB_PATH": library}).stdout)["report"]
    assert report == json.loads(mortar(*command).stdout)["report"]


def test_it_brings_only_the_c_library_into_a_program(through_library, library):
    listing = through_library("ldd", library).stdout
    names = {Path(line.split()[0]).name.split(".")[0] for line in listing.splitlines()}
    assert {name for name in names if name.startswith("lib")} <= {"libc", "libm"}

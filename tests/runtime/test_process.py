"""How Mortar behaves as part of a process: start, search, threads, fork, memory and exit."""

import os
import shutil
import subprocess

import pytest


@pytest.fixture(params=["newest", "ort-1-20"])
def runtime(request, build_dir, assets):
    folder = build_dir / "lib" if request.param == "newest" else assets / request.param
    return max(folder.glob("libonnxruntime.so.1.*"))


@pytest.fixture
def play(build_dir):
    def run(scenario, runtime=None, code=0, prefix=(), program=None, cwd=None, **variables):
        if runtime:
            variables |= {"RUNTIME": runtime, "ORT_DYLIB_PATH": runtime}
        env = {**os.environ, "SCENARIO": scenario, **variables}
        result = subprocess.run(
            [*prefix, program or build_dir / "bin" / "process_scenarios"],
            env={name: str(value) for name, value in env.items() if value is not None},
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert result.returncode == code, result.stderr
        return result

    return run


@pytest.mark.parametrize(
    "scenario",
    ["global", "global-made-in-main", "leaked", "exit", "exit-during-async", "started-by-the-host"],
)
def test_ends_cleanly(play, runtime, scenario):
    assert play(scenario, runtime).stderr == ""


def test_ends_cleanly_while_a_later_runtime_works(play, assets):
    scenario = "exit-during-async-on-a-second-runtime"
    assert play(scenario, SECOND_RUNTIME=assets / "ort-1-20").stderr == ""


def test_the_shared_pools_threads_call_the_hook(play, runtime):
    assert play("thread-hook", runtime).stderr == ""


def test_forked_child_works_or_is_told_why_not(play, runtime):
    *errors, ran, status = play("fork", runtime).stdout.splitlines()
    assert errors
    assert all("before this process forked" in error for error in errors)
    assert (ran, status) == ("the child ran", "status 0")


def test_sessions_share_threads_unless_given_their_own(play, runtime):
    one, two, three, with_own = map(int, play("threads", runtime).stdout.split())
    assert one == two == three == with_own - 2


@pytest.mark.parametrize("count", [1, 2])
def test_threads_stay_inside_the_affinity_mask(play, runtime, count):
    cpus = sorted(os.sched_getaffinity(0))[-count:]
    prefix = ["taskset", "--cpu-list", ",".join(map(str, cpus))]
    mask = subprocess.check_output(
        [*prefix, "grep", "Cpus_allowed_list", "/proc/self/status"], text=True
    )
    result = play("affinity", runtime, prefix=prefix)
    threads, *masks = result.stdout.split()
    assert int(threads) <= count
    assert set(masks) == {mask.split()[1]}
    assert result.stderr == ""


def test_memory_levels_off_and_can_be_given_back(play, runtime):
    early, late, after_huge, trimmed = map(int, play("memory", runtime).stdout.split())
    assert late < early * 1.1
    assert after_huge > late + 100_000
    assert trimmed < late * 1.3


def test_telemetry_is_off_before_the_runtime_starts(play, runtime):
    assert play("telemetry", runtime).stdout == "1\n"


def test_nothing_is_written_to_the_home_folder(play, tmp_path):
    offline = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*offline, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot make a network namespace")
    play("exit", prefix=offline, HOME=tmp_path, XDG_CACHE_HOME=None, ORT_DISABLE_TELEMETRY=None)
    assert list(tmp_path.iterdir()) == []


def test_log_variable_prints_and_is_checked(play):
    assert "info [the model]" in play("exit", MORTAR_LOG="info").stderr
    assert "expected verbose, info" in play("exit", code=1, MORTAR_LOG="loud").stderr


def test_a_runtime_named_in_the_environment_is_never_replaced(play, assets):
    assert "ort-1-20" in play("which-runtime", assets / "ort-1-20").stdout
    refusal = play("which-runtime", assets / "ort-1-16", code=1).stderr
    assert "(ORT_DYLIB_PATH): it is version 1.16.3; Mortar needs 1.17" in refusal


def test_search_skips_old_runtimes_and_the_working_directory(play, build_dir, assets, tmp_path):
    for folder in ("bin", "lib", "work"):
        (tmp_path / folder).mkdir()
    program = shutil.copy(build_dir / "bin" / "process_scenarios", tmp_path / "bin")
    shutil.copy(build_dir / "lib" / "libmortar.so.0.1", tmp_path / "lib")
    usable = assets / "ort-1-20" / "libonnxruntime.so.1.20.1"
    (tmp_path / "lib" / "libonnxruntime.so").symlink_to(assets / "ort-1-16" / "libonnxruntime.so")
    for name in ("libonnxruntime.so", "libonnxruntime.so.1"):
        (tmp_path / "work" / name).symlink_to(usable)
    search = {"program": program, "cwd": tmp_path / "work", "ORT_DYLIB_PATH": None}

    tried = play("which-runtime", code=1, LD_LIBRARY_PATH=":.", **search).stderr
    for place in ("(beside Mortar): it is version 1.16", "(beside the program): no such file"):
        assert place in tried
    assert "working directory" in tried

    assert "1.20.1" in play("which-runtime", LD_LIBRARY_PATH=usable.parent, **search).stdout
    (tmp_path / "bin" / usable.name).symlink_to(usable)
    assert "1.20.1" in play("which-runtime", **search).stdout

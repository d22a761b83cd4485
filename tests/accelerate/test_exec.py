"""`mortar exec`."""

import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from waiting import wait_until

LOAD = "import onnxruntime, sys; onnxruntime.InferenceSession(sys.argv[1])"


def python(*arguments):
    return shlex.join([sys.executable, *map(str, arguments)])


def test_it_reports_the_models_of_every_process(mortar, build_dir, model, stock_sum, tmp_path):
    odd = Path(shutil.copy(model, tmp_path / "模型\n\x1b.onnx"))
    client = shlex.join([str(build_dir / "bin" / "official_client"), str(model)])
    line = f"{client}; {client} weights >/dev/null; {python('-c', LOAD, odd)}; {client} >/dev/null"
    (tmp_path / "temporary").mkdir()
    env = {"PYTHONPATH": "", "TMPDIR": tmp_path / "temporary"}  # that Python has no Mortar
    result = mortar("exec", "--", "sh", "-c", line, env=env)
    assert float(result.stdout) == stock_sum
    twice, weighted, from_python = result.stderr.splitlines()
    assert twice == f"mortar: {model}: fast-cpu took 2 of 2 nodes (2 times)"
    assert weighted.startswith(f"mortar: {model}: left as it is: the program gives it weights")
    assert "模型" in from_python and from_python.endswith(".onnx: fast-cpu took 2 of 2 nodes")
    assert "\x1b" not in from_python and not list((tmp_path / "temporary").iterdir())


def test_a_program_may_call_accelerate_too(mortar, model):
    code = f"import mortar; mine = mortar.accelerate(); {LOAD}; print(len(mine.loads))"
    result = mortar("exec", sys.executable, "-c", code, model)
    assert (result.stdout, result.stderr) == (
        "1\n",
        f"mortar: {model}: fast-cpu took 2 of 2 nodes\n",
    )


@pytest.mark.parametrize("temporary", ["missing", "my prefix"])
def test_it_works_from_any_folder_and_with_any_tmpdir(build_dir, model, tmp_path, temporary):
    prefix = tmp_path / "my prefix"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").symlink_to(build_dir / "lib")
    program = shutil.copy(build_dir / "bin" / "mortar", prefix / "bin")
    command = [program, "exec", build_dir / "bin" / "official_client", model]
    env = {**os.environ, "TMPDIR": tmp_path / temporary}
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.stderr == f"mortar: {model}: fast-cpu took 2 of 2 nodes\n"


def test_it_says_why_it_may_have_seen_nothing(mortar, library):
    message = mortar("exec", "--", "true").stderr
    assert "saw no ONNX Runtime session" in message and "statically" in message
    assert str(library.resolve()) in message


@pytest.mark.parametrize("start", [["--"], []])
def test_arguments_streams_and_the_exit_code_pass(mortar, start):
    words = ["", "--help", "--", "[a,b]", "{}", "run", "a b", "$HOME"]
    script = 'cat; printf "<%s>" "$@"; echo problem >&2; exit 7'
    result = mortar("exec", *start, "sh", "-c", script, "sh", *words, input="typed", code=7)
    assert result.stdout == "typed" + "".join(f"<{word}>" for word in words)
    assert result.stderr.startswith("problem\n")


@pytest.mark.parametrize("ignored", ["", "PIPE", "CHLD,HUP,INT"])
def test_the_program_ignores_the_signals_that_it_would_have(build_dir, ignored):
    """systemd starts a server with SIGPIPE ignored, and a closed socket must not end it."""

    def seen(*launcher):
        command = ["env", f"--ignore-signal={ignored}", *launcher, "grep", "SigIgn"]
        return subprocess.check_output([*command, "/proc/self/status"])

    assert seen(build_dir / "bin" / "mortar", "exec") == seen()
    if not ignored:
        assert seen(sys.executable, "-m", "mortar", "exec") == seen()


def test_precision(mortar):
    command = ["--", "printenv", "MORTAR_FAST_CPU_PRECISION"]
    theirs = {"MORTAR_FAST_CPU_PRECISION": "bf16"}
    assert mortar("exec", "--precision", "int8", *command, env=theirs).stdout == "int8\n"
    assert mortar("exec", *command, env=theirs).stdout == "bf16\n"
    assert "exact|bf16|int8" in mortar("exec", "--precision", "half", *command, code=2).stderr
    assert "put -- before" in mortar("exec", "--precision", "int8", "true", code=2).stderr


def test_a_command_that_cannot_run(mortar, model):
    missing = mortar("exec", "--", "no-such-program", code=127).stderr
    assert missing == "error: cannot run no-such-program: No such file or directory\n"
    assert "Permission denied" in mortar("exec", "--", model, code=126).stderr
    assert "COMMAND" in mortar("exec", code=2).stderr
    assert "COMMAND" in mortar("exec", "--", code=2).stderr


def test_the_users_own_settings_are_kept(mortar, library, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine'); value = 5")
    code = """
import os, sitecustomize, sys
print(sitecustomize.value, sys.path[1], os.environ["LD_PRELOAD"], "onnxruntime" in sys.modules)"""
    env = {"PYTHONPATH": tmp_path, "LD_PRELOAD": "libm.so.6"}
    printed = mortar("exec", "--", sys.executable, "-c", code, env=env).stdout
    assert printed == f"mine\n5 {tmp_path} libm.so.6:{library.resolve()} False\n"


def test_a_runtime_in_ort_dylib_path_is_put_behind_the_library(mortar, library, assets):
    runtime = assets / "ort-node" / "libonnxruntime.so.1"
    names = ["ORT_DYLIB_PATH", "MORTAR_REAL_RUNTIME"]
    printed = mortar("exec", "printenv", *names, env={"ORT_DYLIB_PATH": runtime}).stdout
    assert printed.splitlines() == [str(library.resolve()), str(runtime)]


@pytest.fixture
def start(build_dir, tmp_path):
    """Starts Python code, and waits for its first line."""
    started = []

    def run(code, before=(), **options):
        command = [*before, build_dir / "bin" / "mortar", "exec", "--", sys.executable, "-uc", code]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        env = {**os.environ, "TMPDIR": str(tmp_path)}
        started.append(subprocess.Popen(command, env=env, **pipes, **options))
        return started[-1], started[-1].stdout.readline()

    yield run
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"])
def test_a_signal_reaches_the_program(start, name):
    process, _ = start(
        f"import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.{name}]); print()\n"
        f"exit(signal.sigwait([signal.{name}]))"
    )
    process.send_signal(getattr(signal, name))
    assert process.wait(60) == getattr(signal, name)


def test_it_ends_by_the_signal_that_ended_the_program(start):
    process, _ = start("import time; print(); time.sleep(60)")
    process.terminate()
    assert "saw no ONNX Runtime session" in process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGTERM


def test_killing_it_kills_the_program(start):
    process, _ = start("import time; print(); time.sleep(600)")
    process.kill()
    process.communicate(timeout=60)  # the program holds the pipes until it ends
    assert process.returncode == -signal.SIGKILL


def test_ctrl_c_at_a_terminal_arrives_once(start):
    code = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM]); print()
while signal.sigwait([signal.SIGINT, signal.SIGTERM]) == signal.SIGINT: print("interrupted")"""
    terminal, other_end = pty.openpty()
    process, _ = start(code, before=["setsid", "--ctty"], stdin=other_end)
    # Held back, mortar could only pass on its own after the program has had the terminal's.
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
    os.write(terminal, b"\x03")
    assert process.stdout.readline() == "interrupted\n"
    process.send_signal(signal.SIGCONT)
    process.terminate()
    assert process.communicate(timeout=60)[0] == ""
    os.close(terminal)
    os.close(other_end)

"""Help, exit codes, pipes, signals and the terminal."""

import contextlib
import os
import pty
import signal
import subprocess

import pytest
from model_hub import ModelHub


@pytest.fixture
def on_terminal(build_dir):
    """Starts the command with standard error on a terminal, and gives that terminal's other end."""

    @contextlib.contextmanager
    def start(*arguments, **variables):
        screen, terminal = pty.openpty()
        process = subprocess.Popen(
            [build_dir / "bin/mortar", *arguments],
            stdout=subprocess.PIPE,
            stderr=terminal,
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables},
        )
        os.close(terminal)
        try:
            yield process, screen
        finally:
            process.kill()
            process.communicate()
            os.close(screen)

    return start


def read_until(screen, text):
    seen = b""
    while text not in seen:
        seen += os.read(screen, 4096)
    return seen


@pytest.mark.parametrize(
    "command", ["inspect", "run", "bench", "compare", "explain", "doctor", "fetch"]
)
def test_help(mortar, command):
    assert f"\n  {command} " in mortar("--help").stdout
    text = mortar(command, "--help").stdout
    assert f"Examples:\n  mortar {command}" in text and "--json" in text
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Usage:"),
        (["inspec"], 'no command "inspec"'),
        (["run"], "MODEL is required"),
        (["run", "m.onnx", "--nope"], "--nope"),
        (["run", "m.onnx", "--threads", "0"], "from 1 to 1024"),
        (["run", "m.onnx", "--provider", "cuda:oops"], "--provider"),
        (["compare", "m.onnx", "--tolerance", "nan"], "--tolerance"),
        (["fetch", "https://127.0.0.1/m.onnx", "--retries", "-1"], "--retries"),
    ],
)
def test_misuse_exits_with_2(mortar, arguments, cause):
    result = mortar(*arguments, code=2)
    assert cause in result.stderr and result.stdout == ""


def test_a_closed_pipe_ends_it(mortar, subtract):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"capture_output": False, "stdout": writer, "stderr": subprocess.PIPE}
    result = mortar("inspect", subtract, code=-signal.SIGPIPE, restore_signals=False, **streams)
    os.close(writer)
    assert result.stderr == "stopped: the pipe for the output was closed\n"


def test_a_full_disk_is_an_error(mortar, subtract):
    with open("/dev/full", "w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        assert "No space left" in mortar("inspect", subtract, code=1, **streams).stderr


def test_ctrl_c_ends_a_long_run(on_terminal, subtract):
    with on_terminal("bench", subtract, "--runs", "1000000", "--shape", "99999x2") as started:
        process, screen = started
        read_until(screen, b"measuring")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT


def test_a_download_draws_a_bar_only_on_a_terminal(on_terminal, mortar, tmp_path):
    with ModelHub() as hub:
        hub.files["w.bin"] = bytes(2_000_000)
        result = mortar("fetch", f"{hub.url}/a/w.bin", env={"MORTAR_CACHE": tmp_path})
        assert result.stderr == "downloaded w.bin (2.0 MB)\n"
        with on_terminal("fetch", f"{hub.url}/b/w.bin", MORTAR_CACHE=tmp_path) as (_, screen):
            drawn = read_until(screen, b"downloaded")
    assert drawn.startswith(b"\rw.bin [") and b" / 2.0 MB" in drawn


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_can_be_switched_off(on_terminal, no_color):
    with on_terminal("run", NO_COLOR=no_color) as (_, screen):
        assert (b"\x1b[" in read_until(screen, b"MODEL")) == (no_color == "")

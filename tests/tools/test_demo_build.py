"""`./dev demo` lets a warning pass, and shares with the strict build only what has none."""

import json
import os
import subprocess

import pytest


@pytest.fixture
def compile_source(source_dir, tmp_path):
    """Compiles as the demo does, or else as the tests' build does, with one cache for both."""

    def run(code, *, demo):
        (tmp_path / "a.cpp").write_text(code, encoding="utf-8")
        launcher = [source_dir / "tools/tolerate_warnings.sh"] if demo else []
        command = [*launcher, "ccache", "c++", "-Wall", "-Werror", "-c", "a.cpp"]
        cache = {"CCACHE_DIR": str(tmp_path / "cache"), "CCACHE_STATSLOG": str(tmp_path / "log")}
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | cache, capture_output=True, text=True
        )

    return run


def test_a_warning_stops_only_the_strict_build(compile_source):
    code = "void f() { int unused; }"
    demo = compile_source(code, demo=True)
    assert demo.returncode == 0
    assert "warning" in demo.stderr and "error" not in demo.stderr
    assert compile_source(code, demo=False).returncode != 0


def test_an_error_stops_the_demo_and_is_shown_once(compile_source):
    demo = compile_source("int f() { return missing; }", demo=True)
    assert demo.returncode != 0
    assert demo.stderr.count("error:") == 1


def test_the_strict_build_reuses_what_has_no_warning(compile_source, tmp_path):
    for demo in (True, False):
        assert compile_source("void f() {}", demo=demo).returncode == 0
    assert "cache_hit" in (tmp_path / "log").read_text(encoding="utf-8")


def test_the_demo_has_the_very_commands_of_the_strict_build(source_dir, build_dir, tmp_path):
    subprocess.run(["cmake", "--preset", "demo", "-B", tmp_path], cwd=source_dir, check=True)

    def commands(folder):
        entries = json.loads((folder / "compile_commands.json").read_text(encoding="utf-8"))
        return {entry["command"].replace(str(folder), "") for entry in entries}

    assert commands(tmp_path) <= commands(build_dir)
    steps = subprocess.check_output(["ninja", "-C", tmp_path, "-t", "commands"], text=True)
    assert all("tolerate_warnings.sh" in step for step in steps.splitlines() if " -c " in step)

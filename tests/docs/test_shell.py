"""The shell blocks in README.md and docs/ work, in a checkout that has the reader's own files.

Each command is run, and must succeed, unless NOT_RUN has a reason against it. In a block with
prompts, it must also print what the block shows. A block that needs more than the default tests
have says so on the line above it, and is then only checked for what it names:

    <!-- not run: it needs Windows -->

A new file name in a command goes in tests/support/readers_files.py.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import readers_files
import tomllib
from model_hub import ModelHub

NOT_RUN = {
    r"\./dev\b": "./dev is what runs the tests",
    r"pip install\b": "pip would change the tests' own environment",
    r"cmake --(build|install)\b": "compiling Mortar again takes minutes",
}
# No other program is started, so that a new block cannot install or download by accident.
RUN = r"(\w+=\S+\s+)*(mortar|ocrmypdf|cmake|g\+\+|export|ls|find_text|build/release/\S+|\./\w+)\s"
ACCELERATOR = r"--provider (?!cpu|fast-cpu)([\w-]+)"


def commands(block):
    """Each one without its comment, and what the block shows it to print."""
    code = block.code.replace("\\\n", "")
    if block.language == "console":
        found = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.M)
    else:
        found = [(line, "") for line in code.splitlines()]
    found = [(re.sub(r"(^|\s)# .*", "", line).strip(), shown) for line, shown in found]
    return [(line, shown) for line, shown in found if line]


def why_not_run(command):
    return next((why for start, why in NOT_RUN.items() if re.match(start, command)), "")


@pytest.fixture(scope="module")
def check_dev(source_dir, build_dir):
    """Looks for the command, and for each of its arguments, in what would receive it."""
    usage = subprocess.check_output([source_dir / "dev", "help"], text=True)
    scripts = [source_dir / "dev", *source_dir.glob("tools/dev/*.sh")]
    scripts += [*source_dir.glob("web/tools/*.py"), *source_dir.glob("tests/fuzz/*.py")]
    text = "".join(path.read_text() for path in scripts)
    targets = subprocess.check_output(["ninja", "-C", build_dir, "-t", "targets", "all"], text=True)
    exists = {
        "build": lambda name: f"\n{name}: " in targets,
        "test": lambda name: f"test_{name}()" in text,
        "bench": lambda name: (source_dir / "bench" / name / "__main__.py").exists(),
    }

    def check(command, *arguments):
        assert re.search(rf"^  {command}\b", usage, re.M), command
        for argument in {"exec": [], "bench": arguments[:1]}.get(command, arguments):
            if argument.startswith("--"):
                assert re.search(rf"{argument}\b", text), argument
            elif command in exists:
                assert exists[command](argument), argument

    return check


def test_it_parses_and_what_it_names_exists(shell_block, check_dev, cmake_names, source_dir):
    script = "\n".join(command for command, _ in commands(shell_block))
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    for arguments in re.findall(r"^\./dev ([^&|;\n]*)", script, re.M):
        check_dev(*shlex.split(arguments))
    paths = re.findall(r"[ @=]((?:bench|cmake|docs|examples|tests|tools)/[\w./-]+)", script)
    assert [path for path in paths if not (source_dir / path).exists()] == []
    assert set(re.findall(r" -D((?:MORTAR|ORT)_\w+)", script)) <= cmake_names
    project = tomllib.loads((source_dir / "pyproject.toml").read_text())["project"]
    assert set(re.findall(r"\.\[(\w+)\]", script)) <= set(project["optional-dependencies"])


@pytest.fixture(scope="module")
def given(source_dir, build_dir, assets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    for path in source_dir.iterdir():
        if path.name not in ["build", ".git"]:
            (folder / path.name).symlink_to(path)
    readers_files.link(folder / "build/release", build_dir)
    readers_files.write_all(folder, assets, build_dir)
    return folder


@pytest.fixture(scope="module")
def hub(assets):
    with ModelHub() as server:
        server.files["model.onnx"] = readers_files.classifier("x")
        server.files["inference.onnx"] = (assets / "ocr-v6/PP-OCRv6_det_small.onnx").read_bytes()
        yield server


@pytest.fixture
def run(given, hub, home, build_dir, assets, tmp_path):
    folder = shutil.copytree(given, tmp_path / "checkout", symlinks=True)
    path = [home / "mortar/bin", build_dir / "bin", os.path.dirname(sys.executable)]
    env = {**os.environ, "HOME": home, "HF_ENDPOINT": hub.url, "HF_HUB_CACHE": tmp_path / "hub"}
    env["PATH"] = os.pathsep.join([*map(str, path), os.environ["PATH"]])
    # These take the default OCR models from a folder, and keep measurements short.
    changes = {
        r"^mortar ocr(?!.* (-m|--models) )": rf"\g<0> --models '{assets}/ocr-v6'",
        r"--plugin mortar\.ocrmypdf": rf"\g<0> --mortar-models '{assets}/ocr-v6'",
        r"^mortar (bench|tune)(?!.* --(seconds|runs) )": r"\g<0> --seconds 0.01",
        "/opt/mortar": f"{home}/mortar",
    }
    exports = []

    def run_one(command):
        for pattern, replacement in changes.items():
            command = re.sub(pattern, replacement, command)
        named = re.search(r"(?:-i|--shape) (\w+)=", command)
        (folder / "model.onnx").write_bytes(readers_files.classifier(named[1] if named else "x"))
        shell = ["bash", "-euo", "pipefail", "-c", "\n".join([*exports, command])]
        if command.startswith("export "):
            exports.append(command)
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(shell, cwd=folder, env=env, timeout=600, **options)

    return run_one


def test_it_runs(shell_block, run):
    reasons = {shell_block.why_not_run or why_not_run(line) for line, _ in commands(shell_block)}
    if all(reasons):
        pytest.skip("; ".join(sorted(reasons)))
    for command, shown in commands(shell_block):
        if why_not_run(command):
            continue
        assert re.match(RUN, command + " "), "add its program to RUN, or say why it is not run"
        result = run(command)
        said = result.stdout + result.stderr
        accelerator = re.search(ACCELERATOR, command)
        if accelerator and "--fallback" not in command and result.returncode == 1:
            # Without that hardware, the command gets as far as to say so.
            assert re.search(rf"{accelerator[1]}\b.*\b(not|no)\b", said, re.I), said
            continue
        assert result.returncode == 0, f"{command}\n{said}"
        assert "were not used by the project" not in said  # CMake's words for an unknown option
        # How much fast-cpu takes depends on the processor.
        assert re.search(re.sub(r"took\\ \d+", r"took \\d+", re.escape(shown)), said), said

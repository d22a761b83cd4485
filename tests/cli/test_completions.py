"""The completion scripts, by pressing Tab in the real shells."""

import os
import pty
import re
import select
import subprocess

import pytest

SHELLS = ["bash", "zsh", "fish"]
# Ctrl-T prints the line as it stands, and clears it.
INTERACTIVE = {
    "bash": (
        ["bash", "--norc", "--noprofile", "-i"],
        "source {share}/bash-completion/completions/mortar; "
        """bind -x '"\\C-t": printf "<%s%s>" = "$READLINE_LINE"; READLINE_LINE='""",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        "fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -u -D; bindkey -e; "
        """show() {{ printf "<%s%s>" '=' "$BUFFER"; BUFFER= }}; zle -N show; bindkey '^T' show""",
    ),
}
CASES = {
    "mortar ins": "mortar inspect",
    "mortar --v": "mortar --version",
    "mortar run --fall": "mortar run --fallback",
    "mortar run mod": "mortar run model.onnx",
    "mortar run --json mod": "mortar run --json model.onnx",
    "mortar run model.onnx -p fas": "mortar run model.onnx -p fast-cpu",
    "mortar run -p cuda -p fas": "mortar run -p cuda -p fast-cpu",
    "mortar run --provider=fas": "mortar run --provider=fast-cpu",
    "mortar run -i image=ca": "mortar run -i image=cat.npy",
    "mortar run --output-dir re": "mortar run --output-dir results/",
    "mortar run --threads mod": "mortar run --threads mod",
    "mortar doctor mod": "mortar doctor mod",
    "mortar ocr --format j": "mortar ocr --format jsonl",
    "mortar ocr --models v6-s": "mortar ocr --models v6-small",
    "mortar ocr --models res": "mortar ocr --models results/",
    "mortar ocr cat.npy rec": "mortar ocr cat.npy receipt.png",
    "mortar completions f": "mortar completions fish",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "results").mkdir()
    for name in ["model.onnx", "cat.npy", "receipt.png"]:
        (tmp_path / name).touch()
    return tmp_path


def press_tab(shell, share, folder, lines, then=":"):
    command, setup = INTERACTIVE[shell]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm"}
    terminal, other_end = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    process = subprocess.Popen(["setsid", "--ctty", *command], cwd=folder, env=env, **streams)

    def answer(keys):
        os.write(terminal, keys.encode())
        seen = ""
        while not (match := re.search("<=(.*?)>", seen)):
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096).decode(errors="replace")
        return match[1].strip()

    try:
        answer(setup.format(share=f"'{share}'") + f"; {then}; printf '<%s>' '='\n")
        return [answer(line + "\t\x14") for line in lines]
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(other_end)


def ask_fish(share, folder, line):
    code = "source $argv[1]; complete --do-complete $argv[2]"
    script = share / "fish/vendor_completions.d/mortar.fish"
    env = {"PATH": f"{share.parent / 'bin'}:{os.environ['PATH']}", "HOME": str(folder)}
    command = ["fish", "--no-config", "--command", code, script, line]
    listing = subprocess.check_output(command, cwd=folder, env=env, text=True)
    return [row.split("\t")[0] for row in listing.splitlines()]


def complete(shell, share, folder, lines):
    if shell != "fish":
        return press_tab(shell, share, folder, lines)
    results = []
    for line in lines:
        start, _, word = line.rpartition(" ")
        offers = [each for each in ask_fish(share, folder, line) if each.startswith(word)]
        results.append(f"{start} {offers[0] if len(offers) == 1 else word}")
    return results


@pytest.mark.parametrize("shell", SHELLS)
def test_commands_flags_and_values(shell, build_dir, folder):
    results = complete(shell, build_dir / "share", folder, CASES)
    assert dict(zip(CASES, results, strict=True)) == CASES


@pytest.mark.parametrize("shell", SHELLS)
def test_every_flag_in_the_help_is_in_the_script(shell, mortar):
    script = mortar("completions", shell).stdout
    commands = re.findall(r"^  (\w+)  ", mortar("--help").stdout, re.MULTILINE)
    assert "ocr" in commands
    for command in commands:
        for flag in re.findall(r"^  (?:-\w,)?--([\w-]+)", mortar(command, "-h").stdout, re.M):
            assert re.search(rf"(--|-l ){flag}\b", script), flag


@pytest.mark.parametrize("shell", INTERACTIVE)
def test_sourced_from_the_command(shell, build_dir, folder):
    source = f"source <('{build_dir}/bin/mortar' completions {shell})"
    assert press_tab(shell, folder / "no scripts", folder, ["mortar do"], source) == [
        "mortar doctor"
    ]


def test_unknown_shell(mortar):
    assert 'bash, zsh or fish, got "csh"' in mortar("completions", "csh", code=2).stderr

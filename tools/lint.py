"""Run every linter on the project's files, or on those under the paths given."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"
SHELL_SCRIPTS = {"dev", ".ci/run"}
RUST_LINTER = "backends/lint.sh"
# For sources that the release build leaves out, such as the fuzzers' and the browser's.
DEFAULT_FLAGS = ["-std=c++20", "-Iinclude", "-Isrc", "-Itests", "-Icli", '-DMORTAR_TEST_ASSETS=""']
DEFAULT_FLAGS += ["-Ibackends/include"]


def project_files(paths: list[str]) -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *paths]
    names = subprocess.run(listing, check=True, capture_output=True, text=True).stdout
    return sorted(name for name in names.split("\0") if Path(name).is_file())


def passes(command: list[str], files: list[str]) -> bool:
    if not files:
        return True
    result = subprocess.run([*command, *files], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def web_tool(name: str, config: str, *flags: str) -> list[str]:
    return [f"web/node_modules/.bin/{name}", "--config", f"web/{config}", *flags]


def rust_passes(sources: list[str], *flags: str) -> bool:
    """Cargo checks whole crates, so the script takes no file names."""
    return not (sources and Path(RUST_LINTER).exists()) or passes(["bash"], [RUST_LINTER, *flags])


def runtime_headers() -> str:
    cache = (BUILD / "CMakeCache.txt").read_text(encoding="utf-8")
    found = re.search(r"^MORTAR_ORT_INCLUDE_DIR:INTERNAL=(.+)$", cache, re.MULTILINE)
    if found is None:
        sys.exit(f"lint: {BUILD} does not name ONNX Runtime's headers; run ./dev build")
    return found[1]


class Tidy:
    """clang-tidy, skipping a source that passed before with the same headers and settings."""

    def __init__(self) -> None:
        database = json.loads((BUILD / "compile_commands.json").read_text(encoding="utf-8"))
        self.commands = {entry["file"]: entry["command"] for entry in database}
        self.batches = {
            os.path.normpath(member): batch
            for batch in self.commands
            if Path(batch).parent.name == "Unity"
            for member in re.findall(r'#include "(.+)"', Path(batch).read_text(encoding="utf-8"))
        }
        version = subprocess.check_output(["clang-tidy", "--version"])
        self.settings = version + (ROOT / ".clang-tidy").read_bytes()
        self.default_flags = [*DEFAULT_FLAGS, f"-isystem{runtime_headers()}"]
        self.passed = Path(os.environ["MORTAR_DEPS"]) / "tidy-passed"
        self.passed.mkdir(parents=True, exist_ok=True)

    def units(self, sources: list[str]) -> list[str]:
        """A source that is compiled in a batch is read in that batch too."""
        return sorted({self.batches.get(str(ROOT / source), source) for source in sources})

    def fingerprint(self, source: str, command: str) -> str:
        scan = command.split(" -o ")[0] + f" -MM -MG {shlex.quote(source)}"
        rule = subprocess.run(scan, shell=True, capture_output=True, text=True).stdout
        digest = hashlib.sha256(self.settings + command.replace(str(ROOT), "").encode())
        for name in [source, *rule.split()]:
            # A batch only lists its sources, by paths that differ between checkouts.
            if Path(name).is_file() and Path(name).parent.name != "Unity":
                digest.update(Path(name).read_bytes())
        return digest.hexdigest()

    def check(self, source: str) -> bool:
        tidy = ["clang-tidy", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]
        command = self.commands.get(str(ROOT / source))
        flags = ["-p", str(BUILD)]
        if command is None:
            # Both src and tests have a support/files.hpp.
            first = ["-Itests"] if source.endswith("_test.cpp") else []
            command = shlex.join(["c++", *first, *self.default_flags])
            flags = ["--", *first, *self.default_flags]
        stamp = self.passed / self.fingerprint(source, command)
        if not stamp.exists() and passes([*tidy, source], flags):
            stamp.touch()
        return stamp.exists()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--format", action="store_true", help="only reformat, in place")
    args = parser.parse_args()
    os.chdir(ROOT)
    files = project_files(args.paths)

    def ending(*suffixes: str) -> list[str]:
        return [name for name in files if name.endswith(suffixes)]

    cpp, python = ending(".cpp", ".hpp", ".h", ".cu"), ending(".py", ".pyi")
    scripts, styles, pages = ending(".js", ".ts"), ending(".css"), ending(".html")
    prettier = web_tool("prettier", ".prettierrc.json")
    if args.format:
        formatted = [
            passes([*prettier, "--write"], scripts + styles + pages),
            rust_passes(ending(".rs"), "--format"),
            passes(["clang-format", "-i"], cpp),
            passes(["ruff", "check", "--quiet", "--fix-only"], python),
            passes(["ruff", "format"], python),
        ]
        sys.exit(None if all(formatted) else "format: failed")

    typed = [name for name in python if not name.startswith("tests/")]
    results = [
        passes(["clang-format", "--dry-run", "--Werror"], cpp),
        passes(["ruff", "check"], python),
        passes(["ruff", "format", "--check"], python),
        passes(["cython-lint"], ending(".pyx", ".pxd")),
        passes(["shellcheck"], [*SHELL_SCRIPTS.intersection(files), *ending(".sh")]),
        passes(["cmake-lint", "--suppress-decorations"], ending(".cmake", "CMakeLists.txt")),
        passes(["actionlint"], [name for name in files if name.startswith(".github/workflows/")]),
        passes(["mypy"], typed),
        passes([*prettier, "--check"], scripts + styles + pages),
        passes(["web/node_modules/.bin/tsc", "--noEmit", "-p"], ["web"] if ending(".ts") else []),
        passes(web_tool("eslint", "eslint.config.js", "--max-warnings=0"), scripts),
        passes(web_tool("stylelint", ".stylelintrc.json"), styles),
        passes(web_tool("html-validate", ".htmlvalidate.json"), pages),
        rust_passes(ending(".rs")),
    ]
    tidy = Tidy()
    with ThreadPoolExecutor(int(os.environ.get("MORTAR_JOBS", os.cpu_count() or 1))) as pool:
        results += pool.map(tidy.check, tidy.units(ending(".cpp")))
    if not all(results):
        sys.exit("lint: failed")
    print(f"lint: {len(files)} files are clean")


if __name__ == "__main__":
    main()

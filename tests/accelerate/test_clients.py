"""Bindings that were written for ONNX Runtime, from their own registries."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CLIENTS = Path(__file__).parent / "clients"
TOOK_ALL = "fast-cpu took 2 of 2 nodes"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture(scope="module")
def built(build_dir):
    (build_dir / "clients").mkdir(exist_ok=True)
    return build_dir / "clients"


@needs("cargo")
def test_rusts_ort(through_library, mortar, library, model, stock_sum, built):
    crate = shutil.copytree(CLIENTS / "rust", built / "rust", dirs_exist_ok=True)
    subprocess.run(["cargo", "fmt", "--check"], cwd=crate, check=True)
    subprocess.run(["cargo", "clippy", "--quiet", "--", "-Dwarnings"], cwd=crate, check=True)
    subprocess.run(["cargo", "build", "--quiet"], cwd=crate, check=True)
    program = crate / "target" / "debug" / "ort-client"
    result = through_library(program, model, ORT_DYLIB_PATH=library)
    assert (float(result.stdout), result.outcomes, result.stderr) == (stock_sum, [TOOK_ALL], "")

    its_own = {"ORT_DYLIB_PATH": next(library.parent.glob("libonnxruntime.so*"))}
    assert TOOK_ALL in mortar("exec", "--", program, model, env=its_own).stderr


@needs("go")
def test_gos_onnxruntime_go(through_library, library, model, stock_sum, built):
    subprocess.run(
        ["go", "build", "-buildvcs=false", "-o", built / "go"], cwd=CLIENTS / "go", check=True
    )
    assert not subprocess.check_output(["gofmt", "-l", CLIENTS / "go"])
    result = through_library(built / "go", model, library)
    assert (float(result.stdout), result.outcomes, result.stderr) == (stock_sum, [TOOK_ALL] * 2, "")


@needs("mvn")
def test_microsofts_java_package(mortar, model, stock_sum, built):
    artifact = "-Dartifact=com.microsoft.onnxruntime:onnxruntime:1.29.0"
    jar = built / "onnxruntime-1.29.0.jar"
    if not jar.exists():
        command = ["mvn", "--quiet", "dependency:copy", artifact, f"-DoutputDirectory={built}"]
        subprocess.run(command, cwd=built, check=True)
    result = mortar("exec", "--", "java", "-cp", jar, CLIENTS / "Client.java", model)
    assert (float(result.stdout), result.stderr) == (stock_sum, f"mortar: {model}: {TOOK_ALL}\n")


@needs("npm")
def test_microsofts_node_package(mortar, model, stock_sum, built):
    # Its install script would download the CUDA provider.
    command = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", built]
    subprocess.run([*command, "onnxruntime-node@1.31.1"], check=True)
    code = """
        const ort = require("onnxruntime-node");
        const x = new ort.Tensor(new Float32Array(32 * 24 * 24).fill(1), [1, 32, 24, 24]);
        ort.InferenceSession.create(process.argv[1])
            .then((session) => session.run({ x }))
            .then(({ y }) => console.log(y.data.reduce((a, b) => a + b)));
    """
    result = mortar("exec", "--", "node", "-e", code, model, cwd=built)
    assert (float(result.stdout), result.stderr) == (stock_sum, f"mortar: {model}: {TOOK_ALL}\n")

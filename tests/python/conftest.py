import os
import subprocess
import sys
import textwrap

import pytest
import small_models


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("模型 é")
    for name in ("ADD", "COUNT", "CONVOLUTION"):
        (folder / f"{name.lower()}.onnx").write_bytes(getattr(small_models, name))
    return folder


@pytest.fixture(scope="session")
def receipt(source_dir):
    return source_dir / "docs" / "images" / "receipt.png"


@pytest.fixture
def script(model_folder):
    """Runs code in a new interpreter, beside the models. It must end well and in silence."""

    def run(code, *arguments, env=None):
        result = subprocess.run(
            [sys.executable, "-c", "import mortar, numpy as np, sys\n" + textwrap.dedent(code)]
            + [str(argument) for argument in arguments],
            cwd=model_folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.strip()

    return run

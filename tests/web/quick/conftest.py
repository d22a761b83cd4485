"""The real page, TypeScript and onnxruntime-web, without the module that Emscripten compiles.

In its place is one that never finishes starting. So a load goes as far as "Preparing the models",
and nothing here reads an image.
"""

import subprocess

import pytest
import toolchain
from file_server import WEB


@pytest.fixture(scope="package")
def routes(routes, tmp_path_factory):
    package = tmp_path_factory.mktemp("package")
    # The linter checks the types.
    compiler = [WEB / "node_modules/.bin/tsc", "--noCheck", "--declaration", "false"]
    subprocess.run([*compiler, "--project", WEB, "--outDir", package], check=True)
    (package / "mortar_ocr.js").write_text("export default () => new Promise(() => {});")
    (package / "mortar_ocr.wasm").write_bytes(b"\0asm\1\0\0\0")
    # No model is opened, so a few bytes do for each, and they download sooner.
    (package / "model.onnx").write_bytes(bytes(100))
    routes = {**routes, **{url: package / "model.onnx" for url in routes if url.endswith(".onnx")}}
    return {**routes, "/mortar/": package, "/mortar/onnxruntime-web/": toolchain.onnxruntime_web()}

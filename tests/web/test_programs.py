"""C++ programs in the browser: the example, browser_test.cpp, and the suite of every backend."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from file_server import FileServer
from PIL import Image
from small_models import parse

CLASSIFIER = "ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx"
# The tests of tests/backends/ that cannot pass here. browser_test.cpp has a form of each.
SKIPS = {
    "PlainPath.NamesTheBackend": "the runtime is named onnxruntime-web",
    "Features.AreThoseThatTheManualLists": "it expects the native runtime's list",
    "Features.SessionOptions": "onnxruntime-web has only some of the tuning options",
    "Features.SharedInitializers": "onnxruntime-web cannot replace an initializer",
}


def run(page, name, *arguments, status=0, **options):
    found, output = page.evaluate("(a) => run(...a)", [name, {"args": arguments, **options}])
    assert status in (None, found), output
    return output


def page_for(visit, provider):
    page = visit(kind="plain" if provider == "wasm" else "accelerated")
    if provider == "webgpu" and not page.evaluate("navigator.gpu.requestAdapter().then(Boolean)"):
        pytest.skip("this Chromium has no software WebGPU adapter")
    if provider == "webnn":
        problem = page.evaluate("failure((async () => navigator.ml.createContext())())")
        if problem != "no error":
            pytest.skip(f"this Chromium has no WebNN ({problem})")
    return page


@pytest.mark.parametrize(("provider", "device"), [("wasm", "Cpu"), ("webgpu", "WebGPU_Buffer")])
def test_the_example_gives_the_native_numbers(visit, assets, provider, device):
    output = run(page_for(visit, provider), "example", f"/assets/{CLASSIFIER}", provider)
    assert f"fetched {(assets / CLASSIFIER).stat().st_size} bytes" in output
    assert f" is on {device}" in output
    assert "skipped" not in output
    session = onnxruntime.InferenceSession(assets / CLASSIFIER)
    (expected,) = session.run(None, {"x": np.ones((1, 3, 32, 32), np.float32)})
    numbers = re.findall(r"\d\.\d+(?:e-\d+)?", output.split(" is on ")[1])
    np.testing.assert_allclose(list(map(float, numbers)), expected[0], atol=1e-3)


def test_the_example_page_reports_a_missing_webgpu(visit):
    output = visit("example/?provider=webgpu").locator("#output", has_text="exit status")
    assert "skipped webgpu (registration): this browser offers no WebGPU" in output.inner_text()
    assert "exit status 0" in output.inner_text()


def test_the_example_page_does_not_call_its_runtime_too_old(visit):
    output = visit("example/").locator("#output", has_text="exit status 0").inner_text()
    assert "lacks the fast-cpu provider; that needs native ONNX Runtime\n" in output


@pytest.mark.parametrize("stand_in", ["absent.wasm", "note.png"])
def test_a_broken_runtime_is_not_blamed_on_the_model(visit, routes, files, stand_in):
    binary = {"/mortar/onnxruntime-web/ort-wasm-simd-threaded.wasm": files / stand_in}
    with FileServer({**routes, **binary}, {}).running() as site:
        output = run(visit(site=site), "example", f"/assets/{CLASSIFIER}", status=1)
    assert "\nruntime_not_found: " in output


def test_passes_the_suite_of_every_backend(visit):
    # Here the suite's default runtime is onnxruntime-web.
    output = run(visit(), "browser_test", "--gtest_filter=Backends/*/onnxruntime", status=None)
    started, passed = (
        set(re.findall(rf"\[ +{word} +\] Backends/([\w.]+)", output)) for word in ("RUN", "OK")
    )
    print(f"{len(passed)} of {len(started)} pass")
    assert "tear-down" in output, output
    assert started - passed == set(SKIPS), output


@pytest.fixture
def model_files(files, assets):
    """y = x + (10, 20), with its weights apart and in the .ort format, and what OCR needs."""
    model = onnx.load_from_string(parse("g (float[rows,2] x) => (float[rows,2] y) {y = Add(x, w)}"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([10, 20]), "w"))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(files / "whole.ort")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    (files / "w.bin").unlink(missing_ok=True)
    apart = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
    onnx.save(model, files / "split.onnx", **apart)
    np.save(files / "note.npy", Image.open(files / "note.png").convert("RGB"))
    return {
        "/note.npy": "note.npy",
        **{f"/models/{name}": name for name in ("split.onnx", "w.bin", "whole.ort")},
        **{f"/ocr/{file.name}": f"/assets/ocr-v4/{file.name}" for file in assets.glob("ocr-v4/*")},
    }


@pytest.mark.parametrize("suite", ["Wasm", "OnWebGpu", "OnWebGl", "OnWebNn"])
def test_each_provider(visit, model_files, suite):
    page = page_for(visit, suite.removeprefix("On").lower())
    output = run(page, "browser_test", f"--gtest_filter={suite}.*", files=model_files)
    assert f"OK ] {suite}.RunsAndIsReported" in output


def test_webnn_fails_with_the_browsers_reason_or_runs(visit):
    page = visit(kind="accelerated")
    problem = page.evaluate("""(async () => navigator.ml
          ? void await navigator.ml.createContext() : 'this browser has no WebNN')()
        .catch((error) => error.message)""")
    output = run(page, "example", f"/assets/{CLASSIFIER}", "webnn")
    if problem:
        assert f"skipped webnn (registration): {problem}" in output
    else:
        assert ": webnn (" in output and "skipped" not in output


def test_a_program_that_cannot_run_rejects_with_the_cause(visit):
    page = visit()
    assert page.evaluate("run('absent')")[0].startswith("not_found: cannot load the program")
    status, _ = page.evaluate("run('example', { files: { 'a.onnx': 'absent.onnx' } })")
    assert status.startswith("not_found: ") and status.endswith("absent.onnx: HTTP 404")
    assert page.evaluate("run('example', { signal: AbortSignal.abort() })")[0][:9] == "cancelled"
    # The runner catches nothing while it loads the runtime.
    status, _ = page.evaluate("run('conformance_runner', { args: ['absent/', 'cpu'] })")
    assert "cannot load onnxruntime-web from" in status

"""C++ programs in the browser: the example, and the checks of session_checks.cpp."""

import re

import numpy as np
import onnxruntime
import pytest

pytestmark = pytest.mark.slow

RUN = """async ([name, args]) => {
  const { runProgram } = await import('/mortar/program.js');
  const lines = [];
  const status = await runProgram(`/bin/${name}.js`, { args, onOutput: (line) => lines.push(line) })
    .catch((error) => `${error.code}: ${error.message}`);
  return [status, lines.join('\\n')];
}"""
CLASSIFIER = "ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx"


def run(page, name, *arguments, status=0):
    found, output = page.evaluate(RUN, [name, arguments])
    assert found == status, output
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


@pytest.mark.parametrize("provider", ["wasm", "webgpu", "webgl", "webnn"])
def test_each_provider_runs_and_is_reported(visit, provider):
    output = run(page_for(visit, provider), "session_checks", "runs", provider)
    expected = "cpu" if provider == "wasm" else f"{provider}, cpu"
    assert output.splitlines()[0].endswith(f": {expected}")


@pytest.mark.parametrize("check", ["describes", "passes_types", "refuses", "falls_back"])
def test_sessions(visit, check):
    run(visit(), "session_checks", check)


def test_outputs_stay_on_the_gpu(visit):
    run(page_for(visit, "webgpu"), "session_checks", "keeps_outputs_on_the_gpu", "webgpu")


def test_an_uncaught_error_rejects_with_its_message(visit):
    status, _ = visit().evaluate(RUN, ["session_checks", ["lets_an_error_escape"]])
    assert "absent.onnx: HTTP 404" in status


def test_a_missing_program_is_named(visit):
    status, _ = visit().evaluate(RUN, ["absent", []])
    assert status.startswith("not_found: cannot load the program")

"""What the package does when it is stopped, badly hosted, or crashes."""

import pytest
from file_server import WEB, FileServer
from small_models import identity
from web_reader import ONLY_DETECTOR, V4, assert_workers_end, load_failure, script


def test_the_worker_stops_a_cancelled_reading(visit):
    body = """const reader = await Reader.load(options);
      const stop = new AbortController();
      const post = Worker.prototype.postMessage;
      const reply = new Promise((resolve) => {
        Worker.prototype.postMessage = function (message) {
          post.call(this, message);
          this.addEventListener('message', ({ data }) => resolve(data));
          stop.abort();
        };
      });
      await failure(reader.recognise(note, { signal: stop.signal }));
      return (await reply).failure?.message;"""
    assert "reading was cancelled" in script(visit(), body, **ONLY_DETECTOR)


@pytest.mark.parametrize(
    "start",
    [
        "Reader.load({ ...options, signal, onProgress: act })",
        "runProgram('/bin/example.js', { args: [options.models.detector], signal, onOutput: act })",
    ],
    ids=["load", "program"],
)
def test_a_signal_or_a_throwing_callback_ends_the_worker(visit, start):
    body = f"""const {{ runProgram }} = await import('/mortar/program.js');
      const start = (act, signal) => failure({start});
      const stop = new AbortController();
      return [await start(() => stop.abort(), stop.signal),
              await start(() => {{ throw new Error('mine'); }})];"""
    page = visit()
    aborted, thrown = script(page, body, **ONLY_DETECTOR)
    assert aborted.startswith("cancelled: ")
    assert thrown == "undefined: mine"
    assert_workers_end(page)


def test_a_trap_ends_the_reader(visit):
    page = visit()
    script(page, "globalThis.reader = await Reader.load(options)", **ONLY_DETECTOR)
    # No input is known to trap, so this throws once through the C++ frames, as a trap would.
    page.workers[0].evaluate("""() => {
      const { decode } = TextDecoder.prototype;
      TextDecoder.prototype.decode = function (bytes) {
        const text = decode.call(this, bytes);
        if (!text.includes('reportStage')) return text;
        TextDecoder.prototype.decode = decode;
        throw new WebAssembly.RuntimeError('unreachable');
      };
    }""")
    for _ in range(2):
        failure = script(page, "return failure(reader.recognise(note, { onStage() {} }))")
        assert failure == "internal: the reader crashed, and must be loaded anew: unreachable"


def test_an_error_page_is_not_kept_as_a_config(visit, files):
    page = visit()
    models = {"detector": {"model": V4["detector"], "config": "/files/mended.yml"}}
    for text in ("Not found", '{"error": "no such key"}'):
        (files / "mended.yml").write_text(text)
        failure = load_failure(page, models, **ONLY_DETECTOR)
        assert failure.startswith("invalid_data: the detector's config from")
        assert text[-8:-2] in failure
    (files / "mended.yml").write_text("PostProcess:\n  thresh: 0.3\n")
    assert load_failure(page, models, **ONLY_DETECTOR) == "no error"


@pytest.mark.parametrize("name", ["mortar_ocr.wasm", "onnxruntime-web/ort-wasm-simd-threaded.wasm"])
def test_a_broken_runtime_is_not_blamed_on_the_model(visit, routes, files, name):
    (files / "broken.wasm").write_bytes(b"\0asm, and then no module")
    with FileServer({**routes, f"/mortar/{name}": files / "broken.wasm"}, {}).running() as site:
        page = visit(site=site)
        assert load_failure(page, **ONLY_DETECTOR).startswith("runtime_not_found: cannot start")
        if name != "mortar_ocr.wasm":  # which can fail before the model has arrived
            assert page.evaluate("(url) => caches.match(url).then(Boolean)", V4["detector"])


def test_a_type_that_the_browser_lacks_is_unsupported(visit, files):
    (files / "bfloat16.onnx").write_bytes(identity("bfloat16[2]"))
    failure = load_failure(visit(), {"detector": "/files/bfloat16.onnx"}, **ONLY_DETECTOR)
    assert failure.startswith("unsupported: an input or output has ONNX's element type 16")


def test_says_that_the_package_needs_the_pages_origin(visit, routes):
    with (
        FileServer(routes, {}).running() as site,
        FileServer({"/": WEB / "dist"}, {"Access-Control-Allow-Origin": "*"}).running() as other,
    ):
        failures = visit(site=site, also=[other]).evaluate(
            """async ([url, models]) => [
              await failure((await import(`${url}index.js`)).Reader.load({ models })),
              await failure((await import(`${url}program.js`)).runProgram('/bin/example.js')),
            ]""",
            [other.url, V4],
        )
    for failure in failures:
        assert failure.startswith("unsupported: ") and "the page's origin" in failure

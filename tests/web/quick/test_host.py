"""The JavaScript that C++ calls, on a memory that grows or runs out when the test chooses."""

import numpy as np
import onnxruntime
import pytest
from small_models import ADD, TWO_OUTPUTS
from web_reader import V4

SETUP = """
  const { Host } = await import('/mortar/host/host.js');
  const { copyIn, view } = await import('/mortar/host/heap.js');
  const { RuntimeFiles } = await import('/mortar/host/runtime-files.js');
  const host = new Host(location.href, new RuntimeFiles(''));
  const memory = new WebAssembly.Memory({ initial: 1 });
  const [live, state] = [new Set(), { next: 0, limit: Infinity }];
  const heap = {
    bytes: () => new Uint8Array(memory.buffer),
    allocate: () => live.size < state.limit ? (live.add(state.next += 1024), state.next) : 0,
    free: (address) => live.delete(address),
  };
  const ask = async (...request) => JSON.parse(await host.wait(JSON.stringify(request), heap));
  const floats = (shape, ...values) =>
    ({ type: 'float32', shape, bytes: copyIn(heap, new Float32Array(values)) });
  const load = async () => (await ask('loadModel',
    { model: copyIn(heap, new Uint8Array(bytes)), providers: [], externalFiles: {} })).value.id;
"""


def script(page, body, model=b""):
    return page.evaluate(f"async (bytes) => {{ {SETUP} {body} }}", list(model))


def test_a_real_model_gives_the_native_numbers(visit, assets):
    image = np.random.default_rng(0).uniform(-1, 1, (1, 3, 32, 32)).astype(np.float32)
    native = onnxruntime.InferenceSession(assets.parent / V4["classifier"][1:])
    body = f"""memory.grow(20);
      const x = floats({list(image.shape)}, ...{image.ravel().tolist()});
      state.next += x.bytes.size;
      bytes = await (await blob('{V4["classifier"]}')).arrayBuffer();
      const outputs = [{{ name: '{native.get_outputs()[0].name}' }}];
      const {{ value }} = await ask('run', {{ model: await load(), inputs: {{ x }}, outputs }});
      return [...new Float32Array(view(heap, value[0].bytes).slice().buffer)];"""
    (expected,) = native.run(None, {"x": image})
    np.testing.assert_allclose(script(visit(), body), expected[0], atol=1e-4)


def test_inputs_survive_the_growth_that_asyncify_can_cause(visit):
    body = """const inputs = { a: floats([1, 2], 1, 2), b: floats([1, 2], 10, 20) };
      const waiting = ask('run', { model: await load(), inputs, outputs: [{ name: 'sum' }] });
      memory.grow(1);
      const { value, message } = await waiting;
      return message ?? [...new Float32Array(view(heap, value[0].bytes).slice().buffer)];"""
    assert script(visit(), body, ADD) == [11, 22]


def test_a_run_that_fails_midway_frees_its_outputs(visit):
    body = """const [model, inputs] = [await load(), { x: floats([1], 1) }];
      const before = live.size;
      state.limit = before + 1;
      const outputs = [{ name: 'neg' }, { name: 'abs' }];
      return [(await ask('run', { model, inputs, outputs })).code, live.size - before];"""
    assert script(visit(), body, TWO_OUTPUTS) == ["limit_exceeded", 0]


@pytest.mark.parametrize(("url", "kept"), [("note.png", True), ("empty.bin", False)])
def test_a_download_is_cached_unless_empty_until_it_is_dropped(visit, files, url, kept):
    (files / "empty.bin").touch()
    body = f"""const isCachedAfter = async (cache) => {{
        const {{ value }} = await ask('openDownload', {{ url: '{url}', cache }});
        heap.allocate = () => 8;
        while ((await ask('readDownload', value.id)).value);
        return Boolean(await caches.match('{url}'));
      }};
      return [await isCachedAfter(true), await isCachedAfter(false)];"""
    assert script(visit(), body) == [kept, False]

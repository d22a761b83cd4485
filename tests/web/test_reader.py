"""The npm package's Reader."""

import json

import pytest
from file_server import WEB, FileServer
from PIL import Image
from text_images import Reader, paragraph, phrases, texts
from web_reader import (
    NOTE,
    ONLY_DETECTOR,
    READ_NOTE,
    V4,
    V6,
    assert_workers_end,
    load_failure,
    script,
)


@pytest.mark.parametrize(("name", "models"), [("v4", V4), ("v6", V6)])
def test_gives_the_native_text(visit, mortar, assets, files, name, models):
    prose = paragraph(phrases(3, 4))
    prose.save(files / "upright.png")
    prose.rotate(180).save(files / "inverted.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    prose.rotate(90, expand=True).save(files / "exif.jpg", exif=exif, quality=90)
    ink = prose.point(lambda level: 255 - level)
    Image.merge("LA", [Image.new("L", prose.size), ink]).save(files / "transparent.png")
    names = ["upright.png", "inverted.png", "exif.jpg", "transparent.png"]

    body = f"""const reader = await Reader.load(options);
      const read = async (name) => reader.recognise(await blob(`/files/${{name}}`));
      return Promise.all({json.dumps(names)}.map(read));"""
    pages = script(visit(), body, models)
    native = Reader(mortar, assets / f"ocr-{name}", files).many([files / each for each in names])
    for page, expected in zip(pages, native, strict=True):
        assert len(page["lines"]) == 3
        assert (texts(page), page["angle"]) == (texts(expected), expected["angle"])
        for line, native_line in zip(page["lines"], expected["lines"], strict=True):
            corners = [value for corner in native_line["box"] for value in corner]
            assert [v for corner in line["box"] for v in corner] == pytest.approx(corners, abs=2)


def test_reads_on_webgpu(visit):
    body = """const reader = await Reader.load(options);
      return [reader.reports, (await reader.recognise(note)).text];"""
    options = {"stages": {"classify": False}, "recogniser": {"batchSize": 1}}
    reports, text = script(visit(kind="accelerated"), body, providers=["webgpu"], **options)
    assert [report["providers"] for report in reports] == [["webgpu", "wasm"]] * 2
    assert all(report["nodes"]["webgpu"] > report["nodes"]["wasm"] for report in reports)
    assert text.strip() == NOTE


def test_streams_stages_from_a_worker(visit):
    body = """const reader = await Reader.load(options);
      const stages = [];
      const onStage = (stage, page) => stages.push([stage, page.lines.map((line) => line.text)]);
      await reader.recognise(note, { onStage });
      return stages;"""
    page = visit()
    page.evaluate("delete globalThis.WebAssembly")  # so neither module can run on the page's thread
    assert script(page, body) == [
        ["detect", ["", ""]],
        ["classify", ["", ""]],
        ["recognise", NOTE.splitlines()],
    ]


def test_takes_each_kind_of_image_and_model_bytes(visit):
    body = """const { detector, recogniser, dictionary } = options.models;
      const reader = await Reader.load({ threads: 2, models: {
        detector: { model: await blob(detector), config: new Blob(['PostProcess: {thresh: 0.3}']) },
        recogniser: new Uint8Array(await (await blob(recogniser)).arrayBuffer()),
        dictionary: await (await blob(dictionary)).arrayBuffer(),
      } });
      const bitmap = await createImageBitmap(note);
      const pen = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
      pen.drawImage(bitmap, 0, 0);
      const img = Object.assign(new Image(), { src: '/files/note.png' });
      await img.decode();
      const images = [await note.arrayBuffer(), bitmap, pen.canvas, img,
                      pen.getImageData(0, 0, bitmap.width, bitmap.height)];
      const read = async (image) => (await reader.recognise(image)).text.trim();
      return Promise.all(images.map(read));"""
    assert script(visit(), body) == [NOTE] * 5


def test_failures_reject_and_leave_the_reader_usable(visit):
    body = """const reader = await Reader.load(options);
      const stop = new AbortController();
      return [
        await failure(reader.recognise(new Blob(['not an image']))),
        await failure(reader.recognise(note.slice(0, 0))),
        await failure(reader.recognise('note.png')),
        await failure(reader.recognise(new ImageData(40000, 1))),
        await failure(reader.recognise(note, { signal: stop.signal, onStage: () => stop.abort() })),
        await failure(reader.recognise(note, { allowed: '1' })),
        await failure(reader.recognise(note, { onStage() { throw new Error('mine'); } })),
        (await reader.recognise(note)).text.trim(),
        await failure(reader.recognise(note, { onStage: () => reader.dispose() })),
        await failure(reader.recognise(note)),
      ];"""
    page = visit()
    starts = [
        "invalid_data: the file is not an image",
        "invalid_data: the image file is empty",
        "invalid_argument: the image must be a Blob",
        "limit_exceeded: the image is 40000x1",
        "cancelled: ",
        "invalid_argument: there is no option allowed",
        "undefined: mine",
        NOTE,
        "cancelled: the reader was disposed",
        "cancelled: the reader was disposed",
    ]
    results = script(page, body)
    assert [text[: len(start)] for text, start in zip(results, starts, strict=True)] == starts
    assert_workers_end(page)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"models": {"detector": "/absent.onnx"}}, "not_found", "/absent.onnx: HTTP 404"),
        ({"models": {"detector": "/files/blank.html"}}, "not_found", "it is a web page"),
        ({"models": {"detector": "/files/note.png"}}, "invalid_model", "model"),
        ({"models": {}}, "invalid_argument", "models.detector is missing"),
        ({"models": {**V4, "clasifier": "a"}}, "invalid_argument", "no option models.clasifier"),
        ({"models": {"detector": {"model": "a", "confg": "b"}}}, "invalid_argument", ".confg"),
        ({"providers": ["webgpu"]}, "provider_failed", "no WebGPU adapter"),
        ({"runtime": "/absent/"}, "runtime_not_found", "/absent/ort.wasm"),
        ({"detector": {"scale": 9}}, "invalid_argument", "scale must be 0 to 8"),
        ({"detector": {"scale": "2"}}, "invalid_argument", 'scale cannot be "2"'),
        ({"provider": "webgpu"}, "invalid_argument", "there is no option provider"),
        ({"providers": ["webgup"]}, "provider_failed", "webgup"),
        ({"detector": {"size": 2}}, "invalid_argument", "there is no option size"),
    ],
)
def test_a_failed_load_names_its_cause(visit, options, code, message):
    failure = load_failure(visit(), **ONLY_DETECTOR, **options)
    assert failure.startswith(f"{code}: ")
    assert message in failure


def test_falls_back_without_fetching_the_webgpu_runtime(visit, server):
    body = "return (await Reader.load(options)).reports"
    (report,) = script(visit(), body, providers=["webgpu"], fallback=True, **ONLY_DETECTOR)
    assert report["providers"] == ["wasm"]
    (skipped,) = report["fallbacks"]
    assert (skipped["provider"], skipped["stage"]) == ("webgpu", "registration")
    assert [path for path in server.requested if "webgpu" in path or "asyncify" in path] == []
    assert V4["recogniser"] not in server.requested


def test_falls_back_when_the_site_lacks_the_webgpu_runtime(visit, routes, tmp_path):
    lacking = {**routes, "/mortar/onnxruntime-web/ort.webgpu.bundle.min.mjs": tmp_path / "absent"}
    with FileServer(lacking, {}).running() as site:
        page = visit(kind="accelerated", site=site)
        body = "return (await Reader.load(options)).reports"
        (report,) = script(page, body, providers=["webgpu"], fallback=True, **ONLY_DETECTOR)
    assert report["providers"] == ["wasm"]
    assert "cannot load onnxruntime-web from" in report["fallbacks"][0]["reason"]


def test_requests_only_its_own_files_and_those_named(visit, routes):
    with FileServer(routes, {}).running() as site:  # with no policy that would hide a request
        page = visit(site=site)
        assert script(page, READ_NOTE) == NOTE
    paths = {url.removeprefix(site.url[:-1]) for url in page.requests}
    own = {path for path in paths if path.startswith("/mortar/")}
    assert "/mortar/onnxruntime-web/ort-wasm-simd-threaded.wasm" in own
    assert paths - own == {"/files/blank.html", "/files/note.png", *V4.values()}


def test_reports_progress_and_caches_models(visit, server, assets):
    body = """const seen = [];
      (await Reader.load({ ...options, onProgress: (progress) => seen.push(progress) })).dispose();
      return seen;"""
    page = visit()
    seen = script(page, body, **ONLY_DETECTOR)
    size = (assets.parent / V4["detector"][1:]).stat().st_size
    size += (WEB / "dist/onnxruntime-web/ort-wasm-simd-threaded.wasm").stat().st_size
    size += (WEB / "dist/mortar_ocr.wasm").stat().st_size
    received = [progress["received"] for progress in seen]
    assert received == sorted(received)
    assert {progress["total"] for progress in seen} <= {0, size}
    assert seen[-1] == {"received": size, "total": size}

    assert script(page, body, **ONLY_DETECTOR)[-1] == seen[-1]
    assert server.requested.count(V4["detector"]) == 1
    script(page, f"await clearCache(); {body}", **ONLY_DETECTOR)
    script(page, body, cache=False, **ONLY_DETECTOR)
    assert server.requested.count(V4["detector"]) == 3


def test_a_damaged_model_does_not_stay_in_the_cache(visit, assets, files):
    whole = (assets.parent / V4["detector"][1:]).read_bytes()
    page, models = visit(), {"detector": "/files/mended.onnx"}
    (files / "mended.onnx").write_bytes(whole[:100_000])
    assert load_failure(page, models, **ONLY_DETECTOR).startswith("invalid_model: ")
    (files / "mended.onnx").write_bytes(whole)
    assert load_failure(page, models, **ONLY_DETECTOR) == "no error"


@pytest.mark.parametrize("name", ["", "ort.webgpu.bundle.min.mjs"])
def test_takes_the_runtime_from_another_site(visit, routes, name):
    folder = {"/ort/": WEB / "dist" / "onnxruntime-web"}
    with (
        FileServer(routes, {}).running() as site,
        FileServer(folder, {"Access-Control-Allow-Origin": "*"}).running() as other,
    ):
        page = visit(site=site, also=[other])
        assert load_failure(page, runtime=f"{other.url}ort/{name}", **ONLY_DETECTOR) == "no error"
        assert any(path.endswith(".wasm") for path in other.requested)
        assert [path for path in site.requested if "onnxruntime-web" in path] == []
        assert "cross-origin isolated" in load_failure(page, threads=2, **ONLY_DETECTOR)


def test_memory_is_flat_over_50_images(visit, files):
    # Ten of the largest size warm up, and then each size is new. A leak would be about 1 MB each.
    sizes = [(640, 640)] * 10 + [(636 - 4 * n, 636 - 8 * (7 * n % 50)) for n in range(50)]
    for index, (size, line) in enumerate(zip(sizes, phrases(10, 3) * 6, strict=True)):
        image = Image.new("L", size, 255)
        image.paste(paragraph([line]), (index, index * 2))
        image.save(files / f"page-{index}.png")
    body = """const reader = await Reader.load(options);
      const readMany = async (first, end) => {
        for (let index = first; index < end; index++) {
          const page = await reader.recognise(await blob(`/files/page-${index}.png`));
          if (page.lines.length === 0) throw new Error('nothing was read');
        }
        return (await performance.measureUserAgentSpecificMemory()).bytes;
      };
      return [await readMany(0, 10), await readMany(10, 60)];"""
    before, after = script(visit(), body, detector={"maxSide": 320})
    print(f"{before / 1e6:.1f} MB after 10 images, {after / 1e6:.1f} MB after 50 more")
    assert before > 30e6, "the worker's memory was not counted"
    assert after - before < 2e6

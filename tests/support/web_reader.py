"""Runs JavaScript that uses the npm package's Reader."""

V4 = {
    "detector": "/assets/ocr-v4/ch_PP-OCRv4_det_infer.onnx",
    "classifier": "/assets/ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx",
    "recogniser": "/assets/ocr-v4/ch_PP-OCRv4_rec_infer.onnx",
    "dictionary": "/assets/ocr-v4/ppocr_keys_v1.txt",
}
V6 = {
    "detector": "/assets/ocr-v6/PP-OCRv6_det_small.onnx",
    "classifier": "/assets/ocr-v6/ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "recogniser": "/assets/ocr-v6/PP-OCRv6_rec_small.onnx",
}
NOTE = "Total 9.50\nThank you"
READ_NOTE = "return (await (await Reader.load(options)).recognise(note)).text.trim()"
ONLY_DETECTOR = {"stages": {"classify": False, "recognise": False}}


def script(page, body, models=V4, **options):
    """Runs `body` with the package's exports, `options`, and `note`, an image, in scope."""
    return page.evaluate(
        f"""async (options) => {{
          const {{ Reader, clearCache }} = await import('/mortar/index.js');
          const note = await blob('/files/note.png');
          return inTime((async () => {{ {body} }})());
        }}""",
        {"models": models, **options},
    )


def load_failure(page, models=V4, **options):
    return script(page, "return failure(Reader.load(options))", models, **options)


def assert_workers_end(page):
    if page.workers:
        with page.workers[0].expect_event("close"):
            pass
    assert page.workers == []

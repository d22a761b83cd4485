"""The demo page, used as a visitor would."""

import json

from file_server import STRICT_HEADERS, FileServer
from text_images import font, paragraph

SEND = """async ([type, url]) => {
  const data = new DataTransfer();
  data.items.add(new File([await blob(url)], 'image.png'));
  const event = type === 'paste' ? new ClipboardEvent(type, { clipboardData: data, bubbles: true })
                                 : new DragEvent(type, { dataTransfer: data, bubbles: true });
  document.body.dispatchEvent(event);
}"""


def lines(page, last):
    page.locator("#lines li", has_text=last).wait_for()
    page.locator("#save:enabled").wait_for()
    return page.locator("#lines li").all_inner_texts()


def test_reads_a_dropped_and_a_pasted_image(visit, files):
    page = visit("")
    page.evaluate(SEND, ["drop", "/files/note.png"])
    assert lines(page, "Thank") == ["Total 9.50", "Thank you"]
    assert page.locator("#overlay polygon").count() == 2
    assert page.inner_text("#badge").startswith("WASM · onnxruntime-web")
    assert "Skipped WebGPU: this browser offers no WebGPU" in page.inner_text("#fallbacks")

    page.locator("#overlay text").first.dblclick(position={"x": 20, "y": 20})
    assert page.evaluate("getSelection().toString()").strip() == "Total"
    with page.expect_download() as download:
        page.click("#save")
    assert json.loads(download.value.path().read_text())["lines"][1]["text"] == "Thank you"

    paragraph(["Make <b>this</b> bold"], font(32)).save(files / "markup.png")
    page.evaluate(SEND, ["paste", "/files/markup.png"])
    (line,) = lines(page, "bold")
    assert "<b>" in line
    assert page.locator("#overlay text").text_content() == line
    assert page.locator("b").count() == 0


def test_a_slow_image_does_not_replace_a_later_one(visit, files):
    paragraph(["Slow"]).save(files / "slow.png")
    page = visit("")
    page.evaluate("""() => {
      const decode = createImageBitmap;
      globalThis.createImageBitmap = async (file) => {
        globalThis.createImageBitmap = decode;
        const bitmap = await decode(file);
        return new Promise((resolve) => (globalThis.finish = () => resolve(bitmap)));
      };
    }""")
    page.evaluate(SEND, ["drop", "/files/slow.png"])
    page.evaluate(SEND, ["drop", "/files/note.png"])
    assert lines(page, "Thank")
    shown = page.get_attribute("#overlay", "viewBox")
    page.evaluate("finish()")
    assert page.get_attribute("#overlay", "viewBox") == shown
    assert page.inner_text("#status").startswith("Read 2 lines")


def test_explains_a_bad_image_and_a_missing_webgpu(visit, files):
    page = visit("")
    page.set_input_files("#file", files / "blank.html")
    assert "is not an image" in page.locator("#error:visible").inner_text()
    page.set_input_files("#file", files / "note.png")
    assert lines(page, "Thank")
    assert page.locator("#error").is_hidden()

    page.select_option("#provider", "webgpu")
    assert "no WebGPU adapter" in page.locator("#error:visible").inner_text()
    assert page.locator("#badge").is_hidden()


def test_explains_a_missing_model(visit, routes):
    without = {url: file for url, file in routes.items() if "recogniser" not in url}
    with FileServer(without, STRICT_HEADERS).running() as site:
        message = visit("", site=site).locator("#error:visible").inner_text()
    assert message.startswith("Cannot fetch the recogniser from")
    assert message.endswith("HTTP 404")

"""The demo page reading images, as a visitor would use it. quick/ has the rest of the page."""

import json

import pytest
from text_images import font, paragraph
from web_demo import SIDEWAYS, UPRIGHT, drop, is_in_sight, paste, problem, saved, wait_for
from web_reader import NOTE


def lines(page, last):
    page.locator("#lines li", has_text=last).wait_for()
    page.locator("#save-text:enabled").wait_for()
    return page.locator("#lines li").all_inner_texts()


def test_reads_a_dropped_and_a_pasted_image(visit, files):
    page = visit("")
    drop(page, "note.png")
    assert lines(page, "Thank") == ["Total 9.50", "Thank you"]
    assert page.locator("#overlay polygon").count() == 2
    assert page.inner_text("#badge") == "WASM · WebGPU skipped"
    page.click("#badge")
    assert "Skipped WebGPU: this browser offers no WebGPU" in wait_for(page, "#report")
    page.keyboard.press("Escape")

    page.locator("#overlay text").first.dblclick(position={"x": 20, "y": 20})
    assert page.evaluate("getSelection().toString()").strip() == "Total"
    assert json.loads(saved(page, "#save-json")[1])["lines"][1]["text"] == "Thank you"
    assert saved(page, "#save-text") == ("note.txt", f"{NOTE}\n")

    paragraph(["Make <b>this</b> bold"], font(32)).save(files / "markup.png")
    paste(page, "markup.png")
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
    drop(page, "slow.png")
    drop(page, "note.png")
    assert lines(page, "Thank")
    shown = page.get_attribute("#overlay", "viewBox")
    page.evaluate("finish()")
    assert page.get_attribute("#overlay", "viewBox") == shown
    assert page.inner_text("#status").startswith("Read 2 lines")


def test_reads_each_of_several_files(visit, files):
    paragraph(["Second page"]).save(files / "second.png")
    page = visit("")
    page.set_input_files(
        "#file", [files / name for name in ("note.png", "blank.html", "second.png")]
    )
    assert lines(page, "Thank")
    page.click("#next")
    problem(page, "blank.html: The file is not an image")
    assert page.is_disabled("#copy")
    page.click("#next")
    assert lines(page, "Second") == ["Second page"]
    assert page.is_hidden("#error")
    page.click("#previous")
    page.click("#previous")
    assert lines(page, "Thank") == NOTE.splitlines()


def test_a_failed_change_of_provider_keeps_the_reader_and_its_result(visit, server):
    page = visit("")
    drop(page, "note.png")
    read = wait_for(page, "#status", "Read 2 lines")
    (worker,) = page.workers

    for choice, faults, cause in [
        ("webgpu", {}, "not changed to WebGPU. This browser offers no WebGPU adapter"),
        ("wasm", {"threaded.wasm": "break_off"}, "not changed to WASM. A part of the reader"),
    ]:
        server.faults = faults
        page.select_option("#provider", choice)
        problem(page, cause)
        wait_for(page, "#status", read)
        assert page.input_value("#provider") == "best"
        assert page.inner_text("#badge") == "WASM · WebGPU skipped"
        assert lines(page, "Thank") == NOTE.splitlines()
        assert worker in page.workers

    server.faults = {}
    with worker.expect_event("close"):
        page.click("#retry")
    assert (page.input_value("#provider"), page.inner_text("#badge")) == ("wasm", "WASM")
    assert lines(page, "Thank") == NOTE.splitlines()


def test_a_refused_provider_gives_way_to_the_default(visit, server):
    server.faults = {"models.json": "not_found"}
    page = visit("")
    problem(page)
    server.faults = {}
    page.select_option("#provider", "webgpu")
    wait_for(page, "#status", "Ready")
    assert "no WebGPU adapter" in problem(page)
    assert page.input_value("#provider") == "best"


def test_reads_after_a_broken_download_and_a_damaged_model(visit, server):
    server.faults = {"recogniser": "break_off"}
    page = visit("")
    problem(page, "broke off")
    server.faults = {"recogniser": "junk"}
    drop(page, "note.png")
    problem(page, "A model is damaged")
    server.faults = {}
    drop(page, "note.png")
    assert lines(page, "Thank") == NOTE.splitlines()
    assert page.is_hidden("#error")


@pytest.mark.parametrize("device", [UPRIGHT, SIDEWAYS], ids=["upright", "sideways"])
def test_the_text_is_in_sight_on_a_phone(visit, device):
    page = visit("", device=device)
    drop(page, "note.png")
    assert lines(page, "Thank")
    parts = ["#status", "#badge", "#figure", "#copy", "#lines li:last-child"]
    assert [part for part in parts if not is_in_sight(page, part)] == []

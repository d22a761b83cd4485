"""The demo's controls and layout. The text that they show is given here, and not read."""

import json

import pytest
from PIL import Image
from playwright.sync_api import expect
from web_demo import SIDEWAYS, UPRIGHT, drop, is_in_sight, paste, problem, saved, wait_for

LINES = [
    {"text": f"Größe {n} 日本", "score": 0.9, "box": [[9, n], [99, n], [99, n + 9], [9, n + 9]]}
    for n in range(40)
]
PAGE = {"lines": LINES, "text": "".join(line["text"] + "\n" for line in LINES)}


@pytest.fixture
def demo(visit, server):
    """Opens the demo. Its downloads wait, and so does its clock, lest a notice move the layout."""
    server.faults = {"models.json": "stall"}
    return lambda **options: visit("", clock=True, **options)


def show_sample(page):
    page.click("#sample")
    page.wait_for_selector("#figure")
    show = "async (page) => (await import('/results.js')).showPage(page, 'my.receipt.png')"
    page.evaluate(show, PAGE)


def test_says_what_is_wrong_with_each_file_of_a_drop(demo, files):
    note = Image.open(files / "note.png")
    for name in ("sound.pdf", "sound.tiff", "sound.jp2"):
        note.save(files / name)
    (files / "sound.svg").write_text('<?xml version="1.0"?>\n<svg width="9" height="9"/>')
    (files / "cut.png").write_bytes((files / "note.png").read_bytes()[:30])
    (files / "empty.png").touch()
    Image.new("1", (40_000, 1)).save(files / "wide.png")
    causes = {
        "sound.pdf": "This browser cannot decode PDF files; convert it to PNG or JPEG first.",
        "sound.tiff": "This browser cannot decode TIFF",
        "sound.jp2": "This browser cannot decode JPEG 2000",
        "sound.svg": "This browser cannot decode SVG",
        "cut.png": "The PNG file is damaged",
        "empty.png": "The image file is empty",
        "wide.png": "The image is 40000x1",
        "blank.html": "The file is not an image",
    }
    page = demo()
    drop(page, *causes, "note.png")
    for number, (name, cause) in enumerate(causes.items(), 1):
        assert problem(page, name).startswith(f"{name}: {cause}")
        assert page.inner_text("#place") == f"{number} of 9"
        page.dispatch_event("#next", "click")
    page.wait_for_selector("#figure")
    assert page.is_hidden("#error") and page.is_disabled("#next")

    drop(page)
    problem(page, "not a file")
    paste(page)
    problem(page, "holds no image")
    assert page.is_visible("#figure")


def test_the_menu_offers_what_can_read_and_is_not_restored_by_back(demo, server):
    page = demo()
    assert "WebGL" not in page.inner_text("#provider")
    page.select_option("#provider", "webgpu")
    page.goto(f"{server.url}files/blank.html")
    page.go_back()
    assert page.input_value("#provider") == "best"


def test_saves_the_text_and_says_when_it_cannot_copy(demo):
    page = demo()
    show_sample(page)
    assert saved(page, "#save-text") == ("my.receipt.txt", PAGE["text"])
    name, text = saved(page, "#save-json")
    assert (name, json.loads(text)) == ("my.receipt.json", PAGE)
    page.evaluate("delete Navigator.prototype.clipboard")  # as on a page without HTTPS
    page.click("#copy")
    problem(page, "Select the text, or save it")


@pytest.mark.parametrize("device", [UPRIGHT, SIDEWAYS], ids=["upright", "sideways"])
def test_all_is_in_sight_on_a_phone(demo, device):
    page = demo(device=device)
    assert is_in_sight(page, "#sample")
    show_sample(page)
    parts = ["#choose", "#provider", "#status", "#figure", "#zoom-in", "#save-json", "#lines li"]
    assert [part for part in parts if not is_in_sight(page, part)] == []
    assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
    page.tap("#copy")
    wait_for(page, "#copy", "Copied")
    assert is_in_sight(page, "#copy")
    assert page.evaluate("navigator.clipboard.readText()") == PAGE["text"]


def test_zooms_by_button_wheel_and_pinch(demo):
    page = demo(device=UPRIGHT)
    show_sample(page)
    figure = page.locator("#figure")
    fitted = figure.bounding_box()
    x, y = fitted["x"] + fitted["width"] / 2, fitted["y"] + fitted["height"] / 4

    def assert_zoom(factor):
        expect(figure).to_have_css("--zoom", str(factor), timeout=180_000)
        assert figure.bounding_box()["width"] == pytest.approx(fitted["width"] * factor, abs=2)

    page.tap("#zoom-in")
    assert_zoom(1.5)
    page.tap("#zoom-fit")
    assert figure.bounding_box() == fitted

    touch = page.context.new_cdp_session(page)
    for kind, reach in [("touchStart", [-20, 20]), ("touchMove", [-80, 80]), ("touchEnd", [])]:
        fingers = [{"x": x + offset, "y": y} for offset in reach]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert_zoom(4)
    box = figure.bounding_box()
    assert (box["x"] + box["width"] / 2, box["y"] + box["height"] / 4) == pytest.approx(
        (x, y), abs=4
    )

    page.mouse.move(x, y)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -120)
    assert_zoom(6)
    assert page.evaluate("visualViewport.scale") == 1

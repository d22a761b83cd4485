"""The demo on a bad network, or on a site that is badly set up."""

from web_demo import drop, problem, wait_for

CONNECTION = "Check your connection and try again. If that fails, tell whoever runs this site."
OWNER = "Try again, and if that fails, tell whoever runs this site."
# The part of a URL, its fault, the cause that the page must name, and its advice.
FAULTS = [
    ("models.json", "hang_up", "list of models from /models.json: the server is unr", CONNECTION),
    ("models.json", "web_page", "/models.json: it is a web page", OWNER),
    ("models.json", "junk", "/models.json: it is not JSON", OWNER),
    ("models.json", "overloaded", "/models.json: HTTP 503", CONNECTION),
    ("/worker.js", "not_found", "the scripts of Mortar's worker", CONNECTION),
    ("recogniser", "not_found", ".onnx: HTTP 404", OWNER),
    ("recogniser", "hang_up", ".onnx: the server is unreachable.", CONNECTION),
    ("recogniser", "break_off", ".onnx broke off after", CONNECTION),
    ("bundle.min.mjs", "web_page", "bundle.min.mjs: it is a web page", CONNECTION),
    ("mortar_ocr.wasm", "junk", "mortar_ocr.wasm is not WebAssembly", CONNECTION),
]


def wait_until_downloaded(page):
    wait_for(page, "#status", "Preparing the models")
    assert page.is_hidden("#error") and page.is_hidden("#stalled")


def test_names_each_fault_and_tries_again(visit, server):
    server.faults = {"models.json": "not_found"}
    page = visit("")
    problem(page)
    for part, fault, cause, advice in FAULTS:
        server.faults = {"threaded.wasm": "stall", part: fault}  # its 15 MB would only cost time
        page.click("#retry")
        assert problem(page).endswith(advice)
        assert cause in page.text_content("#error")
        assert page.is_hidden("#progress")
    server.faults = {}
    page.click("#retry")
    wait_until_downloaded(page)


def test_a_later_image_tries_again(visit, server):
    server.faults = {"detector": "break_off"}
    page = visit("")
    problem(page, "broke off")
    page.context.set_offline(True)
    page.click("#sample")
    problem(page, "this device is offline")
    assert page.is_visible("#figure")
    page.context.set_offline(False)
    server.faults = {}
    drop(page, "note.png")
    wait_until_downloaded(page)


def wait_for_stall(page, server):
    assert server.stalled.wait(180)
    assert page.is_hidden("#stalled")
    # Each piece of another file starts the wait anew.
    for _ in range(1000):
        page.clock.fast_forward(10_000)
        if page.is_visible("#stalled"):
            return
    raise AssertionError("the page never said that the download had stalled")


def test_a_stalled_download_is_reported_and_can_be_restarted_or_go_on(visit, server):
    server.faults = {"models.json": "stall"}
    page = visit("", clock=True)
    wait_for_stall(page, server)
    server.stalled.clear()
    server.faults = {"recogniser": "stall"}
    page.click("#restart")
    wait_for_stall(page, server)
    server.resume.set()
    wait_until_downloaded(page)
    page.clock.fast_forward(60_000)
    assert page.is_hidden("#stalled")
    assert sum("recogniser" in path for path in server.requested) == 1


def test_says_when_its_own_scripts_are_missing(visit, server):
    server.faults = {"/mortar/index.js": "hang_up"}
    page = visit("")
    assert page.is_hidden("#no-scripts")
    page.evaluate("document.getAnimations().forEach((animation) => animation.finish())")
    assert "reload the page" in wait_for(page, "#no-scripts")


def test_the_example_page_names_a_fault(visit, server):
    server.faults = {"models.json": "web_page"}
    assert "models.json: it is a web page" in wait_for(visit("example/"), "#output", "error")

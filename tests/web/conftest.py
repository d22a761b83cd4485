"""A server on the loopback address, and Chromium. `./dev test web` builds what they serve."""

import contextlib
import os

import pytest
from file_server import STRICT_HEADERS
from flaky_server import FlakyServer
from serve import demo_routes, from_folder
from text_images import paragraph

# These tests run only through tools/dev/web.sh, which installs and builds what they need.
collect_ignore_glob = [] if os.environ.get("MORTAR_TEST_WEB") else ["test_*.py", "quick"]

BLANK_PAGE = "<!doctype html><title>Test</title><link rel=icon href=data:,>"
HELPERS = """
globalThis.blob = async (url) => (await fetch(url)).blob();
globalThis.failure = (promise) => promise.then(() => 'no error', (e) => `${e.code}: ${e.message}`);
globalThis.inTime = (promise) => Promise.race([promise, new Promise((_, reject) =>
  setTimeout(reject, 900_000, new Error('it never ended')))]);
globalThis.run = async (name, options) => {
  const { runProgram } = await import('/mortar/program.js');
  const lines = [];
  const onOutput = (line) => lines.push(line);
  const status = await inTime(runProgram(`/bin/${name}.js`, { onOutput, ...options }))
    .catch((error) => `${error.code}: ${error.message}`);
  return [status, lines.join('\\n')];
};
"""


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    """A folder that is served as /files/."""
    folder = tmp_path_factory.mktemp("files")
    (folder / "blank.html").write_text(BLANK_PAGE)
    paragraph(["Total 9.50", "Thank you"]).save(folder / "note.png")
    return folder


@pytest.fixture(scope="package")
def routes(assets, files):
    demo = demo_routes(from_folder(assets / "ocr-v4"), files)
    return {**demo, "/files/": files, "/assets/": assets}


@pytest.fixture
def server(routes):
    with FlakyServer(routes, STRICT_HEADERS).running() as running:
        yield running


@pytest.fixture(scope="package")
def browsers():
    """Starts each kind of browser on first use."""
    import chromium
    from playwright.sync_api import sync_playwright

    flags = {
        "plain": ["--disable-gpu", "--enable-blink-features=ForceEagerMeasureMemory"],
        "accelerated": chromium.ACCELERATORS,
    }
    started = {}
    with sync_playwright() as playwright:

        def browser(kind):
            if kind not in started:
                started[kind] = chromium.launch(playwright, flags[kind])
            return started[kind]

        yield browser


@pytest.fixture
def visit(browsers, server):
    """Opens a page. Afterwards, checks that it asked nothing of any server but those named.

    `device` holds options of Playwright's context. With `clock`, only the test moves time on.
    """
    requests, allowed = [], [server.url, "blob:", "data:"]
    with contextlib.ExitStack() as contexts:

        def open_page(
            path="files/blank.html", kind="plain", site=server, also=(), device=None, clock=False
        ):
            allowed.extend(each.url for each in (site, *also))
            context = contexts.enter_context(browsers(kind).new_context(**device or {}))
            context.on("request", lambda request: requests.append(request.url))
            context.set_default_timeout(180_000)
            context.add_init_script(HELPERS)
            if clock:
                context.clock.install(time=0)
                context.clock.pause_at(3600)
            page = context.new_page()
            page.requests = requests
            page.goto(site.url + path)
            return page

        yield open_page
    assert [url for url in requests if not url.startswith(tuple(allowed))] == []

"""A static server on the loopback address, for the demo, the tests and the benchmark."""

import contextlib
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

WEB = Path(__file__).resolve().parent.parent
BUILT = {"/mortar/": WEB / "dist", "/bin/": WEB.parent / "build" / "web" / "bin"}

# The first two allow threads. The last makes the browser refuse any request to another site.
STRICT_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Content-Security-Policy": "default-src 'self' 'wasm-unsafe-eval'; img-src 'self' data:",
}


class FileServer(ThreadingHTTPServer):
    """`routes` maps a URL path to a file, or one that ends in a slash to a folder."""

    def __init__(self, routes: dict[str, Path], headers: dict[str, str], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.routes = {**BUILT, **routes}
        self.headers = headers
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.requested: list[str] = []

    @contextlib.contextmanager
    def running(self) -> Iterator["FileServer"]:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        with self:
            try:
                yield self
            finally:
                self.shutdown()


class Handler(SimpleHTTPRequestHandler):
    server: FileServer
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript"}  # noqa: RUF012

    def translate_path(self, path: str) -> str:
        name = unquote(urlsplit(path).path)
        self.server.requested.append(name)
        routes = self.server.routes
        if name in routes:
            return str(routes[name])
        folders = [prefix for prefix in routes if prefix.endswith("/") and name.startswith(prefix)]
        if not folders:
            return ""
        prefix = max(folders, key=len)
        self.directory = str(routes[prefix])
        return super().translate_path(path[len(prefix) - 1 :])

    def do_GET(self) -> None:
        # Dates count whole seconds, so a file changed just now could pass for unchanged.
        del self.headers["If-Modified-Since"]
        super().do_GET()

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the page went away during a download
            super().handle()

    def end_headers(self) -> None:
        for name, value in {"Cache-Control": "no-cache", **self.server.headers}.items():
            self.send_header(name, value)
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass

"""A loopback server that answers as Hugging Face's hub does, and fails on demand."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "a" * 40


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def answer(self, status, headers=(), length=0):
        self.send_response(status)
        for name, value in {"Content-Length": length, **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        hub = self.server
        if self.path.startswith("/api/"):  # huggingface_hub asks for more than files.
            return self.answer(404)
        hub.requests.append((self.command, self.path, dict(self.headers)))
        fault = hub.faults.pop(0) if hub.faults and self.command == "GET" else None
        if isinstance(fault, int) or hub.status:
            return self.answer(fault or hub.status, hub.error_headers)
        if self.headers.get("Authorization") == "Bearer expired":
            return self.answer(401, {"X-Error-Message": "Invalid credentials"})

        path = unquote(urlsplit(self.path).path)
        name = next((name for name in hub.files if path.endswith("/" + name)), None)
        if name is None:
            return self.answer(404, {"X-Error-Message": "Entry not found"})
        body = hub.files[name]
        headers = {"X-Repo-Commit": hub.commit}
        if hub.storage:
            headers["X-Linked-Etag"] = f'"{hub.etag(name)}"'
            headers["X-Linked-Size"] = len(body)
            return self.answer(302, {**headers, "Location": f"{hub.storage.url}/{name}?key=1"})
        if hub.sends_etag:
            headers["ETag"] = f'"{hub.etag(name)}"'

        start = 0
        unchanged = self.headers.get("If-Range") in (None, headers.get("ETag"))
        if "Range" in self.headers and unchanged and fault != "ignore range":
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            if start >= len(body):
                return self.answer(416)
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        self.answer(206 if start else 200, headers, len(body) - start)
        if self.command == "GET":
            self.send_body(body[start:], fault)

    do_HEAD = do_GET

    def send_body(self, body, fault):
        if fault == "corrupt":
            body = bytes([body[0] ^ 1]) + body[1:]
        self.wfile.write(body[: len(body) // 2])
        if fault == "stall":
            self.server.stalled.set()
            self.server.release.wait(60)
        if fault == "cut":
            self.close_connection = True
        else:
            self.wfile.write(body[len(body) // 2 :])


class ModelHub(ThreadingHTTPServer):
    """Serves each of `files` at any address that ends in its name, as a proxy too."""

    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__((host, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        self.files = {}
        self.commit = COMMIT
        self.storage = None  # Another ModelHub, to which downloads are redirected.
        self.status = None  # The answer to every request.
        self.error_headers = {}  # Sent with that status, and with one of the faults.
        self.faults = []  # For the next GETs: a status, cut, stall, corrupt or ignore range.
        self.sends_etag = True
        self.requests = []
        self.stalled = threading.Event()
        self.release = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def etag(self, name):
        body = self.files[name]
        if name.endswith(".txt"):
            return hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
        return hashlib.sha256(body).hexdigest()

    def downloads(self):
        """The headers of each GET so far."""
        return [headers for method, _, headers in self.requests if method == "GET"]

    def handle_error(self, request, client_address):
        """Clients that the tests kill leave broken connections."""

    def __exit__(self, *details):
        self.release.set()
        self.shutdown()
        self.server_close()

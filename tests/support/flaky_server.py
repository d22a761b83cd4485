"""The browser tests' server, which can answer a request as a bad network or a bad host would."""

import contextlib
import shutil
import threading

from file_server import FileServer, Handler


class FlakyServer(FileServer):
    """`faults` maps a part of a URL to a method of `FlakyHandler`, for as long as it is set."""

    def __init__(self, routes, headers):
        super().__init__(routes, headers)
        self.RequestHandlerClass = FlakyHandler
        self.faults = {}
        self.stalled = threading.Event()
        self.resume = threading.Event()

    @contextlib.contextmanager
    def running(self):
        with super().running():
            try:
                yield self
            finally:
                self.resume.set()


class FlakyHandler(Handler):
    def do_GET(self):
        faults = [fault for part, fault in self.server.faults.copy().items() if part in self.path]
        getattr(self, faults[0])() if faults else super().do_GET()

    def hang_up(self):
        pass

    def not_found(self):
        self.send_error(404)

    def overloaded(self):
        self.send_error(503)

    def web_page(self):
        self.reply("text/html", b"<!doctype html><title>Sign in to this network</title>")

    def junk(self):
        self.reply("application/octet-stream", b"no such key")

    def break_off(self):
        with self.send_head() as file:
            self.wfile.write(file.read(4))

    def stall(self):
        with self.send_head() as file:
            self.wfile.write(file.read(4))
            self.server.stalled.set()
            self.server.resume.wait()
            shutil.copyfileobj(file, self.wfile)

    def reply(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

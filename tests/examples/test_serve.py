"""The serving guide's example, as a real server on the loopback address."""

import contextlib
import http.client
import json
import re
import socket
import subprocess

import numpy as np
import pytest
from waiting import wait_until

from bench.packages import environment

pytestmark = pytest.mark.slow

TIMEOUT = 8


@pytest.fixture(scope="module")
def port(source_dir, assets, tmp_path_factory):
    log = tmp_path_factory.mktemp("serve") / "log"
    command = [environment.python(), source_dir / "examples" / "server.py", "--port=0"]
    command += [f"--ocr-models={assets}/ocr-v4", "--workers=1", "--queue=1", f"--timeout={TIMEOUT}"]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            wait_until(lambda: "127.0.0.1:" in log.read_text() or server.poll() is not None, 600)
            assert server.poll() is None, log.read_text()
            yield int(re.search(r"127.0.0.1:(\d+)", log.read_text())[1])
        finally:
            server.terminate()
    assert "Traceback" not in log.read_text()


@pytest.fixture
def post(port):
    def send(path, body):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body))
            response = connection.getresponse()
            return response.status, json.load(response)

    return send


def test_embeddings(post):
    texts = ["How do I mend a flat tyre?", "Patch the bicycle's inner tube.", "Paris is in France."]
    status, answer = post("/embed", {"texts": texts})
    question, near, far = np.array(answer["embeddings"])
    assert status == 200 and question @ question == pytest.approx(1)
    assert question @ near > question @ far + 0.2


def test_ocr(post, source_dir):
    status, answer = post("/ocr", (source_dir / "docs/images/receipt.png").read_bytes())
    assert status == 200 and answer["lines"][0]["text"] == "Corner Bakery"


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/embed", b"{", 400),
        ("/embed", {"texts": "one"}, 400),
        ("/embed", {"texts": [1]}, 400),
        ("/embed", {"texts": ["\ud800"]}, 400),
        ("/embed", {"texts": ["a"] * 65}, 413),
        ("/ocr", b"", 400),
        ("/ocr", b"/etc/hostname", 400),
        ("/ocr", b"P5 10000 10000 255 ", 413),
        pytest.param("/ocr", bytes(20_000_001), 413, id="too-large"),
    ],
)
def test_bad_requests(post, path, body, status):
    found, answer = post(path, body)
    assert found == status and answer["detail"]


def test_a_full_queue_refuses_and_a_timeout_empties_it(post, port):
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in "ab"]
        for each in stalled:
            each.sendall(b"POST /embed HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n")
            each.sendall(b"Expect: 100-continue\r\n\r\n")
            assert b" 100 " in each.recv(1000)  # it has a place, and is waiting for the body
        assert post("/embed", {"texts": []})[0] == 503
        assert post("/ocr", b"")[0] == 400  # which has its own queue
        for each in stalled:
            assert b" 504 " in each.recv(1000)
    assert post("/embed", {"texts": []}) == (200, {"embeddings": []})

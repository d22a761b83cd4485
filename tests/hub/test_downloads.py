"""Transfers that go wrong, and where requests and tokens go."""

import hashlib
import signal
import ssl
import subprocess
import sys
import time

import pytest
from model_hub import ModelHub
from waiting import has_lock_open, wait_until

SOURCE = "hf://acme/net/weights.bin"


@pytest.fixture(params=["hub", "url"])
def source(request, hub):
    return SOURCE if request.param == "hub" else f"{hub.url}/weights.bin"


def files_with_content(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size > 100)
    return [path.name for path in found]


def wait_for_half(folder):
    wait_until(lambda: any(path.stat().st_size == 502_000 for path in folder.rglob("*.incomplete")))


def test_cut_connections_resume_and_progress_is_not_counted_as_a_retry(hub, fetch, source):
    hub.faults = ["cut", "cut", "cut"]
    assert fetch(source, "--retries", 1).read_bytes() == hub.files["weights.bin"]
    ranges = [headers.get("Range") for headers in hub.downloads()]
    assert ranges == [None, "bytes=502000-", "bytes=753000-", "bytes=878500-"]


@pytest.mark.parametrize("faults", [["cut", "ignore range"], [503, 429], ["cut", 416]])
def test_awkward_servers_still_give_the_file(hub, fetch, source, faults):
    hub.faults = list(faults)
    assert fetch(source).read_bytes() == hub.files["weights.bin"]


def test_a_stall_times_out_and_resumes(hub, fetch):
    hub.faults = ["stall"]
    path = fetch(SOURCE, env={"HF_HUB_DOWNLOAD_TIMEOUT": 1})
    assert path.read_bytes() == hub.files["weights.bin"]
    assert hub.downloads()[-1]["Range"] == "bytes=502000-"


def test_a_server_that_stays_down_is_named(hub, mortar, source):
    hub.status = 503
    error = mortar("fetch", source, "--retries", 1, code=1).stderr
    assert hub.url in error and "HTTP 503 (tried 2 times)" in error


@pytest.mark.parametrize("name", ["weights.bin", "vocab.txt"])
def test_damage_is_caught_by_either_kind_of_hash(hub, fetch, mortar, tmp_path, name):
    hub.files["vocab.txt"] = b"word\n" * 100
    hub.faults = ["corrupt"] * 3
    error = mortar("fetch", f"hf://acme/net/{name}", code=1).stderr
    assert "damaged" in error and hub.etag(name) in error
    assert files_with_content(tmp_path) == []
    assert fetch(f"hf://acme/net/{name}").read_bytes() == hub.files[name]


def test_an_expected_hash_is_checked_also_when_cached(hub, fetch, mortar, source):
    right = hashlib.sha256(hub.files["weights.bin"]).hexdigest()
    assert fetch(source, "--sha256", right.upper()).is_file()
    error = mortar("fetch", source, "--sha256", "0" * 64, code=1).stderr
    assert right in error and "0" * 64 in error


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_download_leaves_nothing_that_looks_whole(
    hub, fetch, mortar, start, build_dir, tmp_path, source, death
):
    hub.faults = ["stall"]
    process = start(build_dir / "bin/mortar", "fetch", source)
    wait_for_half(tmp_path)
    process.send_signal(death)
    assert process.wait(30) == -death
    assert [name.endswith(".incomplete") for name in files_with_content(tmp_path)] == [True]
    assert "offline" in mortar("fetch", source, "--offline", code=1).stderr
    assert fetch(source).read_bytes() == hub.files["weights.bin"]
    assert hub.downloads()[-1]["Range"] == "bytes=502000-"


@pytest.mark.parametrize("sends_etag", [True, False])
def test_two_versions_of_a_url_are_never_joined(hub, fetch, mortar, sends_etag):
    hub.sends_etag = sends_etag
    hub.faults = ["cut"]
    mortar("fetch", f"{hub.url}/weights.bin", "--retries", 0, code=1)
    hub.files["weights.bin"] = b"new" * 400_000
    assert fetch(f"{hub.url}/weights.bin").read_bytes() == hub.files["weights.bin"]


def test_processes_at_once_download_once(hub, start, build_dir, source):
    hub.faults = ["stall"]
    processes = [start(build_dir / "bin/mortar", "fetch", source) for _ in range(3)]
    assert hub.stalled.wait(30)
    wait_until(lambda: all(map(has_lock_open, processes)))
    hub.release.set()
    assert len({process.communicate(timeout=30)[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert len(hub.downloads()) == 1


@pytest.mark.parametrize("storage_host", ["127.0.0.2", "127.0.0.1"])
def test_the_token_goes_to_the_hub_alone(hub, fetch, storage_host):
    with ModelHub(storage_host) as storage:
        storage.files, hub.storage = hub.files, storage
        fetch(SOURCE, env={"HF_TOKEN": "made-up\n"})
        fetch(f"{storage.url}/weights.bin", env={"HF_TOKEN": "made-up"})
        assert [headers.get("Authorization") for headers in storage.downloads()] == [None, None]
    assert [headers["Authorization"] for *_, headers in hub.requests] == ["Bearer made-up"] * 2


def test_the_saved_login_is_used_unless_switched_off(hub, mortar, tmp_path):
    (tmp_path / "hf").mkdir()
    (tmp_path / "hf/token").write_text("made-up\n")
    hub.status = 401
    error = mortar("fetch", SOURCE, code=1).stderr
    assert f"the token in {tmp_path}/hf/token has expired or" in error and "made-up" not in error
    error = mortar("fetch", SOURCE, code=1, env={"HF_HUB_DISABLE_IMPLICIT_TOKEN": 1}).stderr
    assert "HF_TOKEN is not set" in error
    assert [headers.get("Authorization") for *_, headers in hub.requests] == [
        "Bearer made-up",
        None,
        None,
    ]


def test_an_expired_token_does_not_bar_a_public_file(hub, fetch, mortar):
    expired = {"HF_TOKEN": "expired"}
    assert fetch(SOURCE, env=expired).read_bytes() == hub.files["weights.bin"]
    sent = [headers.get("Authorization") for *_, headers in hub.requests]
    assert sent == ["Bearer expired", None, None]
    assert "does not exist" in mortar("fetch", "hf://acme/net/absent", env=expired, code=1).stderr
    hub.status = 403
    error = mortar("fetch", "hf://acme/net/gated", env=expired, code=1).stderr
    assert "the token in HF_TOKEN gives no access" in error


def test_a_rate_limit_is_waited_out(hub, mortar):
    hub.faults, hub.error_headers = [429], {"RateLimit": '"resolvers"; r=0; t=0'}
    start = time.monotonic()
    assert "asks for a wait of 1 s" in mortar("fetch", SOURCE).stderr
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize(
    ("status", "headers", "ending"),
    [
        (429, {"RateLimit": '"resolvers";r=0;t=3599'}, "wait of 3600 s; the hub allows more"),
        (503, {"Retry-After": "3600"}, "wait of 3600 s\n"),
        (429, {"RateLimit": '"resolvers";r=7;t=3599'}, "valid HF_TOKEN (tried 2 times)"),
        (503, {"RateLimit": '"resolvers";r=0;t=3599'}, "HTTP 503 (tried 2 times)"),
    ],
)
def test_a_long_wait_is_named_and_not_sat_through(hub, mortar, status, headers, ending):
    hub.status, hub.error_headers = status, headers
    assert ending in mortar("fetch", SOURCE, "--retries", 1, code=1).stderr


def test_a_proxy_carries_the_requests(hub, fetch):
    with ModelHub() as proxy:
        proxy.files = hub.files
        fetch(SOURCE, env={"http_proxy": proxy.url})
        assert [path.startswith(hub.url) for _, path, _ in proxy.requests] == [True, True]
        assert hub.requests == []
        fetch(SOURCE, env={"http_proxy": proxy.url, "no_proxy": "127.0.0.1"})
        assert (len(proxy.requests), len(hub.requests)) == (2, 1)


def test_https_checks_the_certificate_and_stays_encrypted(hub, fetch, mortar, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=test -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    trust = {"SSL_CERT_FILE": certificate, "CURL_CA_BUNDLE": "", "REQUESTS_CA_BUNDLE": ""}
    with ModelHub(tls=context) as secure:
        secure.files = hub.files
        assert "certificate" in mortar("fetch", f"{secure.url}/weights.bin", code=1).stderr
        assert fetch(f"{secure.url}/weights.bin", env=trust).is_file()
        secure.storage = hub
        error = mortar("fetch", f"{secure.url}/other/weights.bin", env=trust, code=1).stderr
        assert "not encrypted" in error and hub.requests == []


def test_a_redirect_loop_ends(hub, mortar):
    hub.storage = hub
    assert "more than 10 times" in mortar("fetch", f"{hub.url}/weights.bin", code=1).stderr


def test_an_error_keeps_a_signed_query_secret(hub, mortar):
    error = mortar("fetch", f"{hub.url}/absent.onnx?signature=made-up", code=1).stderr
    assert "absent.onnx" in error and "does not exist" in error and "made-up" not in error


def test_a_child_forked_during_a_download_does_not_keep_its_lock(hub):
    hub.faults = ["stall"]
    code = f"""if True:
        import os, signal, sys, threading, mortar
        threading.Thread(target=mortar.fetch, args=["{SOURCE}"], daemon=True).start()
        sys.stdin.readline()
        if os.fork() == 0:
            signal.alarm(30)
            print(mortar.fetch("{SOURCE}").stat().st_size, flush=True)
        os._exit(0)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        assert hub.stalled.wait(60)
        assert parent.communicate("\n")[0].strip() == str(len(hub.files["weights.bin"]))

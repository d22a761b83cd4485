"""The cache's layout, and sharing it with huggingface_hub."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from model_hub import COMMIT
from onnx import helper, numpy_helper
from waiting import has_lock_open, wait_until

SOURCE = "hf://acme/net/weights.bin"
OFFICIAL = """
import sys, huggingface_hub
offline = "offline" in sys.argv
print(huggingface_hub.hf_hub_download("acme/net", "weights.bin", local_files_only=offline))
"""
# The client shares only what came through Xet, so its own step for that follows a plain download.
SHARE_BLOBS = """
import hashlib, pathlib, sys, huggingface_hub
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store
for name in ("onnx/m.onnx", "onnx/w.data"):
    link = pathlib.Path(huggingface_hub.hf_hub_download("acme/net", name))
    if name in sys.argv:
        assert publish_blob_to_shared_store(
            blob_path=str(link.resolve()),
            xet_hash=hashlib.sha256(name.encode()).hexdigest(),
            cache_dir=huggingface_hub.constants.HF_HUB_CACHE,
            expected_size=link.stat().st_size,
        )
"""
# filelock closes the file between its tries, so only its log shows that it waits.
LOG_LOCKS = """
import logging, sys
logging.getLogger("filelock").setLevel(logging.DEBUG)
logging.getLogger("filelock").addHandler(logging.FileHandler(sys.argv[1]))
"""


def model_with_external_data(folder, location):
    """The bytes of a model that adds 1, 2, 3, and those of its weights."""
    signature = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [3]) for name in "xy"]
    weights = numpy_helper.from_array(np.float32([1, 2, 3]), "w")
    graph = helper.make_graph(
        [helper.make_node("Add", ["x", "w"], ["y"])], "add", signature[:1], signature[1:], [weights]
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="w", size_threshold=0)
    model.graph.initializer[0].external_data[0].value = location
    return model.SerializeToString(), (folder / "w").read_bytes()


@pytest.mark.parametrize("first", ["mortar", "official"])
def test_huggingface_hub_shares_the_lock_and_the_file(hub, start, build_dir, tmp_path, first):
    log = tmp_path / "locks.log"
    log.touch()
    commands = {
        "mortar": [build_dir / "bin/mortar", "fetch", SOURCE],
        "official": [sys.executable, "-c", LOG_LOCKS + OFFICIAL, log],
    }
    hub.faults = ["stall"]
    holder = start(*commands.pop(first))
    assert hub.stalled.wait(60)
    waiter = start(*commands.popitem()[1])
    if first == "mortar":
        wait_until(lambda: "not acquired" in log.read_text())
    else:
        wait_until(lambda: has_lock_open(waiter))
    assert waiter.poll() is None
    hub.release.set()
    path = holder.communicate(timeout=60)[0]
    assert waiter.communicate(timeout=60)[0] == path
    assert Path(path.strip()).read_bytes() == hub.files["weights.bin"]
    assert len(hub.downloads()) == 1


def test_each_reads_offline_what_the_other_fetched(hub, fetch, start, monkeypatch, tmp_path):
    ours = fetch(SOURCE)
    assert start(sys.executable, "-c", OFFICIAL, "offline").communicate()[0].strip() == str(ours)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "second"))
    theirs = Path(start(sys.executable, "-c", OFFICIAL).communicate()[0].strip())
    hub.requests.clear()
    assert fetch(SOURCE, env={"HF_HUB_OFFLINE": 1}) == theirs != ours
    assert hub.requests == []
    assert ours.readlink() == theirs.readlink()


def test_a_branch_follows_the_hub_and_a_commit_needs_no_network(hub, fetch):
    old = fetch(SOURCE)
    hub.commit, hub.files["weights.bin"] = "b" * 40, b"newer"
    assert fetch(SOURCE).read_bytes() == b"newer"
    hub.requests.clear()
    assert fetch(f"hf://acme/net@{COMMIT}/weights.bin") == old
    assert hub.requests == []


def test_the_cached_version_serves_through_an_outage_and_a_failed_update(hub, fetch, mortar):
    path = fetch(SOURCE)
    hub.commit, hub.files["weights.bin"], hub.faults = "b" * 40, b"newer", ["cut"]
    mortar("fetch", SOURCE, "--retries", 0, code=1)
    hub.status = 503
    assert fetch(SOURCE) == path


@pytest.mark.parametrize(
    ("source", "address"),
    [
        ("acme/net@v1.0/weights.bin", "/acme/net/resolve/v1.0/weights.bin"),
        ("acme/net@refs/pr/7/weights.bin", "/acme/net/resolve/refs%2Fpr%2F7/weights.bin"),
        ("acme/net@a%2Fb/weights.bin", "/acme/net/resolve/a%2Fb/weights.bin"),
        ("acme/net/é #?/weights.bin", "/acme/net/resolve/main/%C3%A9%20%23%3F/weights.bin"),
        ("datasets/acme/net/weights.bin", "/datasets/acme/net/resolve/main/weights.bin"),
    ],
)
def test_sources_become_addresses(hub, fetch, source, address):
    path = fetch(f"hf://{source}")
    assert hub.requests[0][1] == address
    assert fetch(f"hf://{source}", "--offline") == path


def test_an_answer_without_a_valid_commit_is_refused(hub, mortar, tmp_path):
    hub.commit = "../elsewhere"
    assert "not a model hub" in mortar("fetch", SOURCE, code=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_url_is_asked_for_once(hub, fetch, tmp_path):
    path = fetch(f"{hub.url}/weights.bin")
    assert path.is_relative_to(tmp_path / "mortar") and path.name == "weights.bin"
    assert fetch(f"{hub.url}/weights.bin") == path
    assert len(hub.requests) == 1


def test_a_web_page_is_not_cached_as_a_model(hub, mortar):
    hub.files["m.onnx"] = b"<!DOCTYPE html><title>Sign in</title>"
    error = mortar("fetch", f"{hub.url}/m.onnx", code=1).stderr
    assert f"{hub.url}/m.onnx is not an ONNX model: it is an HTML page" in error
    mortar("fetch", f"{hub.url}/m.onnx", "--offline", code=1)


@pytest.mark.parametrize("kind", ["hub", "url"])
def test_external_data_comes_with_the_model(hub, fetch, tmp_path, kind):
    model, weights = model_with_external_data(tmp_path, "parts/w.data")
    hub.files = {"onnx/m.onnx": model, "onnx/parts/w.data": weights}
    source = ("hf://acme/net" if kind == "hub" else hub.url) + "/onnx/m.onnx"
    assert (fetch(source).parent / "parts/w.data").read_bytes() == weights


@pytest.mark.parametrize("runtime", [None, "ort-1-20", "ort-node"])
def test_external_data_loads_through_the_links(hub, mortar, assets, tmp_path, runtime):
    model, weights = model_with_external_data(tmp_path, "parts/w.data")
    hub.files = {"onnx/m.onnx": model, "onnx/parts/w.data": weights}
    (tmp_path / "x.json").write_text("[10, 20, 30]")
    flags = ["-i", tmp_path / "x.json", *(["--runtime", assets / runtime] if runtime else [])]
    mortar("run", "hf://acme/net/onnx/m.onnx", *flags, "--output-dir", tmp_path)
    assert np.load(tmp_path / "output_0.npy").tolist() == [11, 22, 33]


@pytest.mark.parametrize("shared", [["onnx/m.onnx"], ["onnx/m.onnx", "onnx/w.data"]])
def test_external_data_loads_from_blobs_that_repositories_share(
    hub, mortar, fetch, assets, tmp_path, shared
):
    model, weights = model_with_external_data(tmp_path, "w.data")
    hub.files = {"onnx/m.onnx": model, "onnx/w.data": weights}
    subprocess.run([sys.executable, "-c", SHARE_BLOBS, *shared], check=True)
    path = fetch("hf://acme/net/onnx/m.onnx")
    assert path.resolve().is_relative_to(tmp_path / "hf/hub/blobs") and len(hub.downloads()) == 2

    def run(*flags, code=0):
        return mortar("run", path, "-i", "-", "--json", *flags, input="[10, 20, 30]", code=code)

    old = ["--runtime", assets / "ort-node"]
    for flags in ([], old, [*old, "--provider", "cpu"], [*old, "--provider", "fast-cpu:parts=all"]):
        assert json.loads(run(*flags).stdout)["outputs"][0]["value"] == [11, 22, 33]

    path.resolve().unlink()  # as pruning the store does
    assert fetch("hf://acme/net/onnx/m.onnx").read_bytes() == model
    (path.parent / "w.data").unlink()
    (path.parent / "w.data").symlink_to(tmp_path / "w")
    assert "cannot load" in run(*old, code=1).stderr  # a link out of the cache is still refused


def test_an_interrupted_update_leaves_the_old_version_whole(hub, fetch, mortar, tmp_path):
    model, weights = model_with_external_data(tmp_path, "w.data")
    hub.files = {"m.onnx": model, "w.data": weights}
    old = fetch("hf://acme/net/m.onnx")
    hub.commit, hub.files["w.data"], hub.faults = "f" * 40, bytes(len(weights)), [404]
    mortar("fetch", "hf://acme/net/m.onnx", code=1)
    assert fetch("hf://acme/net/m.onnx", "--offline") == old


def test_external_data_may_not_leave_the_folder(hub, mortar, tmp_path):
    hub.files["m.onnx"], _ = model_with_external_data(tmp_path, "../weights.bin")
    assert "outside its folder" in mortar("fetch", "hf://acme/net/m.onnx", code=1).stderr
    assert len(hub.downloads()) == 1


def test_an_unusable_cache_is_named(hub, mortar, tmp_path):
    (tmp_path / "file").touch()
    error = mortar("fetch", SOURCE, code=1, env={"HF_HUB_CACHE": tmp_path / "file"}).stderr
    assert str(tmp_path / "file") in error and "Not a directory" in error

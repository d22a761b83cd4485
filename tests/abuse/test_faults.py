"""A full disk, a read-only cache, a closed pipe and Ctrl-C. tests/hub has the faulty servers."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from model_hub import ModelHub
from mortar import Error, Session
from PIL import Image

WEIGHTS = bytes(range(251)) * 4000


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 1.2 MB, half of it taken by the file "filler"."""
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=1200k none "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path / "disk"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not let a test mount a file system of its own")
        disk = Path(f"/proc/{holder.pid}/root{tmp_path}/disk")
        (disk / "filler").write_bytes(bytes(600_000))
        yield disk


@pytest.fixture
def hub(tmp_path):
    with ModelHub() as server:
        server.files = {"a.bin": WEIGHTS, "b.bin": b"other"}
        server.variables = lambda cache: {
            **{"HF_ENDPOINT": server.url, "HF_HOME": tmp_path, "HF_TOKEN": "", "no_proxy": "*"},
            **{"HF_HUB_CACHE": cache, "MORTAR_CACHE": cache},
        }
        yield server


@pytest.fixture
def noise(tmp_path):
    """An image that does not compress."""
    pixels = np.random.default_rng(0).integers(0, 256, (500, 500, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "noise.bmp")
    return tmp_path / "noise.bmp"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_full_disk_keeps_the_earlier_output(mortar, model, small_disk):
    mortar("run", model, "--shape", "3", "-o", small_disk)
    error = mortar("run", model, "--shape", "200000", "-o", small_disk, code=1).stderr
    assert "output_0.npy: No space left" in error
    assert names(small_disk) == ["filler", "output_0.npy"]
    assert np.load(small_disk / "output_0.npy").shape == (3,)


def test_a_full_disk_costs_the_picture_but_not_the_page(mortar, classify, noise, small_disk):
    result = mortar(*classify, noise, "--draw", small_disk, code=1)
    assert "noise.png: No space left" in result.stderr
    assert json.loads(result.stdout)["width"] == 500
    assert names(small_disk) == ["filler"]


@pytest.mark.parametrize("name", ["saved.onnx", "saved.ort"])
def test_a_full_disk_keeps_the_earlier_optimised_model(assets, small_disk, name):
    (small_disk / name).write_text("earlier")
    model = max((assets / "ocr-v4").rglob("*.onnx"), key=lambda path: path.stat().st_size)
    with pytest.raises(Error, match=f"{name}: No space left") as failure:
        Session(model, save_optimized=small_disk / name)
    assert failure.value.code == "io"
    assert names(small_disk) == ["filler", name]
    assert (small_disk / name).read_text() == "earlier"


def test_a_full_disk_keeps_the_earlier_compiled_model(build_dir, small_disk):
    flags = ["--gtest_also_run_disabled_tests", "--gtest_filter=Compile.DISABLED_OnAFullDisk"]
    result = subprocess.run(
        [build_dir / "bin/graph_test", *flags],
        env=os.environ | {"TMPDIR": str(small_disk)},
        capture_output=True,
        text=True,
    )
    assert "[  PASSED  ] 1 test" in result.stdout, result.stdout + result.stderr


def test_a_download_resumes_once_the_disk_has_room(mortar, hub, small_disk):
    arguments, variables = ["fetch", f"{hub.url}/a.bin"], hub.variables(small_disk)
    assert "No space left" in mortar(*arguments, env=variables, code=1).stderr
    assert list(small_disk.rglob("a.bin")) == []
    (small_disk / "filler").unlink()
    assert Path(mortar(*arguments, env=variables).stdout.strip()).read_bytes() == WEIGHTS
    assert "Range" in hub.downloads()[-1]


def test_a_full_standard_output_ends_a_batch(mortar, classify, noise):
    with open("/dev/full", "w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        error = mortar(*classify, *[noise] * 9, code=1, **streams).stderr
    assert error == "error: cannot write to standard output: No space left on device\n"


@pytest.mark.parametrize("kind", ["hub", "url"])
def test_a_read_only_cache_serves_what_it_has(mortar, build_dir, hub, tmp_path, kind):
    cache, place = tmp_path / "cache", "hf://acme/net" if kind == "hub" else hub.url
    cached = mortar("fetch", f"{place}/a.bin", env=hub.variables(cache)).stdout
    subprocess.run(["chmod", "-R", "a-w", cache], check=True)
    before = sorted(cache.rglob("*"))

    def fetch(name):
        as_user = ["setpriv", "--inh-caps=-dac_override", "--bounding-set=-dac_override"]
        command = [build_dir / "bin/mortar", "fetch", f"{place}/{name}"]
        return subprocess.run(
            as_user + command if os.geteuid() == 0 else command,
            env=os.environ | hub.variables(cache),
            capture_output=True,
            text=True,
        )

    assert fetch("a.bin").stdout == cached
    refused = fetch("b.bin")
    assert refused.returncode == 1
    assert str(cache) in refused.stderr and "Permission denied" in refused.stderr
    assert sorted(cache.rglob("*")) == before


@pytest.mark.parametrize("death", [signal.SIGINT, signal.SIGPIPE])
def test_an_interrupted_batch_leaves_whole_pictures(build_dir, classify, noise, tmp_path, death):
    pictures = tmp_path / "pictures"
    command = [build_dir / "bin/mortar", *classify, *[noise] * 500, "--draw", pictures]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["width"] == 500
        if death == signal.SIGPIPE:
            process.stdout.close()
        else:
            process.send_signal(death)
        assert process.wait(120) == -death
        assert (b"pipe" if death == signal.SIGPIPE else b"interrupted") in process.stderr.read()
    assert 0 < len(names(pictures)) < 500
    for name in names(pictures):
        assert name.startswith("noise")
        Image.open(pictures / name).load()

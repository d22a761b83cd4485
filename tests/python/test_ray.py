"""The Ray Data stages, on one real local cluster."""

import contextlib
import os
import signal
import tempfile
from pathlib import Path

import mortar
import numpy as np
import pytest
from small_models import ADD
from text_images import paragraph

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ray():
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray on loopback
    }
    # Not under pytest's folder, whose name is too long for Ray's sockets.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        for name, value in settings.items():
            patch.setenv(name, value)
        # Even with statistics off, Ray asks cloud metadata servers where it is, unless this says.
        patch.setenv("HOME", folder)
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        import ray

        ray.init(
            address="local",
            num_cpus=3,
            num_gpus=0,
            include_dashboard=False,
            object_store_memory=200_000_000,
            _node_ip_address="127.0.0.1",
            _temp_dir=folder,
        )
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield ray
        ray.shutdown()


def test_inference_adds_columns(ray):
    rows = [{"id": n, "a": np.float32([n, 1]), "other": np.float32([10, n])} for n in range(50)]
    result = mortar.ray.infer(
        ray.data.from_items(rows, override_num_blocks=2), ADD, inputs={"b": "other"}, workers=1
    )
    sums = {row["id"]: row["sum"].tolist() for row in result.take_all()}
    assert sums == {n: [n + 10, n + 1] for n in range(50)}


def test_threads_follow_the_cpus_that_ray_assigned(ray):
    stage, settings = mortar.ray.Infer, mortar._options.resolve({})

    @ray.remote
    def threads():
        return stage(ADD, settings, {}, None).session._settings.threads

    assert ray.get([threads.options(num_cpus=cpus).remote() for cpus in (0.5, 2)]) == [1, 2]


def test_ocr_gives_a_row_for_each_page_or_error(ray, assets, tmp_path):
    pages = [paragraph([text]) for text in ("Anchor barrel", "Cotton desert")]
    pages[0].save(tmp_path / "two.tiff", save_all=True, append_images=pages[1:])
    (tmp_path / "bad.png").write_text("no image")
    paragraph(["Anchor barrel", "Cotton desert"]).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:-500])
    names = ["two.tiff", "bad.png", "absent.png", "cut.jpg"]
    dataset = ray.data.from_items([{"name": name, "path": str(tmp_path / name)} for name in names])
    rows = mortar.ray.read_text(dataset, assets / "ocr-v4", rows_per_batch=1, workers=1).take_all()

    rows.sort(key=lambda row: (row["name"], row["page"] or 0))
    absent, bad, cut, first, second = rows
    assert cut["text"].startswith("Anchor barrel") and "cut short" in cut["error"]
    assert "absent.png" in absent["error"] and "bad.png" in bad["error"]
    assert (bad["text"], bad["path"]) == (None, str(tmp_path / "bad.png"))
    assert (first["page"], first["text"].strip(), first["error"]) == (1, "Anchor barrel", None)
    assert [word["text"] for word in second["lines"][0]["words"]] == ["Cotton", "desert"]


def test_models_that_do_not_load_fail_the_job(ray, receipt, tmp_path):
    (tmp_path / "det.onnx").write_text("damaged")
    (tmp_path / "rec.onnx").write_text("damaged")
    dataset = ray.data.from_items([{"path": str(receipt)}])
    with pytest.raises(Exception, match=r"det\.onnx|rec\.onnx"):
        mortar.ray.read_text(dataset, tmp_path, workers=1).take_all()


@pytest.mark.parametrize("column", ["bytes", "image"])
def test_ocr_reads_rays_own_datasets(ray, assets, tmp_path, column):
    paragraph(["Anchor barrel"]).save(tmp_path / "a.png")
    read = ray.data.read_binary_files if column == "bytes" else ray.data.read_images
    dataset = read(str(tmp_path), include_paths=True)
    (row,) = mortar.ray.read_text(dataset, assets / "ocr-v4", column=column, workers=1).take_all()
    assert (row["text"].strip(), row["path"]) == ("Anchor barrel", str(tmp_path / "a.png"))
    assert column not in row


def test_no_row_is_lost_or_doubled_when_a_worker_is_killed(ray, assets, receipt):
    import psutil  # Ray brings its own

    def workers():
        ours = psutil.Process().children(recursive=True)
        return {each.pid for each in ours if is_reading(each)}

    def is_reading(process):
        with contextlib.suppress(psutil.Error):
            return "MapBatches(ReadText)" in " ".join(process.cmdline())

    count = 16
    files = [{"id": number, "path": str(receipt)} for number in range(count)]
    dataset = ray.data.from_items(files, override_num_blocks=count)
    result = mortar.ray.read_text(dataset, assets / "ocr-v4", rows_per_batch=1, workers=1)

    rows, killed, seen = [], set(), set()
    for batch in result.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        rows += batch.to_pylist()
        seen |= workers()
        if not killed:
            killed = set(seen)
            for pid in killed:
                os.kill(pid, signal.SIGKILL)
    assert killed and seen - killed, "another worker should have finished the job"
    assert sorted(row["id"] for row in rows) == list(range(count))
    assert all("Corner Bakery" in row["text"] for row in rows)

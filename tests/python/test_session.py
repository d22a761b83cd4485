"""Loading, running and describing a model."""

import asyncio
import json
import os
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import mortar
import numpy as np
import onnxruntime
import pytest
from model_hub import ModelHub
from small_models import ADD, CONVOLUTION, COUNT, FOREVER, IMAGES, TWO_OUTPUTS, parse

A = np.array([[1, 2]], np.float32)


def test_runs_by_name_and_by_position():
    session = mortar.Session(ADD)
    assert session.run({"b": A, "a": 10 * A})["sum"].tolist() == [[11, 22]]
    assert session.run(MappingProxyType({"b": A, "a": A}))["sum"].tolist() == [[2, 4]]
    assert session(A, A).tolist() == [[2, 4]]

    several = mortar.Session(TWO_OUTPUTS)
    assert [each.tolist() for each in several(A[0])] == [[-1, -2], [1, 2]]
    assert list(several.run({"x": A[0]})) == ["neg", "abs"]
    assert list(several.run({"x": A[0]}, ["abs"])) == ["abs"]


def test_describes_the_model_and_where_it_runs(model_folder):
    session = mortar.Session(model_folder / "convolution.onnx", verify=True)
    (image,) = session.inputs
    assert (image.name, image.type.dtype, image.type.shape) == ("x", "float32", ("n", 32, 24, 24))
    assert str(session.outputs[0].type) == "float32[n,32,22,22]"
    assert (session.metadata.producer, session.metadata.custom) == ("tests", {"labels": "猫,dog"})
    assert session.report.runtime == f"ONNX Runtime {onnxruntime.__version__}"
    assert session.report.providers == {"fast-cpu": 2, "cpu": 0}
    assert 0 <= session.report.verified_error < 1e-4
    assert "fast-cpu (2 nodes)" in str(session.report)
    assert "x: float32[n,32,24,24]" in repr(session)


def test_says_why_fast_cpu_leaves_a_model_that_it_can_be_made_to_take():
    assert "no faster than in the runtime (1 Add)" in mortar.Session(ADD).report.why_not_fast_cpu
    for provider in ["fast-cpu:parts=all", ("fast-cpu", {"parts": "all"})]:
        report = mortar.Session(ADD, providers=[provider]).report
        assert (report.providers, report.why_not_fast_cpu) == ({"fast-cpu": 1, "cpu": 0}, None)


def test_verification_takes_samples_and_a_tolerance():
    exact = mortar.Verification([{"x": IMAGES * 1000}], tolerance=0)
    with pytest.raises(mortar.ProviderError, match="verification"):
        mortar.Session(CONVOLUTION, providers="fast-cpu", verify=exact)


def test_a_failing_provider_is_an_error_or_a_reported_fallback():
    with pytest.raises(mortar.ProviderError, match="cuda"):
        mortar.Session(ADD, providers=["cuda"])
    with pytest.raises(mortar.ProviderError, match="cuda"):
        mortar.Session(ADD, providers=("cuda", {"required": True}), fallback=True)
    session = mortar.Session(ADD, providers=[("cuda", {"device_id": 0})], fallback=True)
    assert [(f.provider, f.stage) for f in session.report.fallbacks] == [("cuda", "not_in_build")]
    assert session(A, A).tolist() == [[2, 4]]


@pytest.mark.parametrize(
    ("act", "kind", "message"),
    [
        (lambda s: s.run({"a": A}), ValueError, 'input "b" .* is missing'),
        (lambda s: s.run({"a": A, "bb": [1]}), ValueError, 'no input "bb"'),
        (
            lambda s: s(A, A.astype(np.float64)),
            ValueError,
            r"float32\[rows,2\], got float64\[1,2\]",
        ),
        (lambda s: s(A, A, A), ValueError, "got 3 inputs; the model has 2"),
        (lambda s: s(A, None), ValueError, 'input "b"'),
        (lambda s: s(A, "text"), ValueError, 'input "b" expects float32'),
        (lambda s: s(A, [[1], [1, 2]]), ValueError, 'input "b" expects float32'),
        (lambda s: s.run({"a": A, "b": A}, ["total"]), ValueError, 'no output "total"'),
        (lambda s: s.run({"a": A, "b": A}, timeout=float("nan")), ValueError, "timeout is nan"),
        (lambda s: s(A.repeat(2, 0), A.repeat(3, 0)), mortar.RunError, "The inputs were"),
        (lambda s: mortar.Session("nowhere.onnx"), FileNotFoundError, "nowhere.onnx"),
        (lambda s: mortar.Session("a\0b"), ValueError, "NUL"),
        (lambda s: mortar.Session(ADD[:-9]), mortar.InvalidDataError, "truncated"),
        (lambda s: mortar.Session(ADD, optimization="O3"), ValueError, "none, basic"),
        (lambda s: mortar.Session(ADD, runtime="/no/lib.so"), mortar.UnsupportedError, "lib.so"),
        (lambda s: mortar.Session.__new__(mortar.Session)(A), ValueError, "has no model"),
    ],
)
def test_errors_name_the_cause_and_survive_pickling(act, kind, message):
    with pytest.raises(kind, match=message) as caught:
        act(mortar.Session(ADD))
    assert isinstance(caught.value, mortar.Error)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.code, str(copy)) == (caught.type, caught.value.code, str(caught.value))


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda s: mortar.Session(ADD, thread=2), "did you mean 'threads'"),
        (lambda s: mortar.Session(3), "a model is a path"),
        (lambda s: s.run(A), "the inputs are a dict"),
        (lambda s: s.run({0: A}), "is a str"),
        (lambda s: s.run({"a": A, "b": A}, "sum"), r"write \['sum'\]"),
    ],
)
def test_misuse_is_a_type_error(act, message):
    with pytest.raises(TypeError, match=message):
        act(mortar.Session(ADD))


def test_options_reach_the_runtime(tmp_path):
    session = mortar.Session(
        ADD,
        dimensions={"rows": 1},
        name="adder",
        profile_prefix=tmp_path / "trace",
        save_optimized=tmp_path / "saved.onnx",
    )
    assert session.inputs[0].type.shape == (1, 2)
    with pytest.raises(ValueError, match="of adder"):
        session(A)
    session(A, A)
    with open(session.end_profiling()) as trace:
        assert "model_run" in [event["name"] for event in json.load(trace)]
    assert mortar.Session(tmp_path / "saved.onnx")(A, A).tolist() == [[2, 4]]
    (tmp_path / "saved.onnx").unlink()
    pickle.loads(pickle.dumps(session))
    assert not (tmp_path / "saved.onnx").exists()


def test_loads_custom_operators(build_dir):
    model = parse("""g (float[1,2] x) => (float[1,2] y) {
        y = mortar.examples.ScaledAdd<scale = 1.0>(x, x) }""")
    with pytest.raises(mortar.InvalidDataError, match="ScaledAdd"):
        mortar.Session(model)
    library = build_dir / "lib" / "libmortar_example_ops.so"
    assert mortar.Session(model, operator_libraries=[library])(A).tolist() == [[2, 4]]


def test_an_old_runtime_runs_beside_the_installed_one(assets):
    old = mortar.Session(CONVOLUTION, runtime=assets / "ort-1-17")
    assert (old.report.runtime, old.report.providers) == ("ONNX Runtime 1.17.0", {"cpu": None})
    np.testing.assert_allclose(old(IMAGES), mortar.Session(CONVOLUTION)(IMAGES), atol=1e-3)


def test_uses_the_installed_wheels_library_without_importing_it(script, assets, tmp_path):
    shutil.copytree(assets / "ort-1-20", tmp_path / "onnxruntime" / "capi")
    (tmp_path / "onnxruntime" / "__init__.py").write_text("raise SystemExit('imported')")
    env = {"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}
    code = "print(mortar.Session('add.onnx').report.runtime)"
    assert script(code, env=env) == "ONNX Runtime 1.20.1"
    env["ORT_DYLIB_PATH"] = str(assets / "ort-1-17")
    assert script(code, env=env) == "ONNX Runtime 1.17.0"


def test_downloads_a_model(tmp_path, monkeypatch):
    monkeypatch.setenv("MORTAR_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")
    with ModelHub() as hub:
        hub.files["add.onnx"] = ADD
        assert mortar.Session(f"{hub.url}/add.onnx")(A, A).tolist() == [[2, 4]]
        with pytest.raises(FileNotFoundError):
            mortar.fetch(f"{hub.url}/other.onnx")


def test_threads_share_a_session():
    session = mortar.Session(CONVOLUTION, threads=1)
    batches = [IMAGES * scale for scale in range(64)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(session, batches)), [*map(session, batches)])


def test_a_timeout_or_another_thread_ends_a_run():
    session = mortar.Session(COUNT)
    with pytest.raises(TimeoutError):
        session.run(FOREVER, timeout=0.02)
    stop = mortar.Stop()
    threading.Timer(0.05, stop.request).start()  # it could not fire if the run held the GIL
    with pytest.raises(mortar.CancelledError):
        session.run(FOREVER, stop=stop, timeout=60)
    assert session.run({"steps": 3}, timeout=float("inf"))["total"] == 3


def test_a_run_can_give_its_memory_back(script):
    code = """
        from pathlib import Path
        session = mortar.Session("add.onnx", providers="cpu")
        def megabytes_after(rows, **options):
            session.run(dict.fromkeys("ab", np.ones((rows, 2), np.float32)), **options)
            return int(Path("/proc/self/statm").read_text().split()[1]) / 256
        megabytes_after(1)  # later small outputs then lie outside the large block
        megabytes_after(8_000_000)
        print(megabytes_after(1) - megabytes_after(1, release_memory=True))
    """
    assert float(script(code)) > 50


def test_async_runs_overlap_and_stop_with_their_task():
    session = mortar.Session(COUNT)

    async def main():
        endless = asyncio.create_task(session.run_async(FOREVER))
        results = await asyncio.gather(*(session.run_async({"steps": n}) for n in range(4)))
        endless.cancel()
        return [result["total"] for result in results]

    assert asyncio.run(main()) == [0, 1, 2, 3]  # this waits for the executor's threads


def test_pickles_as_its_recipe(model_folder, monkeypatch, tmp_path):
    monkeypatch.chdir(model_folder)
    pickled = pickle.dumps(mortar.Session("convolution.onnx", providers="cpu", dimensions={"n": 2}))
    assert len(pickled) < len(CONVOLUTION) / 4
    monkeypatch.chdir(tmp_path)
    copy = pickle.loads(pickled)
    assert (list(copy.report.providers), copy.inputs[0].type.shape[0]) == (["cpu"], 2)
    assert pickle.loads(pickle.dumps(mortar.Session(ADD)))(A, A).tolist() == [[2, 4]]


@pytest.mark.parametrize("kind", [mortar.Session, mortar.InferenceSession])
@pytest.mark.parametrize("name", ["inputs", "outputs", "overridable_initializers", "report"])
def test_a_copy_that_could_not_load_raises_until_it_can(tmp_path, kind, name):
    path = tmp_path / "add.onnx"
    path.write_bytes(ADD)
    session = kind(path)
    path.unlink()
    copy = pickle.loads(pickle.dumps(session))
    with pytest.raises(mortar.NotFoundError, match=r"add\.onnx"):
        getattr(copy, name)
    assert kind.__name__ in repr(copy)
    path.write_bytes(ADD)
    assert getattr(copy, name) == getattr(session, name)


def test_read_only_memory_is_read_and_never_written():
    frozen = np.frombuffer(bytes(8), np.float32).reshape(1, 2)

    class Exporter:
        __dlpack__ = staticmethod(frozen.__dlpack__)
        __dlpack_device__ = staticmethod(frozen.__dlpack_device__)

    session = mortar.Session(ADD)
    assert session(Exporter(), frozen + 1).tolist() == [[1, 1]]
    wrapped = [mortar.Tensor(source) for source in (frozen, Exporter(), mortar.Tensor(frozen))]
    for target in (Exporter(), *wrapped):
        with pytest.raises(mortar.InvalidArgumentError, match="writable"):
            mortar.Binding(session).bind_output("sum", target)


def test_a_profile_prefix_may_be_a_folder(tmp_path):
    session = mortar.Session(ADD, profile_prefix=f"{tmp_path}/")
    assert session.end_profiling().startswith(f"{tmp_path}/")

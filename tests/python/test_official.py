"""mortar.InferenceSession beside the class that it stands in for."""

import pickle
import threading

import mortar
import numpy as np
import onnxruntime
import pytest
from small_models import ADD, CONVOLUTION, COUNT, FOREVER, IMAGES, TWO_OUTPUTS, identity, parse

ZIP_MAP = parse("""g (float[n,2] x) => (seq(map(string, float)) y) {
    y = ai.onnx.ml.ZipMap<classlabels_strings = ["a", "b"]>(x) }""")
DEFAULTED = parse("g (float[1] x, float[1] w) => (float[1] y) <float[1] w = {2}> { y = Mul(x, w) }")


def description(session):
    groups = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    metadata = session.get_modelmeta()
    fields = "producer_name graph_name domain description version custom_metadata_map"
    return (
        [[(each.name, each.type, each.shape) for each in group] for group in groups],
        [getattr(metadata, field) for field in fields.split()],
        session.get_providers(),
    )


@pytest.mark.parametrize(
    ("model", "names", "feed"),
    [
        (TWO_OUTPUTS, None, {"x": np.float32([-1, 2])}),
        (TWO_OUTPUTS, [], {"x": [-1.0, 2.0]}),
        (TWO_OUTPUTS, ("abs", "neg"), {"x": np.float32([-1, 2])}),
        (ZIP_MAP, None, {"x": np.float32([[1, 2], [3, 4]])}),
        (DEFAULTED, None, {"x": np.float32([3]), "w": np.float32([5])}),
        (identity("string[?]"), ["y"], {"x": np.array(["é", ""])}),
        (identity("seq(double[2])"), None, {"x": [np.float64([1, 2])]}),
        (identity("optional(bool[1])"), None, {"x": np.array([True])}),
        (identity("int32"), None, {"x": np.array(4, np.int32)}),
    ],
    ids=lambda value: "model" if isinstance(value, bytes) else None,
)
def test_answers_as_the_official_class_does(model, names, feed):
    ours, theirs = mortar.InferenceSession(model), onnxruntime.InferenceSession(model)
    assert description(ours) == description(theirs)
    assert repr(ours.run(names, feed)) == repr(theirs.run(output_names=names, input_feed=feed))


@pytest.mark.parametrize("package", [mortar, onnxruntime])
def test_takes_either_packages_options_and_runs_on_fast_cpu(package):
    options = package.SessionOptions()
    options.intra_op_num_threads = 1
    session = mortar.InferenceSession(CONVOLUTION, options, providers=["CPUExecutionProvider"])
    theirs = onnxruntime.InferenceSession(CONVOLUTION)
    assert session.report.providers["fast-cpu"] == 2
    assert description(pickle.loads(pickle.dumps(session))) == description(theirs)
    feed = {"x": IMAGES}
    np.testing.assert_allclose(session.run(None, feed), theirs.run(None, feed), atol=1e-3)

    options.graph_optimization_level = package.GraphOptimizationLevel.ORT_DISABLE_ALL
    unoptimised = mortar.InferenceSession(CONVOLUTION, sess_options=options)
    assert unoptimised.report.why_not_fast_cpu == "optimisation is off"


def test_session_options():
    options = mortar.SessionOptions()
    options.add_free_dimension_override_by_name("rows", 7)
    assert mortar.InferenceSession(ADD, options).get_inputs()[0].shape == [7, 2]
    with pytest.raises(AttributeError):
        options.no_such_option = True
    # Other tests register the plug-in with the official package.
    official = [name for name in onnxruntime.get_available_providers() if name != "MortarFastCpu"]
    assert mortar.get_available_providers() == official
    assert mortar.get_device() == onnxruntime.get_device()


def test_a_missing_provider_is_skipped_with_a_warning():
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    with pytest.warns(RuntimeWarning, match="cuda is not in use"):
        session = mortar.InferenceSession(CONVOLUTION, None, providers, [{"device_id": 0}, {}])
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert "fast-cpu" in session.report.providers


def test_terminate_ends_a_run():
    session, options = mortar.InferenceSession(COUNT), mortar.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(mortar.CancelledError):
        session.run(None, FOREVER, options)
    options.terminate = False
    assert session.run(None, {"steps": 2}, options) == [2]


def test_the_official_package_can_load_fast_cpu(script):
    code = """
        import onnxruntime as ort
        ort.register_execution_provider_library("mortar", mortar.fast_cpu_library())
        devices = [each for each in ort.get_ep_devices() if each.ep_name == "MortarFastCpu"]
        options = ort.SessionOptions()
        options.add_provider_for_devices(devices, {})
        session = ort.InferenceSession("convolution.onnx", options)
        x = np.ones((1, 32, 24, 24), np.float32)
        same = np.array_equal(session.run(None, {"x": x})[0], mortar.Session("convolution.onnx")(x))
        print(session.get_providers()[0], same)
    """
    assert script(code) == "MortarFastCpu True"


@pytest.mark.slow
@pytest.mark.parametrize("models", ["ocr-v4", "ocr-v6"])
def test_rapidocr_reads_the_same_text(assets, receipt, source_dir, monkeypatch, models):
    monkeypatch.syspath_prepend(source_dir)
    from bench.python.rapid import make_engine

    ours, theirs = (make_engine(assets / models, each, receipt) for each in (mortar, onnxruntime))
    assert "fast-cpu" in ours.text_det.session.session.report.providers
    assert "Corner Bakery" in theirs(receipt).txts
    assert ours(receipt).txts == theirs(receipt).txts


def test_the_official_options_configuration_is_honoured(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.onnx")
    options.logid = "a name too long to be kept inside its string"
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "w")
    mortar.InferenceSession(CONVOLUTION, options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "w"]


WEIGHT = onnxruntime.OrtValue.ortvalue_from_numpy(np.float32([7]))


@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize(
    ("what", "add"),
    [
        ("hold initializers", lambda options, name: options.add_initializer(name, WEIGHT)),
        ("external", lambda options, name: options.add_external_initializers([name], [WEIGHT])),
        (
            "weight files",
            lambda options, name: options.add_external_initializers_from_files_in_memory(
                [name], [b"1234"], [4]
            ),
        ),
        ("configuration", lambda options, name: options.add_session_config_entry(name, "1")),
        ("free", lambda options, name: options.add_free_dimension_override_by_denotation(name, 1)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_official_options_that_cannot_be_read_are_refused(what, add, count):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_prepacking", "1")
    for index in range(count):
        add(options, f"w{index}")
    with pytest.raises(mortar.UnsupportedError, match=what):
        mortar.InferenceSession(DEFAULTED, options)

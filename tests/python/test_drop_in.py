"""What libraries call of the onnxruntime package beyond `run`, on that package and on Mortar."""

import pickle
import queue
from pathlib import Path

import mortar
import numpy as np
import onnx
import onnxruntime
import pytest
from mortar import _options
from small_models import ADD, CONVOLUTION, IMAGES, TWO_OUTPUTS

CPU = "CPUExecutionProvider"
either = pytest.mark.parametrize("ort", [mortar, onnxruntime], ids=["mortar", "official"])


@either
def test_values(ort):
    array = np.float32([[1, 2], [3, 4]])
    value = ort.OrtValue.ortvalue_from_numpy(array)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 2], "tensor(float)", 1)
    assert (value.device_name(), value.data_ptr()) == ("cpu", array.ctypes.data)
    assert value.is_tensor() and value.has_value()
    value.update_inplace(array * 2)
    session = ort.InferenceSession(ADD)
    (total,) = session.run_with_ort_values(None, {"a": value, "b": value})
    assert total.numpy().tolist() == [[4, 8], [12, 16]]
    other = ort.OrtValue.from_dlpack(np.ones((2, 2), np.float32))
    assert session.run(None, {"a": total, "b": other})[0].tolist() == [[5, 9], [13, 17]]
    for kind in (np.int64, onnx.TensorProto.INT64):
        assert ort.OrtValue.ortvalue_from_shape_and_type([3], kind).data_type() == "tensor(int64)"


@either
def test_binding(ort):
    session = ort.InferenceSession(TWO_OUTPUTS)
    x, into = np.float32([-1, 2]), np.zeros(2, np.float32)
    binding = ort.IOBinding(session)
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("abs", "cpu", 0, np.float32, into.shape, into.ctypes.data)
    binding.bind_output("neg")
    binding.synchronize_inputs()
    x[1] = 3
    session.run_with_iobinding(binding, ort.RunOptions())
    binding.synchronize_outputs()
    copies = binding.copy_outputs_to_cpu()
    assert into.tolist() == [1, 3] and binding.get_outputs()[0].data_ptr() == into.ctypes.data

    binding.clear_binding_outputs()
    binding.bind_ortvalue_output("neg", ort.OrtValue.ortvalue_from_numpy(into))
    session.run_with_iobinding(binding)
    assert into.tolist() == [1, -3] and len(binding.get_outputs()) == 1
    assert [each.tolist() for each in copies] == [[1, 3], [1, -3]]
    with pytest.raises(ValueError, match="session"):
        ort.InferenceSession(TWO_OUTPUTS).run_with_iobinding(binding)
    binding.clear_binding_inputs()
    with pytest.raises((RuntimeError, ValueError), match="x"):
        session.run_with_iobinding(binding)


def test_memory_that_cannot_be_bound_is_refused():
    binding = mortar.InferenceSession(TWO_OUTPUTS).io_binding()
    with pytest.raises(mortar.InvalidArgumentError, match="null"):
        binding.bind_input("x", "cpu", 0, np.float32, [2], 0)
    with pytest.raises(mortar.InvalidArgumentError, match="no device 'cuda:0'"):
        binding.bind_output("neg", "cuda")
    with pytest.raises(mortar.InvalidArgumentError, match="element_type and a shape"):
        binding.bind_output("neg", buffer_ptr=64)


@either
def test_run_async(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    session, answers = ort.InferenceSession(ADD, options), queue.Queue()
    ones = np.ones((2, 2), np.float32)
    for b in (ones, np.ones((3, 2), np.float32)):
        feed = {"a": ones, "b": b}
        session.run_async(None, feed, lambda *answer: answers.put(answer), "mine")
        outputs, data, problem = answers.get(timeout=60)
        assert data == "mine" and bool(problem) == (b is not ones)
        assert [each.sum() for each in outputs] == ([] if problem else [8])


@pytest.mark.parametrize("external", [False, True])
def test_the_programs_weights_are_used(external):
    model = onnx.load_from_string(CONVOLUTION)
    if external:
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], "absent.bin")
        model.graph.initializer[0].ClearField("raw_data")

    def run(ort):
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        weights = ort.OrtValue.ortvalue_from_numpy(np.ones((32, 32, 3, 3), np.float32))
        if external:
            options.add_external_initializers(["w"], [weights])
        else:
            options.add_initializer("w", weights)
        session = ort.InferenceSession(model.SerializeToString(), options)
        session = pickle.loads(pickle.dumps(session)) if ort is mortar else session
        return session.run(None, {"x": IMAGES})[0]

    result = run(mortar)
    np.testing.assert_allclose(result, run(onnxruntime), atol=1e-3)
    np.testing.assert_allclose(result[:, 0], result[:, 1], atol=1e-3)


@either
def test_what_libraries_read(ort, model_folder):
    ort.disable_telemetry_events()
    ort.preload_dlls()
    path = model_folder / "add.onnx"
    session = ort.InferenceSession(path, providers=[CPU], disabled_optimizers=["ConstantFolding"])
    session.set_providers([CPU], [{}])
    session.disable_fallback()
    assert (session._model_path, session._model_bytes) == (str(path), None)
    assert (session._providers, session._provider_options) == ([CPU], {CPU: {}})
    assert session.get_provider_options() == {CPU: {}}
    assert ort.InferenceSession(ADD)._model_path is None


@either
def test_errors(ort, tmp_path):
    errors = ort.capi.onnxruntime_pybind11_state
    with pytest.raises(errors.InvalidProtobuf):
        ort.InferenceSession(b"not a model")
    with pytest.raises(errors.NoSuchFile):
        ort.InferenceSession(tmp_path / "absent.onnx")
    session = ort.InferenceSession(ADD)
    with pytest.raises(errors.InvalidArgument):
        session.run(None, {"a": np.ones((1, 2)), "b": np.ones((1, 2))})
    with pytest.raises(errors.Fail):
        session.run(None, {"a": np.ones((2, 2), np.float32), "b": np.ones((3, 2), np.float32)})


def test_set_providers_loads_again_or_changes_nothing(tmp_path):
    (tmp_path / "model.onnx").write_bytes(CONVOLUTION)
    session = mortar.InferenceSession(tmp_path / "model.onnx")
    before = session.run(None, {"x": IMAGES})
    with pytest.warns(RuntimeWarning, match="cuda is not in use"):
        session.set_providers(["CUDAExecutionProvider", CPU])
    (tmp_path / "model.onnx").unlink()
    with pytest.raises(mortar.NotFoundError):
        session.set_providers([CPU])
    assert [each.provider for each in session.report.fallbacks] == ["cuda"]
    assert np.array_equal(session.run(None, {"x": IMAGES}), before)


def test_a_subclass_may_pickle_in_its_own_way(script):
    code = """
        import pickle
        class Own(mortar.InferenceSession):
            def __getstate__(self): return {"path": self._model_path}
            def __setstate__(self, state): self.__init__(state["path"])
        print(pickle.loads(pickle.dumps(Own("add.onnx"))).get_outputs()[0].name)
    """
    assert script(code) == "sum"


def test_options_that_were_pickled_with_fewer_fields_open_whole():
    stored = b"ccopyreg\n__newobj__\n(cmortar._official\nSessionOptions\ntR(N(Vlogid\nVold\ndtb."
    assert pickle.loads(stored) == mortar.SessionOptions(logid="old")


def test_the_alias_serves_imports_and_the_official_tools(script):
    code = """
        import mortar.onnxruntime
        sys.modules["onnxruntime"] = mortar.onnxruntime
        import onnxruntime
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
        from onnxruntime.quantization import quantize_dynamic
        assert InvalidArgument is mortar.InvalidArgumentError
        assert onnxruntime.InferenceSession is mortar.InferenceSession
        assert "pybind11_state" not in open("/proc/self/maps").read()
        print(onnxruntime.__version__)
    """
    assert script(code) == onnxruntime.__version__ != mortar.__version__


@pytest.mark.parametrize(
    ("provider", "spelt"),
    [
        *((name, ["true", "false"]) for name in ["directml", "DmlExecutionProvider", "openvino"]),
        *((name, ["1", "0"]) for name in ["coreml", "cuda", "qnn", "tensorrt", "webgpu"]),
    ],
)
def test_flags_are_spelt_as_each_provider_reads_them(provider, spelt):
    options = _options.with_flags_spelt_for(provider, {"on": True, "off": np.False_, "count": 1})
    assert list(map(_options.option_text, options.values())) == [*spelt, "1"]


SOFTWARE_GPU = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


@pytest.mark.skipif(not SOFTWARE_GPU.exists(), reason="needs Chromium's software Vulkan driver")
def test_values_on_a_device(script, assets):
    code = """
        session = mortar.InferenceSession("add.onnx")
        session.set_providers(["WebGpuExecutionProvider"], [{"enableGraphCapture": False}])
        one = mortar.OrtValue.ortvalue_from_numpy(np.ones((1, 2), np.float32), "webgpu")
        binding = session.io_binding()
        binding.bind_ortvalue_input("a", one)
        binding.bind_ortvalue_input("b", one)
        binding.bind_output("sum", "webgpu")
        session.run_with_iobinding(binding)
        print(binding.get_outputs()[0].device_name(), *binding.copy_outputs_to_cpu())
        print(session.get_provider_options()["WebGpuExecutionProvider"])
    """
    env = {"VK_ICD_FILENAMES": str(SOFTWARE_GPU), "XDG_RUNTIME_DIR": "/tmp"}
    printed = script(code, env={**env, "ORT_DYLIB_PATH": str(assets / "ort-node")})
    assert printed == "webgpu [[2. 2.]]\n{'enableGraphCapture': '0'}"

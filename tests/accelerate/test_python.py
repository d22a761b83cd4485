"""mortar.accelerate(), each time in a new interpreter, since it changes the official package."""

import os
import subprocess
import sys
import textwrap

import pytest

START = """
import os, sys, warnings
import mortar, numpy as np, onnxruntime as ort
from onnxruntime import InferenceSession
warnings.simplefilter("error")
X = {"x": np.random.default_rng(0).normal(size=(1, 32, 24, 24)).astype(np.float32)}
def run(*arguments, **named):
    return InferenceSession("model.onnx", *arguments, **named).run(None, X)[0]
def options(**settings):
    made = ort.SessionOptions()
    for name, value in settings.items():
        setattr(made, name, value)
    return made
# The two round differently, so the last bits tell which one ran.
STOCK, FAST = run(), mortar.Session("model.onnx")(X["x"])
assert not np.array_equal(STOCK, FAST) and np.allclose(STOCK, FAST, atol=1e-3)
"""


@pytest.fixture(scope="session")
def package_of_version(tmp_path_factory):
    def install(version):
        folder = tmp_path_factory.getbasetemp() / f"onnxruntime-{version}"
        if not folder.exists():
            command = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
            subprocess.run([*command, "--target", folder, f"onnxruntime=={version}"], check=True)
        return folder

    return install


@pytest.fixture
def script(model, package_of_version):
    def run(code, version=None, start=START):
        env = dict(os.environ)
        if version:
            env["PYTHONPATH"] += f":{package_of_version(version)}"
        command = [sys.executable, "-c", start + textwrap.dedent(code)]
        result = subprocess.run(command, cwd=model.parent, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result

    return run


# Older packages take a plug-in in another way.
versions = pytest.mark.parametrize(
    "version",
    [None, *(pytest.param(each, marks=pytest.mark.slow) for each in ["1.23.2", "1.24.2"])],
)


@versions
def test_cpu_sessions_get_fast_cpu_until_it_is_undone(script, version):
    code = """
        class Subclass(InferenceSession): pass
        shared, cpu = options(intra_op_num_threads=1), ["CPUExecutionProvider"]
        with mortar.accelerate() as acceleration:
            session = Subclass("model.onnx", shared, cpu, [{"arena_extend_strategy": "0"}])
            assert acceleration.loads == [("model.onnx", "fast-cpu took 2 of 2 nodes")]
            assert session.get_providers() == list(session.get_provider_options()) == cpu
            assert session.get_session_options().intra_op_num_threads == 1
            session.set_providers(cpu)
            for each in [run(), run(shared), run(providers=ort.get_available_providers())]:
                assert np.array_equal(each, FAST)
            with warnings.catch_warnings(action="ignore"):  # the package's own, of CUDA
                assert np.array_equal(run(providers=["CUDAExecutionProvider", *cpu]), FAST)
            contents = open("model.onnx", "rb").read()
            profiled = InferenceSession(contents, options(enable_profiling=True))
            assert "bytes in memory" in acceleration.loads[-1][0]
            assert sorted(os.listdir()) == ["model.onnx", profiled.end_profiling()]

        binding = session.io_binding()
        binding.bind_cpu_input("x", X["x"])
        binding.bind_output("y")
        session.run_with_iobinding(binding)
        assert np.array_equal(binding.copy_outputs_to_cpu()[0], FAST)
        assert not shared.has_providers()
        for each in [run(), run(shared), run(providers=ort.get_available_providers())]:
            assert np.array_equal(each, STOCK)
    """
    script(code, version)


@versions
def test_sessions_that_it_must_leave_give_what_stock_gives(script, version):
    code = """
        import onnx
        ones = ort.OrtValue.ortvalue_from_numpy(np.ones((32, 32, 3, 3), np.float32))
        extended = {"graph_optimization_level": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED}
        weighted, by_policy, off = options(**extended), options(**extended), options()
        for each in (weighted, by_policy):  # before accelerate(), so it cannot have watched
            each.add_initializer("w", ones)
        by_policy.set_provider_selection_policy(ort.OrtExecutionProviderDevicePolicy.PREFER_CPU)
        off.add_session_config_entry("mortar.accelerate", "0")
        cases = [
            (weighted, "weights"),
            (by_policy, "weights"),
            (off, "chose its providers"),
            (options(optimized_model_filepath="saved.onnx", **extended), "saves its model"),
            (options(graph_optimization_level=ort.GraphOptimizationLevel(0)), "is off"),
        ]
        expected = [run(each) for each, _ in cases]
        assert not np.allclose(expected[0], STOCK, atol=1)
        os.remove("saved.onnx")

        acceleration = mortar.accelerate()
        assert np.array_equal(run(), FAST)
        for (each, reason), result in zip(cases, expected):
            assert np.array_equal(run(each), result) and reason in acceleration.loads[-1][1]
        assert np.array_equal(run(weighted, ort.get_available_providers()), expected[0])
        assert [node.op_type for node in onnx.load("saved.onnx").graph.node] == ["FusedConv"]
    """
    script(code, version)


@versions
def test_the_program_sees_only_its_own_providers(script, version):
    code = """
        def listed():
            return ort.get_available_providers(), [each.ep_name for each in ort.get_ep_devices()]
        before = listed()
        by_policy, by_hand = options(), options()
        by_policy.set_provider_selection_policy(ort.OrtExecutionProviderDevicePolicy.PREFER_CPU)
        with mortar.accelerate():
            assert np.array_equal(run(), FAST) and listed() == before
        assert InferenceSession("model.onnx", by_policy).get_providers() == ["CPUExecutionProvider"]

        mortar.accelerate()
        ort.register_execution_provider_library("mine", mortar.fast_cpu_library())
        devices = [each for each in ort.get_ep_devices() if each.ep_name == "MortarFastCpu"]
        by_hand.add_provider_for_devices(devices, {})
        assert InferenceSession("model.onnx", by_hand).get_providers()[0] == "MortarFastCpu"
        assert np.array_equal(run(by_hand), FAST) and np.array_equal(run(), FAST)
    """
    script(code, version)


@versions
def test_precision(script, version):
    code = """
        try:
            mortar.accelerate(precision="half")
        except mortar.InvalidArgumentError as error:
            print(error)
        os.environ["MORTAR_FAST_CPU_PRECISION"] = "int8"
        for name in ["exact", "bf16", "int8"]:
            own = mortar.Session("model.onnx", providers=f"fast-cpu:precision={name}")
            with mortar.accelerate(precision=name) as acceleration:
                assert np.array_equal(run(), own(X["x"]))
            # It names a lower precision even where this processor gains nothing from it.
            (_, outcome), = acceleration.loads
            named = [each for each in ["bf16", "int8"] if each in outcome]
            assert named == ([] if name == "exact" else [name]), outcome
    """
    assert "expected one of exact, bf16, int8" in script(code, version).stdout


@versions
def test_failures(script, version):
    code = """
        acceleration = mortar.accelerate()
        try:
            InferenceSession(b"not a model")
        except ort.capi.onnxruntime_pybind11_state.InvalidProtobuf:
            assert acceleration.loads == []
            print("refused")
        os.environ["MORTAR_FAST_CPU_ISA"] = "abacus"
        with warnings.catch_warnings(record=True, action="always") as given:
            assert np.array_equal(run(), STOCK) and np.array_equal(run(options()), STOCK)
        print(*(warning.message for warning in given), sep="\\n")
    """
    refused, warning = script(code, version).stdout.splitlines()
    assert refused == "refused" and "runs on stock" in warning and "abacus" in warning
    assert ".cc:" not in warning


@pytest.mark.slow
def test_an_old_package_runs_on_stock_with_one_warning(script):
    code = """
        import mortar, onnxruntime
        mortar.accelerate()
        for _ in range(2):
            onnxruntime.InferenceSession("model.onnx")
    """
    assert script(code, "1.20.1", start="").stderr.count("needs 1.23 or later") == 1


def test_a_session_on_another_provider_is_left_alone(script, assets):
    code = f"""
        ort.register_execution_provider_library("QNNExecutionProvider", "{assets}/qnn-plugin/"
                                                "onnxruntime_qnn/libonnxruntime_providers_qnn.so")
        acceleration = mortar.accelerate()
        run(providers=["QNNExecutionProvider", "CPUExecutionProvider"])
        print(acceleration.loads[0][1])
    """
    assert "left as it is: the program chose its providers" in script(code).stdout

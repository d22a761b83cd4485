"""Signals, forks, exits and leaks, each in an interpreter of its own."""

import pytest
from small_models import parse

PRESS_CTRL_C = """
import os, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
session = mortar.Session("count.onnx")
def press_soon():
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
def interrupt(run):
    try:
        press_soon()
        run()
    except KeyboardInterrupt:
        print("stopped", session(3))
"""


def test_ctrl_c_stops_a_run_and_leaves_the_session_usable(script):
    code = """
interrupt(lambda: session(2**60))
interrupt(lambda: session.run({"steps": 2**60}, stop=mortar.Stop(), timeout=100))
signal.signal(signal.SIGINT, signal.default_int_handler)  # as Jupyter does before each cell
time.sleep(0.01)
interrupt(lambda: session(2**60))
interrupt(lambda: time.sleep(100))
"""
    assert script(PRESS_CTRL_C + code).splitlines() == ["stopped 3.0"] * 4


def test_a_handler_that_raises_nothing_lets_the_run_finish(script):
    code = """
signal.signal(signal.SIGINT, lambda *_: print("noted"))
press_soon()
print(session(500_000))
"""
    assert script(PRESS_CTRL_C + code).splitlines() == ["noted", "500000.0"]


# Adds one to `state`, and then counts to `steps`, which it has to wait for.
STEP = """g (float[1] state, int64 steps) => (float[1] next, float[1] total)
    <float[1] one = {1}, bool yes = {1}> {
  next = Add(state, one)
  total = Loop(steps, yes, next) <body = b (int64 i, bool go, float[1] n) => (bool on, float[1] m) {
    on = Identity(go)
    m = Add(n, one)
  }>
}"""
BIND_IN_PLACE = """
binding, state = mortar.Binding(mortar.Session(sys.argv[1], threads=1)), np.zeros(1, np.float32)
binding.bind_input("state", state)
binding.bind_output("next", state)
binding.bind_output("total")
"""


@pytest.fixture
def step_model(tmp_path):
    (tmp_path / "step.onnx").write_bytes(parse(STEP))
    return tmp_path / "step.onnx"


def test_a_signal_never_makes_a_binding_update_its_state_twice(script, step_model):
    code = """
binding.bind_input("steps", 2**60)
interrupt(binding.run)
signal.signal(signal.SIGINT, lambda *_: print("noted"))
binding.bind_input("steps", 300_000)
press_soon()
print(binding.run()["total"], state)
"""
    lines = script(PRESS_CTRL_C + BIND_IN_PLACE + code, step_model).splitlines()
    assert lines == ["stopped 3.0", "noted", "[300002.] [2.]"]


def test_a_child_is_refused_a_binding_that_another_thread_was_running(script, step_model):
    code = """
import os, signal, threading, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
binding.bind_input("steps", 2**60)
threading.Thread(target=binding.run, daemon=True).start()
while state[0] == 0:
    time.sleep(0.001)
if os.fork() == 0:
    signal.alarm(20)
    try:
        binding.clear()
    except mortar.UnsupportedError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert "when the process forked" in script(BIND_IN_PLACE + code, step_model)


@pytest.mark.parametrize(
    "ending",
    [
        "kept = session(3), mortar.Binding(session); kept[1].bind_input('steps', 1)",
        "import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(session)); sys.exit()",
        "import onnxruntime; theirs = onnxruntime.InferenceSession('add.onnx')",
        "Thread(target=session, args=[2**60], daemon=True).start(); time.sleep(0.1)",
        "Thread(target=lambda: all(map(session, repeat(1))), daemon=True).start(); time.sleep(0.1)",
    ],
)
def test_exits_cleanly_with_live_sessions(script, ending):
    start = """
import time
from itertools import repeat
from threading import Thread
session = mortar.Session("count.onnx")
"""
    assert script(f"{start}{ending}") == ""


@pytest.mark.parametrize("threads", [0, 1, 2])
def test_a_forked_child_can_use_drop_and_make_sessions(script, threads):
    code = f"""
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        used, dropped = (mortar.Session("convolution.onnx", threads={threads}) for _ in range(2))
        images = np.ones((8, 32, 24, 24), np.float32)
        def work(_):
            global dropped
            dropped = None
            return used(images), mortar.Session("convolution.onnx")(images)
        expected = used(images)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(np.allclose(pool.map(work, range(4)), expected))
    """
    assert script(code) == "True"


def test_a_forked_child_hears_why_fast_cpu_leaves_its_model(script):
    code = """
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        def why_not(model):
            return mortar.Session(model).report.why_not_fast_cpu
        before = why_not("add.onnx")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            same, other = pool.map(why_not, ["add.onnx", "count.onnx"])
        print(same == before, "1 Loop" in other)
    """
    assert script(code) == "True True"


def test_a_spawned_worker_takes_a_pickled_session(script):
    code = """
        import multiprocessing
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(*pool.map(mortar.Session("count.onnx"), [1, 2]))
    """
    assert script(code) == "1.0 2.0"


@pytest.mark.parametrize("rounds", [5_000, pytest.param(200_000, marks=pytest.mark.slow)])
def test_calls_leak_nothing(script, rounds):
    code = """
        import ctypes
        class Heap(ctypes.Structure):  # glibc's mallinfo2
            _fields_ = [("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t),
                        ("after", ctypes.c_size_t * 2)]
        measure = ctypes.CDLL(None).mallinfo2
        measure.restype = Heap

        session, official = mortar.Session("add.onnx"), mortar.InferenceSession("add.onnx")
        a = np.ones((4, 2), np.float32)
        def five_calls():
            session(a, a)
            session.run({"a": a[::-1], "b": mortar.Tensor(a)}, ["sum"], timeout=100)
            session(a, [[1, 2]])
            official.run(None, {"a": a, "b": a})
            try:
                session(a, a.T)
            except ValueError:
                pass
        def bytes_after(rounds):
            for _ in range(rounds):
                five_calls()
            return measure().in_use
        before = bytes_after(2000)
        print(bytes_after(int(sys.argv[1])) - before, sys.getrefcount(a))
    """
    # With Python's objects on the C heap too, one figure counts both. A leak is 32 bytes or more.
    growth, references = map(int, script(code, rounds, env={"PYTHONMALLOC": "malloc"}).split())
    assert growth < 50_000
    assert references == 2


def test_a_worker_that_cannot_reload_reports_it(script):
    code = """
        import multiprocessing, os, shutil, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        shutil.copy("add.onnx", "changing.onnx")
        session = mortar.Session("changing.onnx", threads=2)

        def use(sent=None):
            (sent or session)(np.float32([[1]]), np.float32([[1]]))

        def failure(*arguments):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                try:
                    pool.apply_async(use, arguments).get(60)
                except mortar.Error as error:
                    return error

        shutil.copy("count.onnx", "changing.onnx")
        print(failure())
        os.remove("changing.onnx")
        print(failure(session))
    """
    changed, gone = script(code).splitlines()
    assert "has changed" in changed
    assert "does not exist" in gone

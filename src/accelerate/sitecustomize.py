"""Under `mortar exec`, Python runs this as it starts. It may be any Python 3, without Mortar."""

import os
import sys

FOLDER = os.path.dirname(__file__)
SESSIONS = "onnxruntime.capi.onnxruntime_inference_collection"

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def accelerate(sessions: "ModuleType") -> None:
    import importlib.util

    path = os.path.join(FOLDER, "_mortar_hook", "__init__.py")
    spec: Any = importlib.util.spec_from_file_location("_mortar_hook", path)
    hook = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(hook)
    hook.Acceleration(sessions, os.path.dirname(FOLDER))


class AwaitOnnxRuntime:
    """Acts once the program has imported the package itself, with whatever it sets up first."""

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "ModuleSpec | None":
        if name != SESSIONS:
            return None
        import importlib.util

        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_accelerate(module: "ModuleType") -> None:
            execute(module)
            if module.__name__ == SESSIONS:  # a loader may serve many modules
                accelerate(module)

        spec.loader.exec_module = execute_and_accelerate
        found: ModuleSpec = spec
        return found


def run_the_users_own() -> None:
    """The module of this name that this one hides."""
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


# Older ones have no ONNX Runtime that is new enough.
if sys.version_info >= (3, 10) and not any(
    type(finder).__name__ == AwaitOnnxRuntime.__name__ for finder in sys.meta_path
):
    sys.meta_path.insert(0, AwaitOnnxRuntime())
run_the_users_own()

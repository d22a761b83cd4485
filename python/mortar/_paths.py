"""Where things are: the runtime, the package's own libraries, and models."""

import functools
import os
import sys
from pathlib import Path

from ._errors import InvalidArgumentError

StrPath = str | os.PathLike[str]

PACKAGE = Path(__file__).absolute().parent
LIBRARIES = PACKAGE / ("bin" if sys.platform == "win32" else "lib")


def installed_package() -> list[str]:
    """The folder of the onnxruntime package, even if another module has been given its name."""
    finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
    package = next(filter(None, (each.find_spec("onnxruntime", None) for each in finders)), None)
    return list(package.submodule_search_locations or []) if package else []


@functools.cache
def installed_runtime() -> str:
    """The library inside the installed onnxruntime wheel, found without importing it, or ""."""
    pattern = "onnxruntime.dll" if sys.platform == "win32" else "libonnxruntime.*"
    for folder in installed_package():
        for library in Path(folder, "capi").glob(pattern):
            return str(library)
    return ""


def default_runtime() -> str:
    """Empty leaves it to the core, which takes ORT_DYLIB_PATH or else the package's own copy."""
    return "" if os.environ.get("ORT_DYLIB_PATH") else installed_runtime()


def fast_cpu_library() -> str:
    """The fast-cpu provider, for `onnxruntime.register_execution_provider_library`."""
    names = {"win32": "mortar_fast_cpu.dll", "darwin": "libmortar_fast_cpu.dylib"}
    return str(LIBRARIES / names.get(sys.platform, "libmortar_fast_cpu.so"))


def absolute(path: StrPath | None) -> str:
    """A path that means the same after a change of folder, or in a worker. None becomes ""."""
    text = "" if path is None else os.fspath(path)
    if "\0" in text:
        raise InvalidArgumentError(f"the path {text!r} holds a NUL character")
    if not text or os.path.isabs(text):
        return text
    return os.path.join(os.getcwd(), text)  # Path would drop the last slash of a prefix


def is_remote(source: object) -> bool:
    return isinstance(source, str) and source.startswith(("hf://", "https://", "http://"))


def model_source(model: StrPath | bytes) -> str | bytes:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"a model is a path, an address or bytes, got {type(model).__name__}")
    return str(model) if is_remote(model) else absolute(model)


def fetch(source: str, *, sha256: str = "") -> Path:
    """The cached file of a URL or of `hf://owner/repo[@revision]/file`, downloaded if need be."""
    from . import _hub

    return Path(_hub.fetch(source, sha256))


def local_file(source: str) -> StrPath:
    return fetch(source) if is_remote(source) else source


def file_version(path: StrPath) -> tuple[int, int] | None:
    """Differs once the file has been replaced or written to. None if it cannot be read."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns

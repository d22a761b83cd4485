"""The exceptions. Each carries the message and the code of the C++ error."""

from typing import NoReturn


class Error(RuntimeError):
    """Any failure of Mortar. `code` is the name of its `mortar::ErrorCode`."""

    code = "internal"


class InvalidArgumentError(Error, ValueError):
    """A wrong name, type, shape or option."""

    code = "invalid_argument"


class NotFoundError(Error, FileNotFoundError):
    """A file, model or hub entry does not exist."""

    code = "not_found"


class InvalidDataError(Error, ValueError):
    """A model, image or dictionary is damaged, or is larger than a limit."""

    code = "invalid_data"


class UnsupportedError(Error):
    """No runtime can be loaded, or the one in use lacks the feature."""

    code = "unsupported"


class ProviderError(Error):
    """An execution provider could not be used."""

    code = "provider_failed"


class RunError(Error):
    """The model failed while it ran."""

    code = "run_failed"


class CancelledError(Error):
    """A stop was requested."""

    code = "cancelled"


class TimedOutError(Error, TimeoutError):
    """A time limit passed."""

    code = "timed_out"


# Tracebacks and pickles then give the names that programs catch them by.
for _kind in (Error, *Error.__subclasses__()):
    _kind.__module__ = "mortar"

_CLASS_OF_CODE = {
    **{kind.code: kind for kind in Error.__subclasses__()},
    "invalid_model": InvalidDataError,
    "limit_exceeded": InvalidDataError,
    "runtime_not_found": UnsupportedError,
}


def raise_error(code: str, message: bytes) -> NoReturn:
    """Called from C++."""
    error = _CLASS_OF_CODE.get(code, Error)(message.decode("utf-8", "backslashreplace"))
    error.code = code
    try:
        raise error
    finally:
        del error  # or it and its traceback would keep each other, and the caller's arrays, alive

"""Puts fast-cpu into the sessions of the onnxruntime package.

`mortar exec` has a copy of this folder for Pythons from 3.10 on that lack Mortar, so it imports
nothing from the rest of the package.
"""

import collections
import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from . import native, options

# Azure's provider takes no node, and is listed by get_available_providers() in every build.
_NOT_ACCELERATORS = {"CPUExecutionProvider", "AzureExecutionProvider", native.PROVIDER}
_LOADS_KEPT = 1000

_lock = threading.RLock()
_in_force: list["Acceleration"] = []
_warnings_given: set[str] = set()


class Acceleration:
    """What `mortar.accelerate` returns. As a context manager, it is undone at the end."""

    def __init__(self, sessions: Any, folder: str, precision: str | None = None) -> None:
        self._bindings = sessions.C
        self._folder = folder
        self._options = {"precision": precision} if precision else {}
        self._loads: collections.deque[tuple[str, str]] = collections.deque(maxlen=_LOADS_KEPT)
        with _lock:
            _intercept(sessions.InferenceSession, sessions.C)
            _in_force.append(self)

    @property
    def loads(self) -> list[tuple[str, str]]:
        """The last 1000 models that were loaded, each with what fast-cpu took of it or why not."""
        return list(self._loads)

    def undo(self) -> None:
        """Later sessions are as they were before. Those that exist keep fast-cpu."""
        with _lock, contextlib.suppress(ValueError):
            _in_force.remove(self)

    def __enter__(self) -> "Acceleration":
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()

    def _load(self, session: Any, create: Callable[..., None], providers: Any, given: Any) -> None:
        named = _with_options(providers, given)
        problem = ""
        try:
            reason = self._objection(session._sess_options, named)
            if not reason:
                return self._note(session, self._load_fast(session, create, named or []))
        except Exception as error:  # the package's errors have no common base
            reason = problem = f"fast-cpu failed: {_cause_of(error)}"
        create(providers, given)  # if this fails too, the fault is the model's
        self._note(session, f"left as it is: {reason}")
        if problem:
            _warn_once(f"a model runs on stock ONNX Runtime, since {problem}")

    def _objection(self, settings: Any, named: list[tuple[str, Any]] | None) -> str:
        """Why fast-cpu is not to be added, if it is not."""
        version = self._bindings.get_version_string()
        if tuple(map(int, version.split(".")[:2])) < (1, 23):
            reason = "fast-cpu needs 1.23 or later"
            _warn_once(f"the program runs on stock ONNX Runtime {version}: {reason}")
            return reason
        # Many programs name CUDA in case it is there.
        absent = set(self._bindings.get_all_providers())
        absent -= set(self._bindings.get_available_providers())
        absent -= {device.ep_name for device in self._bindings.get_ep_devices()}
        if named is None or not {name for name, _ in named} <= absent | _NOT_ACCELERATORS:
            return "the program chose its providers"
        return "" if settings is None else options.objection(settings, has_providers=bool(named))

    def _load_fast(
        self, session: Any, create: Callable[..., None], named: list[tuple[str, Any]]
    ) -> str:
        with _lock:
            fast_cpu = _registered(self._bindings, self._folder)
        own = self._options | dict(named).get(native.PROVIDER, {})
        if native.PROVIDER in self._bindings.get_available_providers():
            others = [each for each in named if each[0] != native.PROVIDER]
            providers = [(native.PROVIDER, own), *others]
            outcome = fast_cpu.invite(lambda: create(providers, None))
        else:
            # An older package takes a plug-in only in the options, which are the program's.
            theirs = session._sess_options
            session._sess_options = options.copy(self._bindings, theirs)
            try:
                session._sess_options.add_provider_for_devices(
                    fast_cpu.devices(self._bindings), own
                )
                outcome = fast_cpu.invite(lambda: create(None, None))
            except BaseException:
                session._sess_options = theirs
                raise
        if native.PROVIDER not in dict(named):
            _hide_fast_cpu(session)
        return outcome

    def _note(self, session: Any, outcome: str) -> None:
        model = session._model_path or f"a model of {len(session._model_bytes)} bytes in memory"
        self._loads.append((model, outcome))
        native.record(model, outcome)


_registered = functools.cache(native.FastCpu)


@functools.cache
def _intercept(session_class: Any, bindings: Any) -> None:
    """Changes the class in place, so it reaches subclasses, and modules that imported it before."""
    original = session_class._create_inference_session

    @functools.wraps(original)
    def create(self: Any, providers: Any, provider_options: Any, *rest: Any, **named: Any) -> None:
        def create_with(providers: Any, provider_options: Any) -> None:
            original(self, providers, provider_options, *rest, **named)

        for acceleration in _in_force[-1:]:
            acceleration._load(self, create_with, providers, provider_options)
            break
        else:
            create_with(providers, provider_options)
        # A selection policy may pick it, even where it takes no node.
        if native.is_hidden(bindings):
            _hide_fast_cpu(self)

    session_class._create_inference_session = create


def _with_options(providers: Any, given: Any) -> list[tuple[str, Any]] | None:
    """The providers as pairs. None if they are malformed, which is for the package to say."""
    if providers is None:
        return []
    if isinstance(providers, str) or not isinstance(providers, Sequence):
        return None
    if given is None:
        pairs: list[Any] = [(each, {}) if isinstance(each, str) else each for each in providers]
    elif isinstance(given, Sequence) and len(given) == len(providers):
        pairs = list(zip(providers, given, strict=True))
    else:
        return None
    return pairs if all(isinstance(each, tuple) and len(each) == 2 for each in pairs) else None


def _cause_of(error: Exception) -> str:
    """Before fast-cpu's own words, the runtime puts a place in its source and a signature."""
    _, name, words = str(error).strip().rpartition(f"{native.PROVIDER}: ")
    return name + words


def _hide_fast_cpu(session: Any) -> None:
    """It counts as the CPU provider. Programs compare these names, and store them for later."""
    session._providers = [name for name in session._providers if name != native.PROVIDER]
    session._provider_options.pop(native.PROVIDER, None)


def _warn_once(message: str) -> None:
    if message not in _warnings_given:
        _warnings_given.add(message)
        warnings.warn(f"mortar: {message}", RuntimeWarning, stacklevel=2)

"""The onnxruntime package's options, and Mortar's that they stand for."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _options, _paths
from ._errors import InvalidArgumentError, UnsupportedError
from ._hook import options as official
from ._run import Stop


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """For InferenceSession. With slots, setting an option that Mortar lacks is an error."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: str = ""
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    use_deterministic_compute: bool = False
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    logid: str = ""
    # Mortar prints nothing unless MORTAR_LOG is set, so these two change nothing.
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _config: dict[str, str] = field(default_factory=dict, init=False)
    _libraries: list[_paths.StrPath] = field(default_factory=list, init=False)
    _dimensions: dict[str, int] = field(default_factory=dict, init=False)
    _denoted_dimensions: dict[str, int] = field(default_factory=dict, init=False)
    _initializers: dict[str, Any] = field(default_factory=dict, init=False)
    _external_initializers: dict[str, Any] = field(default_factory=dict, init=False)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """A pickle with fewer fields takes the defaults for the rest."""
        SessionOptions.__init__(self)
        for name, value in state[1].items():
            setattr(self, name, value)

    def has_providers(self) -> bool:
        return False

    def add_initializer(self, name: str, value: Any) -> None:
        """Sessions use this OrtValue in place of a copy each. They run on the stock provider."""
        if name in self._initializers:
            raise InvalidArgumentError(f"the options have an initializer {name!r} already")
        self._initializers[name] = value.numpy()

    def add_external_initializers(self, names: Sequence[str], values: Sequence[Any]) -> None:
        """These OrtValues replace weights that the model keeps in other files."""
        if len(names) != len(values):
            raise InvalidArgumentError(f"got {len(names)} names and {len(values)} values")
        for name, value in zip(names, values, strict=True):
            self._external_initializers[name] = value.numpy()

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._config[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._config:
            raise InvalidArgumentError(f"the options have no configuration entry {key!r}")
        return self._config[key]

    def register_custom_ops_library(self, path: _paths.StrPath) -> None:
        self._libraries.append(path)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dimensions[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._denoted_dimensions[denotation] = size


@dataclass(slots=True)
class RunOptions:
    """For InferenceSession.run. Setting `terminate` from another thread ends the runs."""

    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _config: dict[str, str] = field(default_factory=dict, init=False)
    _stop: Stop = field(default_factory=Stop, init=False)

    @property
    def terminate(self) -> bool:
        return self._stop.requested

    @terminate.setter
    def terminate(self, wanted: bool) -> None:
        if wanted:
            self._stop.request()
        elif self._stop.requested:
            self._stop = Stop()

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._config[key] = value

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._config:
            raise InvalidArgumentError(f"the options have no configuration entry {key!r}")
        return self._config[key]


def copy_of(given: object) -> SessionOptions:
    """The official package's options serve too, unless they hold what cannot be read."""
    if not hasattr(given, "graph_optimization_level"):
        kind = type(given).__name__
        raise TypeError(f"sess_options is a SessionOptions, got {kind}; did you mean providers=?")
    options = SessionOptions()
    for name in SessionOptions.__dataclass_fields__:
        value = getattr(given, name, getattr(options, name))
        setattr(options, name, value.copy() if isinstance(value, dict | list) else value)
    if official.is_official(given):
        options._config = _config_of(given)
    options.execution_mode = ExecutionMode(int(options.execution_mode))
    options.graph_optimization_level = GraphOptimizationLevel(int(options.graph_optimization_level))
    return options


def _config_of(given: object) -> dict[str, str]:
    if not official.is_readable(given):
        raise UnsupportedError(
            "this release's onnxruntime.SessionOptions cannot be read; use mortar.SessionOptions"
        )
    config, unreadable = official.read(given)
    if unreadable:
        raise UnsupportedError(
            f"these onnxruntime.SessionOptions hold {' and '.join(unreadable)} that Mortar cannot "
            "read; use mortar.SessionOptions and providers=, or mortar.accelerate()"
        )
    return config


def translate(options: SessionOptions) -> _options.Options:
    level = list(GraphOptimizationLevel).index(options.graph_optimization_level)
    parallel = options.execution_mode == ExecutionMode.ORT_PARALLEL
    return {
        "threads": max(options.intra_op_num_threads, 0),
        "branch_threads": (options.inter_op_num_threads or 2) if parallel else 0,
        "spin": options._config.get("session.intra_op.allow_spinning") != "0",
        "optimization": _options.OPTIMIZATIONS[level],
        "save_optimized": options.optimized_model_filepath,
        "cpu_arena": options.enable_cpu_mem_arena,
        "memory_pattern": options.enable_mem_pattern,
        "deterministic": options.use_deterministic_compute,
        "profile_prefix": options.profile_file_prefix if options.enable_profiling else None,
        "name": options.logid,
        "config": options._config,
        "operator_libraries": options._libraries,
        "dimensions": options._dimensions,
        "denoted_dimensions": options._denoted_dimensions,
    }

"""The common part of the onnxruntime package's API, so that `import mortar as ort` works."""

import enum
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _official_state, _options, _paths, _settings
from ._errors import InvalidArgumentError, UnsupportedError
from ._info import ValueInfo, ValueType
from ._run import OfficialRunner, Stop
from ._session import Reloadable

_CPU = "CPUExecutionProvider"
# Mortar's names for the providers that it does not call by the start of the official name.
_RENAMED_PROVIDERS = {"dml": "directml", "dnnl": "onednn", "nvtensorrtrtx": "tensorrt-rtx"}
_RENAMED_ELEMENTS = {"float32": "float", "float64": "double"}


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


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession(OfficialRunner, Reloadable):
    """Stands in for `onnxruntime.InferenceSession`, with fast-cpu in front of the CPU provider.

    As there, a provider that cannot be used is skipped with a warning. `report` has the details.
    """

    def __init__(
        self,
        path_or_bytes: _paths.StrPath | bytes,
        sess_options: Any = None,
        providers: Sequence[_options.Provider] | None = None,
        provider_options: Sequence[Mapping[str, object]] | None = None,
    ) -> None:
        self._session_options = _copy_of(sess_options or SessionOptions())
        self._accelerators = _accelerators(providers or [], provider_options)
        options = _translate(self._session_options)
        settings = _options.resolve({**options, "providers": self._accelerators, "fallback": True})
        self._load(_paths.model_source(path_or_bytes), settings)
        for skipped in self.report.fallbacks:
            message = f"the provider {skipped.provider} is not in use: {skipped.reason}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self.overridable_initializers]

    def get_providers(self) -> list[str]:
        """The official names of those in effect. Here fast-cpu counts as the CPU provider."""
        in_effect = {name.lower() for name in self.report.providers}
        names = [name for name, _ in self._accelerators]
        return [name for name in names if in_effect & {name.lower(), _short_name(name)}] + [_CPU]

    def get_modelmeta(self) -> ModelMetadata:
        fields = dict(vars(self.metadata))
        producer, custom = fields.pop("producer"), fields.pop("custom")
        if fields["version"] is None:
            fields["version"] = 2**63 - 1  # as the official package has it
        return ModelMetadata(producer_name=producer, custom_metadata_map=custom, **fields)

    def get_session_options(self) -> SessionOptions:
        return self._session_options

    @staticmethod
    def _read_run_options(options: object) -> tuple[Stop, str, dict[str, str]]:
        if not isinstance(options, RunOptions):
            raise UnsupportedError("run_options must be a mortar.RunOptions")
        return options._stop, options.logid, options._config


def get_available_providers() -> list[str]:
    """The providers that the runtime was built with. Being listed does not mean working."""
    return _settings.built_in_providers()


def get_device() -> str:
    on_gpu = {"CUDAExecutionProvider", "ROCMExecutionProvider", "MIGraphXExecutionProvider"}
    return "GPU" if on_gpu.intersection(get_available_providers()) else "CPU"


def set_default_logger_severity(level: int) -> None:
    """Changes nothing, since Mortar prints nothing unless MORTAR_LOG is set."""


def _copy_of(given: object) -> SessionOptions:
    """The official package's options serve too, unless they hold what cannot be read."""
    if not hasattr(given, "graph_optimization_level"):
        kind = type(given).__name__
        raise TypeError(f"sess_options is a SessionOptions, got {kind}; did you mean providers=?")
    options = SessionOptions()
    for name in SessionOptions.__dataclass_fields__:
        value = getattr(given, name, getattr(options, name))
        setattr(options, name, value.copy() if isinstance(value, dict | list) else value)
    if _official_state.is_official(given):
        options._config = _official_state.read_config(given)
    options.execution_mode = ExecutionMode(int(options.execution_mode))
    options.graph_optimization_level = GraphOptimizationLevel(int(options.graph_optimization_level))
    return options


def _translate(options: SessionOptions) -> _options.Options:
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


def _accelerators(
    providers: Sequence[_options.Provider], options: Sequence[Mapping[str, object]] | None
) -> list[tuple[str, Mapping[str, object]]]:
    """The providers ahead of the CPU's. With none left in effect, the core chooses fast-cpu."""
    if isinstance(providers, str):
        raise TypeError(f"the providers are a list; write [{providers!r}]")
    if options and len(options) != len(providers):
        raise InvalidArgumentError("providers and provider_options differ in length")
    chosen: dict[str, Mapping[str, object]] = {}
    for index, provider in enumerate(providers):
        listed_apart = options[index] if options else {}
        name, own = (provider, listed_apart) if isinstance(provider, str) else provider
        if name == _CPU:
            break
        chosen.setdefault(name, dict(own))
    return list(chosen.items())


def _short_name(provider: str) -> str:
    start = provider.lower().removesuffix("executionprovider")
    return _RENAMED_PROVIDERS.get(start, start)


def _node_arg(info: ValueInfo) -> NodeArg:
    return NodeArg(info.name, _type_name(info.type), list(info.type.shape or ()))


def _type_name(declared: ValueType) -> str:
    element = _RENAMED_ELEMENTS.get(declared.dtype or "", declared.dtype or "").replace("_", "")
    if declared.item is None:
        name = f"tensor({element})"
    elif declared.kind == "map":
        name = f"map({element},{_type_name(declared.item)})"
    else:
        name = f"seq({_type_name(declared.item)})"
    return f"optional({name})" if declared.optional else name

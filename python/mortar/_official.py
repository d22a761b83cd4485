"""The common part of the onnxruntime package's API, so that `import mortar as ort` works."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _official_options, _options, _paths, _settings
from ._errors import InvalidArgumentError, UnsupportedError
from ._info import ValueInfo, ValueType
from ._official_binding import IOBinding
from ._official_options import ExecutionMode as ExecutionMode  # pickles name these four here
from ._official_options import GraphOptimizationLevel as GraphOptimizationLevel
from ._official_options import RunOptions as RunOptions
from ._official_options import SessionOptions as SessionOptions
from ._official_value import OrtValue, element_text
from ._run import OfficialRunner, Stop, fork_count
from ._session import Reloadable

_CPU = "CPUExecutionProvider"
# Mortar's names for the providers that it does not call by the start of the official name.
_RENAMED_PROVIDERS = {"dml": "directml", "dnnl": "onednn", "nvtensorrtrtx": "tensorrt-rtx"}
_NUMBERED_DEVICES = {"cuda", "tensorrt", "tensorrt-rtx", "rocm", "migraphx", "cann"}

_Accelerator = tuple[str, Mapping[str, object]]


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
        *,
        disabled_optimizers: Iterable[str] | None = None,
        enable_fallback: bool = False,
        read_config_from_model: bool = False,
    ) -> None:
        if int(read_config_from_model):
            raise UnsupportedError("a model's own session options are not read; pass sess_options")
        options = _official_options.copy_of(sess_options or SessionOptions())
        if disabled_optimizers:
            names = ";".join(disabled_optimizers)
            options._config["optimization.disable_specified_optimizers"] = names
        accelerators = _accelerators(providers or [], provider_options)
        self._open(_paths.model_source(path_or_bytes), options, accelerators)

    def _open(
        self, source: str | bytes, options: SessionOptions, accelerators: list[_Accelerator]
    ) -> None:
        """If it fails, the session stays as it was."""
        settings = _options.resolve(
            {**_official_options.translate(options), "providers": accelerators, "fallback": True}
        )
        settings.shared_initializers = dict(options._initializers)
        settings.external_initializers = dict(options._external_initializers)
        loaded = OfficialRunner()
        loaded._load(source, settings)
        self._exchange(loaded)
        self._session_options, self._accelerators = options, accelerators
        for skipped in self.report.fallbacks:
            message = f"the provider {skipped.provider} is not in use: {skipped.reason}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def __reduce__(self) -> tuple[Any, ...]:
        if hasattr(self, "__setstate__"):  # a subclass's, written for a class that does not pickle
            return _unloaded, (type(self),), self.__getstate__()
        return super().__reduce__()

    # Libraries read these of the official class.
    _model_path = property(lambda self: None if self._model_bytes else self._source)
    _model_bytes = property(lambda self: self._source if isinstance(self._source, bytes) else None)
    _providers = property(lambda self: self.get_providers())
    _provider_options = property(lambda self: self.get_provider_options())
    _sess_options = property(lambda self: self._session_options)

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

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """Those that were given, and a GPU's `device_id`, for each provider in effect."""
        given, described = dict(self._accelerators), {}
        for name in self.get_providers():
            options = _options.with_flags_spelt_for(name, given.get(name, {}))
            defaults = {"device_id": "0"} if _short_name(name) in _NUMBERED_DEVICES else {}
            described[name] = defaults | {
                key: _options.option_text(options[key]) for key in options
            }
        return described

    def set_providers(
        self,
        providers: Sequence[_options.Provider] | None = None,
        provider_options: Sequence[Mapping[str, object]] | None = None,
    ) -> None:
        """Loads the model again, unless these are its providers already."""
        accelerators = _accelerators(providers or [], provider_options)
        if accelerators != self._accelerators:
            self._open(self._source, _official_options.copy_of(self._session_options), accelerators)

    def disable_fallback(self) -> None:
        """Changes nothing, since a failed run is never tried again on another provider."""

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: Any = None) -> None:
        iobinding._run(self, *self._read_run_options(run_options or RunOptions()))

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: Any = None,
    ) -> list[OrtValue]:
        feed = {name: value._held for name, value in input_dict_ort_values.items()}
        return [OrtValue(result) for result in self.run(output_names, feed, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: Any = None,
    ) -> None:
        """Another thread runs the model, and calls `callback(outputs, user_data, error_text)`."""
        run = functools.partial(self.run, output_names, dict(input_feed), run_options)
        _background(fork_count()).submit(_run_and_call_back, run, callback, user_data)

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


def disable_telemetry_events() -> None:
    """Changes nothing, since Mortar turns telemetry off before it loads a runtime."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Loads NVIDIA's libraries in `directory`. Sessions find pip's by themselves."""
    if directory and (cuda or cudnn):
        _settings.preload_cuda(_paths.absolute(directory))


def _unloaded(kind: type[InferenceSession]) -> InferenceSession:
    return kind.__new__(kind)


@functools.cache
def _background(forks: int) -> Any:
    """One for each process, since threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    return ThreadPoolExecutor(thread_name_prefix="mortar")


def _run_and_call_back(
    run: Callable[[], list[Any]], callback: Callable[[list[Any], Any, str], object], data: Any
) -> None:
    try:
        outputs, problem = run(), ""
    except Exception as error:
        outputs, problem = [], str(error)
    try:
        callback(outputs, data, problem)
    except Exception as error:  # nobody asks the executor for it
        sys.excepthook(type(error), error, error.__traceback__)


def _accelerators(
    providers: Sequence[_options.Provider], options: Sequence[Mapping[str, object]] | None
) -> list[_Accelerator]:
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
        if name == "AzureExecutionProvider" and not own:
            continue  # it takes no node, and programs pass it along with all that are available
        chosen.setdefault(name, dict(own))
    return list(chosen.items())


def _short_name(provider: str) -> str:
    start = provider.lower().removesuffix("executionprovider")
    return _RENAMED_PROVIDERS.get(start, start)


def _node_arg(info: ValueInfo) -> NodeArg:
    return NodeArg(info.name, _type_name(info.type), list(info.type.shape or ()))


def _type_name(declared: ValueType) -> str:
    element = element_text(declared.dtype or "")
    if declared.item is None:
        name = f"tensor({element})"
    elif declared.kind == "map":
        name = f"map({element},{_type_name(declared.item)})"
    else:
        name = f"seq({_type_name(declared.item)})"
    return f"optional({name})" if declared.optional else name

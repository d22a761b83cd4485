"""A session's options: as the user gives them, and as they are kept for another process."""

import difflib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal, TypedDict, get_args

import numpy as np

from ._errors import InvalidArgumentError
from ._info import Report
from ._paths import StrPath, absolute

Optimization = Literal["none", "basic", "extended", "layout", "all"]
OPTIMIZATIONS = get_args(Optimization)

Precision = Literal["exact", "bf16", "int8"]
PRECISIONS = get_args(Precision)

Provider = str | tuple[str, Mapping[str, object]]


@dataclass(frozen=True)
class Verification:
    """Checks at load that the providers give what the stock CPU provider gives."""

    samples: Sequence[Mapping[str, Any]] = ()
    """Dicts of arrays. With none, one is made up."""
    tolerance: float = 1e-2
    """For the largest error over the largest magnitude. The default admits float16 and TF32."""


class PlacementOptions(TypedDict, total=False):
    """Where a model runs. Sessions and OCR readers both take these."""

    runtime: StrPath | None
    providers: Provider | Sequence[Provider] | None
    precision: Precision | None
    fallback: bool
    threads: int
    strict: bool
    verify: bool | Verification


class Options(PlacementOptions, total=False):
    """The fields of `mortar::SessionOptions` with the same names."""

    operator_libraries: Sequence[StrPath]
    optimization: Optimization
    save_optimized: StrPath | None
    dimensions: Mapping[str, int]
    denoted_dimensions: Mapping[str, int]
    branch_threads: int
    spin: bool
    flush_denormals: bool
    deterministic: bool
    cpu_arena: bool
    memory_pattern: bool
    external_data_folder: StrPath | None
    profile_prefix: StrPath | None
    name: str
    config: Mapping[str, object]


_SWITCHES_OFF = ("fallback", "strict", "flush_denormals", "deterministic")
_SWITCHES_ON = ("spin", "cpu_arena", "memory_pattern")
_COUNTS = ("threads", "branch_threads")
_MAPPINGS = ("dimensions", "denoted_dimensions", "config")
_PATHS = ("save_optimized", "external_data_folder", "profile_prefix")


class Settings(SimpleNamespace):
    """Every option, with defaults filled in, collections copied and paths made absolute."""

    def survives_fork(self, report: Report) -> bool:
        """Whether the session has no threads or devices, which a forked child would lack."""
        single = self.threads == 1 and self.branch_threads <= 1
        return bool(single and report.providers.keys() <= {"cpu", "fast-cpu"})


def resolve(options: Mapping[str, Any]) -> Settings:
    refuse_unknown(options, Options.__annotations__)
    optimization = options.get("optimization", "all")
    if optimization not in OPTIMIZATIONS:
        raise InvalidArgumentError(
            f"optimization is {optimization!r}; expected one of {', '.join(OPTIMIZATIONS)}"
        )
    verify = options.get("verify")
    libraries = options.get("operator_libraries", ())
    if isinstance(libraries, str | os.PathLike):
        libraries = [libraries]
    settings = Settings(
        runtime=_library(options.get("runtime") or ""),
        providers=_providers(options.get("providers") or ()),
        verify=Verification() if verify is True else verify or None,
        operator_libraries=[_library(library) for library in libraries],
        optimization=optimization,
        name=options.get("name", ""),
        **{name: options.get(name, False) for name in _SWITCHES_OFF},
        **{name: options.get(name, True) for name in _SWITCHES_ON},
        **{name: options.get(name, 0) for name in _COUNTS},
        **{name: dict(options.get(name, {})) for name in _MAPPINGS},
        **{name: absolute(options.get(name)) for name in _PATHS},
    )
    if options.get("precision") is not None:
        _set_precision(settings, options["precision"])
    return settings


def _set_precision(settings: Settings, precision: str) -> None:
    if precision not in PRECISIONS:
        raise InvalidArgumentError(
            f"the precision is {precision!r}; expected one of {', '.join(PRECISIONS)}"
        )
    if not settings.providers and precision != "exact":
        settings.providers.append(("fast-cpu", {}))
    for text, options in settings.providers:
        if text.partition(":")[0].strip().lower() in ("fast-cpu", "mortarfastcpu"):
            options["precision"] = precision
            return
    if precision != "exact":
        raise InvalidArgumentError(
            "precision is an option of fast-cpu, which is not among the providers"
        )
    # Exact arithmetic needs no fast-cpu, but overrides the environment if that is used.
    settings.config["ep.mortarfastcpu.precision"] = precision


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, list(known), n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"there are {', '.join(known)}"
            raise TypeError(f"there is no option {name!r}; {hint}")


def option_text(value: object) -> str:
    """The runtime takes every option as text, and flags as 0 or 1."""
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


def with_flags_spelt_for(provider: str, options: Mapping[str, object]) -> Mapping[str, object]:
    """DirectML and OpenVINO read only true and false. Core ML, QNN and WebGPU read only 1 and 0."""
    if not provider.lower().startswith(("directml", "dml", "openvino")):
        return options
    return {
        key: str(value).lower() if isinstance(value, bool | np.bool_) else value
        for key, value in options.items()
    }


def _library(path: StrPath) -> str:
    """A bare name that is no file here is left for the loader to search for."""
    return absolute(path) if os.path.dirname(path) or os.path.exists(path) else os.fspath(path)


def _providers(given: Any) -> list[tuple[str, dict[str, object]]]:
    is_one_pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping)
    listed = [given] if isinstance(given, str) or is_one_pair else given
    pairs: list[Any] = [(each, {}) if isinstance(each, str) else each for each in listed]
    return [(name, _with_absolute_library(options)) for name, options in pairs]


def _with_absolute_library(options: Mapping[str, Any]) -> dict[str, object]:
    return {key: absolute(value) if key == "library" else value for key, value in options.items()}

"""What a session says about its model, and about where it runs."""

from dataclasses import dataclass, field
from typing import Any, Protocol

# In the order of the C++ enumerations.
KINDS = ("unsupported", "tensor", "sequence", "map")
STAGES = ("unsupported_here", "not_in_build", "registration", "model_load", "verification")


@dataclass(frozen=True)
class ValueType:
    """The declared type of an input or output. It prints like `float32[batch,3,?,?]`."""

    kind: str
    """One of "tensor", "sequence" and "map", or "unsupported" for sparse and opaque values."""
    dtype: str | None
    """NumPy's name for a tensor's elements or a map's keys, or "string"."""
    shape: tuple[int | str | None, ...] | None
    """Each axis as a size, a name or neither. None if the rank is unknown."""
    item: "ValueType | None"
    """The type of a sequence's items or of a map's values."""
    optional: bool
    _text: str

    def __repr__(self) -> str:
        return self._text


@dataclass(frozen=True)
class ValueInfo:
    name: str
    type: ValueType


@dataclass(frozen=True)
class Metadata:
    producer: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int | None
    custom: dict[str, str]


@dataclass(frozen=True)
class Fallback:
    """A provider that was asked for and is not in use."""

    provider: str
    stage: str
    reason: str


@dataclass(frozen=True)
class PrecisionUse:
    """What came of asking fast-cpu for a lower precision."""

    requested: str
    bf16: float
    """The estimated share of the model's multiply-adds, as is the next. The rest is exact."""
    int8: float
    why_exact: str | None


@dataclass(frozen=True)
class Report:
    """Where a session runs."""

    runtime: str
    providers: dict[str, int | None]
    """Those in effect by priority, each with the nodes it took (None before ONNX Runtime 1.24)."""
    fallbacks: tuple[Fallback, ...]
    why_not_fast_cpu: str | None
    verified_error: float | None
    """The largest relative error that verification found."""
    precision: PrecisionUse | None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


class Frame(Protocol):
    """A pandas or Polars data frame."""

    @property
    def columns(self) -> Any: ...

"""Ray Data stages for batch inference and OCR. They need `pip install "mortar-onnx[ray]"`.

Each worker loads the models once, with as many threads as Ray gave it CPUs. Ray restarts a worker
that dies and repeats its batch.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

try:
    import pyarrow as pa
    import ray
    from ray.data import ActorPoolStrategy, Dataset
except ImportError as missing:
    raise ImportError('mortar.ray needs Ray Data: pip install "mortar-onnx[ray]"') from missing

from . import _options, _paths, ocr
from ._errors import Error, InvalidArgumentError
from ._session import Session

__all__ = ["infer", "read_text"]

Batch = dict[str, NDArray[Any]]

_TEXT_FIELDS = [
    ("text", pa.string()),
    ("score", pa.float32()),
    ("box", pa.list_(pa.list_(pa.float32()))),
]
# Given outright, so that a block of nothing but errors has the same types as any other.
_PAGE_SCHEMA = pa.schema(
    [
        *((name, pa.int32()) for name in ("page", "width", "height", "angle")),
        ("text", pa.string()),
        (
            "lines",
            pa.list_(pa.struct([*_TEXT_FIELDS, ("words", pa.list_(pa.struct(_TEXT_FIELDS)))])),
        ),
        ("error", pa.string()),
    ]
)


def infer(
    dataset: Dataset,
    model: _paths.StrPath | bytes,
    *,
    inputs: Mapping[str, str] | None = None,
    outputs: Sequence[str] | None = None,
    rows_per_batch: int = 32,
    workers: int | None = None,
    num_cpus: float = 1,
    num_gpus: float = 0,
    **options: Unpack[_options.Options],
) -> Dataset:
    """Adds a column for each of the model's outputs, or for those in `outputs`.

    An input is fed from the column of its own name, or from the one that `inputs` gives for it.
    Rows go along the first axis. `workers` fixes the size of the pool, which otherwise grows.
    """
    if options.get("save_optimized"):
        raise InvalidArgumentError("every worker would write save_optimized; save it beforehand")
    recipe = _paths.model_source(model), _options.resolve(options)
    return dataset.map_batches(
        Infer,
        fn_constructor_args=(*recipe, dict(inputs or {}), outputs),
        batch_format="numpy",
        **_scheduling(rows_per_batch, workers, num_cpus, num_gpus),
    )


def read_text(
    dataset: Dataset,
    models: _paths.StrPath = ocr.DEFAULT_MODELS,
    *,
    column: str = "path",
    rows_per_batch: int = 4,
    workers: int | None = None,
    num_cpus: float = 1,
    num_gpus: float = 0,
    **options: Unpack[ocr.Options],
) -> Dataset:
    """Gives a row for each page of the paths, file contents or image arrays in `column`.

    It has the other columns, `column` too if that holds paths, and page, width, height, angle,
    text, lines and error. A file that cannot be read gives a row with only the error, and a
    damaged page has the error beside what is left of it.
    """
    return dataset.map_batches(
        ReadText,
        fn_constructor_args=(ocr._recipe(models, options), column),
        batch_format="pyarrow",
        **_scheduling(rows_per_batch, workers, num_cpus, num_gpus),
    )


def _scheduling(rows: int, workers: int | None, cpus: float, gpus: float) -> dict[str, Any]:
    return {
        "batch_size": rows,
        "compute": ActorPoolStrategy() if workers is None else ActorPoolStrategy(size=workers),
        "num_cpus": cpus,
        "num_gpus": gpus,
    }


def _assigned_threads() -> int:
    return max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1)))


def _require_column(name: str, columns: Sequence[str]) -> None:
    if name not in columns:
        raise InvalidArgumentError(f"there is no column {name!r}; there are {', '.join(columns)}")


def _refuse_overwriting(added: Sequence[str], columns: Sequence[str]) -> None:
    for name in added:
        if name in columns:
            raise InvalidArgumentError(f"the dataset already has a column {name!r}; rename it")


class Infer:
    def __init__(
        self,
        source: str | bytes,
        settings: _options.Settings,
        columns: dict[str, str],
        outputs: Sequence[str] | None,
    ) -> None:
        settings.threads = settings.threads or _assigned_threads()
        self.session = Session.__new__(Session)
        self.session._load(source, settings)
        required = [info.name for info in self.session.inputs if not info.type.optional]
        self.columns = {**{name: name for name in required}, **columns}
        self.outputs = outputs

    def __call__(self, batch: Batch) -> Batch:
        for column in self.columns.values():
            _require_column(column, list(batch))
        feed = {name: _stacked(batch[column]) for name, column in self.columns.items()}
        results = self.session.run(feed, self.outputs)
        _refuse_overwriting(list(results), list(batch))
        rows = len(next(iter(batch.values())))
        for name, value in results.items():
            if np.shape(value)[:1] != (rows,):
                raise InvalidArgumentError(
                    f'output "{name}" has the shape {list(np.shape(value))} for a batch of {rows} '
                    "rows; leave it out of `outputs`"
                )
        return {**batch, **results}


def _stacked(column: NDArray[Any]) -> NDArray[Any]:
    """Ray hands over a column of lists as an array of arrays."""
    is_nested = column.dtype == object and isinstance(column[0], np.ndarray)
    return np.stack(list(column)) if is_nested else column


class ReadText:
    def __init__(self, recipe: ocr._Recipe, column: str) -> None:
        recipe.options["threads"] = recipe.options.get("threads") or _assigned_threads()
        self.reader = ocr.Reader.__new__(ocr.Reader)
        self.reader.__setstate__(recipe)
        self.column = column

    def __call__(self, batch: pa.Table) -> pa.Table:
        self.reader._pipeline()  # models that do not load fail the job, not each row
        _require_column(self.column, batch.column_names)
        sources = batch[self.column]
        if not (pa.types.is_string(sources.type) or pa.types.is_large_string(sources.type)):
            batch = batch.drop_columns(self.column)
        _refuse_overwriting(_PAGE_SCHEMA.names, batch.column_names)

        origins, records = [], []
        for row, source in enumerate(sources.to_pylist()):
            for record in self.records(source):
                origins.append(row)
                records.append(record)
        result = pa.Table.from_pylist(records, schema=_PAGE_SCHEMA)
        for position, name in enumerate(batch.column_names):
            result = result.add_column(position, name, batch[name].take(origins))
        return result

    def records(self, source: Any) -> Iterator[dict[str, Any]]:
        if source is None:
            yield {"error": f"the row has no {self.column}"}
            return
        try:
            for number, page in enumerate(self.reader.read_pages(source), 1):
                contents = dataclasses.asdict(page) if page.width else {}
                yield {"page": number, **contents, "error": page.damage or None}
        except ocr.DamagedError:
            return  # each damaged page has its row
        except Error as error:
            yield {"error": str(error)}

"""Data frames as a model's inputs. Neither pandas nor Polars is imported.

cli/json_table.cpp has the same rules for JSON records.
"""

import decimal
import difflib
import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._coerce import small_float_dtype
from ._errors import InvalidArgumentError
from ._info import ValueInfo

Column = tuple[str, Any]
"""A name, and a pandas or Polars series."""


def is_frame(source: object) -> bool:
    kind = type(source)  # asking the object itself would make a lazy frame resolve its plan
    return hasattr(kind, "columns") and (hasattr(kind, "items") or hasattr(kind, "collect_schema"))


def as_feed(frame: Any, inputs: Sequence[ValueInfo]) -> dict[str, NDArray[Any]]:
    """Gives each input its column, or a lone matrix all the columns that suit it."""
    columns = _columns_of(frame)
    required = [info for info in inputs if not info.type.optional]
    feed = {}
    for info in inputs:
        shape = info.type.shape
        is_matrix = required == [info] and (shape is None or len(shape) == 2)
        column = _find(columns, info.name)
        if column is None and info.type.optional:
            continue
        if info.type.kind != "tensor":
            raise InvalidArgumentError(f'no column can be input "{info.name}", {info.type}')
        if column is not None and not (is_matrix and _is_too_narrow(column, info)):
            array = _converted(column, *_read(column[1]), info)
            feed[info.name] = array.reshape(array.shape + (1,) * (len(shape or ()) - array.ndim))
        elif is_matrix:
            feed[info.name] = _matrix(columns, info)
        else:
            names = [name for name, _ in columns]
            near = difflib.get_close_matches(info.name, names, n=1)
            hint = f'did you mean "{near[0]}"?' if near else f"the columns are {', '.join(names)}"
            raise InvalidArgumentError(f'the data frame has no column "{info.name}"; {hint}')
    return feed


def _columns_of(frame: Any) -> list[Column]:
    if hasattr(type(frame), "items"):
        return [(str(name), series) for name, series in frame.items()]
    if not hasattr(frame, "get_columns"):
        raise TypeError(f"a {type(frame).__name__} has no rows yet; call its collect()")
    return [(series.name, series) for series in frame.get_columns()]


def _find(columns: list[Column], name: str) -> Column | None:
    found = [column for column in columns if column[0] == name]
    # skl2onnx calls the input for "size (cm)" size__cm_, and the one for "2nd" _2nd.
    found = found or [
        column for column in columns if re.sub(r"[^\w+]|^(?=[0-9])", "_", column[0]) == name
    ]
    if len(found) > 1:
        raise InvalidArgumentError(
            f'the columns "{found[0][0]}" and "{found[1][0]}" could both be input "{name}"'
        )
    return found[0] if found else None


def _width_of(info: ValueInfo) -> int | None:
    last = info.type.shape[-1] if info.type.shape else None
    return last if isinstance(last, int) else None


def _is_too_narrow(column: Column, info: ValueInfo) -> bool:
    """A model's X of four columns is not the frame's own column X, unless that holds lists."""
    return (_width_of(info) or 1) > 1 and _read(column[1])[0].ndim == 1


def _read(series: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The values that are there, in a type that holds them exactly, and the rows that have none."""
    values, missing = series.to_numpy(), None
    kind = values.dtype.kind
    # Both libraries turn integers into floats to make room for NaN.
    if kind not in "biu" and (kind != "f" or np.isnan(values).any()):
        is_pandas = hasattr(series, "isna")
        absent = (series.isna() if is_pandas else series.is_null()).to_numpy()
        if absent.any():
            missing = absent
            values = (series.dropna() if is_pandas else series.drop_nulls()).to_numpy()
    return (_narrowed(values) if values.dtype.kind == "O" else values), missing


def _narrowed(objects: NDArray[Any]) -> NDArray[Any]:
    """An array of numbers, if that is what the objects are, or lists of them."""
    kinds = set(map(type, objects.flat))
    if not kinds:
        return objects
    if all(issubclass(kind, numbers.Integral | np.bool_) for kind in kinds):
        return np.array(objects.tolist())
    if all(issubclass(kind, numbers.Real | np.bool_ | decimal.Decimal) for kind in kinds):
        floats = objects.astype(np.float64)
        large = np.abs(floats) >= 2**53
        is_whole = np.isfinite(floats).all() and not (floats % 1).any()
        if is_whole and (floats[large] != objects[large]).any():
            return np.array(np.frompyfunc(int, 1, 1)(objects).tolist())  # a float would round them
        return floats
    is_nested = all(issubclass(kind, list | tuple | np.ndarray) for kind in kinds)
    if is_nested and len(set(map(len, objects))) == 1:
        stacked = np.array([list(item) for item in objects])
        return _narrowed(stacked) if stacked.dtype.kind == "O" else stacked
    return objects


def _converted(
    column: Column, values: NDArray[Any], missing: NDArray[np.bool_] | None, info: ValueInfo
) -> NDArray[Any]:
    try:
        if missing is not None and "float" not in (info.type.dtype or ""):
            raise ValueError(
                f"row {missing.argmax()} has no value, and {info.type.dtype} has no NaN to stand "
                "for one; fill it or drop the row"
            )
        present = _as_text(values) if info.type.dtype == "string" else _as_numbers(values, info)
    except ValueError as error:
        raise InvalidArgumentError(
            f'column "{column[0]}" does not fit input "{info.name}", {info.type}: {error}'
        ) from None
    if missing is None:
        return present
    whole = np.full(missing.shape + present.shape[1:], np.nan, present.dtype)
    whole[~missing] = present
    return whole


def _as_text(values: NDArray[Any]) -> NDArray[Any]:
    objects = values.astype(object)
    for item in objects.flat:
        if not isinstance(item, str | bytes):
            raise ValueError(f"it holds {item!r}, which is not text")
    return objects


def _as_numbers(values: NDArray[Any], info: ValueInfo) -> NDArray[Any]:
    if values.size and values.dtype.kind not in "biuf":
        others = (item for item in values.flat if not isinstance(item, int | float))
        item = next(others, None)
        if item is None:
            raise ValueError("it holds an integer of more than 64 bits")
        if isinstance(item, list | tuple | np.ndarray):
            raise ValueError("its lists differ in length, or are mixed with other values")
        raise ValueError(f"it holds {item!r}, which is not a number")
    dtype = small_float_dtype(info.type.dtype or "") or np.dtype(info.type.dtype)
    if values.dtype == dtype or not values.size:
        return values.astype(dtype, copy=False)
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
        if values.dtype.kind == "f" and dtype.kind not in "biu":
            changed = np.isfinite(values) & ~np.isfinite(cast)
        else:
            # Comparing goes through float64, and casting back can wrap; one or the other shows it.
            changed = (cast != values) | (cast.astype(values.dtype) != values)
    if changed.any():
        is_rounded = values.dtype.kind in "iu" and dtype.kind == "f"
        advice = " exactly; make the column a float if it may be rounded" if is_rounded else ""
        raise ValueError(f"{dtype} cannot hold {values[changed][0]}{advice}")
    return cast


def _misread_number(values: NDArray[Any]) -> str | None:
    """What made a reader of CSV take a column of numbers for text, such as "?" or "1,5".

    Whole numbers are taken for codes if they stand alone, or among the likes of "A7".
    """
    count, cause, has_fraction, has_code = 0, None, False, False
    for seen, item in enumerate(values.flat):
        if not isinstance(item, str) or seen > 2 * count + 100:
            return None
        if re.fullmatch(r"\s*[-+]?\d+(,\d{3})*([.,]\d+)?\s*", item):
            count += 1
            cause = cause or (item if "," in item else None)
            has_fraction |= "." in item or "," in item
        else:
            cause = item
            has_code |= any(map(str.isdigit, item))
    return cause if 2 * count >= values.size and (has_fraction or not has_code) else None


def _suits(column: Column, values: NDArray[Any], info: ValueInfo) -> bool:
    """A column with one number in it is numeric, so that a stray "n/a" is reported."""
    wanted = str if info.type.dtype == "string" else numbers.Number
    if values.dtype.kind != "O":
        return values.ndim == 1 and values.dtype.kind in ("U" if wanted is str else "biuf")
    if wanted is not str and (cause := _misread_number(values)) is not None:
        # Passing over it would move the later columns into its place.
        raise InvalidArgumentError(
            f'column "{column[0]}" has numbers as text, and holds {cause!r}. Input '
            f'"{info.name}" takes the numeric columns in order, so convert the column or drop it'
        )
    if not values.size:  # pandas gives a column of None no type
        return wanted is not str and len(column[1]) > 0 and str(column[1].dtype) == "object"
    return any(isinstance(item, wanted) for item in values.flat)


def _matrix(columns: list[Column], info: ValueInfo) -> NDArray[Any]:
    read = [(column, *_read(column[1])) for column in columns]
    chosen = [entry for entry in read if _suits(entry[0], entry[1], info)]
    if not chosen or _width_of(info) not in (None, len(chosen)):
        kind = "text" if info.type.dtype == "string" else "numeric"
        names = ", ".join(name for (name, _), _, _ in chosen)
        raise InvalidArgumentError(
            f'input "{info.name}", {info.type}, takes the {kind} columns in order, and the data '
            f"frame has {len(chosen)}{names and ': '}{names}"
        )
    return np.stack([_converted(*entry, info) for entry in chosen], axis=1)

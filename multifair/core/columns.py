"""Take users' arguments, of whatever library, apart into flat columns whose rows line up."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from multifair.core.errors import InputError
from multifair.core.labels import listed

Vector = Any
"""One flat column: a NumPy array or a pandas extension array."""

_MAX_COLUMNS = 1000
_FEW_ROWS = 32
_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def parts_of(values: Any) -> list[Any]:
    """The series in a dict or a list of series; otherwise ``values`` alone."""
    if isinstance(values, Mapping):
        return list(values.values())
    several = isinstance(values, list | tuple) and len(values) > 0 and _is_series(values[0])
    return list(values) if several else [values]


def is_lazy(*arguments: Any) -> bool:
    """Whether any argument is, or holds, a Dask collection."""
    return any(hasattr(type(part), "__dask_graph__") for a in arguments for part in parts_of(a))


def _is_series(values: Any) -> bool:
    return hasattr(values, "__array__") and not isinstance(values, np.ndarray | np.generic)


def split_columns(values: Any, name: str) -> list[tuple[Any, Vector]]:
    """The (heading, vector) pairs of a column, a frame, a matrix, or a list of rows or series."""
    if isinstance(values, pd.MultiIndex):
        levels = map(values.get_level_values, range(values.nlevels))
        return [pair for level in levels for pair in split_columns(level, name)]
    if isinstance(values, pd.Series | pd.Index):
        plain = isinstance(values.dtype, np.dtype)
        return [(values.name, values.to_numpy() if plain else _from_extension(values.array))]
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return [(None, _from_extension(values))]
    if isinstance(values, pd.DataFrame | Mapping):
        return [(heading, vector(column, name)) for heading, column in values.items()]
    if values is None:
        raise InputError(f"{name} is None; pass one value for each row.")
    if is_lazy(values):
        raise InputError(
            f"{name} is a Dask collection, but this function takes only columns in memory. Call "
            ".compute() on it, or on a sample. audit, monitor, fit, predict and "
            "predict_proba take Dask columns as they are."
        )
    if hasattr(values, "get_columns"):  # a polars frame
        return [(column.name, vector(column, name)) for column in values.get_columns()]
    if hasattr(getattr(values, "dtype", None), "is_object") and values.dtype.is_object():
        return [(values.name or None, values.to_numpy())]  # polars would give Arrow the addresses
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return _arrow_columns(values)
    if isinstance(values, list | tuple) and values and _is_series(values[0]):
        return [pair for column in values for pair in split_columns(column, name)]
    if isinstance(values, np.ndarray) and values.dtype.names:
        return [(field, vector(values[field], name)) for field in values.dtype.names]
    array = _as_array(values)
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] > _MAX_COLUMNS):
        raise InputError(
            f"{name} must be a list, an array, a series or a frame with one entry for each row, "
            f"not {type(values).__name__} of shape {array.shape}."
        )
    columns = [array] if array.ndim == 1 else array.T
    fields = _field_names(values)
    names = fields if len(fields) == len(columns) else [None] * len(columns)
    return list(zip(names, columns, strict=True))


def _field_names(values: Any) -> tuple[Any, ...]:
    """The fields of a record array, or of a list of named tuples."""
    if isinstance(values, np.ndarray):
        return values.dtype.names or ()
    return getattr(values[0], "_fields", ()) if isinstance(values, list | tuple) and values else ()


def _as_array(values: Any) -> Any:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload]
    if hasattr(values, "__array__"):
        return np.asarray(values)
    if isinstance(values, list | tuple) and values and np.isscalar(values[0]):
        return np.fromiter(values, dtype=object, count=len(values))
    try:
        return np.array(values, dtype=object)
    except ValueError:  # matrices of unequal shapes
        return np.array(None)


def _from_extension(column: Any) -> Vector:
    if isinstance(column, pd.arrays.ArrowExtensionArray) and column.dtype != "string":
        return _from_arrow(pa.array(column))
    if isinstance(column, _MASKED) and not column.isna().any():
        return column.to_numpy(column.dtype.numpy_dtype)
    return column


def _arrow_columns(values: Any) -> list[tuple[Any, Vector]]:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        heading = None
    else:
        heading, values = getattr(values, "name", None), pa.chunked_array(values)
    if pa.types.is_struct(values.type):
        pairs = zip(values.type.names, values.flatten(), strict=True)
        return [(heading, _from_arrow(column)) for heading, column in pairs]
    return [(heading or None, _from_arrow(values))]


def _from_arrow(column: Any) -> Vector:
    if pa.types.is_primitive(column.type) and not (
        column.null_count or pa.types.is_temporal(column.type)
    ):
        return np.asarray(column)
    coded = pa.types.is_dictionary(column.type)
    # Few Arrow functions take polars' layout of text.
    if pa.types.is_string_view(column.type.value_type if coded else column.type):
        if len(column) <= _FEW_ROWS:
            return np.array(column.to_pylist(), dtype=object)
        text = pa.large_string()
        column = column.cast(pa.dictionary(column.type.index_type, text) if coded else text)
    return pd.arrays.ArrowExtensionArray(column)


def vector(values: Any, name: str, advice: str = "") -> Vector:
    """``values`` as one flat column."""
    columns = split_columns(values, name)
    if len(columns) != 1:
        raise InputError(f"{name} must be one column, not {len(columns):,}. {advice}".strip())
    return columns[0][1]


def is_matrix(values: Any, name: str) -> bool:
    """Whether ``values`` has several columns, without converting a long column to find out."""
    if isinstance(values, list | tuple) and values and not _is_series(values[0]):
        values = values[:1]
    flat = len(getattr(values, "shape", ())) == 1 and not _field_names(values)
    return not flat and len(split_columns(values, name)) > 1


def headings(values: Any, name: str) -> tuple[str, ...] | None:
    """The column names that ``values`` carries, if it has one for each column."""
    if isinstance(values, Mapping | pd.DataFrame):
        found = tuple(values)
    elif isinstance(values, pd.Series):
        found = (values.name,)
    elif _is_series(values):
        found = tuple(heading for heading, _ in split_columns(values[:0], name))
    elif isinstance(values, list | tuple) and values and _is_series(values[0]):
        found = tuple(h for part in values for h in headings(part, name) or [None])
    elif not (found := _field_names(values)):
        return None
    return found if all(isinstance(heading, str) for heading in found) else None


def named_values(row: Any) -> dict[Any, Any]:
    """The values of a dict, a Series, a named tuple or a record; nothing for anything else."""
    if isinstance(row, Mapping | pd.Series):
        return dict(row)
    fields = row.dtype.names if isinstance(row, np.void) else getattr(row, "_fields", None)
    return dict(zip(fields, row, strict=True)) if fields else {}


def require_same_length(columns: Mapping[str, Any]) -> None:
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The arguments differ in length: {sizes} rows.")


def require_same_index(arguments: Mapping[str, Any]) -> None:
    """Rows are matched by position, which is wrong for pandas objects in different orders."""
    indexes = [
        (name, part.index)
        for name, values in arguments.items()
        for part in parts_of(values)
        if isinstance(part, pd.Series | pd.DataFrame)
    ]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if len(index) == len(first) and not index.equals(first):
            pairs = enumerate(zip(index, first, strict=True))
            row = next((row for row, (one, other) in pairs if repr(one) != repr(other)), 0)
            raise InputError(
                f"The index of {name} differs from that of {first_name} (row {row:,} is "
                f"{listed(index[[row]].tolist())} against {listed(first[[row]].tolist())}), so "
                "their rows may not match. Align them with .reindex(), or pass .to_numpy() to "
                "match by position."
            )

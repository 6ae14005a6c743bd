"""Turn users' columns, of whatever library, into checked integer codes and float arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from multifair.core.arrays import Codes, Floats
from multifair.core.errors import InputError
from multifair.core.labels import MAX_CLASSES, MAX_GROUPS, Label, as_label, listed, positions

Vector = Any
"""One flat column: a NumPy array or a pandas extension array."""

_SMALL_RANGE = 4096
_SAMPLE = 5000
_GROUP_ADVICE = "If this is an id, choose another column; if it is an age or the like, band it."
SCORE_ADVICE = "If these are probabilities or scores, use ScoreAdjuster (or --scores)."


@dataclass(frozen=True)
class Coded:
    """A column as ``labels[codes[row]]``. Every label occurs; their order means nothing."""

    codes: Codes
    labels: tuple[Label, ...]

    def recoded(self, known: Sequence[Label], name: str, kind: str) -> Codes:
        """Each row's position in ``known``."""
        lookup = positions(self.labels, known, name, kind)
        if np.array_equal(lookup, np.arange(len(lookup))):
            return self.codes
        return lookup.take(self.codes)


def split_columns(values: Any, name: str) -> list[tuple[Any, Vector]]:
    """The (heading, vector) pairs of a column, a frame, a matrix or a list of rows or columns."""
    if values is None:
        raise InputError(f"{name} is None; pass one value for each row.")
    if isinstance(values, pd.Series | pd.Index) and not isinstance(values, pd.MultiIndex):
        plain = isinstance(values.dtype, np.dtype)
        return [(values.name, values.to_numpy() if plain else values.array)]
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return [(None, values)]
    if isinstance(values, pd.DataFrame | Mapping):
        return [(heading, vector(column, name)) for heading, column in values.items()]
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return _arrow_columns(values)
    if isinstance(values, list | tuple) and values and _is_column(values[0]):
        # Rows of a matrix are many and short; columns are few and long.
        rows = isinstance(values[0], np.ndarray) and len(values[0]) <= len(values)
        if not rows:
            return [pair for column in values for pair in split_columns(column, name)]
    array = np.asarray(values) if hasattr(values, "__array__") else np.array(values, dtype=object)
    if array.ndim not in (1, 2):
        raise InputError(
            f"{name} must be a list, an array, a series or a frame with one entry for each row, "
            f"not {type(values).__name__} of shape {array.shape}."
        )
    return [(None, column) for column in ([array] if array.ndim == 1 else array.T)]


def _is_column(values: Any) -> bool:
    return hasattr(values, "__array__") and not np.isscalar(values)


def _arrow_columns(values: Any) -> list[tuple[Any, Vector]]:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        heading, values = getattr(values, "name", None), pa.chunked_array(values)
    else:
        heading = None
    if pa.types.is_struct(values.type):
        pairs = zip(values.type.names, values.flatten(), strict=True)
        return [(heading, _from_arrow(column)) for heading, column in pairs]
    return [(heading or None, _from_arrow(values))]


def _from_arrow(column: Any) -> Vector:
    if pa.types.is_primitive(column.type) and not column.null_count:
        return np.asarray(column)
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    if pa.types.is_dictionary(column.type):
        return column.to_pandas().array
    return pd.arrays.ArrowExtensionArray(column)


def vector(values: Any, name: str, advice: str = "") -> Vector:
    """``values`` as one flat column."""
    columns = split_columns(values, name)
    if len(columns) != 1:
        raise InputError(f"{name} must be one column, not {len(columns):,}. {advice}".strip())
    return columns[0][1]


def headings(values: Any, name: str) -> tuple[str, ...] | None:
    """The column names that ``values`` carries, if it has one for each column."""
    if isinstance(values, np.ndarray) or not (
        hasattr(values, "__array__") or isinstance(values, Mapping)
    ):
        return None
    found = tuple(heading for heading, _ in split_columns(values, name))
    return found if all(isinstance(heading, str) for heading in found) else None


def refuse_missing(count: int, name: str) -> None:
    if count:
        raise InputError(
            f"{name} has {count:,} missing value{'s' * (count > 1)} (None, NaN, NA or empty). "
            "Fill in or drop those rows."
        )


def encode_classes(values: Any, name: str, advice: str = "") -> Coded:
    """One column of class labels."""
    return _encode(vector(values, name, advice), name, MAX_CLASSES, "classes", advice)


def encode_groups(
    values: Any, name: str = "sensitive_features", order: Sequence[str] | None = None
) -> Coded:
    """One sensitive column, or the combinations of several that occur.

    Columns that carry the names in ``order`` are taken in that order.
    """
    columns = split_columns(values, name)
    if not columns:
        raise InputError(f"{name} has no columns.")
    if order and len(columns) == len(order) and {heading for heading, _ in columns} == set(order):
        columns.sort(key=lambda pair: order.index(pair[0]))
    require_same_length({f"{name} column {i + 1}": pair[1] for i, pair in enumerate(columns)})
    parts = [_encode(column, name, MAX_GROUPS, "groups", _GROUP_ADVICE) for _, column in columns]
    if len(parts) == 1:
        return parts[0]
    codes, combinations = parts[0].codes, [(label,) for label in parts[0].labels]
    for part in parts[1:]:
        width = len(part.labels)
        codes, seen = _factorize(codes * width + part.codes)
        _refuse_too_many(len(seen), name, MAX_GROUPS, "groups", "Use fewer or coarser columns.")
        combinations = [(*combinations[c // width], part.labels[c % width]) for c in seen]  # type: ignore[misc]
    return Coded(codes, tuple(combinations))


def _encode(column: Vector, name: str, limit: int, kind: str, advice: str) -> Coded:
    if not len(column):
        raise InputError(f"{name} has no rows.")
    try:
        if len(column) > 20 * _SAMPLE:  # an id column is refused before all of it is hashed
            _refuse_too_many(len(_factorize(column[:_SAMPLE])[1]), name, limit, kind, advice)
        codes, distinct = _factorize(column)
    except (TypeError, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{name} must hold one plain value in each row. {advice}") from error
    _refuse_too_many(len(distinct), name, limit, kind, advice)
    labels = [as_label(value) for value in distinct]
    blank = [code for code, label in enumerate(labels) if _is_blank(label)]
    if blank or codes.min() < 0:
        refuse_missing(int(np.isin(codes, [-1, *blank]).sum()), name)
    if np.inf in labels or -np.inf in labels:
        raise InputError(f"{name} has infinite values, which cannot be {kind}. {advice}")
    unique = tuple(dict.fromkeys(labels))
    coded = Coded(codes, tuple(labels))
    return coded if len(unique) == len(labels) else Coded(coded.recoded(unique, name, kind), unique)


def _is_blank(label: Label) -> bool:
    if isinstance(label, tuple):
        return any(_is_blank(part) for part in label)
    return not label.strip() if isinstance(label, str) else label != label


def _refuse_too_many(count: int, name: str, limit: int, kind: str, advice: str) -> None:
    if count > limit:
        raise InputError(
            f"{name} has at least {count:,} distinct values; the limit is {limit} {kind}. {advice}"
        )


def _factorize(column: Vector) -> tuple[Codes, Any]:
    """Codes (-1 where missing) and distinct values, by the quickest road for the type."""
    if isinstance(column, pd.Categorical):
        codes, seen = _factorize(column.codes)
        if seen.min() < 0:
            return np.where(column.codes < 0, -1, codes), seen
        return codes, column.categories.array.take(seen)
    if isinstance(column, np.ndarray) and column.dtype.kind in "bi":
        low, high = int(column.min()), int(column.max())
        if high - low < _SMALL_RANGE:
            offsets = (
                np.subtract(column, low, dtype=np.intp)
                if low
                else column.astype(np.intp, copy=False)
            )
            present = np.bincount(offsets) > 0
            codes = offsets if present.all() else (present.cumsum() - 1).take(offsets)
            return codes, (np.flatnonzero(present) + low).astype(column.dtype)
    if isinstance(column, np.ndarray) and column.dtype.kind == "U" and len(column) > _SAMPLE:
        return _factorize_fixed_width(column)
    return pd.factorize(column)


def _factorize_fixed_width(column: Vector) -> tuple[Codes, Any]:
    """Hash the characters in place: pandas would first make a Python string of every row."""
    characters = np.ascontiguousarray(column).view(np.uint32).reshape(len(column), -1)
    multipliers = np.random.default_rng(0).integers(
        2**32, size=characters.shape[1], dtype=np.uint32
    )
    codes, hashes = pd.factorize(np.einsum("rc,c->r", characters, multipliers | 1))
    example = np.empty(len(hashes), dtype=np.intp)
    example[codes] = np.arange(len(codes))
    if np.array_equal(characters[example].take(codes, axis=0), characters):
        return codes, column[example]
    return pd.factorize(column)  # two labels share a hash


def numbers(column: Vector, name: str) -> Floats:
    """One flat column as finite floats."""
    try:
        if isinstance(column, np.ndarray) and column.dtype != object:
            result = column.astype(float, copy=False)
        else:
            result = pd.Series(column, copy=False).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if not np.isfinite(result).all():
        refuse_missing(int(np.isnan(result).sum()), name)
        raise InputError(f"{name} has {int(np.isinf(result).sum()):,} infinite values.")
    return result


def encode_weights(values: Any, name: str = "sample_weight") -> Floats | None:
    if values is None:
        return None
    weights = numbers(vector(values, name), name)
    if len(weights) and weights.min() < 0:
        raise InputError(
            f"{name} has {int((weights < 0).sum()):,} negative values, down to {weights.min():g}. "
            "Weights must be 0 or more."
        )
    if len(weights) and weights.max() > 1e100:
        raise InputError(f"{name} reaches {weights.max():g}. Only ratios matter: scale it down.")
    return weights


def require_same_length(columns: Mapping[str, Any]) -> None:
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The arguments differ in length: {sizes} rows.")


def require_same_index(arguments: Mapping[str, Any]) -> None:
    """Rows are matched by position, which is wrong for pandas objects in different orders."""
    indexes = []
    for name, values in arguments.items():
        parts = list(values.values()) if isinstance(values, Mapping) else [values]
        if isinstance(values, list | tuple) and values and isinstance(values[0], pd.Series):
            parts = list(values)
        indexes += [(name, p.index) for p in parts if isinstance(p, pd.Series | pd.DataFrame)]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if len(index) == len(first) and not index.equals(first):
            raise InputError(
                f"The index of {name} ({listed(index[:3].tolist())}, ...) differs from that of "
                f"{first_name} ({listed(first[:3].tolist())}, ...), so their rows may not match. "
                "Align them with .reindex(), or pass .to_numpy() to match by position."
            )

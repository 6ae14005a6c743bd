"""Turn users' columns, of whatever library, into checked integer codes and float arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from multifair.core.arrays import Codes, Floats
from multifair.core.columns import (
    Vector,
    require_same_length,
    split_columns,
    vector,
)
from multifair.core.errors import InputError
from multifair.core.factorize import SAMPLE, factorize
from multifair.core.labels import (
    MAX_CLASSES,
    MAX_GROUPS,
    Label,
    as_label,
    is_blank,
    listed,
    positions,
    spelling,
)

_GROUP_ADVICE = "If this is an id, choose another column; if it is an age or the like, band it."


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
    values: Any,
    name: str = "sensitive_features",
    order: Sequence[str] | None = None,
    n_rows: int | None = None,
) -> Coded:
    """One sensitive column, or the combinations of several that occur.

    Columns that carry the names in ``order`` are taken in that order. ``n_rows`` tells a list of
    columns from a list of rows.
    """
    if _lists_columns(values, name, n_rows):
        values = dict(enumerate(values))
    columns = split_columns(values, name)
    if not columns:
        raise InputError(f"{name} has no columns.")
    if order:
        columns = [columns[at] for at in name_order([h for h, _ in columns], order, name)]
    require_same_length({f"{name} column {i + 1}": pair[1] for i, pair in enumerate(columns)})
    parts = [_encode(column, name, MAX_GROUPS, "groups", _GROUP_ADVICE) for _, column in columns]
    if len(parts) == 1:
        return parts[0]
    if any(isinstance(part.labels[0], tuple) for part in parts):
        raise InputError(f"{name} must hold one plain value in each row of each column.")
    codes, combinations = parts[0].codes, [(label,) for label in parts[0].labels]
    for part in parts[1:]:
        width = len(part.labels)
        joint = codes * width
        joint += part.codes
        codes, seen = factorize(joint)
        _refuse_too_many(len(seen), name, MAX_GROUPS, "groups", "Use fewer or coarser columns.")
        combinations = [(*combinations[c // width], part.labels[c % width]) for c in seen]  # type: ignore[misc]
    return Coded(codes, tuple(combinations))


def _lists_columns(values: Any, name: str, n_rows: int | None) -> bool:
    if not isinstance(values, list | tuple) or not values:
        return False
    first = values[0]
    if not (isinstance(first, list) or (isinstance(first, np.ndarray) and first.ndim == 1)):
        return False
    as_columns = len(first) == n_rows if n_rows else len(first) >= len(values)
    square = len(first) == len(values)
    # Lists in a list are always rows, or a batch as long as it is wide could be read either way.
    if isinstance(first, list):
        as_columns = len(first) == n_rows and not square
    if as_columns and len(values) > 1 and (square or isinstance(first, list)):
        raise InputError(
            f"{name} is {len(values):,} lists or arrays of {len(first):,} values, which could be "
            "taken for rows or for columns. Pass a frame, a dict of columns or a list of tuples."
        )
    return as_columns


def name_order(found: Sequence[Any], wanted: Sequence[str], name: str) -> list[int]:
    """The order in which to take the columns ``found``, for a policy fitted on ``wanted``."""
    have, want = list(found), list(wanted)
    if set(have) != set(want):
        have, want = [spelling(str(h)) for h in found], [spelling(w) for w in wanted]
    if len(set(have)) == len(have) == len(want) and set(have) == set(want):
        return [have.index(heading) for heading in want]
    if any(h in want and [h] != want[at : at + 1] for at, h in enumerate(have)):
        raise InputError(
            f"{name} has the columns {listed(found)}, but the policy was fitted on "
            f"{listed(wanted)}. Pass those columns."
        )
    return list(range(len(found)))


def group_from_names(values: dict[Any, Any], wanted: Sequence[str]) -> tuple[Any, ...]:
    """One person's group, for a policy fitted on the columns ``wanted``; other keys are ignored."""
    if wanted and set(wanted) <= set(values):
        return tuple(values[name] for name in wanted)
    spelt = set(map(spelling, wanted))
    keys = [key for key in values if spelling(str(key)) in spelt]
    if not wanted or len(keys) != len(wanted):
        keys = list(values)
    return tuple(values[keys[at]] for at in name_order(keys, wanted, "group"))


def _encode(column: Vector, name: str, limit: int, kind: str, advice: str) -> Coded:
    if not len(column):
        raise InputError(f"{name} has no rows.")
    try:
        if len(column) > 20 * SAMPLE:  # an id column is refused before all of it is hashed
            _refuse_too_many(len(factorize(column[:SAMPLE])[1]), name, limit, kind, advice)
        codes, distinct = factorize(column)
    except (TypeError, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{name} must hold one plain value in each row. {advice}") from error
    _refuse_too_many(len(distinct), name, limit, kind, advice)
    labels = [as_label(value) for value in distinct]
    blank = [code for code, label in enumerate(labels) if is_blank(label)]
    if blank or codes.min() < 0:
        refuse_missing(int(np.isin(codes, [-1, *blank]).sum()), name)
    if np.inf in labels or -np.inf in labels:
        raise InputError(f"{name} has infinite values, which cannot be {kind}. {advice}")
    if len({len(label) if isinstance(label, tuple) else None for label in labels}) > 1:
        raise InputError(f"{name} has rows with unequal numbers of values: {listed(labels)}.")
    unique = tuple(dict.fromkeys(labels))
    coded = Coded(codes, tuple(labels))
    return coded if len(unique) == len(labels) else Coded(coded.recoded(unique, name, kind), unique)


def _refuse_too_many(count: int, name: str, limit: int, kind: str, advice: str) -> None:
    if count > limit:
        raise InputError(
            f"{name} has at least {count:,} distinct values; the limit is {limit} {kind}. {advice}"
        )


def numbers(column: Vector, name: str) -> Floats:
    """One flat column as finite floats."""
    if column.dtype.kind in "mMc":
        raise InputError(f"{name} must hold real numbers, not {column.dtype}.")
    try:
        if isinstance(column, np.ndarray) and column.dtype != object:
            result = column.astype(float, copy=False)
        else:
            result = pd.Series(column, copy=False).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError, OverflowError) as error:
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
    largest = weights.max(initial=0)
    if largest > 1e100 or 0 < largest < 1e-100:  # their squares would not fit in a float
        raise InputError(f"The largest {name} is {largest:g}. Only ratios matter: rescale it.")
    return weights

"""Number a column's distinct values, by the quickest road for its type."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from multifair.core.arrays import Codes

SAMPLE = 5000
"""Rows enough to tell a column of a few labels from a column of ids."""

_SMALL_RANGE = 4096


def factorize(column: Any) -> tuple[Codes, Any]:
    """Codes (-1 where missing) and the distinct values, of a NumPy or pandas array with rows."""
    found = None
    if isinstance(column, pd.Categorical):
        found = _categories(column.codes, column.categories.array)
    elif isinstance(getattr(column.dtype, "pyarrow_dtype", None), pa.DictionaryType):
        joined = pa.chunked_array(pa.array(column)).combine_chunks()
        indices = joined.indices.cast(pa.int64()).fill_null(-1)
        found = _categories(np.asarray(indices), pd.arrays.ArrowExtensionArray(joined.dictionary))
    elif isinstance(column, np.ndarray):
        if not column.dtype.isnative:  # as SAS and FITS files give; pandas refuses it
            column = column.astype(column.dtype.newbyteorder())
        if column.dtype.kind in "biuf":
            found = _small_whole_numbers(column)
        elif column.dtype.kind == "U" and len(column) > SAMPLE:
            found = _fixed_width_text(column)
        elif column.dtype.kind == "O" and len(column) > SAMPLE:
            found = _shared_objects(column)
    return found or pd.factorize(column)


def _categories(indices: Codes, categories: Any) -> tuple[Codes, Any]:
    codes, seen = factorize(indices)
    if seen.min() < 0:
        return np.where(indices < 0, -1, codes), seen
    return codes, categories.take(seen)


def _small_whole_numbers(column: Any) -> tuple[Codes, Any] | None:
    low, high = column.min().item(), column.max().item()
    if not (high - low < _SMALL_RANGE and abs(low) < 2**31):  # NaN fails too
        return None
    whole = column.astype(np.intp, copy=False)
    if column.dtype.kind == "f" and not np.array_equal(whole, column):
        return None
    offsets = whole - int(low) if low else whole
    present = np.zeros(int(high - low) + 1, dtype=bool)
    present[offsets[:SAMPLE]] = True
    if not present.all():
        present[offsets] = True
    codes = offsets if present.all() else (present.cumsum() - 1).take(offsets)
    return codes, (np.flatnonzero(present) + int(low)).astype(column.dtype)


def _fixed_width_text(column: Any) -> tuple[Codes, Any] | None:
    """Hash the characters in place: pandas would first make a Python string of every row."""
    characters = np.ascontiguousarray(column).view(np.uint32).reshape(len(column), -1)
    multipliers = np.random.default_rng(0).integers(
        2**32, size=characters.shape[1], dtype=np.uint32
    )
    codes, example = _examples(np.einsum("rc,c->r", characters, multipliers | 1))
    examples = characters[example]
    for start in range(0, len(column), SAMPLE):
        chunk = slice(start, start + SAMPLE)
        if not np.array_equal(examples.take(codes[chunk], axis=0), characters[chunk]):
            return None  # two labels share a hash
    return codes, column[example]


def _shared_objects(column: Any) -> tuple[Codes, Any] | None:
    """Rows mostly refer to a few objects, whose addresses are quicker to compare than they are."""
    if len(set(map(id, column[:SAMPLE]))) > SAMPLE / 10:
        return None
    by_address, example = _examples(np.frombuffer(column.tobytes(), dtype=np.intp))
    codes, distinct = pd.factorize(column[example])
    return codes.take(by_address), distinct


def _examples(keys: Codes) -> tuple[Codes, Codes]:
    """The keys' codes, which count up in order of appearance, and the first row with each."""
    codes, distinct = pd.factorize(keys, size_hint=SAMPLE)
    early = codes[:SAMPLE] if codes[:SAMPLE].max() == len(distinct) - 1 else codes
    return codes, np.searchsorted(np.maximum.accumulate(early), np.arange(len(distinct)))

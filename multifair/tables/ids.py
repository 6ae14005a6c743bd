"""Ids that a program has spoilt. Rows with one id get one draw, so ids must tell people apart."""

import warnings
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from multifair.core.errors import InputError
from multifair.tables.selection import Selection, counted

_MOST_ROWS_PER_ID = 50
_EXPONENT = r"^\s*-?[0-9]([.,][0-9]+)?[eE]\+[0-9]+\s*$"
_MISSING = ["NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"]


class IdCheck:
    """Looks at every id of a column, a batch at a time."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._marks = Counter[str]()

    def checked(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        if not pa.types.is_string(ids.type):
            return ids
        has_plus = any(b"+" in bytes(chunk.buffers()[2] or b"") for chunk in ids.chunks)
        if has_plus and len(found := ids.filter(pc.match_substring_regex(ids, _EXPONENT))):
            raise InputError(
                f"Column {self._name!r} has {found[0].as_py()!r}, an id that was saved as a number "
                "and may be rounded. It would not get that person's decision: export the ids as "
                "text, with every digit; in R, after options(scipen = 99)."
            )
        self._marks.update(ids.filter(pc.is_in(ids, pa.array(_MISSING))).to_pylist())
        for mark, count in self._marks.items():
            if count > 1:  # one could be somebody's id
                raise InputError(
                    f"Column {self._name!r} has {mark!r} in several rows, which would all get one "
                    "draw. Give each its own id, or name that text with --missing."
                )
        return ids


def warn_of_shared_ids(selection: Selection) -> None:
    ids = selection.sample["key"].drop_null().to_pylist()
    if len(ids) > _MOST_ROWS_PER_ID * len(set(ids)):
        warnings.warn(
            f"Column {selection.name('key')!r} has only {counted(len(set(ids)), 'value')} in its "
            f"first {len(ids):,} rows. People who share an id share one draw, which breaks the "
            "constraint: give --id a column that tells them apart.",
            stacklevel=2,
        )

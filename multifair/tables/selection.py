"""The wanted columns of a table as SQL, and what becomes of rows with an empty cell."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce

import pyarrow as pa
import pyarrow.compute as pc

from multifair.core.counts import MAX_CELLS, ColumnNames
from multifair.core.errors import InputError
from multifair.core.labels import joined, listed
from multifair.tables.columns import (
    Wanted,
    matches,
    no_such_column,
    position,
    unpadded,
    with_prefix,
)
from multifair.tables.numbers import decimal_mark, number_sql
from multifair.tables.table import Table, literal

_SAMPLE = 5000
_NAN = {"FLOAT": ["nan", "-nan"], "DOUBLE": ["nan", "-nan"], "JSON": ["NaN"]}
_MAX_TALLY = 2 * MAX_CELLS


class Selection:
    """Reads fields: ``true``, ``pred``, ``group0``, ``score0``, ``weight``, ``key``, ``date``.

    Attributes
    ----------
    at : dict
        The position in the table of each field that was asked for.
    groups, scores : list of str
        The fields of those kinds, in order.
    """

    def __init__(self, table: Table, wanted: Wanted, key_option: str = "--id") -> None:
        self.table = table
        header, file = table.header, table.source.name
        self.groups = [f"group{n}" for n in range(len(wanted.groups))]
        asked = {
            "true": (wanted.true, "--true"),
            "pred": (wanted.pred, "--pred (or --scores)"),
            **{f: (name, "--group") for f, name in zip(self.groups, wanted.groups, strict=True)},
            "weight": (wanted.weight, "--weight"),
            "key": (wanted.key, key_option),
            "date": (wanted.date, "--date"),
        }
        self.at = {
            field: position(header, name, option, file)
            for field, (name, option) in asked.items()
            if name is not None and (field not in wanted.if_present or matches(header, name))
        }
        scores = {f"score{n}": at for n, at in enumerate(self._score_columns(wanted.scores))}
        self.at |= scores
        self.scores = list(scores)
        self._required = [f for f in self.at if not (f == "true" and wanted.partly_labelled)]
        if len({self.at[field] for field in self.groups}) < len(self.groups):
            raise InputError("--group names the same column twice.")

    def _score_columns(self, scores: str | tuple[str, ...]) -> list[int]:
        header, file = self.table.header, self.table.source.name
        if isinstance(scores, tuple) or matches(header, scores):
            names = scores if isinstance(scores, tuple) else (scores,)
            return [position(header, name, "--scores", file) for name in names]
        found = [at for at in with_prefix(header, scores) if at not in self.at.values()]
        if not found:
            raise no_such_column(header, f"that starts with {scores!r}", "--scores", file)
        return found

    def name(self, field: str) -> str:
        return unpadded(self.table.header[self.at[field]])

    @property
    def names(self) -> ColumnNames:
        true, weight = (self.name(f) if f in self.at else None for f in ("true", "weight"))
        predictions = tuple(map(self.name, self.scores or ["pred"]))
        return ColumnNames(true, predictions, tuple(map(self.name, self.groups)), weight)

    @property
    def labels(self) -> list[str]:
        """The fields that hold classes or groups."""
        return [field for field in ("true", "pred", *self.groups) if field in self.at]

    def is_text(self, field: str) -> bool:
        """Whether the format says that the field is text, whatever it looks like."""
        return self.table.types[self.at[field]] == "VARCHAR"

    @cached_property
    def sample(self) -> pa.Table:
        """The first rows' labels and numbers, as text."""
        texts = ", ".join(f'{self._text(field)} AS "{field}"' for field in self.at)
        return self.table.fetch(f"SELECT {texts} FROM {self._rows} LIMIT {_SAMPLE}")

    def batches(self, whole_rows: bool = False) -> Iterator[pa.Table]:
        """The complete rows, in order; with ``whole_rows``, the table's own columns come first."""
        fields = ", ".join(f'{self._sql(field)} AS "{field}"' for field in self.at)
        sql = f"SELECT {'*, ' * whole_rows}{fields} FROM {self._rows}"
        for batch in self.table.batches(sql, len(self.at) + whole_rows * len(self.table.header)):
            if len(batch := self._complete(batch, self._required)):
                yield batch

    def tally(self, meanwhile: Callable[[], object] | None = None) -> pa.Table:
        """Each combination of labels, with its ``rows``, ``weight`` and ``squares``."""
        rows = self._rows
        others = [field for field in self._required if field not in [*self.labels, "weight"]]
        if others and self.table.source.drop_incomplete:  # `batches` will drop and count these
            filled = " AND ".join(f"{self._text(field)} IS NOT NULL" for field in others)
            rows = f"(FROM {rows}) WHERE {filled}"
        weight = self._sql("weight") if "weight" in self.at else None
        sums = f"sum({weight}) AS weight, sum(pow({weight}, 2)) AS squares, sign({weight})"
        # Cells are tidied after they are grouped, which makes this nearly a bare GROUP BY.
        totals = (
            f"SELECT {', '.join({f'c{self.at[field]}' for field in self.labels})}, "
            f"count(*) AS rows{f', {sums}' if weight else ''} FROM {rows} GROUP BY ALL"
        )
        fields = ", ".join(f'{self._text(field)} AS "{field}"' for field in self.labels)
        numbers = "weight, squares" if weight else "rows AS weight, rows AS squares"
        cells = self.table.fetch(
            f"SELECT {fields}, rows, {numbers} FROM ({totals}) LIMIT {_MAX_TALLY}", meanwhile
        )
        if len(cells) == _MAX_TALLY:
            names = joined([repr(self.name(field)) for field in self.labels])
            raise InputError(f"{names} have over {_MAX_TALLY:,} combinations. Is one an id?")
        cells = self._complete(cells, [*self.labels, "weight"])
        return cells.filter(pc.greater(cells["weight"], 0))

    @property
    def _rows(self) -> str:
        """The table, without the copies of its header that joining files leaves."""
        header, types = self.table.header, self.table.types
        # Under a header of numbers, a real row could read the same.
        if any(types[at] or not any(map(str.isalpha, header[at])) for at in self.at.values()):
            return self.table.scan
        # A copy's first cell may start with a byte order mark.
        cells = {at: f"c{at}" if at else "ltrim(c0, chr(65279))" for at in self.at.values()}
        differs = [f"{cells[at]} IS DISTINCT FROM {literal(header[at])}" for at in cells]
        return f"{self.table.scan} WHERE {' OR '.join(reversed(differs))}"

    def _sql(self, field: str) -> str:
        at = self.at[field]
        if field == "weight" or field in self.scores:
            return self._number(field)
        if field == "date" and at in dict(self.table.times):
            return f"c{at}"
        if field == "date" and (date_format := self.table.source.date_format):
            advice = f", unlike --date-format {date_format!r} (%d is day, %m month, %Y year)."
            date = f"try_strptime({self._text(field)}, {literal(date_format)})"
            return self._or_refusal(field, date, advice)
        if field != "key":
            return self._text(field)
        # An id keeps its type and padding, to be hashed just as Python would hash it.
        return f"CASE WHEN {self._text(field)} IS NOT NULL THEN c{at} END"

    def _text(self, field: str) -> str:
        """SQL for a cell's text without its padding; NULL if it is missing."""
        at = self.at[field]
        missing = [*self.table.source.missing, *_NAN.get(str(self.table.types[at]), [])]
        text = f"trim(c{at}::VARCHAR)"
        if str(self.table.types[at]).startswith("TIMESTAMP"):  # a date, as Python's labels have it
            text = f"regexp_replace({text}, ' 00:00:00$', '')"
        return (
            f"CASE WHEN {text} NOT IN ({', '.join(map(literal, ['', *missing]))}) THEN {text} END"
        )

    def _number(self, field: str) -> str:
        at, name = self.at[field], self.name(field)
        if self.table.types[at] in (None, "VARCHAR", "JSON"):
            mark = decimal_mark(self.sample[field].drop_null().to_pylist(), name, self.table)
            value = number_sql(f"c{at}", mark, self.table.separator)
        else:
            value = f"try_cast(c{at} AS DOUBLE)"
        if self.table.source.missing:
            value = f"CASE WHEN {self._text(field)} IS NOT NULL THEN {value} END"
        lowest, kind = (
            ("0", "a weight of 0 or more") if field == "weight" else ("-1e100", "a number")
        )
        valid = f"CASE WHEN {value} BETWEEN {lowest} AND 1e100 THEN {value} END"
        advice = f", which is not {kind}. Mend it, or see --missing and --decimal."
        return self._or_refusal(field, valid, advice)

    def _or_refusal(self, field: str, value: str, advice: str) -> str:
        """SQL for ``value``, which fails and shows the cell if that is filled in but gives none."""
        text, start = self._text(field), literal(f"Column {self.name(field)!r} has '")
        refusal = f"error({start} || left({text}, 60) || '''' || {literal(advice)})"
        return f"coalesce({value}, CASE WHEN {text} IS NOT NULL THEN {refusal} END)"

    def _complete(self, rows: pa.Table, fields: Sequence[str]) -> pa.Table:
        holed = [rows[field].is_valid() for field in fields if rows[field].null_count]
        if not holed:
            return rows
        if self._refusal:
            raise self._refusal
        return rows.filter(reduce(pc.and_, holed))

    @cached_property
    def _refusal(self) -> InputError | None:
        """Count the empty cells of the whole table, once; report the rows that will be left out."""
        cells = ", ".join(f"c{at}::VARCHAR" for at in range(len(self.table.header)))
        used = ", ".join({f"c{at}" for at in self.at.values()})
        empty = {self.name(field): f"{self._text(field)} IS NULL" for field in self._required}
        totals = ", ".join(f"count(*) FILTER (NOT blank AND {test})" for test in empty.values())
        found = self.table.fetch(
            f"SELECT count(*) FILTER (blank), count(*) FILTER (NOT blank), {totals} FROM ("
            f"SELECT {used}, trim(concat({cells})) = '' AS blank FROM {self._rows}"
            f") WHERE {' OR '.join(empty.values())}"
        )
        blank, incomplete, *counts = (column[0].as_py() for column in found.columns)
        where = joined(
            [
                f"column {name!r} has {counted(count, 'empty cell')}"
                for name, count in zip(empty, counts, strict=True)
                if count
            ]
        )
        if self.table.source.missing:
            where += f", counting {listed(self.table.source.missing)}"
        if incomplete and not self.table.source.drop_incomplete:
            return InputError(
                f"{self.table.source.name}: {where}. Fill in what is missing, or leave out "
                f"{counted(incomplete, 'row')} with --drop-incomplete."
            )
        if incomplete:
            warnings.warn(
                f"Dropped {counted(incomplete, 'incomplete row')}: {where}.", stacklevel=2
            )
        if blank:
            warnings.warn(
                f"Skipped {counted(blank, 'row')} with nothing in any cell.", stacklevel=2
            )
        return None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

"""Several files as one table: columns are matched by name, and partitions become columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.tables.columns import plain
from multifair.tables.locating import partitions
from multifair.tables.table import literal

_INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}
_UNTYPED = '"NULL"'  # a Parquet column that was written with nothing in it


@dataclass(frozen=True)
class Column:
    """``type`` is the SQL type, or None where the format has only text."""

    name: str
    type: str | None
    sql: str


@dataclass(frozen=True)
class Part:
    """Files that follow one another and are laid out alike. ``reader`` is SQL for their rows."""

    paths: list[Path]
    reader: str
    columns: list[Column]


def part_of(
    paths: list[Path], reader: str, header: Sequence[str], types: Sequence[str | None] = ()
) -> Part:
    kinds = types or [None] * len(header)
    columns = [Column(name, kinds[at], f"c{at}") for at, name in enumerate(header)]
    return Part(paths, _numbered(reader, len(header)), columns)


def joined_parts(
    parts: list[Part], location: str
) -> tuple[str, tuple[str, ...], tuple[str | None, ...]]:
    """SQL for all the rows in order, with the header and the types.

    A column that a part lacks is empty there. One whose type differs between parts becomes text,
    since a common type could round it.
    """
    parts = [_with_partitions(part, location) for part in parts]
    keyed = _keyed(parts)
    header, types = [], []
    cells: list[list[str]] = [[] for _ in parts]
    for key in dict.fromkeys(key for columns in keyed for key in columns):
        found = [columns[key] for columns in keyed if key in columns]
        kinds = {column.type for column in found} - {_UNTYPED} or {_UNTYPED}
        kinds = {"BIGINT"} if len(kinds) > 1 and kinds <= _INTEGERS else kinds
        cast = "::VARCHAR" * (len(kinds) > 1)
        header.append(found[0].name)
        types.append(None if cast else kinds.pop())
        for selected, columns in zip(cells, keyed, strict=True):
            selected.append(f"({columns[key].sql}){cast}" if key in columns else "NULL")
    rows = " UNION ALL ".join(
        f"SELECT {', '.join(selected)} FROM {part.reader}"
        for selected, part in zip(cells, parts, strict=True)
    )
    return _numbered(f"({rows})", len(header)), tuple(header), tuple(types)


def _keyed(parts: list[Part]) -> list[dict[tuple[str, int], Column]]:
    """Each part's columns by loose name; by exact name and turn, where a file repeats one."""
    tallies = (Counter(plain(column.name) for column in part.columns) for part in parts)
    repeated = {name for tally in tallies for name, count in tally.items() if count > 1}
    keyed: list[dict[tuple[str, int], Column]] = []
    for part in parts:
        turns = Counter[str]()
        keyed.append({})
        for column in part.columns:
            name = column.name if plain(column.name) in repeated else plain(column.name)
            turns[name] += 1
            keyed[-1][name, turns[name]] = column
    return keyed


def refuse_other_columns(parts: list[Part]) -> None:
    first, *others = _keyed(parts)
    for part, columns in zip(parts[1:], others, strict=True):
        odd = [c.name for key, c in (first | columns).items() if (key in first) != (key in columns)]
        if odd:
            raise InputError(
                f"{parts[0].paths[0]} and {part.paths[0]} have different headers: only one has "
                f"{listed(odd)}. Give both the same columns, or name a pattern that leaves one out."
            )


def _with_partitions(part: Part, location: str) -> Part:
    """A folder's name never takes the place of a column that the files hold."""
    by_file = [partitions(path, location) for path in part.paths]
    held = {plain(column.name) for column in part.columns}
    added = []
    for name in dict.fromkeys(name for values in by_file for name in values):
        if plain(name) not in held:
            texts = ", ".join(literal(values.get(name)) for values in by_file)
            added.append(Column(name, None, f"([{texts}]::VARCHAR[])[file_index::BIGINT + 1]"))
    return replace(part, columns=part.columns + added)


def _numbered(reader: str, width: int) -> str:
    return f"{reader} AS file({', '.join(f'c{at}' for at in range(width))})"

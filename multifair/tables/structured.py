"""Parquet and JSON, whose files name their own columns and say what type each is."""

import shutil
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.tables.delimited import file_list, open_text
from multifair.tables.joining import Column, Part, part_of
from multifair.tables.table import JSON_ADVICE, Source, literal

_MOST_DIGITS = 38  # DuckDB rounds a longer decimal to a float


def parquet_parts(
    paths: list[Path], connection: duckdb.DuckDBPyConnection
) -> tuple[list[Part], dict[str, pa.DataType]]:
    """The parts, and the types of the zoned times and durations on which they agree."""
    connection.execute("SET GLOBAL TimeZone = 'UTC'")  # so that no machine reads its own dates
    parts = []
    kinds: dict[str, set[pa.DataType]] = {}
    for (fields, indexes), alike in groupby(paths, _parquet_layout):
        files = list(alike)
        reader = f"read_parquet({file_list(files)}, hive_partitioning = false)"
        # Not DuckDB's names: it renames a column that differs from another only in case.
        part = part_of(files, reader, [f.name for f in fields], _described(reader, connection)[1])
        columns = [_unrounded(c, f.type) for c, f in zip(part.columns, fields, strict=True)]
        parts.append(replace(part, columns=indexes + columns))
        for field in fields:
            kinds.setdefault(field.name, set()).add(field.type)
    agreed = {name: found.pop() for name, found in kinds.items() if len(found) == 1}
    times = {n: k for n, k in agreed.items() if pa.types.is_duration(k) or getattr(k, "tz", None)}
    return parts, times


def _parquet_layout(path: Path) -> tuple[list[Any], list[Column]]:
    """The fields, and any named index that pandas stored as a range and not as a column."""
    from pyarrow import parquet

    try:
        schema = parquet.read_schema(path)
    except pa.ArrowException as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return list(schema), [
        Column(str(i["name"]), "BIGINT", f"{int(i['start'])} + {int(i['step'])} * file_row_number")
        for i in (schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(i, dict) and i["name"] not in (None, *schema.names)
    ]


def _unrounded(column: Column, stored: pa.DataType) -> Column:
    if not pa.types.is_decimal(stored) or stored.precision <= _MOST_DIGITS:
        return column
    refusal = f"Column {column.name!r} has decimals of over {_MOST_DIGITS} digits. Save it as text."
    sql = f"CASE WHEN {column.sql} IS NOT NULL THEN error({literal(refusal)})::DOUBLE END"
    return replace(column, sql=sql)


def json_copy(path: Path, source: Source, copy: Path) -> Path:
    """The text as DuckDB takes it: UTF-8, with no byte order mark."""
    with open_text(path, source) as text, copy.open("w", encoding="utf-8", newline="") as written:
        written.write(text.read(1).removeprefix("\ufeff"))
        shutil.copyfileobj(text, written)
    return copy


def json_part(readable: dict[Path, Path], name: str, connection: duckdb.DuckDBPyConnection) -> Part:
    """``readable`` has the file to scan for each of the user's."""
    files = f"{file_list(readable.values())}, hive_partitioning = false"
    header, types = _described(
        f"read_json({files}, records = true, sample_size = -1, union_by_name = true, "
        "maximum_depth = 2, map_inference_threshold = -1, field_appearance_threshold = 0)",
        connection,
    )
    if all(kind.startswith(("STRUCT", "MAP")) or kind.endswith("[]") for kind in types):
        raise InputError(f"{name} {JSON_ADVICE}")
    keys = f"SELECT DISTINCT unnest(json_keys(json)) FROM read_json_objects({files})"
    # DuckDB takes two such keys for one, and would leave the cells of the second empty.
    if lost := sorted({key for (key,) in connection.execute(keys).fetchall()} - set(header)):
        alike = [key for key in header if key.lower() == lost[0].lower()]
        raise InputError(
            f"{name} has the keys {listed([*alike, lost[0]])}, which differ only in case. "
            "Spell them alike if they are one, or rename one if they are two."
        )
    # As text, because DuckDB would rewrite strings that look like dates.
    columns = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in header)
    reader = f"read_json({files}, records = true, columns = {{{columns}}})"
    declared = [kind if kind == "VARCHAR" else "JSON" for kind in types]
    return part_of(list(readable), reader, header, declared)


def _described(reader: str, connection: duckdb.DuckDBPyConnection) -> tuple[list[str], list[str]]:
    columns = connection.execute(f"DESCRIBE FROM {reader}").fetchall()
    return [column[0] for column in columns], [column[1] for column in columns]

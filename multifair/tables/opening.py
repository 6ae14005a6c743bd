"""From a path to an open `Table`: scan its files by their format, and join them."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from multifair.core.errors import InputError
from multifair.tables.columns import Wanted
from multifair.tables.delimited import csv_part, layout_of, quick_copy, tidy_copy
from multifair.tables.joining import joined_parts, refuse_other_columns
from multifair.tables.locating import files_at, stored_format
from multifair.tables.structured import json_copy, json_part, parquet_parts
from multifair.tables.table import Source, Table, connect, plain_errors

MAX_COLUMNS = 10_000
MAX_TIDIED_BYTES = 10_000_000
"""Tidying text takes several times as long as counting its rows, so large text is not tidied."""


@contextmanager
def open_table(source: Source, wanted: Wanted) -> Iterator[Table]:
    with TemporaryDirectory(prefix="multifair-") as folder, connect(Path(folder)) as connection:
        with plain_errors(source):
            table = _table(source, wanted, connection, Path(folder))
        if len(table.header) > MAX_COLUMNS:
            raise InputError(
                f"{source.name} has {len(table.header):,} columns; the limit is {MAX_COLUMNS:,}."
            )
        yield table


def _table(
    source: Source, wanted: Wanted, connection: duckdb.DuckDBPyConnection, scratch: Path
) -> Table:
    paths = [] if source.path == "-" else files_at(source.path)
    if not paths or not paths[0].is_file():
        paths = [_spooled(paths[0] if paths else None, scratch / "piped")]
    paths = [path for path in paths if path.stat().st_size]  # Spark writes empty parts
    kind = _common_format(paths, source)
    if kind == "Parquet":
        parts, kinds = parquet_parts(paths, connection)
        scan, header, types = joined_parts(parts, source.path)
        times = tuple((at, kinds[name]) for at, name in enumerate(header) if name in kinds)
        return Table(source, connection, scan, header, types, times=times)
    if kind == "workbook":
        from multifair.tables.workbook import copy_sheet

        header, errors = copy_sheet(paths[0], source, wanted, scratch / "sheet.csv")
        part = csv_part({paths[0]: scratch / "sheet.csv"}, header, ",")
        source = replace(source, missing=(*source.missing, *errors))
        return Table(source, connection, *joined_parts([part], source.path))
    is_large = sum(path.stat().st_size for path in paths) > MAX_TIDIED_BYTES
    copies = {path: scratch / f"{at}.copy" for at, path in enumerate(paths)}
    if kind == "CSV":
        return _delimited(copies, is_large, source, wanted, connection)
    readable = {
        path: path
        if is_large and _is_direct(path, source)
        else json_copy(path, source, copies[path])
        for path in paths
    }
    origins = _origins(readable, source)
    with plain_errors(source, origins):
        part = json_part(readable, source.name, connection)
    return Table(source, connection, *joined_parts([part], source.path), origins=origins)


def _common_format(paths: list[Path], source: Source) -> str:
    if not paths:
        raise InputError(f"{source.name} is empty.")
    kind = stored_format(paths[0])
    if kind == "archive":
        raise InputError(f"Cannot read {paths[0]} while it is packed. Unpack it, or use gzip.")
    for path in paths[1:]:
        if stored_format(path) != kind or kind == "workbook":
            raise InputError(
                f"{paths[0]} and {path} cannot be read as one table. "
                "Name one file, or a pattern such as 'folder/*.parquet'."
            )
    return kind


def _is_direct(path: Path, source: Source) -> bool:
    """Whether DuckDB can decode a file itself."""
    return source.encoding == "utf-8" and path.suffix != ".GZ"


def _delimited(
    copies: dict[Path, Path],
    is_large: bool,
    source: Source,
    wanted: Wanted,
    connection: duckdb.DuckDBPyConnection,
) -> Table:
    layouts = {path: layout_of(path, source, wanted) for path in copies}
    readable = {path: path for path in copies}
    for path, layout in layouts.items():
        if not is_large:
            readable[path] = tidy_copy(path, source, layout, copies[path])
        elif layout.lines > 1 or not _is_direct(path, source):
            readable[path] = quick_copy(path, source, layout, copies[path])
    runs = groupby(layouts, lambda path: (layouts[path].header, layouts[path].separator))
    parts = [csv_part({path: readable[path] for path in run}, *form) for form, run in runs]
    refuse_other_columns(parts)
    first, rows = next(iter(layouts.values())), joined_parts(parts, source.path)
    origins = _origins(readable, source)
    return Table(source, connection, *rows, first.separator, first.has_bom, origins=origins)


def _origins(readable: dict[Path, Path], source: Source) -> dict[str, str]:
    return {str(scanned.absolute()): source.name_of(path) for path, scanned in readable.items()}


def _spooled(pipe: Path | None, copy: Path) -> Path:
    """A pipe can be read only once, so its bytes go to disk."""
    if pipe is None and sys.stdin.isatty():
        raise InputError("Standard input is a terminal. Pipe a table in, or name a file.")
    with (
        pipe.open("rb") if pipe else nullcontext(sys.stdin.buffer) as stream,
        copy.open("wb") as written,
    ):
        shutil.copyfileobj(stream, written)
    return copy

"""From a path to an open `Table`: find the files, and scan them by their format."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.tables import delimited
from multifair.tables.columns import Wanted
from multifair.tables.delimited import file_list
from multifair.tables.table import JSON_ADVICE, Source, Table, connect, literal, plain_errors

MAX_COLUMNS = 10_000
_FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".parq"], "Parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "JSON"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"], "workbook"),
    **dict.fromkeys([".zip", ".bz2", ".xz", ".zst", ".lz4", ".7z", ".tar"], "archive"),
}


def format_of(path: Path) -> str:
    name = path.name.lower().removesuffix(".gz")
    return _FORMATS.get(Path(name).suffix, "CSV")


def _stored_format(path: Path) -> str:
    """Parquet goes by many names, and warehouses give it no ending at all."""
    with path.open("rb") as file:
        return "Parquet" if path.suffix != ".csv" and file.read(4) == b"PAR1" else format_of(path)


def files_at(location: str) -> list[Path]:
    """The file, the files in a folder, or those that a pattern matches."""
    path = Path(location).expanduser()
    if location and path.exists():
        found = [path]
    else:
        found = [
            Path(name) for name in sorted(glob.glob(os.path.expanduser(location), recursive=True))
        ]
    files = [file for each in found for file in (_inside(each) if each.is_dir() else [each])]
    if not files:
        raise InputError(f"There is no file {'in' if found else 'at'} {location or repr('')}.")
    return list(dict.fromkeys(files))


def _inside(folder: Path) -> list[Path]:
    """Spark and the like leave markers beside the data, in names that start with _ or a dot."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    ]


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
    kind = _stored_format(paths[0])
    if kind == "archive":
        raise InputError(f"Cannot read {paths[0]} while it is packed. Unpack it, or use gzip.")
    for path in paths[1:]:
        if _stored_format(path) != kind or kind == "workbook":
            raise InputError(
                f"{paths[0]} and {path} cannot be read as one table. "
                "Name one file, or a pattern such as 'folder/*.parquet'."
            )
    if kind == "Parquet":
        return _parquet(paths, source, connection)
    if kind == "JSON":
        copies = [_plain_json(p, source, scratch / f"{at}.json") for at, p in enumerate(paths)]
        return _json(copies, source, connection)
    if kind == "workbook":
        from multifair.tables.workbook import copy_sheet

        header = copy_sheet(paths[0], source, wanted, scratch / "sheet.csv")
        scan = delimited.csv_sql([scratch / "sheet.csv"], len(header), ",")
        return Table(source, connection, scan, header, (None,) * len(header))
    scan, layout = delimited.scan(paths, source, wanted, scratch)
    types = (None,) * len(layout.header)
    return Table(source, connection, scan, layout.header, types, layout.separator, layout.has_bom)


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


def _parquet(paths: list[Path], source: Source, connection: duckdb.DuckDBPyConnection) -> Table:
    from pyarrow import parquet

    connection.execute("SET GLOBAL TimeZone = 'UTC'")  # so that no machine reads its own dates
    partitioned = not Path(source.path).expanduser().is_file()
    reader = f"read_parquet({file_list(paths)}, union_by_name = true, " + (
        "hive_types_autocast = false)" if partitioned else "hive_partitioning = false)"
    )
    names, types = _described(reader, connection)
    # DuckDB renames a column whose name differs from another's only in case.
    stored = parquet.read_schema(paths[0])
    header = (*stored.names, *names[len(stored) :])
    times = tuple(
        (at, kind)
        for at, kind in enumerate(stored.types)
        if pa.types.is_duration(kind) or getattr(kind, "tz", None)
    )
    if times and not all(parquet.read_schema(path).equals(stored) for path in paths[1:]):
        times = ()
    in_path = {part.partition("=")[0] for part in paths[0].parent.parts if "=" in part}
    declared = tuple(None if n in in_path else t for n, t in zip(header, types, strict=True))
    return Table(source, connection, _numbered(reader, len(header)), header, declared, times=times)


def _plain_json(path: Path, source: Source, copy: Path) -> Path:
    """DuckDB takes only UTF-8, with no byte order mark."""
    with delimited.open_text(path, source) as text:
        first = text.read(1)
        if first != "\ufeff" and source.encoding == "utf-8":
            return path
        with copy.open("w", encoding="utf-8", newline="") as written:
            written.write(first.removeprefix("\ufeff"))
            shutil.copyfileobj(text, written)
    return copy


def _json(paths: list[Path], source: Source, connection: duckdb.DuckDBPyConnection) -> Table:
    if not any(path.stat().st_size for path in paths):
        raise InputError(f"{source.name} is empty.")
    files = f"{file_list(paths)}, records = true, hive_partitioning = false"
    header, types = _described(
        f"read_json({files}, sample_size = -1, union_by_name = true, maximum_depth = 2, "
        "map_inference_threshold = -1, field_appearance_threshold = 0)",
        connection,
    )
    if all(kind.startswith(("STRUCT", "MAP")) or kind.endswith("[]") for kind in types):
        raise InputError(f"{source.name} {JSON_ADVICE}")
    keys = f"SELECT DISTINCT unnest(json_keys(json)) FROM read_json_objects({file_list(paths)})"
    # DuckDB takes two such keys for one, and would leave the cells of the second empty.
    if lost := sorted({key for (key,) in connection.execute(keys).fetchall()} - set(header)):
        alike = [name for name in header if name.lower() == lost[0].lower()]
        raise InputError(
            f"{source.name} has the keys {listed([*alike, lost[0]])}, which differ only in case. "
            "Spell them alike if they are one, or rename one if they are two."
        )
    # As text, because DuckDB would rewrite strings that look like dates.
    columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in header)
    scan = _numbered(f"read_json({files}, columns = {{{columns}}})", len(header))
    declared = tuple(kind if kind == "VARCHAR" else None for kind in types)
    return Table(source, connection, scan, header, declared)


def _described(
    reader: str, connection: duckdb.DuckDBPyConnection
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    columns = connection.execute(f"DESCRIBE FROM {reader}").fetchall()
    return tuple(column[0] for column in columns), tuple(column[1] for column in columns)


def _numbered(reader: str, width: int) -> str:
    return f"{reader} AS file({', '.join(f'c{at}' for at in range(width))})"

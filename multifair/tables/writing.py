"""Write a table batch by batch, as CSV, TSV or Parquet. A file appears whole or not at all."""

import csv
import gzip
import io
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa

from multifair.core.atomic import replacing
from multifair.core.errors import InputError
from multifair.tables.locating import format_of
from multifair.tables.table import Table


def write_table(
    output: str, header: Sequence[str], schema: pa.Schema, batches: Iterable[pa.Table], like: Table
) -> None:
    """``output`` is a path, or ``-`` for standard output. Text is written as ``like`` was."""
    if output == "-":
        sys.stdout.flush()
        _write_text(sys.stdout.buffer, header, batches, like.separator, like)
        sys.stdout.buffer.flush()
        return
    name, kind = output.lower(), format_of(Path(output))
    if kind not in ("CSV", "Parquet"):
        raise InputError(f"Cannot write {output}. End its name in .csv, .tsv, .csv.gz or .parquet.")
    with replacing(output) as temporary, temporary.open("ab") as file:
        if kind == "Parquet":
            _write_parquet(file, header, schema, batches, like)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
                _write_text(packed, header, batches, _separator(name[:-3], like), like)
        else:
            _write_text(file, header, batches, _separator(name, like), like)


def _separator(name: str, like: Table) -> str:
    if name.endswith(".tsv"):
        return "\t"
    return "," if name.endswith(".csv") and like.separator == "\t" else like.separator


def _write_text(
    file: Any, header: Sequence[str], batches: Iterable[pa.Table], separator: str, like: Table
) -> None:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(header)
    # Excel needs the byte order mark back, or it misreads UTF-8.
    pending = ("\ufeff" * like.has_bom + line.getvalue().removesuffix("\r\n") + "\n").encode()
    with TemporaryDirectory(prefix="multifair-") as folder, like.connection.cursor() as cursor:
        cursor.execute("SET enable_progress_bar = false")  # it would print among the rows
        part = Path(folder) / "part.csv"
        for batch in batches:
            # Unlike Arrow's writer, DuckDB's quotes only the cells that need it.
            try:
                cursor.from_arrow(batch).write_csv(str(part), header=False, sep=separator)
            except duckdb.IOException as error:
                raise OSError(str(error)) from error
            file.write(pending)
            pending = b""
            with part.open("rb") as text:
                shutil.copyfileobj(text, file)
            part.unlink()
    file.write(pending)


def _write_parquet(
    file: Any, header: Sequence[str], schema: pa.Schema, batches: Iterable[pa.Table], like: Table
) -> None:
    from pyarrow import parquet

    for at, kind in like.times:
        schema = schema.set(at, schema.field(at).with_type(kind))
    named = pa.schema(field.with_name(name) for field, name in zip(schema, header, strict=True))
    with parquet.ParquetWriter(file, named) as writer:
        for batch in batches:
            writer.write_table(batch.cast(schema).rename_columns(list(header)))

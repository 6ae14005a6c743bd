"""An open table, whatever its format: queries that stream, show progress and fail plainly."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from multifair.core.display import progress_bar
from multifair.core.errors import InputError
from multifair.tables.locating import is_one_file

BATCH_CELLS = 1_000_000
_MOST_THREADS = 8  # each holds buffers, so memory would otherwise grow with the machine
ENCODING_ADVICE = (
    "Name its encoding with --encoding, such as cp1252, latin-1 or utf-16. If it is not text, "
    "save it as .csv, .csv.gz, .xlsx or .parquet, with that ending."
)
LONG_ROW = "is over the limit of 2 MB for a row. Check that its quotes close."
JSON_ADVICE = (
    "does not have one JSON object for each row. Save it as JSON Lines or one array of objects; in "
    "pandas, with orient='records'."
)


@dataclass(frozen=True)
class Source:
    """Where a table is, and how to read it: the file options of the command line."""

    path: str
    separator: str | None = None
    encoding: str = "utf-8"
    skip: int = 0
    sheet: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    drop_incomplete: bool = False

    @property
    def name(self) -> str:
        return "Standard input" if self.path == "-" else self.path

    def name_of(self, path: Path) -> str:
        """What to call one of its files in a message."""
        return self.name if is_one_file(self.path) else str(path)


@dataclass(frozen=True)
class Table:
    """Rows for DuckDB to scan.

    Attributes
    ----------
    scan : str
        SQL whose columns are ``c0``, ``c1`` and so on. Users' text enters only by `literal`.
    header : tuple of str
        The columns' names, as written.
    types : tuple
        Each column's SQL type, or None where the format has only text.
    separator, has_bom
        How delimited text was written, so that its output can be written alike.
    times : tuple
        Positions and Arrow types of Parquet's zoned times and durations, which DuckDB forgets.
    origins : dict
        The user's name for each file or copy that is scanned.
    """

    source: Source
    connection: duckdb.DuckDBPyConnection
    scan: str
    header: tuple[str, ...]
    types: tuple[str | None, ...]
    separator: str = ","
    has_bom: bool = False
    times: tuple[tuple[int, pa.DataType], ...] = ()
    origins: dict[str, str] = field(default_factory=dict)

    def fetch(self, sql: str, meanwhile: Callable[[], object] | None = None) -> pa.Table:
        """A query's whole result. This thread stays free for ``meanwhile``, and for a Ctrl-C."""
        with self._cursor() as cursor, ThreadPoolExecutor(1) as pool:
            result = pool.submit(lambda: cursor.sql(sql).to_arrow_table())
            try:
                if meanwhile:
                    meanwhile()
                with progress_bar(None, True, "percent", 100) as bar:
                    while wait([result], timeout=0.1).not_done:
                        bar.update(max(int(cursor.query_progress()) - bar.n, 0))
            finally:
                cursor.interrupt()
            return result.result()

    def batches(self, sql: str, width: int) -> Iterator[pa.Table]:
        """A query's result in order, a few rows at a time."""
        with self._cursor() as cursor, progress_bar(None, True, "rows") as bar:
            for batch in cursor.sql(sql).to_arrow_reader(max(BATCH_CELLS // width, 1)):
                yield pa.Table.from_batches([batch])
                bar.update(len(batch))

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with plain_errors(self.source, self.origins), self.connection.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            yield cursor


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(scratch),
    }
    connection = duckdb.connect(config=config)
    [(threads,)] = connection.execute("SELECT current_setting('threads')").fetchall()
    return connection.execute(f"SET threads = {min(threads, _MOST_THREADS)}")


def literal(value: Any) -> str:
    """A text, None, or a list of texts, as SQL."""
    if value is None or isinstance(value, str):
        return str(duckdb.ConstantExpression(value))
    return f"[{', '.join(literal(str(item)) for item in value)}]"


@contextmanager
def plain_errors(source: Source, origins: dict[str, str] | None = None) -> Iterator[None]:
    """DuckDB's advice names options that would drop rows, so say only what is wrong."""
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        message, name = str(error), source.name
        for scanned, origin in (origins or {}).items():
            if scanned in message:
                message, name = message.replace(scanned, origin), origin
        raise InputError(_explained(message, name)) from error


def _explained(message: str, name: str) -> str:
    line = re.search(r"CSV Error on Line: (\d+)", message)
    place = f"Line {line[1]} of {name}" if line else name
    if fields := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        count = "more" if int(fields[2]) > int(fields[1]) else "fewer"
        advice = "Mend that row, or remove it if it is a note or a total."
        if count == "more" and line and line[1] == "2":
            advice = "Give every column a heading, row names too, as R's write.csv does."
        return f"{place} has {count} cells than the header's {fields[1]}. {advice}"
    if "Invalid unicode" in message:
        return f"{place} is not UTF-8. {ENCODING_ADVICE}"
    if "unterminated quote" in message:
        return (
            f"{place} has a quote that does not close its cell. "
            'Inside quotes, write " as "", not as \\".'
        )
    if "Maximum line size" in message:
        return f"{place} {LONG_ROW}"
    if "state machine" in message:
        return (
            f"{name} mixes kinds of line ending (CR LF, LF or CR), which only a small file may do. "
            "Give it one kind, as dos2unix does. If it has one, look for a stray quote."
        )
    if "expected records" in message:
        return f"{name} {JSON_ADVICE} A large array must have no byte order mark."
    cause = message.strip().splitlines()[0].split(" Error: ", 1)[-1]
    cause = cause.removesuffix(", try ignore_errors=true").rstrip(". ")
    return f"{cause}." if cause.startswith("Column ") else f"Cannot read {name}: {cause}."

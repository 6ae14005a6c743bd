"""CSV and TSV. The header is the first line that names the wanted columns.

DuckDB's own sniffer is not used: a ragged row can make it skip every row above.
"""

import csv
import glob
import io
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.tables.columns import Wanted
from multifair.tables.table import ENCODING_ADVICE, Source, literal

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 100
_HEAD_CHARACTERS = 500_000


@dataclass(frozen=True)
class Layout:
    """``lines`` runs to the end of the header. ``ending`` is None if the first rows are untidy."""

    header: tuple[str, ...]
    separator: str
    lines: int
    ending: str | None
    has_bom: bool


def header_row(rows: Iterable[Sequence[str]], wanted: Wanted) -> tuple[tuple[int, int, int], int]:
    """How surely the rows hold a header, as a key to compare, and which row that is."""
    best = (0, 0, 0), 0
    for at, row in enumerate(islice(rows, MAX_TITLE_ROWS + 1)):
        named, filled = wanted.named_in(row), sum(bool(cell.strip()) for cell in row)
        if named >= 2 and filled >= 2:
            return (2, -at, named), at
        if (named, filled, -at) > best[0]:
            best = (min(named, 1), filled, -at), at
    return best


def refuse_rows_above(rows: Sequence[Sequence[str]], wanted: Wanted, source: Source) -> None:
    """``rows`` end with the header. Sorting a whole file can put real rows above it."""
    *above, header = rows
    used = [at for at, name in enumerate(header) if wanted.named_in([name])]
    for row in above:
        if len(used) > 1 and len(row) == len(header) and all(row[at].strip() for at in used):
            raise InputError(
                f"{source.name} has {listed(row, 4)} above its header, which could be a row of "
                f"data. Move the header to the top, or give --skip {source.skip + len(above)}."
            )


def layout_of(path: Path, source: Source, wanted: Wanted) -> Layout:
    with open_text(path, source) as text:
        for _ in range(source.skip):
            if not text.readline():
                break
        head = text.read(_HEAD_CHARACTERS)
    if "\0" in head:
        raise InputError(
            f"{source.name} has NUL bytes: it is not {source.encoding} text. {ENCODING_ADVICE}"
        )
    lines = io.StringIO(head.removeprefix("\ufeff"), newline="").readlines()
    if len(head) == _HEAD_CHARACTERS:
        lines.pop()  # it may be cut short
    if not any(line.strip() for line in lines):
        raise InputError(f"{source.name} has no header line: it is empty, or not a table.")
    found = {
        separator: header_row((row for row, _ in _records(lines, separator)), wanted)
        for separator in source.separator or SEPARATORS
    }
    separator = max(found, key=lambda each: found[each][0])
    records, at = list(_records(lines, separator)), found[separator][1]
    if not records:
        raise InputError(f"{source.name} has a quote that does not close near its start.")
    refuse_rows_above([row for row, _ in records[: at + 1]], wanted, source)
    records = records[at:]
    ends = (lines[end - 1] for _, end in records)
    endings = {line[len(line.rstrip("\r\n")) :] for line in ends} - {""}
    is_tidy = len(endings) == 1 and not any(_is_spaces(row) for row, _ in records)
    ending = endings.pop() if is_tidy else None
    header, end = records[0]
    return Layout(tuple(header), separator, source.skip + end, ending, head[0] == "\ufeff")


def _records(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator)
    try:
        for row in reader:
            yield row, reader.line_num
    except csv.Error:  # an overlong cell; DuckDB judges the rows when it reads them
        return


def scan(paths: list[Path], source: Source, wanted: Wanted, scratch: Path) -> tuple[str, Layout]:
    """SQL for the rows of files that share a header."""
    layouts = [layout_of(path, source, wanted) for path in paths]
    first = layouts[0]
    readable: list[Path] = []
    for path, layout in zip(paths, layouts, strict=True):
        if (layout.header, layout.separator) != (first.header, first.separator):
            raise InputError(f"{path} and {paths[0]} have different headers. Make them alike.")
        if layout.lines > 1 or not layout.ending or source.encoding != "utf-8":
            path = _plain_copy(path, source, layout, scratch / f"{len(readable)}.csv")
        readable.append(path)
    return csv_sql(readable, len(first.header), first.separator), first


def csv_sql(paths: list[Path], width: int, separator: str) -> str:
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
    return (
        f"read_csv({file_list(paths)}, columns = {{{columns}}}, delim = {literal(separator)}, "
        """auto_detect = false, header = true, quote = '"', escape = '"', comment = '', """
        "hive_partitioning = false, max_line_size = 2000000, buffer_size = 4200000)"
    )


def file_list(paths: list[Path]) -> str:
    """Paths as SQL that DuckDB will take for neither patterns nor addresses."""
    return literal([glob.escape(str(path.absolute())) for path in paths])


def _plain_copy(path: Path, source: Source, layout: Layout, copy: Path) -> Path:
    """The rows as DuckDB can take them: UTF-8, with no title, on the same lines as before."""
    with open_text(path, source) as text, copy.open("w", encoding="utf-8", newline="") as written:
        for _ in range(layout.lines):
            text.readline()
        written.write("header" + (layout.ending or "\r\n") * layout.lines)
        if layout.ending:
            shutil.copyfileobj(text, written)
            return copy
        rows = csv.reader(text, delimiter=layout.separator, strict=True)
        try:
            tidy = ([] if _is_spaces(row) else row for row in rows)
            csv.writer(written, delimiter=layout.separator).writerows(tidy)
        except csv.Error as error:
            line = layout.lines + rows.line_num
            raise InputError(f"Cannot read {source.name} at line {line}: {error}.") from error
    return copy


def _is_spaces(row: list[str]) -> bool:
    """Whether a line holds only spaces, or the end-of-file mark of old Windows programs."""
    return len(row) == 1 and not row[0].strip(" \t\x1a")


@contextmanager
def open_text(path: Path, source: Source) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(pa.input_stream(path), source.encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        name = path if path.suffix else source.name  # of several files, which one
        raise InputError(f"{name} is not {source.encoding} text. {ENCODING_ADVICE}") from error

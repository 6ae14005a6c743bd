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
from itertools import islice, tee
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.tables.columns import Wanted
from multifair.tables.joining import Part, part_of
from multifair.tables.table import ENCODING_ADVICE, LONG_ROW, Source, literal

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 100
_HEAD_CHARACTERS = 500_000
_MAX_ROW = 2_000_000
_NOTHING = " \t\r\n\x1a"  # the last is the end-of-file mark of old Windows programs


@dataclass(frozen=True)
class Layout:
    """``lines`` runs to the end of the header."""

    header: tuple[str, ...]
    separator: str
    lines: int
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


def refuse_rows_above(rows: Sequence[Sequence[str]], wanted: Wanted, name: str, skip: int) -> None:
    """``rows`` end with the header. Sorting a whole file can put real rows above it."""
    *above, header = rows
    used = [at for at, cell in enumerate(header) if wanted.named_in([cell])]
    for row in above:
        if len(used) > 1 and len(row) == len(header) and all(row[at].strip() for at in used):
            raise InputError(
                f"{name} has {listed(row, 4)} above its header, which could be a row of "
                f"data. Move the header to the top, or give --skip {skip + len(above)}."
            )


def layout_of(path: Path, source: Source, wanted: Wanted) -> Layout:
    name = source.name_of(path)
    with open_text(path, source) as text:
        for _ in range(source.skip):
            if not text.readline():
                break
        head = text.read(_HEAD_CHARACTERS)
    if "\0" in head:
        raise InputError(
            f"{name} has NUL bytes: it is not {source.encoding} text. {ENCODING_ADVICE}"
        )
    lines = io.StringIO(head.removeprefix("\ufeff"), newline="").readlines()
    if len(head) == _HEAD_CHARACTERS:
        lines.pop()  # it may be cut short
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} has no header line: it is empty, or not a table.")
    found = {
        separator: header_row((row for row, _ in _records(lines, separator)), wanted)
        for separator in source.separator or SEPARATORS
    }
    separator = max(found, key=lambda each: found[each][0])
    records = list(islice(_records(lines, separator), found[separator][1] + 1))
    if not records:
        raise InputError(f"{name} has a quote that does not close near its start.")
    refuse_rows_above([row for row, _ in records], wanted, name, source.skip)
    header, end = records[-1]
    return Layout(tuple(header), separator, source.skip + end, head[0] == "\ufeff")


def _records(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator)
    try:
        for row in reader:
            yield row, reader.line_num
    except csv.Error:  # an overlong cell; DuckDB judges the rows when it reads them
        return


def csv_part(readable: dict[Path, Path], header: Sequence[str], separator: str) -> Part:
    """``readable`` has the file to scan for each of the user's."""
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(header)))
    # Only strict_mode = false takes mixed line endings, but it drops extra cells and joins rows.
    reader = (
        f"read_csv({file_list(readable.values())}, columns = {{{columns}}}, header = true, "
        f"""delim = {literal(separator)}, auto_detect = false, quote = '"', escape = '"', """
        f"comment = '', hive_partitioning = false, max_line_size = {_MAX_ROW}, "
        "buffer_size = 4200000)"
    )
    return part_of(list(readable), reader, header)


def file_list(paths: Iterable[Path]) -> str:
    """Paths as SQL that DuckDB will take for neither patterns nor addresses."""
    return literal([glob.escape(str(path.absolute())) for path in paths])


def tidy_copy(path: Path, source: Source, layout: Layout, copy: Path) -> Path:
    """The rows in UTF-8, each ending in a line feed, on the same lines as before."""
    csv.field_size_limit(_MAX_ROW)
    with open_text(path, source) as text, copy.open("w", encoding="utf-8", newline="") as written:
        written.write("header" + "\n" * layout.lines)
        # The csv module only finds where rows end, so that a cell means the same at every size.
        lines, ahead = tee(islice(text, layout.lines, None))
        reader, done = csv.reader(ahead, delimiter=layout.separator, skipinitialspace=True), 0
        try:
            for _ in reader:
                row, done = "".join(islice(lines, reader.line_num - done)), reader.line_num
                written.write(row.rstrip("\r\n") + "\n" if row.strip(_NOTHING) else "\n")
        except csv.Error as error:
            place = f"Line {layout.lines + done + 1} of {source.name_of(path)}"
            raise InputError(f"{place} {LONG_ROW}") from error
    return copy


def quick_copy(path: Path, source: Source, layout: Layout, copy: Path) -> Path:
    """The rows in UTF-8, with their own line endings, on the same lines as before."""
    with open_text(path, source) as text, copy.open("w", encoding="utf-8", newline="") as written:
        last = next(islice(text, layout.lines - 1, None))
        written.write("header" + last.removeprefix(last.rstrip("\r\n")) * layout.lines)
        shutil.copyfileobj(text, written)
    return copy


@contextmanager
def open_text(path: Path, source: Source) -> Iterator[TextIO]:
    stream = pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None)
    try:
        with io.TextIOWrapper(stream, source.encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        name = source.name_of(path)
        raise InputError(f"{name} is not {source.encoding} text. {ENCODING_ADVICE}") from error

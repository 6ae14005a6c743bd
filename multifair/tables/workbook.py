"""Spreadsheets, which are copied to CSV so that their cells mean what a CSV file's would."""

import csv
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.tables.columns import Wanted, matches
from multifair.tables.delimited import header_row, refuse_rows_above
from multifair.tables.table import Source

MAX_BYTES = 200_000_000
_EXACT = 2**53


def copy_sheet(
    path: Path, source: Source, wanted: Wanted, copy: Path
) -> tuple[tuple[str, ...], list[str]]:
    """Write the chosen sheet, or the only one with the wanted columns.

    Returns its header, and the texts of the errors in it, such as ``#N/A``.
    """
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{source.name} is over the limit of {MAX_BYTES // 10**6} MB for a workbook. "
            "Save it as CSV."
        )
    has_merges = path.suffix.lower() != ".ods"  # calamine cannot tell there
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            opened = {
                name: book.get_sheet_by_name(name, load_merged_cells=has_merges)
                for name in _candidates(names, source)
            }
    except CalamineError as error:
        raise InputError(
            f"Cannot read {source.name} as a workbook: {error}. If it is text, name it .csv."
        ) from error
    sheets = {
        name: sheet.to_python(skip_empty_area=False, preserve_errors=True)[source.skip :]
        for name, sheet in opened.items()
    }
    found = {
        name: header_row(map(_texts, rows), wanted)[1] for name, rows in sheets.items() if rows
    }
    if not found:
        raise InputError(f"{source.name} has no rows in {listed(sheets)}.")
    named = {name: wanted.named_in(_texts(sheets[name][at])) for name, at in found.items()}
    best = [name for name in named if named[name] == max(named.values())]
    if len(best) > 1:
        raise InputError(f"{source.name} has the sheets {listed(best, 30)}. Choose with --sheet.")
    if others := [name for name in named if named[name] > 1 and name not in best]:
        warnings.warn(
            f"Only the sheet {best[0]!r} of {source.name} is read, and not {listed(others)}, with "
            "fewer of the columns. Choose with --sheet.",
            stacklevel=2,
        )
    rows, at = sheets[best[0]], found[best[0]]
    refuse_rows_above([_texts(row) for row in rows[: at + 1]], wanted, source.name, source.skip)
    for (top, left), (bottom, right) in opened[best[0]].merged_cell_ranges if has_merges else []:
        if top - source.skip > at and left == right < len(rows[at]):
            _fill_down(rows[top - source.skip : bottom - source.skip + 1], left)
    with copy.open("w", encoding="utf-8", newline="") as written:
        written.write("header\r\n")
        csv.writer(written).writerows(map(_texts, rows[at + 1 :]))
    errors = {cell.value for row in rows for cell in row if isinstance(cell, CellError)}
    return tuple(_texts(rows[at])), sorted(errors)


def _fill_down(rows: list[list[Any]], column: int) -> None:
    """A cell that is merged down several rows belongs to each of them."""
    for row in rows:
        row[column] = rows[0][column]


def _texts(row: Iterable[Any]) -> list[str]:
    return [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, int | float) and abs(cell) >= _EXACT:
        return np.format_float_scientific(cell, trim="-")  # its last digits are already lost
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _candidates(names: list[str], source: Source) -> list[str]:
    if source.sheet is None:
        return names
    if found := matches(names, source.sheet):
        return [names[found[0]]]
    if source.sheet.isdecimal() and 1 <= int(source.sheet) <= len(names):
        return [names[int(source.sheet) - 1]]
    raise InputError(f"{source.name} has no sheet {source.sheet!r}, only {listed(names, 30)}.")

"""Spreadsheets, which are copied to CSV so that their cells mean what a CSV file's would."""

import warnings
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.tables.columns import Wanted, matches
from multifair.tables.delimited import MAX_TITLE_ROWS, header_row, refuse_rows_above
from multifair.tables.table import Source

MAX_BYTES = 200_000_000
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"  # pandas gives every date a time


def copy_sheet(path: Path, source: Source, wanted: Wanted, copy: Path) -> tuple[str, ...]:
    """Write the chosen sheet, or the only one with the wanted columns, and return its header."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{source.name} is over the limit of {MAX_BYTES // 10**6} MB for a workbook. "
            "Save it as CSV."
        )
    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            sheets = {
                name: _cells(book, name, source.skip)
                for name in _candidates([str(name) for name in book.sheet_names], source)
            }
    except CalamineError as error:
        raise InputError(
            f"Cannot read {source.name} as a workbook: {error}. If it is text, name it .csv."
        ) from error
    found = {
        name: header_row(cells.head(MAX_TITLE_ROWS + 1).to_numpy().tolist(), wanted)
        for name, cells in sheets.items()
        if len(cells)
    }
    if not found:
        raise InputError(f"{source.name} has no rows in {listed(sheets)}.")
    named = {name: wanted.named_in(sheets[name].iloc[found[name][1]].tolist()) for name in found}
    best = [name for name in named if named[name] == max(named.values())]
    if len(best) > 1:
        raise InputError(f"{source.name} has the sheets {listed(best, 30)}. Choose with --sheet.")
    if others := [name for name in named if named[name] > 1 and name not in best]:
        warnings.warn(
            f"Only the sheet {best[0]!r} of {source.name} is read, and not {listed(others)}, with "
            "fewer of the columns. Choose with --sheet.",
            stacklevel=2,
        )
    cells, at = sheets[best[0]], found[best[0]][1]
    refuse_rows_above(cells[: at + 1].to_numpy().tolist(), wanted, source)
    cells[at + 1 :].to_csv(copy, index=False, lineterminator="\r\n")
    return tuple(cells.iloc[at])


def _cells(book: pd.ExcelFile, name: str, skip: int) -> pd.DataFrame:
    cells = pd.read_excel(book, name, header=None, dtype=str, na_filter=False, skiprows=skip)
    return cells.apply(lambda column: column.str.replace(_MIDNIGHT, r"\1", regex=True))


def _candidates(names: list[str], source: Source) -> list[str]:
    if source.sheet is None:
        return names
    if found := matches(names, source.sheet):
        return [names[found[0]]]
    if source.sheet.isdecimal() and 1 <= int(source.sheet) <= len(names):
        return [names[int(source.sheet) - 1]]
    raise InputError(f"{source.name} has no sheet {source.sheet!r}, only {listed(names, 30)}.")

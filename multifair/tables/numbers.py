"""Weights, scores and costs as people write them: 1.5, 1,5, 1,234.5 and 85%."""

import re
from collections.abc import Sequence

from multifair.core.errors import InputError
from multifair.tables.table import Table, literal

_SPACES = " '\u2019\u00a0\u202f"
_GROUPING = {".": f",{_SPACES}", ",": f".{_SPACES}", None: _SPACES}


def _pattern(mark: str | None) -> str:
    whole = f"([1-9][0-9]{{0,2}}([{_GROUPING[mark]}][0-9]{{3}})+|[0-9]*)"
    return f"[+-]?{whole}([{mark or '.'}][0-9]*)?([eE][+-]?[0-9]+)?"


def decimal_mark(sample: Sequence[str], name: str, table: Table) -> str | None:
    """The mark that the first values show, or None if they are plain numbers that show none."""
    if table.source.decimal:
        return table.source.decimal
    values = [text.strip().removesuffix("%").strip() for text in sample]
    marked = [text for text in values if "," in text or "." in text]
    fits = {mark: re.compile(_pattern(mark)).fullmatch for mark in ".,"}
    for text in marked:
        possible = [mark for mark in fits if fits[mark](text)]
        if len(possible) == 1:
            return possible[0]
    # Semicolons are the sign of a locale in which 1.234 can be a thousand and more.
    doubtful = [t for t in marked if fits["."](t) and ("," in t or table.separator == ";")]
    if doubtful:
        raise InputError(
            f"Column {name!r} has {doubtful[0]!r}, which could have a decimal mark or a thousands "
            "separator. Say which mark is the decimal one: --decimal . or --decimal ,"
        )
    return None


def number_sql(text: str, mark: str | None, separator: str) -> str:
    """SQL that reads ``text`` as a number, or gives NULL."""
    if mark is None and separator == ";":  # a later 1.200 could be either
        return f"CASE WHEN NOT contains({text}, '.') THEN {number_sql(text, None, ',')} END"
    bare = f"trim(rtrim(trim({text}), '%'))"
    ungrouped = f"regexp_replace({bare}, {literal(f'[{_GROUPING[mark]}]')}, '', 'g')"
    digits = (
        f"CASE WHEN regexp_full_match({bare}, {literal(_pattern(mark))}) "
        f"THEN replace({ungrouped}, ',', '.') END"
    )
    percent = f"CASE WHEN contains({text}, '%') THEN 100 ELSE 1 END"
    quick = text
    if mark == ",":
        quick = f"CASE WHEN NOT contains({text}, '.') THEN replace({text}, ',', '.') END"
    return f"coalesce(try_cast({quick} AS DOUBLE), try_cast({digits} AS DOUBLE) / {percent})"

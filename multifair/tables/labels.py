"""What a cell's text means as a class or a group, so that files and Python agree."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from multifair.core.errors import InputError
from multifair.core.labels import Label, listed

# No leading zeros: 01 is a code. The comma is how a decimal-comma locale writes 1.0.
_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,99}))(?:\.0+|,0)?")
# An exponent needs its sign: 1E5 is a code too.
_DECIMAL = re.compile(r"[+-]?(?:0|[1-9][0-9]*|(?=\.))(?:\.[0-9]+)?(?:[eE][+-][0-9]+)?(?<=[0-9])")
_BOOLEANS = {"true": True, "false": False}


def typed(texts: Iterable[str], name: str = "A column") -> dict[str, Label]:
    """The label for each of a column's distinct texts: all numbers, all booleans, or all text.

    Examples
    --------
    >>> typed(["1", "1.0", "2"])
    {'1': 1, '1.0': 1, '2': 2}
    >>> typed(["01", "2"])
    {'01': '01', '2': '2'}
    """
    values = {text: _value(text) for text in texts}
    kinds = {type(value) for value in values.values()}
    if bool in kinds and set(values.values()) <= {0, 1}:
        return {text: bool(value) for text, value in values.items()}
    fractions = [value for value in values.values() if isinstance(value, float)]
    wholes = {value for value in values.values() if type(value) is int}
    # Codes such as 1.1 and 1.10 are two labels, which as numbers would become one.
    if kinds <= {int, float} and len(set(fractions) - wholes) == len(fractions):
        return values
    words = [text for text, value in values.items() if isinstance(value, str)]
    # As text, 1 and 1.0 would be two labels.
    if words and len(wholes) < sum(type(value) is int for value in values.values()):
        raise InputError(
            f"{name} has {listed(words)} among labels that are otherwise numbers. Mend it, or name "
            "it with --missing if it stands for a missing value."
        )
    return {text: text for text in values}


def matched(text: str, known: Sequence[Label]) -> Label:
    """The one of the ``known`` labels that ``text`` spells, or else the text itself.

    Examples
    --------
    >>> matched("1.0", [0, 1]), matched("1", ["0", "1"]), matched("2", [0, 1])
    (1, '1', '2')
    """
    for candidate in text, _value(text):
        if candidate in known:
            return known[known.index(candidate)]
    alike = [label for label in known if isinstance(label, str) and _tidy(label) == _tidy(text)]
    return alike[0] if len(alike) == 1 else text


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _value(text: str) -> Label:
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if _DECIMAL.fullmatch(text) and abs(number := float(text)) < 2**53:
        return int(number) if number == Decimal(text) and number.is_integer() else number
    return _BOOLEANS.get(text.lower(), text)

"""What a class or a group is: which values are one label, and how labels are ordered and shown."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from multifair.core.arrays import Codes
from multifair.core.errors import InputError

Label = str | int | float | bool | tuple["Label", ...]
"""A tuple is an intersection: one value from each sensitive column."""

MAX_CLASSES = 100
MAX_GROUPS = 500
SCORE_ADVICE = "If these are probabilities or scores, use ScoreAdjuster (or --scores)."
WHOLE_NUMBER = r"^(-?[0-9]+)\.0+$"  # how 17 is saved once its column has held a blank
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])  # come with pasted text


def as_label(value: Any) -> Label:
    """The plain Python value that stands for ``value``; intervals, dates and such become text."""
    if type(value) in (str, int, float, bool):
        return value
    if isinstance(value, tuple | list):
        return as_label(value[0]) if len(value) == 1 else tuple(as_label(part) for part in value)
    if value is None or value is pd.NA or value is pd.NaT:
        return float("nan")
    if isinstance(value, Enum):
        return as_label(value.value)
    if isinstance(value, pa.Scalar):
        return as_label(value.as_py())
    if isinstance(value, np.ndarray):
        return as_label(list(value) if value.ndim else value[()])
    if isinstance(value, np.datetime64 | datetime):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")  # a date, in any library
    if isinstance(value, np.floating | Decimal):
        return float(str(value))  # through text, so that float32 0.1 is the label 0.1
    if isinstance(value, np.generic):
        return as_label(value.item())
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def is_blank(label: Label) -> bool:
    if isinstance(label, tuple):
        return any(is_blank(part) for part in label)
    return not label.strip() if isinstance(label, str) else label != label


def fractions(labels: Iterable[Label]) -> list[Label]:
    """The labels that look more like scores than like classes."""
    return [label for label in labels if isinstance(label, float) and not label.is_integer()]


def ordered(labels: Iterable[Label]) -> tuple[Label, ...]:
    """The distinct labels, numbers before text. Of 1 and 1.0, the first one met is kept."""
    return tuple(sorted(dict.fromkeys(labels), key=_rank))


def _rank(label: Label) -> tuple[int, Any]:
    if isinstance(label, tuple):
        return 2, [_rank(part) for part in label]
    return isinstance(label, str), label


def label_parts(label: Label) -> tuple[Label, ...]:
    """One value for each sensitive column."""
    return label if isinstance(label, tuple) else (label,)


def spelling(label: Label) -> Any:
    """What is left of a label without its type, case and padding."""
    if isinstance(label, tuple):
        return tuple(spelling(part) for part in label)
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    words = unicodedata.normalize("NFKC", str(label).translate(_INVISIBLE)).casefold().split()
    return re.sub(WHOLE_NUMBER, r"\1", " ".join(words))


def refuse_lookalikes(labels: Iterable[Label], kind: str) -> None:
    """Two spellings of one label would split its rows, and every rate would be wrong."""
    seen: dict[Any, Label] = {}
    values = [pair for each in labels for pair in enumerate(label_parts(each))]
    for column, label in dict.fromkeys(values):
        twin = seen.setdefault((column, spelling(label)), label)
        if twin != label:
            raise InputError(
                f"The {kind} {twin!r} and {label!r} differ only in {_difference(twin, label)}. "
                "Spell them alike if they are one, or rename one if they are two."
            )


def _difference(one: Label, other: Label) -> str:
    if f"{one}{other}".isascii():
        return "type, case or spaces"
    return f"case, spaces or encoding ({one!a} and {other!a})"


def positions(labels: Sequence[Label], known: Sequence[Label], name: str, kind: str) -> Codes:
    """Where each label stands in ``known``; an error for any that is not there."""
    index = {label: position for position, label in enumerate(known)}
    unknown = [label for label in labels if label not in index]
    if unknown:
        spelt = {spelling(label) for label in known}
        hint = " Check the type, case and spaces." if spelling(unknown[0]) in spelt else ""
        if known and len(label_parts(unknown[0])) != len(label_parts(known[0])):
            hint = f" Each has {len(label_parts(known[0]))} value(s), one for each column."
        if kind == "classes" and fractions(unknown):
            hint = f" {SCORE_ADVICE}"
        raise InputError(
            f"{name} has {listed(unknown)}, not among the known {kind}: {listed(known, 30)}.{hint}"
        )
    return np.array([index[label] for label in labels], dtype=np.intp)


def listed(labels: Iterable[Any], most: int = 6) -> str:
    """Labels for a message, with their types visible."""
    return joined([repr(label) for label in labels], most)


def joined(phrases: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(phrases) - most:,} more" if len(phrases) > most else ""
    return ", ".join(phrases[:most]) + rest


def label_array(labels: Sequence[Label]) -> NDArray[Any]:
    """Labels as a flat array that hands back the same values."""
    if all(isinstance(label, int | float) for label in labels):
        array = np.array(labels)
        if array.tolist() == list(labels):  # huge integers would be rounded
            return array
    return np.fromiter(labels, dtype=object, count=len(labels))


def label_index(labels: Sequence[Label], name: str) -> pd.Index:
    return pd.Index(label_array(labels).tolist(), name=name, tupleize_cols=False)


def group_index(
    groups: Sequence[Label], inner: Sequence[Label] | None = None, name: str = "class"
) -> pd.Index:
    """Row labels: one level for each sensitive column, then one for ``inner`` if it is given."""
    keys = [label_parts(group) for group in groups]
    width = len(keys[0])
    names = ["group"] if width == 1 else [f"group {level + 1}" for level in range(width)]
    if inner is not None:
        keys = [(*key, label) for key in keys for label in inner]
        names.append(name)
    if len(names) == 1:
        return label_index(groups, "group")
    return pd.MultiIndex.from_tuples(keys, names=names)

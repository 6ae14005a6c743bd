"""Check a matrix of class probabilities, and put its columns in the order of the classes."""

import re
from collections.abc import Iterator, Sequence
from itertools import product, takewhile
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Floats
from multifair.core.columns import headings, require_same_length, split_columns
from multifair.core.counts import refuse_one_class
from multifair.core.encoding import numbers
from multifair.core.errors import InputError
from multifair.core.labels import Label, as_label, listed, spelling

_ROUNDING = 0.005  # for each class: what rounding to two decimals can lose


def encode_probabilities(values: Any, classes: Sequence[Label], name: str) -> Floats:
    """``probabilities[row, class]``, each row scaled to sum to 1.

    Columns named after the classes, with or without a common prefix or suffix, match by name.
    """
    columns = split_columns(values, name)
    if len(classes) == 1:
        refuse_one_class(classes[0])
    if len(columns) == 1:
        raise InputError(
            f"{name} has 1 column, but the {len(classes)} classes ({listed(classes, 30)}) need a "
            "column of probabilities each. If it holds labels, they need a LabelAdjuster; if it "
            "holds lists, stack them into a matrix."
        )
    if len(columns) != len(classes):
        raise InputError(
            f"{name} has {len(columns)} columns of probabilities, but there are {len(classes)} "
            f"classes: {listed(classes, 30)}. Pass one column for each, or a frame with the "
            "classes as its column names."
        )
    order = _column_order([heading for heading, _ in columns], classes, name)
    vectors = [numbers(columns[position][1], name) for position in order]
    require_same_length({f"{name} column {i + 1}": column for i, column in enumerate(vectors)})
    if not len(vectors[0]):
        raise InputError(f"{name} has no rows.")
    by_class = np.array(vectors)
    totals = by_class.sum(axis=0)
    slack = min(_ROUNDING * len(classes), 0.05) + 1e-9
    if by_class.min() < -1e-9 or totals.min() < 1 - slack or totals.max() > 1 + slack:
        row = int(np.argmax((by_class.min(axis=0) < -1e-9) | (abs(totals - 1) > slack)))
        raise InputError(
            f"{name} must be probabilities, at least 0 and summing to 1 in each row, but row "
            f"{row} is {by_class[:, row].round(4).tolist()}. If these are logits, apply a softmax."
        )
    by_class /= totals
    return np.maximum(by_class, 0, out=by_class).T


def named_classes(values: Any, true_classes: Sequence[Label], name: str) -> list[Label]:
    """Classes that only the column names reveal: scored by the model, but true of no row."""
    if isinstance(values, np.ndarray | list | tuple) and not headings(values, name):
        return []
    found = [as_label(h) for h, _ in split_columns(values, name) if h is not None]
    # A library's own numbering of the columns says nothing of classes that start elsewhere.
    unnamed = _numbered_by_library(values, found)
    if len(found) <= len(true_classes) or (unnamed and 0 not in true_classes):
        return []
    if set(true_classes) < set(found):
        return found
    known = {spelling(label) for label in true_classes}
    for stems in _stems(found):
        if known < set(map(spelling, stems)):
            extra = [stem for stem in stems if spelling(stem) not in known]
            numeric = not any(isinstance(label, str) for label in true_classes)
            return [int(s) if numeric and re.fullmatch("-?[0-9]+", s) else s for s in extra]
    return []


def out_of_order(found: Sequence[str] | None, classes: Sequence[Label]) -> bool:
    """Whether these headings name the classes in another order than their own."""
    order = _order_by_name(found or (), classes)
    return order != sorted(order)


def refuse_unnamed(values: Any, fitted: Sequence[str], classes: Sequence[Label]) -> None:
    """After a fit on columns out of order, columns with no names could be in either order."""
    found = [heading for heading, _ in split_columns(values, "predictions")]
    if len(found) > 1 and (None in found or _numbered_by_library(values, found)):
        raise InputError(
            f"The scores have no names, so they could be in the order of the fit, "
            f"{listed(fitted)}, or that of the classes, {listed(classes)}. Pass a frame or a dict."
        )


def _numbered_by_library(values: Any, found: list[Any]) -> bool:
    by_pandas = isinstance(getattr(values, "columns", None), pd.RangeIndex)
    return by_pandas or found == _numbered(found, "column_")


def _numbered(found: Sequence[Any], prefix: str = "") -> list[str]:
    return [f"{prefix}{position}" for position in range(len(found))]


def _stems(found: Sequence[Any]) -> Iterator[list[str]]:
    """The headings, less ever more of what they all start or end with."""
    texts = [str(as_label(heading)).strip() for heading in found]
    head, tail = _shared_start(texts), _shared_start([text[::-1] for text in texts])
    for end, start in product(range(tail + 1), range(head + 1)):
        yield [text[start : len(text) - end] for text in texts]


def _shared_start(texts: Sequence[str]) -> int:
    return len(list(takewhile(lambda chars: len(set(chars)) == 1, zip(*texts, strict=False))))


def _order_by_name(found: Sequence[Any], classes: Sequence[Label]) -> list[int]:
    """Where each class's column is; empty if the headings do not name the classes."""
    labels = [as_label(heading) for heading in found]
    if set(labels) == set(classes):
        return [labels.index(label) for label in classes]
    wanted = [spelling(label) for label in classes]
    for stems in _stems(found):
        spelt = [spelling(stem) for stem in stems]
        if set(spelt) == set(wanted):
            return [spelt.index(text) for text in wanted]
    return []


def _column_order(found: list[Any], classes: Sequence[Label], name: str) -> list[int]:
    by_position = list(range(len(classes)))
    if all(heading is None for heading in found):
        return by_position
    if by_name := _order_by_name(found, classes):
        return by_name
    if _numbered(found) in _stems(found):  # by a library, as in column_0, column_1
        return by_position
    raise InputError(
        f"The columns of {name} ({listed(found, 30)}) do not name the classes "
        f"({listed(classes, 30)}). Rename them, or pass an array in the order of the classes."
    )

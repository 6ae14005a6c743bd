"""Check a matrix of class probabilities, and put its columns in the order of the classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from multifair.core.arrays import Floats
from multifair.core.encoding import numbers, require_same_length, split_columns
from multifair.core.errors import InputError
from multifair.core.labels import Label, as_label, listed, spelling

_ROUNDING = 0.005  # for each class: what rounding to two decimals can lose


def encode_probabilities(values: Any, classes: Sequence[Label], name: str) -> Floats:
    """``probabilities[row, class]``, each row scaled to sum to 1.

    Columns named after the classes, with or without a common prefix, are matched by name.
    """
    columns = split_columns(values, name)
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
    found = [as_label(h) for h, _ in split_columns(values, name) if h is not None]
    return found if set(true_classes) < set(found) else []


def _column_order(found: list[Any], classes: Sequence[Label], name: str) -> list[int]:
    by_position = list(range(len(classes)))
    if None in found:
        return by_position
    texts = [spelling(as_label(heading)) for heading in found]
    wanted = [spelling(label) for label in classes]
    for cut in range(len(texts[0]) + 1):
        if len({text[:cut] for text in texts}) > 1:
            break
        rests = [text[cut:] for text in texts]
        if sorted(rests) == sorted(wanted):
            return [rests.index(text) for text in wanted]
        if cut and rests == [str(position) for position in by_position]:
            return by_position  # numbered by a library, as in column_0, column_1
    if found == by_position:
        return by_position
    raise InputError(
        f"The columns of {name} ({listed(found, 30)}) do not name the classes "
        f"({listed(classes, 30)}). Rename them, or pass an array in the order of the classes."
    )

"""From a batch of a table's fields to the arguments that the library takes."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from multifair.core.counts import Counts
from multifair.core.encoding import Coded, encode_classes, encode_groups
from multifair.core.errors import InputError
from multifair.core.labels import SCORE_ADVICE, Label, label_parts, listed
from multifair.tables.labels import matched, typed
from multifair.tables.selection import Selection

_LIKE_MISSING = {"na", "n/a", "#n/a", "nan", "null", "<na>", "\\n", "?", "-", "."}


def distinct_texts(selection: Selection, batch: pa.Table, field: str) -> Coded:
    """A field's cells as codes, -1 where empty. Refuses more labels than the limits allow."""
    column, name = batch[field], f"Column {selection.name(field)!r}"
    if column.null_count == len(column):
        return Coded(np.full(len(column), -1), ())
    if field in selection.groups:
        coded = encode_groups(column.drop_null(), name)
    else:
        coded = encode_classes(column.drop_null(), name, SCORE_ADVICE * (field == "pred"))
    if not column.null_count:
        return coded
    codes = np.full(len(column), -1)
    codes[column.is_valid().to_numpy()] = coded.codes
    return Coded(codes, coded.labels)


def group_columns(groups: Sequence[Label]) -> list[tuple[Label, ...]]:
    """The values that each sensitive column takes."""
    rows = map(label_parts, groups)
    return [tuple(dict.fromkeys(column)) for column in zip(*rows, strict=True)]


def _known_or_new(text: str, known: Sequence[Label], name: str) -> Label:
    if (label := matched(text, known)) not in known:
        _warn_of_doubts([text], name)
    return label


def _warn_of_doubts(texts: list[str], name: str) -> None:
    """Such texts may well be labels, so they are neither dropped nor merged."""
    if markers := [text for text in texts if text.lower() in _LIKE_MISSING]:
        warnings.warn(
            f"{listed(markers)} in column {name} is read as a label. "
            "If it stands for a missing value, name it with --missing.",
            stacklevel=2,
        )
    for text in texts:
        if (bare := text.strip(".,;:*'\"")) != text and bare in texts:
            warnings.warn(f"{bare!r} and {text!r} in column {name} are two labels.", stacklevel=2)


@dataclass(frozen=True)
class Decoder:
    """``meaning[field]`` gives the label for a cell's text."""

    selection: Selection
    meaning: dict[str, Callable[[Any], Label]]

    @classmethod
    def inferred(cls, selection: Selection, tally: pa.Table) -> Self:
        """Type each column by all its values, and the true and predicted columns together."""
        meaning: dict[str, Callable[[Any], Label]] = {}
        classes = [field for field in selection.labels if field not in selection.groups]
        for fields in [classes, *([field] for field in selection.groups)]:
            texts = [str(t) for f in fields for t in distinct_texts(selection, tally, f).labels]
            name = " or ".join(repr(selection.name(field)) for field in fields)
            is_text = all(map(selection.is_text, fields))
            labels = {text: text for text in texts} if is_text else typed(texts, f"Column {name}")
            meaning |= dict.fromkeys(fields, labels.__getitem__)
            _warn_of_doubts(sorted(set(texts)), name)
        return cls(selection, meaning)

    @classmethod
    def like(cls, selection: Selection, known: Counts) -> Self:
        """Read each text as the label of ``known`` that it spells, if there is one."""
        columns = group_columns(known.groups)
        if len(columns) != len(selection.groups):
            raise InputError(
                f"The policy's groups, {listed(known.groups)}, come from {len(columns)} "
                f"column{'s' * (len(columns) > 1)}. Give --group once for each, in order."
            )
        labels = dict(zip(selection.groups, columns, strict=True))
        labels |= dict.fromkeys(["true", "pred"], known.classes)
        meaning: dict[str, Callable[[Any], Label]] = {
            field: partial(_known_or_new, known=labels[field], name=repr(selection.name(field)))
            for field in selection.labels
        }
        return cls(selection, meaning)

    def labels(self, batch: pa.Table, field: str) -> pd.Categorical:
        texts = distinct_texts(self.selection, batch, field)
        labels = [self.meaning[field](text) for text in texts.labels]
        distinct = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        lookup = np.array([*(distinct[label] for label in labels), -1], dtype=np.int16)
        categories = pd.Index(list(distinct), dtype=object)
        return pd.Categorical.from_codes(lookup.take(texts.codes), categories, validate=False)

    def predictions(self, batch: pa.Table) -> Any:
        """The predicted labels; or the scores, under their headings."""
        if not self.selection.scores:
            return self.labels(batch, "pred")
        scores = [batch[field].to_numpy() for field in self.selection.scores]
        return dict(zip(self.score_headings, scores, strict=True))

    @property
    def score_headings(self) -> list[str]:
        """A column ``p_1.0`` is about the class that the cell ``1.0`` is."""
        headings = [self.selection.name(field) for field in self.selection.scores]
        if len(set(headings)) < len(headings):
            raise InputError(f"The columns of scores, {listed(headings, 30)}, repeat a name.")
        if all(re.search(r"\d\.0$", heading) for heading in headings):
            return [heading.removesuffix(".0") for heading in headings]
        return headings

    def groups(self, batch: pa.Table) -> list[pd.Series]:
        return [pd.Series(self.labels(batch, field)) for field in self.selection.groups]

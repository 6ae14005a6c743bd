"""Labelled rows, checked and encoded: the one way in for every fit, audit and validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multifair.core.arrays import Codes, Floats
from multifair.core.columns import (
    headings,
    is_matrix,
    require_same_index,
    require_same_length,
    vector,
)
from multifair.core.counts import ColumnNames, Counts, refuse_oversize
from multifair.core.encoding import (
    Coded,
    encode_classes,
    encode_groups,
    encode_weights,
    numbers,
)
from multifair.core.errors import InputError
from multifair.core.labels import SCORE_ADVICE, Label, fractions, listed, ordered, refuse_lookalikes
from multifair.core.probabilities import encode_probabilities, named_classes


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows as positions in ``classes`` and ``groups``.

    Attributes
    ----------
    predicted : ndarray
        The black box's own decision for each row.
    scores : ndarray or None
        ``[row, class]`` probabilities, or one real score for the second of two classes.
    kept : ndarray or None
        Each row's place in the user's input, if rows of weight 0 were left out.
    """

    classes: tuple[Label, ...]
    groups: tuple[Label, ...]
    group: Codes
    true: Codes
    predicted: Codes
    weight: Floats | None = None
    scores: Floats | None = None
    names: ColumnNames = ColumnNames()  # noqa: RUF009 (frozen, so safe to share)
    kept: Codes | None = None

    def __len__(self) -> int:
        return len(self.true)

    def take(self, rows: Any) -> "Rows":
        """Some of the rows, on the same classes and groups."""
        columns = {name: getattr(self, name) for name in _ROW_FIELDS}
        return replace(self, **{k: v[rows] for k, v in columns.items() if v is not None})

    @property
    def cell(self) -> Codes:
        """Each row's flat position in ``[group, true]``."""
        cell = self.group * len(self.classes)
        cell += self.true
        return cell

    @cached_property
    def counts(self) -> Counts:
        """The black box's decisions, counted."""
        return self.count(self.predicted)

    @property
    def expected_counts(self) -> Counts:
        """The decisions counted, where ``scores`` are the chance of each decision."""
        return self.counts if self.scores is None else self.count(self.scores)

    def count(self, decisions: NDArray[Any]) -> Counts:
        """Count one decision for each row, or the expectation of ``[row, class]`` probabilities."""
        n_classes = len(self.classes)
        shape = (len(self.groups), n_classes, n_classes)
        cell = self.cell
        if decisions.ndim == 1:
            cell *= n_classes
            cell += decisions

        def total(weight: Floats | None) -> Floats:
            if decisions.ndim == 1:
                return np.bincount(cell, weight, math.prod(shape)).astype(float).reshape(shape)
            shares = decisions.T if weight is None else decisions.T * weight
            sums = [np.bincount(cell, share, shape[0] * n_classes) for share in shares]
            return np.stack(sums, axis=-1, dtype=float).reshape(shape)

        weight = squares = rows = total(None)
        if self.weight is not None:
            weight, squares = total(self.weight), total(self.weight**2)
        scored = self.scores is not None
        return Counts(self.classes, self.groups, weight, squares, rows, self.names, scored)


_ROW_FIELDS = ("group", "true", "predicted", "weight", "scores", "kept")


def concatenated(batches: Sequence[Rows]) -> Rows:
    """Batches that have the same classes and groups, as one."""
    fields = [name for name in _ROW_FIELDS[:-1] if getattr(batches[0], name) is not None]
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(batch, name) for batch in batches]) for name in fields
    }
    return replace(batches[0], kept=None, **columns)


def encode_rows(
    predictions: Any,
    y: Any,
    sensitive_features: Any,
    sample_weight: Any = None,
    *,
    scores: bool = False,
    called: tuple[str, str] = ("predictions", "y"),
    like: Counts | None = None,
    group_order: tuple[str, ...] | None = None,
) -> Rows:
    """Check and encode one batch. `Counts.checked` then judges the data set as a whole.

    With ``scores``, ``predictions`` are class probabilities, whose largest is the black box's
    decision, or one real score, which the black box is taken to cut at one half.
    With ``like``, the rows take its classes and groups, and may hold no others.
    """
    prediction_name, true_name = called
    require_same_index(
        {
            prediction_name: predictions,
            true_name: y,
            "sensitive_features": sensitive_features,
            "sample_weight": sample_weight,
        }
    )
    true = encode_classes(y, true_name)
    order = like.names.groups if like else group_order
    group = encode_groups(sensitive_features, order=order, n_rows=len(true.codes))
    weight = encode_weights(sample_weight)
    if scores:
        classes = (
            like.classes if like else scored_classes(predictions, true.labels, prediction_name)
        )
        values = encode_scores(predictions, classes, prediction_name)
        # With one class there is no second to decide; `Counts.checked` then refuses the data.
        codes = (values > 0.5) * (len(classes) - 1) if values.ndim == 1 else values.argmax(axis=1)
        predicted = Coded(codes, classes)
    else:
        values, predicted = None, encode_classes(predictions, prediction_name, SCORE_ADVICE)
        # Once added to earlier chunks, a chunk of scores could not be taken out again.
        if not like and len(fractions(predicted.labels)) > 2 and not fractions(true.labels):
            raise InputError(
                f"{prediction_name} holds {listed(predicted.labels, 3)}, but the true labels are "
                f"{listed(true.labels)}. {SCORE_ADVICE}"
            )
    require_same_length(
        {
            prediction_name: predicted.codes,
            true_name: true.codes,
            "sensitive_features": group.codes,
            "sample_weight": weight,
        }
    )
    kept = None
    if weight is not None and not weight.all():  # a row of weight 0 must leave no trace
        kept = np.flatnonzero(weight)
        true, group, weight = _subset(true, kept), _subset(group, kept), weight[kept]
        if values is None:
            predicted = _subset(predicted, kept)
        else:
            predicted, values = Coded(predicted.codes[kept], predicted.labels), values[kept]
    classes, groups = ordered(true.labels + predicted.labels), ordered(group.labels)
    if like:
        classes, groups = like.classes, like.groups
    refuse_oversize(len(classes), len(groups))
    refuse_lookalikes(classes, "classes")
    refuse_lookalikes(groups, "groups")
    group_names = order or headings(sensitive_features, "sensitive_features")
    return Rows(
        classes,
        groups,
        group.recoded(groups, "sensitive_features", "groups"),
        true.recoded(classes, true_name, "classes"),
        predicted.recoded(classes, prediction_name, "classes"),
        weight,
        values,
        ColumnNames(
            _heading(y),
            headings(predictions, prediction_name),
            group_names,
            _heading(sample_weight),
        ),
        kept,
    )


def scored_classes(values: Any, true_classes: tuple[Label, ...], name: str) -> tuple[Label, ...]:
    """The true classes, and any others that the columns of scores are named after."""
    refuse_lookalikes(true_classes, "classes")
    return ordered([*true_classes, *named_classes(values, true_classes, name)])


def encode_scores(values: Any, classes: tuple[Label, ...], name: str) -> Floats:
    """``[row, class]`` probabilities, or one real score for each row if there is one column."""
    if len(classes) <= 2 and not is_matrix(values, name):
        return numbers(vector(values, name), name)
    return encode_probabilities(values, classes, name)


def _heading(values: Any) -> str | None:
    found = headings(values, "")
    return found[0] if found else None


def _subset(column: Coded, kept: Codes) -> Coded:
    codes = column.codes[kept]
    present = np.bincount(codes, minlength=len(column.labels)) > 0
    labels = tuple(label for label, seen in zip(column.labels, present, strict=True) if seen)
    return Coded((present.cumsum() - 1).take(codes), labels)

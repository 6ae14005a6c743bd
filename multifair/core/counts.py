"""The table that everything is computed from: counts[group, true, predicted]."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from multifair.core.arrays import Flags, Floats, divide
from multifair.core.errors import InputError
from multifair.core.labels import (
    MAX_CLASSES,
    MAX_GROUPS,
    SCORE_ADVICE,
    Label,
    fractions,
    group_index,
    joined,
    label_index,
    label_parts,
    listed,
    ordered,
    positions,
    refuse_lookalikes,
)

MAX_CELLS = 1_000_000
_MANY_GROUPS = 20
_ENOUGH_ROWS = 10  # to tell a misnamed class from a rare one
_SURE = 4  # standard errors


@dataclass(frozen=True)
class ColumnNames:
    """What the user's table calls each input, where that is known."""

    true: str | None = None
    predictions: tuple[str, ...] | None = None
    groups: tuple[str, ...] | None = None
    weight: str | None = None


@dataclass(frozen=True, eq=False)
class Counts:
    """Totals by ``[group, true, predicted]``. Counts of separate rows add up with ``+``.

    Attributes
    ----------
    weight, squares, rows : ndarray
        The sum of the rows' weights, the sum of their squares, and the number of rows.
        All three are equal where there are no weights.
    scored : bool
        Whether the predictions came from scores, whose columns were matched to the classes.
    """

    classes: tuple[Label, ...]
    groups: tuple[Label, ...]
    weight: Floats
    squares: Floats
    rows: Floats
    names: ColumnNames = ColumnNames()
    scored: bool = False

    @property
    def counts(self) -> Self:
        """Itself, so that counts and `Rows` can be passed alike."""
        return self

    @property
    def n_rows(self) -> int:
        return round(float(self.rows.sum()))

    @property
    def is_weighted(self) -> bool:
        return not ((self.weight == self.rows) & (self.squares == self.rows)).all()

    @property
    def sizes(self) -> Floats:
        """Weight by ``[group, true]``."""
        return self.weight.sum(axis=-1)

    def effective_rows(self, conditions: Floats) -> Floats:
        """By ``[group, condition]``, how many equally weighted rows would tell as much."""
        return effective_size(conditions @ self.weight, conditions @ self.squares)

    def __add__(self, other: "Counts") -> "Counts":
        if len({len(label_parts(group)) for group in self.groups + other.groups}) > 1:
            raise InputError("The chunks differ in their number of sensitive columns.")
        classes = ordered(self.classes + other.classes)
        groups = ordered(self.groups + other.groups)
        refuse_oversize(len(classes), len(groups))
        refuse_lookalikes(classes, "classes")
        refuse_lookalikes(groups, "groups")
        left, right = self.on(classes, groups), other.on(classes, groups)
        return replace(
            left,
            weight=left.weight + right.weight,
            squares=left.squares + right.squares,
            rows=left.rows + right.rows,
        )

    def on(self, classes: tuple[Label, ...], groups: tuple[Label, ...]) -> "Counts":
        """The same counts, laid out on the given labels, which must include these."""
        if classes == self.classes and groups == self.groups:
            return self
        class_at = positions(self.classes, classes, "The data", "classes")
        cells = np.ix_(positions(self.groups, groups, "The data", "groups"), class_at, class_at)
        tables = np.zeros((3, len(groups), len(classes), len(classes)))
        tables[:, cells[0], cells[1], cells[2]] = self.weight, self.squares, self.rows
        return Counts(classes, groups, tables[0], tables[1], tables[2], self.names, self.scored)

    def frame(self, values: Floats, rows: str = "true", columns: str = "predicted") -> pd.DataFrame:
        """Label an array of this table's shape."""
        return pd.DataFrame(
            values.reshape(-1, len(self.classes)),
            index=group_index(self.groups, self.classes, rows),
            columns=label_index(self.classes, columns),
        )

    def name_cells(self, chosen: Flags) -> str:
        """The ``[group, true]`` cells that are flagged, for a message."""
        return joined(
            [f"group {self.groups[g]!r} with true class {self.classes[j]!r}"
             for g, j in np.argwhere(chosen)]
        )  # fmt: skip

    def mixed_up(self) -> str:
        """For a message, the predictions that plainly go with another true class than their own.

        However weak or miscalibrated a model is, predicting a class makes it no less likely.
        """
        total, squares = (t.sum(axis=(1, 2), keepdims=True) for t in (self.weight, self.squares))
        scale = divide(total, squares, 0)  # from weight to effective rows
        table, n_rows = self.weight * scale, total * scale
        true, predicted = (divide(table.sum(axis, keepdims=True), n_rows, 0) for axis in (2, 1))
        by_chance = n_rows * true * predicted
        noise = np.sqrt((by_chance * (1 - true) * (1 - predicted)).sum(axis=0).clip(0))
        surprise = divide((table - by_chance).sum(axis=0), noise, 0)
        wrong = np.flatnonzero((surprise.diagonal() < -_SURE) & (surprise.max(axis=0) > _SURE))
        if len(wrong) < 2:
            return ""
        meant = surprise.argmax(axis=0)
        return joined(
            [f"{self.classes[k]!r} goes with true {self.classes[meant[k]]!r}" for k in wrong]
        )

    def checked(self) -> Self:
        """Refuse a whole data set on which fairness cannot be judged. Chunks need not pass."""
        if not self.weight.any():
            raise InputError("There are no rows with a weight above zero.")
        refuse_lookalikes(self.classes, "classes")
        refuse_lookalikes(self.groups, "groups")
        if len(self.groups) < 2:
            raise InputError(
                f"There is only one group, {self.groups[0]!r}. Fairness compares two or more."
            )
        refuse_id_like(len(self.groups), self.n_rows)
        self._refuse_mismatched_classes()
        return self

    def _refuse_mismatched_classes(self) -> None:
        true, predicted = self.rows.sum(axis=(0, 2)), self.rows.sum(axis=(0, 1))
        if np.count_nonzero(true) < 2:
            refuse_one_class(self.classes[true.argmax()])
        if self.scored:
            return
        never_true = (true == 0) & (predicted > 0)
        stray, known = self._classes_where(never_true), self._classes_where(true > 0)
        if stray and (
            (fractions(stray) and not fractions(known)) or not _share_names(self.rows.sum(axis=0))
        ):
            advice = "" if any(isinstance(label, str) for label in stray) else f" {SCORE_ADVICE}"
            raise InputError(
                f"The predictions hold {listed(stray)}, but the true labels are "
                f"{listed(known)}. Both must use the same names.{advice}"
            )

    def _classes_where(self, chosen: Any) -> list[Label]:
        return [self.classes[position] for position in np.flatnonzero(chosen)]


def effective_size(weight: Floats, squares: Floats) -> Floats:
    """How many equally weighted rows would tell as much about the shares of ``[..., outcome]``."""
    total, total_squares = weight.sum(axis=-1), squares.sum(axis=-1)
    kish = divide(total**2, total_squares, 0)
    # Weights that depend on the outcome can add more noise than Kish's formula allows.
    share = divide(weight, total[..., None], 0)
    mixed = (share**2).sum(axis=-1)
    noise = total_squares * (1 + mixed) - 2 * (squares * share).sum(axis=-1)
    direct = divide((1 - mixed) * total**2, np.where(mixed < 1 - 1e-9, noise, 0))
    return np.fmin(kish, direct)


def _share_names(table: Floats) -> bool:
    """Whether predictions that are never true are a model's extra classes, such as "unsure".

    If not, ``table[true, predicted]`` shows other names for the true classes, or a score.
    """
    true, predicted = table.sum(axis=1), table.sum(axis=0)
    stray, unused = (true == 0) & (predicted > 0), (true > 0) & (predicted == 0)
    shared = (true > 0) & (predicted > 0)
    if not shared.any():
        return False
    stands_for = table.argmax(axis=0)
    mostly_right = (stands_for == np.arange(len(table)))[shared]
    if stray.sum() > np.count_nonzero(true):
        return bool(mostly_right.all() and predicted[stray].sum() < predicted.sum() / 4)
    if min(predicted[stray].sum(), true[unused].sum()) < _ENOUGH_ROWS:
        return True
    return bool(mostly_right.mean() > 0.5 and not unused[stands_for[stray]].any())


def refuse_one_class(label: Label) -> NoReturn:
    raise InputError(f"The true labels have only one class, {label!r}. At least two are needed.")


def refuse_id_like(n_groups: int, n_rows: int) -> None:
    if n_groups > max(_MANY_GROUPS, n_rows / 2):
        raise InputError(
            f"There are {n_groups:,} groups in {n_rows:,} rows. "
            "The group column looks like an id: choose another, or band its values."
        )


def refuse_oversize(n_classes: int, n_groups: int) -> None:
    if n_classes > MAX_CLASSES or n_groups > MAX_GROUPS or n_groups * n_classes**2 > MAX_CELLS:
        raise InputError(
            f"There are {n_classes:,} classes and {n_groups:,} groups. The limits are "
            f"{MAX_CLASSES} classes, {MAX_GROUPS} groups and {MAX_CELLS:,} for groups × classes². "
            "Merge rare ones, and check that no column is an id, and that no labels are scores."
        )

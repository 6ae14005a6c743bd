"""Measure how differently a set of decisions treats the groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import divide
from multifair.core.columns import is_lazy, is_matrix
from multifair.core.constraints import (
    CONSTRAINTS,
    Rates,
    detection_rates,
    needs_positive_class,
    rates_for,
    spreads,
)
from multifair.core.counts import Counts, effective_size
from multifair.core.display import Readable, Section, plots
from multifair.core.draws import generator
from multifair.core.errors import InputError
from multifair.core.labels import Label, group_index, label_index, listed
from multifair.core.losses import accuracy
from multifair.core.partitions import count_partitions
from multifair.core.rows import encode_rows
from multifair.evaluation import uncertainty

FOUR_FIFTHS = 0.8


def audit(
    *, y_true: Any, y_pred: Any, sensitive_features: Any, sample_weight: Any = None
) -> "Audit":
    """Compare a classifier's decisions between groups.

    Parameters
    ----------
    y_true : array-like
        The true classes.
    y_pred : array-like
        The decisions; or a ``[row, class]`` matrix of the chance of each decision, such as an
        adjuster's ``predict_proba``, to audit their expectation.
    sensitive_features : array-like
        One column, or several whose combinations are the groups.
    sample_weight : array-like, optional

    Examples
    --------
    >>> result = audit(y_true=[0, 1, 0, 1], y_pred=[0, 1, 0, 0], sensitive_features=list("aabb"))
    >>> result.accuracy, result.gap("parity")
    (0.75, 0.5)
    """
    arguments = y_pred, y_true, sensitive_features, sample_weight
    called = "y_pred", "y_true"
    if is_lazy(*arguments):
        return Audit(count_partitions(*arguments, called=called, expected=True).checked())
    rows = encode_rows(*arguments, scores=is_matrix(y_pred, "y_pred"), called=called)
    return Audit(rows.expected_counts.checked())


@dataclass(frozen=True)
class WorstRate:
    """The rate, and the two groups, behind a gap."""

    rate: str
    highest_group: Label
    highest: float
    lowest_group: Label
    lowest: float

    def __str__(self) -> str:
        return (
            f"{self.rate} is {self.highest:.3f} for {self.highest_group!r} "
            f"and {self.lowest:.3f} for {self.lowest_group!r}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Readable):
    """The result of `audit`. A rate with no rows behind it is NaN, and is in no gap.

    Methods that take a ``constraint`` also take ``only_classes``, as the adjusters do.
    """

    counts: Counts

    @property
    def n_rows(self) -> int:
        return self.counts.n_rows

    @property
    def accuracy(self) -> float:
        return float(accuracy(self.counts.weight))

    @property
    def sizes(self) -> pd.DataFrame:
        """The number of rows of each group and true class."""
        rows = self.counts.rows.sum(axis=-1).round().astype(int)
        columns = label_index(self.counts.classes, "true")
        return pd.DataFrame(rows, index=group_index(self.counts.groups), columns=columns)

    @property
    def confusion(self) -> pd.DataFrame:
        """Each group's confusion matrix, as (weighted) counts: (group, true) by predicted."""
        return self.counts.frame(self.counts.weight.copy())

    @property
    def confusion_rates(self) -> pd.DataFrame:
        """The same as Pr(predicted | true, group)."""
        return self.counts.frame(divide(self.counts.weight, self.counts.sizes[..., None]))

    @property
    def by_group(self) -> pd.DataFrame:
        """For each group and class: rows, and the detection, false detection and selection rate."""
        columns = {"rows": self.sizes.to_numpy().ravel()}
        columns |= {k: rates.of(self.counts.weight).ravel() for k, rates in self._rates().items()}
        return pd.DataFrame(columns, index=group_index(self.counts.groups, self.counts.classes))

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """`by_group`, with a ``_low`` and a ``_high`` column for each rate (Wilson's interval)."""
        table = self.by_group
        for name, rates in self._rates().items():
            low, high = uncertainty.rate_intervals(self.counts, rates, (1 - _level(level)) / 2)
            after = table.columns.get_loc(name) + 1
            table.insert(after, f"{name}_high", high.ravel())
            table.insert(after, f"{name}_low", low.ravel())
        return table

    def _rates(self) -> dict[str, Rates]:
        classes = self.counts.classes
        each = np.arange(len(classes))
        return {
            "detection_rate": detection_rates(classes),
            "false_detection_rate": Rates(classes, 1 - np.eye(len(classes)), each, each),
            "selection_rate": rates_for("parity", classes),
        }

    @property
    def impact_ratio(self) -> pd.Series:
        """For each class, the lowest group's selection rate over the highest's."""
        selection = rates_for("parity", self.counts.classes).of(self.counts.weight)
        ratio = divide(np.fmin.reduce(selection), np.fmax.reduce(selection))
        return pd.Series(ratio, label_index(self.counts.classes, "class"), name="impact_ratio")

    def accuracy_interval(self, level: float = 0.95) -> tuple[float, float]:
        counts, right = self.counts, np.eye(len(self.counts.classes))
        weight, squares = (
            np.array([(table * right).sum(), (table * (1 - right)).sum()])
            for table in (counts.weight, counts.squares)
        )
        rows = effective_size(weight, squares)
        low, high = uncertainty.wilson(np.array(self.accuracy), rows, (1 - _level(level)) / 2)
        return float(low), float(high)

    def gap(self, constraint: str = "term_by_term", only_classes: Any = None) -> float:
        """The largest difference between two groups, over the constraint's rates."""
        rates = rates_for(constraint, self.counts.classes, only_classes)
        return float(rates.gap(self.counts.weight))

    def mean_gap(self, constraint: str = "term_by_term", only_classes: Any = None) -> float:
        """The mean absolute difference, over the rates and the pairs of groups."""
        rates = rates_for(constraint, self.counts.classes, only_classes)
        return float(rates.mean_gap(self.counts.weight))

    def gap_interval(
        self, constraint: str = "term_by_term", only_classes: Any = None, level: float = 0.95
    ) -> tuple[float, float]:
        """An interval for the gap in the population, which allows for the many comparisons."""
        rates = rates_for(constraint, self.counts.classes, only_classes)
        return uncertainty.gap_interval(self.counts, rates, _level(level))

    def p_value(
        self, constraint: str = "term_by_term", only_classes: Any = None, random_state: Any = 0
    ) -> float:
        """The chance of a gap this large if the groups' true rates were equal, by simulation."""
        rates = rates_for(constraint, self.counts.classes, only_classes)
        return uncertainty.p_value(self.counts, rates, generator(random_state))

    def worst(self, constraint: str = "term_by_term", only_classes: Any = None) -> WorstRate | None:
        """Which rate and groups cause the gap; None if no two groups share a defined rate."""
        rates = rates_for(constraint, self.counts.classes, only_classes)
        values = rates.of(self.counts.weight)
        if np.isnan(spreads(values)).all():
            return None
        rate = int(np.nanargmax(spreads(values).round(12)))
        order = np.argsort(values[:, rate], kind="stable")[: (~np.isnan(values[:, rate])).sum()]
        ends = [(self.counts.groups[g], float(values[g, rate])) for g in (order[-1], order[0])]
        return WorstRate(rates.describe(rate), *ends[0], *ends[1])

    @property
    def constraints(self) -> list[str]:
        """Those that need no ``only_classes``: all, unless there are two classes in words."""
        return [c for c in CONSTRAINTS if not needs_positive_class(c, self.counts.classes)]

    @property
    def gaps(self) -> pd.DataFrame:
        """For each constraint: the gap, its 95% interval, the mean gap and the p-value."""
        rows = [
            (self.gap(c), *self.gap_interval(c), self.mean_gap(c), self.p_value(c))
            for c in self.constraints
        ]
        columns = ["gap", "low", "high", "mean_gap", "p_value"]
        return pd.DataFrame(rows, pd.Index(self.constraints, name="constraint"), columns)

    def plot(self, ax: Any = None) -> Any:
        """Draw each group's rates, with intervals."""
        return plots().plot_rates(self, ax=ax)

    def sections(self) -> list[Section]:
        counts = self.counts
        sections: list[Section] = [
            f"{self.n_rows:,} rows, {len(counts.classes)} classes, {len(counts.groups)} groups. "
            f"Accuracy {self.accuracy:.3f}. The largest gap between two groups, with its 95% "
            "interval:",
            self.gaps,
        ]
        sections += [f"{c}: {worst}." for c in self.constraints if (worst := self.worst(c))]
        if len(self.constraints) < len(CONSTRAINTS):
            either = [f"{self.gap('opportunity', [c]):.3f} for {c!r}" for c in counts.classes]
            sections.append(f"opportunity depends on the favourable class: {', '.join(either)}.")
        if (counts.sizes == 0).any():
            sections.append(
                f"There are no rows of {counts.name_cells(counts.sizes == 0)}. "
                "Their rates are undefined, and are in no gap."
            )
        ratio = self.impact_ratio
        below = ratio.index[ratio < FOUR_FIFTHS - 1e-9].tolist()
        four_fifths = f"Below four fifths: {listed(below, 30)}." if below else "None is below 0.8."
        return [
            *sections,
            self.by_group,
            f"The lowest selection rate over the highest, for each class. {four_fifths}",
            ratio.to_frame(),
            "Each group's confusion matrix, as shares of each true class:",
            self.confusion_rates,
        ]


def _level(level: float) -> float:
    if not isinstance(level, float) or not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    return level

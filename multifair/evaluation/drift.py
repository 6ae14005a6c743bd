"""What the monitor found: what moved, by how much, and how fair the policy still is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import divide
from multifair.core.counts import Counts
from multifair.core.display import Readable, Section, plots
from multifair.core.labels import listed
from multifair.core.policy import Policy
from multifair.evaluation.batches import BatchCounts
from multifair.evaluation.uncertainty import gap_interval
from multifair.evaluation.windows import Windows

ALL = "all"
_MOVES_SHOWN = 15


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Readable):
    """The result of `monitor`.

    Attributes
    ----------
    table : DataFrame
        One row for each test: ``period`` ("all" for the whole batch), ``check``, ``group``,
        ``rate``, its value ``at_fit`` and ``now``, the ``change`` with its 95% interval (``low``,
        ``high``), the new ``rows`` behind it, a ``p_value`` that allows for all the other tests,
        and whether it ``drifted``.
    """

    policy: Policy
    table: pd.DataFrame
    alpha: float
    _counts: BatchCounts
    _windows: Windows
    _names: list[str]

    @property
    def drifted(self) -> bool:
        """Whether anything moved by more than noise, or a group or class is new."""
        return bool(self.table["drifted"].any())

    @property
    def moved(self) -> pd.DataFrame:
        """The rows of `table` that drifted: new labels first, then the surest large changes."""
        moved = self.table[self.table["drifted"]].drop(columns="drifted")
        at_least = np.maximum(moved["low"], -moved["high"]).fillna(np.inf).round(9)
        return moved.iloc[np.argsort(-at_least.to_numpy(), kind="stable")]

    @property
    def n_rows(self) -> int:
        return int(self.periods["rows"].iloc[0])

    @property
    def n_labelled(self) -> int:
        """The rows whose true class was used."""
        return int(self.periods["labelled"].iloc[0])

    @property
    def accuracy(self) -> float:
        """The policy's accuracy on the new rows, in expectation; NaN without true labels."""
        return float(self.periods["accuracy"].iloc[0])

    @property
    def gap(self) -> float:
        """The policy's gap on the new rows; NaN without true labels, except for parity."""
        return float(self.periods["gap"].iloc[0])

    @property
    def gap_interval(self) -> tuple[float, float]:
        """A 95% interval for the gap among people like the new rows."""
        return float(self.periods["gap_low"].iloc[0]), float(self.periods["gap_high"].iloc[0])

    @cached_property
    def periods(self) -> pd.DataFrame:
        """For the whole batch and then each period: rows, accuracy, gap, and whether it drifted."""
        policy, adjusted = self.policy, self._windows.adjusted
        rates, tables = policy.settings.rates(policy.classes), adjusted
        if policy.settings.constraint == "parity":  # which needs no labels, so all rows count
            tables = np.zeros_like(adjusted)
            tables[..., 0, :] = self._windows.decided
        gaps = rates.gap(tables[0])
        intervals = np.full((len(gaps), 2), np.nan)
        for window in np.flatnonzero(~np.isnan(gaps)):
            counts = Counts(policy.classes, policy.groups, *tables[:, window])
            intervals[window] = gap_interval(counts, rates, 0.95)
        rows = [round(size[0]) for _, size in sorted(self._counts.sizes.items())]
        index = pd.Index(self._names, name="period")
        columns = {
            "rows": [sum(rows), *rows][: len(index)],
            "labelled": adjusted[2].sum(axis=(1, 2, 3)).round().astype(int),
            "accuracy": divide(np.einsum("wgjj->w", adjusted[0]), adjusted[0].sum(axis=(1, 2, 3))),
            "gap": gaps,
            "gap_low": intervals[:, 0],
            "gap_high": intervals[:, 1],
            "drifted": index.isin(self.table.loc[self.table["drifted"], "period"].unique()),
        }
        return pd.DataFrame(columns, index)

    def plot(self, ax: Any = None) -> Any:
        """Draw the largest changes since the fit, with their intervals."""
        return plots().plot_drift(self, ax=ax)

    def sections(self) -> list[Section]:
        dated = len(self._names) > 1
        samples = f"{self.n_rows:,} new row{'s' * (self.n_rows > 1)} against the "
        samples += f"{self.policy.counts.n_rows:,} that the policy was fitted on"
        tests = f"{len(self.table):,} checks, with at most a {self.alpha * 100:g}% chance of any "
        tests += "false alarm"
        sections: list[Section]
        if self.drifted:
            moved = self.moved
            # A change in the whole batch need not be repeated for each period.
            whole_first = moved.sort_values("period", key=lambda p: p != ALL, kind="stable")
            shown = whole_first.drop_duplicates(["check", "group", "rate"]).head(_MOVES_SHOWN)
            shown = shown.assign(group=["" if g is None else str(g) for g in shown["group"]])
            shown = shown.set_index([*["period"] * dated, "group", "rate"])
            some = " The main ones:" if len(shown) < len(moved) else ""
            sections = [
                f"Drift: {samples}. Of {tests}, {len(moved):,} found a change.{some}",
                shown[["at_fit", "now", "change", "low", "high", "rows"]],
            ]
        else:
            sections = [f"No drift found: {samples}; {tests}. {self._blind_spot()}".strip()]
        sections += [*self._fairness(), *self._limits()]
        return [*sections, self.periods.dropna(axis=1, how="all")] if dated else sections

    def _blind_spot(self) -> str:
        """So that a handful of rows is not taken for a clean bill of health."""
        sizes = self._windows.predicted[2, 0].sum(axis=-1)
        if not sizes.all():
            absent = [self.policy.groups[g] for g in np.flatnonzero(sizes == 0)]
            return f"The rows say nothing of the groups that they lack: {listed(absent)}."
        rates = self.table[(self.table["period"] == ALL) & (self.table["check"] == "decisions")]
        reach = np.maximum(-rates["low"], rates["high"])
        return (
            f"The rows leave room for a change of {reach.max():.3f} in a decision rate of group "
            f"{rates['group'][reach.idxmax()]!r}."
        )

    def _fairness(self) -> list[str]:
        if np.isnan(self.gap):
            unknown = "No two groups have labelled rows of one class, so the gap is unknown."
            return [unknown] if self.n_labelled else []
        outlook, (low, high) = self.policy.outlook(), self.gap_interval
        text = (
            f"On the new rows the policy's {outlook.constraint} gap is {self.gap:.3f} "
            f"(95% interval {low:.3f} to {high:.3f}); the outlook at fit time was "
            f"{outlook.gap:.3f}, and at most {outlook.gap_upper:.3f}."
        )
        if self.n_labelled:
            text += f" Its accuracy is {self.accuracy:.3f}; the outlook was {outlook.accuracy:.3f}."
        return [text]

    def _limits(self) -> list[str]:
        notes, windows, groups = [], self._windows, self.policy.groups
        undecided = self.n_rows - round(windows.predicted[2, 0].sum())
        if undecided:
            notes.append(
                f"The policy does not know the group or the prediction of {undecided:,} of the "
                "rows. It cannot decide them, and they are in no other check. Fit it again."
            )
        if windows.one_sided[0].any():
            notes.append(
                f"In the groups {listed([groups[g] for g in np.flatnonzero(windows.one_sided[0])])}"
                ", no row with some prediction has a true label, so their labels say nothing sure "
                "of accuracy or the gap, and are left out. Label a sample of every prediction."
            )
        elif not self.n_labelled:
            notes.append("Without true labels, a change in the black box's errors can go unseen.")
        if 0 < self.n_labelled < self.n_rows - undecided:
            notes.append(
                f"{self.n_labelled:,} rows have a usable true label. They are weighted to stand "
                "for all the rows with the same group and prediction."
            )
        lacking = (windows.adjusted[2, 0].sum(axis=-1) == 0) & (self.policy.counts.sizes > 0)
        if self.n_labelled and lacking.any():
            cells = self.policy.counts.name_cells(lacking)
            notes.append(f"There are no labelled rows of {cells}: their rates are in no gap.")
        totals = self._counts.totals
        if self.policy.counts.is_weighted and np.array_equal(totals[:, 0], totals[:, 1]):
            notes.append(
                "The policy was fitted with weights, and these rows have none: they are compared "
                "with the weighted population."
            )
        return notes

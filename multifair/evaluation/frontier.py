"""The price of fairness: the least loss at every tolerance, and its outlook on new people."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from multifair.adjusters.base import Adjuster, Encoded, require_adjuster
from multifair.core.arrays import Floats
from multifair.core.display import Readable, Section, plots, progress_bar
from multifair.core.draws import new_salt
from multifair.core.errors import InfeasibleError, InputError
from multifair.core.losses import accuracy
from multifair.core.metrics import measure
from multifair.core.outlook import look_ahead
from multifair.core.policy import Policy
from multifair.core.program import Program
from multifair.core.rows import encode_rows
from multifair.core.rules import Rule
from multifair.core.settings import Settings, fraction
from multifair.evaluation.tracing import corners, is_traceable

_GRID = 12
_OUTLOOKS = 24
_OUTLOOK_DRAWS = 1000
_ROWS_SHOWN = 25


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Readable):
    """The result of `frontier`.

    Attributes
    ----------
    table : DataFrame
        One row for each corner. ``tolerance``, ``gap``, ``mean_gap``, ``loss``, ``accuracy`` and
        ``mean_detection_rate`` are on the fit rows. ``outlook_gap``, ``outlook_gap_upper`` and
        ``outlook_accuracy`` are for new people; past 24 corners they are interpolated.
        ``held_out_gap``, ``held_out_loss`` and ``held_out_accuracy`` come with ``held_out``.
    black_box : Series
        The same figures for the unadjusted decisions.
    exact : bool
        Whether the loss between rows is a straight line (with ``shrink``, the loss on the pooled
        estimates); otherwise the rows are a grid.
    """

    table: pd.DataFrame
    black_box: pd.Series
    exact: bool
    settings: Settings
    _adjuster: Adjuster
    _data: Encoded
    _grid: dict[float, Policy]

    def pick(
        self,
        *,
        tolerance: float | None = None,
        accuracy_budget: float | None = None,
        weight: float | None = None,
    ) -> Any:
        """A fitted adjuster from the curve. Give one of the three.

        Parameters
        ----------
        tolerance : float
            The largest gap allowed.
        accuracy_budget : float
            The fairest policy that is at most this much less accurate than the black box, on the
            fit rows: 0.02 is two points.
        weight : float
            The λ that minimises ``λ * loss + (1 - λ) * gap``.
        """
        if [tolerance, accuracy_budget, weight].count(None) != 2:
            raise InputError("Give exactly one of tolerance, accuracy_budget and weight.")
        if weight is not None:
            share = fraction(weight, "weight")
            objective = share * self.table.loss + (1 - share) * self.table.gap.fillna(0)
            tolerance = float(self.table.tolerance.iloc[objective.argmin()])
        if accuracy_budget is None:
            policy = self._at(fraction(tolerance, "tolerance"))
        else:
            policy = self._within(fraction(accuracy_budget, "accuracy_budget"))
        return clone(self._adjuster).set_params(tolerance=policy.settings.tolerance).adopt(policy)

    def _at(self, tolerance: float) -> Policy:
        if tolerance in self._grid:
            return self._grid[tolerance]  # a refit could differ from its row
        adjuster = clone(self._adjuster).set_params(tolerance=tolerance)
        return adjuster.solve(self._data, new_salt(adjuster.random_state))

    def _within(self, budget: float) -> Policy:
        floor = self.black_box["accuracy"] - budget
        tolerances, accuracies = self.table.tolerance.to_numpy(), self.table.accuracy.to_numpy()
        enough = np.flatnonzero(accuracies >= floor - 1e-12)
        trials = tolerances[enough].tolist()
        if self.exact and len(enough) and enough[0]:
            stretch = slice(enough[0] - 1, enough[0] + 1)
            aims = floor + np.array([1e-9, 3e-4])
            trials[:0] = np.interp(aims, accuracies[stretch], tolerances[stretch])
        for tolerance in trials:  # ties, and shrink, bend the accuracy a little between corners
            policy = self._at(float(tolerance))
            if accuracy(policy.outcome.adjusted) >= floor - 1e-7:
                return policy
        raise InputError(
            f"No policy on this frontier is within accuracy_budget={budget:g}: the best gives "
            f"up {self.black_box['accuracy'] - accuracies.max():.4f}."
        )

    def plot(self, ax: Any = None, chosen: Any = None) -> Any:
        """Draw the curve, with the black box and any ``chosen`` adjuster or policy marked."""
        return plots().plot_frontier(self, ax=ax, chosen=chosen)

    def sections(self) -> list[Section]:
        shown = _spread_out(self.table.tolerance.to_numpy(), _ROWS_SHOWN)
        points = f"{len(self.table)} corners, with straight lines between"
        points = points if self.exact else f"a grid of {len(self.table)} tolerances"
        some = f" ({len(shown)} shown)" if len(shown) < len(self.table) else ""
        return [
            f"The least loss at each {self.settings.constraint} tolerance: {points}{some}. The "
            f"black box has a gap of {self.black_box['gap']:.3f} and an accuracy of "
            f"{self.black_box['accuracy']:.3f}.",
            self.table.iloc[shown].drop(columns=["mean_gap", "mean_detection_rate"]),
            "Choose by the outlook: where its gap stops falling, a tighter tolerance only costs "
            "accuracy.",
        ]


def frontier(
    adjuster: Any,
    predictions: Any,
    y: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
    held_out: tuple[Any, ...] | None = None,
    tolerances: Any = None,
    progress: bool = False,
) -> Frontier:
    """Trace an adjuster's least loss against its tolerance.

    The curve is exact for labels and for binary scores. With ``confidence``, scores of more than
    two classes, or a program so large that it has thousands of corners, it is a grid.

    Parameters
    ----------
    adjuster : adjuster
        Gives every setting but the tolerance. It is not changed.
    predictions, y, sensitive_features, sample_weight : array-like
        As for ``fit``.
    held_out : tuple, optional
        ``(predictions, y, sensitive_features)`` of other rows, and their weights if any.
    tolerances : array-like, optional
        Solve at these alone.
    progress : bool, default False
        Show a progress bar on a terminal.

    Examples
    --------
    >>> from multifair import LabelAdjuster, datasets
    >>> rows = datasets.make_scenario(5000, bias="high_one", random_state=0).rows
    >>> curve = frontier(LabelAdjuster(), rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> bool(curve.table.loss.is_monotonic_decreasing)
    True
    >>> adjuster = curve.pick(accuracy_budget=0.05)
    """
    data = require_adjuster(adjuster).encode(predictions, y, sensitive_features, sample_weight)
    other = None
    if held_out is not None:
        if not isinstance(held_out, tuple | list) or len(held_out) not in (3, 4):
            raise InputError("held_out must be (predictions, y, sensitive_features[, weights]).")
        other = encode_rows(*held_out, scores=adjuster.uses_scores, like=data.counts)
    return frontier_encoded(
        adjuster, data, held_out=other, tolerances=tolerances, progress=progress
    )


def frontier_encoded(
    adjuster: Adjuster,
    data: Encoded,
    *,
    held_out: Encoded | None = None,
    tolerances: Any = None,
    progress: bool = False,
) -> Frontier:
    """`frontier`, from encoded rows or counts. ``held_out`` has the same classes and groups."""
    counts = data.counts.checked()
    if adjuster.constraint is None or adjuster.min_ratio is not None:
        raise InputError("A frontier varies the tolerance: give a constraint, and no min_ratio.")
    data = data if adjuster.uses_scores else counts
    salt = new_salt(adjuster.random_state)
    loosest = clone(adjuster).set_params(tolerance=1.0)
    settings = loosest.settings(counts)
    rates = settings.rates(counts.classes)
    exact = tolerances is None and settings.confidence is None and adjuster.has_fixed_menu(counts)
    exact = exact and is_traceable(rates, counts)
    grid = {} if exact else _on_grid(loosest, data, tolerances, salt, progress)
    points, exact = _traced(loosest, data, settings, progress) if exact else (_points(grid), False)

    at = np.array(list(points))
    figures = measure(np.array([p.adjusted for p in points.values()]), rates, settings.loss)
    columns = {"tolerance": at} | {k: figures.pop(k) for k in ("gap", "loss", "accuracy")} | figures
    some = at[_spread_out(at, _OUTLOOKS)]
    seed = int(salt, 16)
    outlooks = [look_ahead(points[t].rule(), counts, settings, seed, _OUTLOOK_DRAWS) for t in some]
    for name in "gap", "gap_upper", "accuracy":
        columns[f"outlook_{name}"] = np.interp(at, some, [getattr(each, name) for each in outlooks])
    if held_out is not None:
        reader = Policy(points[at[0]].rule(), counts, settings, salt)
        reader.check_headings(held_out.counts.names.predictions)
        tables = np.array([point.rule().count(held_out).weight for point in points.values()])
        tested = measure(tables, rates, settings.loss)
        columns |= {f"held_out_{name}": tested[name] for name in ("gap", "loss", "accuracy")}
    black_box = pd.Series(measure(counts.weight, rates, settings.loss), dtype=float)
    return Frontier(pd.DataFrame(columns), black_box, exact, settings, clone(adjuster), data, grid)


@dataclass(frozen=True, eq=False)
class _Point:
    adjusted: Floats
    rule: Callable[[], Rule]  # built only if it is needed


def _traced(
    adjuster: Adjuster, data: Encoded, settings: Settings, progress: bool
) -> tuple[dict[float, _Point], bool]:
    menu = adjuster.menu(data, settings)
    program = Program(data.counts, settings, menu.columns, adjuster.solver)
    with progress_bar(None, progress, "solves") as bar:
        found, is_whole = corners(program, bar.update)
    points = {}
    for tolerance, solution in found.items():
        rule = cache(lambda shares=solution.shares: menu.rule(shares))
        # With shrink, the program saw pooled estimates and not the fit rows themselves.
        adjusted = rule().outcome(data.counts).adjusted if settings.shrink else solution.adjusted
        points[tolerance] = _Point(adjusted, rule)
    return points, is_whole


def _on_grid(
    adjuster: Adjuster, data: Encoded, tolerances: Any, salt: str, progress: bool
) -> dict[float, Policy]:
    chosen = tolerances is not None
    if chosen:
        tolerances = sorted({fraction(t, "tolerances") for t in np.ravel(tolerances).tolist()})
    else:
        free = clone(adjuster).set_params(confidence=None).solve(data, salt)
        widest = free.settings.rates(free.classes).gap(free.outcome.adjusted)
        if adjuster.confidence:
            tolerances = np.linspace(0, free.outlook().gap_upper, _GRID + 1)[1:]
        else:
            tolerances = np.unique(np.nan_to_num(widest) * np.linspace(0, 1, _GRID) ** 2)
    if not len(tolerances):
        raise InputError("tolerances is empty.")
    policies: dict[float, Policy] = {}
    menu = None
    for tolerance in progress_bar(list(map(float, tolerances)), progress, "fits"):
        settings = clone(adjuster).set_params(tolerance=tolerance).settings(data.counts)
        try:
            if menu is None:
                menu = adjuster.menu(data, settings)
            else:
                menu.retune(settings)
            policies[tolerance] = adjuster.choose(menu, data.counts, settings, salt)
        except InfeasibleError:
            # Otherwise min_rate needs a larger tolerance.
            if chosen or (not policies and tolerance == tolerances[-1]):
                raise
    return policies


def _points(grid: dict[float, Policy]) -> dict[float, _Point]:
    def point(policy: Policy) -> _Point:
        return _Point(policy.outcome.adjusted, lambda: policy.rule)

    return {tolerance: point(policy) for tolerance, policy in grid.items()}


def _spread_out(tolerances: Floats, most: int) -> Any:
    """The positions of at most ``most`` tolerances, evenly spaced, with both ends."""
    if len(tolerances) <= most:
        return np.arange(len(tolerances))
    return np.unique(np.searchsorted(tolerances, np.linspace(tolerances[0], tolerances[-1], most)))

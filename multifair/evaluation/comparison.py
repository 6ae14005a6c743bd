"""Which model is best once all are held to the same gap? (Cruz & Hardt 2024)."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from multifair.adjusters.scores import ScoreAdjuster
from multifair.core.arrays import Floats, divide
from multifair.core.columns import require_same_index, split_columns
from multifair.core.display import Readable, Section, plots
from multifair.core.draws import generator, new_salt
from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.core.losses import cost_table
from multifair.core.policy import Policy
from multifair.core.rows import Rows
from multifair.core.settings import Settings, fraction
from multifair.evaluation.folds import checked_fold_count, stratified
from multifair.evaluation.uncertainty import gap_interval

_LEVEL = 0.95
_AS_TRAINED, _UNPROCESSED = ("as_trained", np.nan), ("unprocessed", np.nan)
_SHOWN = ["accuracy", "gap", "gap_low", "gap_high", "behind", "behind_low", "behind_high"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Readable):
    """The result of `compare`.

    Attributes
    ----------
    table : DataFrame
        A row for each ``model`` and ``treatment``: ``as_trained``, ``adjusted`` at each
        ``tolerance``, and ``unprocessed``. ``accuracy``, ``loss``, ``gap`` and ``behind`` each have
        a 95% interval as ``_low`` and ``_high``. ``behind`` is the loss above that of the best
        model under the same treatment; a ``behind_low`` above 0 is more than noise.
    """

    table: pd.DataFrame
    settings: Settings
    held_out: bool

    @property
    def best(self) -> pd.DataFrame:
        """For each treatment, the ``model`` of least loss, and whether it is ``clear`` of all."""
        stages = self.table.groupby(["treatment", "tolerance"], dropna=False, sort=False)
        leaders = self.table.loc[stages.loss.idxmin(), ["treatment", "tolerance", "model"]]
        clear = stages.behind_low.agg(lambda low: (low <= 0).sum() == 1)
        return leaders.assign(clear=clear.to_numpy()).reset_index(drop=True)

    def plot(self, ax: Any = None) -> Any:
        """Draw each model's accuracy against its gap."""
        return plots().plot_comparison(self, ax=ax)

    def sections(self) -> list[Section]:
        table = self.table
        tolerance = table.tolerance.map("tolerance {:g}".format)
        stage = tolerance.where(table.treatment == "adjusted", table.treatment)
        source = (
            "All figures are from the held-out rows, whose own noise adds to each gap."
            if self.held_out
            else "Accuracy and loss are out of fold. Adjusted gaps are the outlook for new people."
        )
        return [
            f"Models at equal {self.settings.constraint} tolerances, with 95% intervals. {source}",
            table.set_index([stage.rename("treatment"), "model"])[_SHOWN],
            "behind is the loss above the best model's. Where behind_low is not above 0, these "
            "rows cannot tell the two apart.",
        ]


def compare(
    scores: Any,
    y: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
    constraint: str = "term_by_term",
    tolerances: Any = (0.0, 0.02, 0.05, 0.1),
    only_classes: Any = None,
    loss: Any = "micro",
    score_for: Any = None,
    held_out: tuple[Any, ...] | None = None,
    cv: int = 5,
    random_state: Any = None,
) -> Comparison:
    """Compare models as trained, adjusted to the same tolerances, and unprocessed.

    A model's accuracy says little beside that of another with a different gap. Here a
    `ScoreAdjuster` takes each to the same tolerances, and is judged on rows that it has not seen.

    Parameters
    ----------
    scores : dict, or a frame with a column for each model
        Each model's scores by name, as for `ScoreAdjuster`, on rows that none was trained on.
    y, sensitive_features, sample_weight : array-like
        As for ``fit``.
    constraint, only_classes, loss, score_for
        As for `ScoreAdjuster`.
    tolerances : number or array-like
    held_out : tuple, optional
        ``(scores, y, sensitive_features)`` of other rows to judge on, and their weights if any.
    cv : int, default 5
        Without ``held_out``, the number of shuffled folds.
    random_state : int or Generator, optional

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y, group = rng.integers(2, size=(2, 2000))
    >>> scores = {"sharp": y + rng.normal(0, 0.4, 2000), "blunt": y + rng.normal(0, 1, 2000)}
    >>> result = compare(scores, y, sensitive_features=group, tolerances=0.02, random_state=0)
    >>> result.best.model.tolist(), bool(result.best.clear.all())
    (['sharp', 'sharp', 'sharp'], True)
    """
    if constraint is None:
        raise InputError("compare needs a constraint; its unprocessed rows are those with none.")
    if not isinstance(cv, Integral) or cv < 2:
        raise InputError(f"cv must be 2 or more folds, not {cv!r}. For a split, give held_out.")
    models, rng = _by_name(scores, "scores"), generator(random_state)
    salt = new_salt(rng)
    adjuster = ScoreAdjuster(constraint, only_classes=only_classes, loss=loss, score_for=score_for)
    fit_rows = {}
    for name, values in models.items():
        with _blaming(name):
            fit_rows[name] = adjuster.encode(values, y, sensitive_features, sample_weight)
            fit_rows[name].counts.checked()
    if len({rows.classes for rows in fit_rows.values()}) > 1:
        raise InputError("The models' scores name different classes. Give all the same columns.")
    counts = next(iter(fit_rows.values())).counts
    settings = adjuster.settings(counts)
    stages = {
        ("adjusted", tolerance): clone(adjuster).set_params(tolerance=tolerance)
        for tolerance in sorted({fraction(t, "tolerances") for t in np.ravel(tolerances).tolist()})
    }
    stages[_UNPROCESSED] = clone(adjuster).set_params(tolerance=1.0)  # which nothing can break
    tests = None if held_out is None else _held_out(held_out, models)
    n_folds = checked_fold_count(cv, counts) if tests is None else 0

    judged: dict[Any, dict[Any, _Judged]] = {key: {} for key in [_AS_TRAINED, *stages]}
    for name, rows in fit_rows.items():
        with _blaming(name):
            policies = {key: each.solve(rows, salt) for key, each in stages.items()}
            test = rows if tests is None else policies[_UNPROCESSED].read_labelled(*tests[name])
            decided = np.eye(len(test.classes))[test.predicted]
            judged[_AS_TRAINED][name] = _Judged(test, decided, settings)
            for key, policy in policies.items():
                if tests is None:
                    chances = _out_of_fold(stages[key], rows, n_folds, salt)
                    judged[key][name] = _Judged(rows, chances, settings, policy)
                else:
                    chances = policy.rule.probabilities(test.scores, test.group)
                    judged[key][name] = _Judged(test, chances, settings)
    table = pd.DataFrame([row for key in judged for row in _ranked(key, judged[key])])
    return Comparison(table, settings, tests is not None)


def _by_name(scores: Any, name: str) -> dict[Any, Any]:
    if hasattr(scores, "columns") and not isinstance(scores, pd.DataFrame):
        scores = dict(split_columns(scores, name))
    if not isinstance(scores, Mapping | pd.DataFrame):
        raise InputError(
            f"{name} must be a dict of each model's scores by name, not {type(scores).__name__}."
        )
    models = dict(scores.items())
    if not models or len(models) < len(scores.keys()):
        raise InputError(f"{name} must name one or more models, each once.")
    require_same_index({f"the model {model!r}": values for model, values in models.items()})
    return models


def _held_out(held_out: Any, models: dict[Any, Any]) -> dict[Any, tuple[Any, ...]]:
    if not isinstance(held_out, tuple | list) or len(held_out) not in (3, 4):
        raise InputError("held_out must be (scores, y, sensitive_features[, weights]).")
    others = _by_name(held_out[0], "held_out's scores")
    if set(others) != set(models):
        raise InputError(
            f"held_out has the models {listed(others)}, but scores has {listed(models)}. "
            "Give the same ones."
        )
    return {name: (values, *held_out[1:]) for name, values in others.items()}


@contextmanager
def _blaming(model: Any) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"For the model {model!r}: {error}") from error


def _out_of_fold(adjuster: ScoreAdjuster, rows: Rows, n_folds: int, salt: str) -> Floats:
    """``chances[row, decided]``. The salt deals the folds, so all models get the same ones."""
    chances = np.empty((len(rows), len(rows.classes)))
    numbered = replace(rows, kept=np.arange(len(rows)))
    for train, test in stratified(numbered, n_folds, generator(int(salt, 16))):
        chances[test.kept] = adjuster.solve(train, salt).rule.probabilities(test.scores, test.group)
    return chances


class _Judged:
    """One model's decisions under one treatment. The gap is ``policy``'s outlook, if given."""

    def __init__(
        self, rows: Rows, chances: Floats, settings: Settings, policy: Policy | None = None
    ) -> None:
        self._rows = rows
        self._by_cell = isinstance(settings.loss, str) and settings.loss == "macro"
        counts, rates = rows.count(chances), settings.rates(rows.classes)
        costs = cost_table(settings.loss, counts.sizes)[rows.group, rows.true]
        self.costs = (costs * chances).sum(axis=1)
        if policy is None:
            gap = float(rates.gap(counts.weight)), *gap_interval(counts, rates, _LEVEL)
        else:
            gap = policy.outlook().gap, *policy.outlook().gap_interval
        accuracy = self.mean(chances[np.arange(len(rows)), rows.true], of_costs=False)
        self.figures = {
            "accuracy": np.clip(accuracy, 0, 1).tolist(),
            "loss": self.mean(self.costs),
            "gap": gap,
        }

    def mean(self, values: Floats, rivals: int = 1, *, of_costs: bool = True) -> list[float]:
        """The weighted mean and its interval, widened for a choice among ``rivals``."""
        rows = self._rows
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        # Macro loss fixes each cell's share, so only the spread within cells is noise.
        cell = rows.cell if of_costs and self._by_cell else np.zeros(len(rows), dtype=np.intp)
        centre = divide(np.bincount(cell, weight * values), np.bincount(cell, weight))[cell]
        error = np.linalg.norm(weight * (values - centre)) / weight.sum()
        margin = float(NormalDist().inv_cdf(1 - (1 - _LEVEL) / 2 / rivals) * error)
        mean = float(np.average(values, weights=weight))
        return [mean, mean - margin, mean + margin]


def _ranked(stage: tuple[str, float], judged: dict[Any, _Judged]) -> Iterator[Any]:
    treatment, tolerance = stage
    best = min(judged.values(), key=lambda each: each.figures["loss"][0])
    for name, each in judged.items():
        # The same people are behind both figures, so their difference is far less noisy.
        behind = each.mean(each.costs - best.costs, max(len(judged) - 1, 1))
        row = {"model": name, "treatment": treatment, "tolerance": tolerance}
        for figure, values in (each.figures | {"behind": behind}).items():
            row |= zip((figure, f"{figure}_low", f"{figure}_high"), values, strict=True)
        yield row

"""What a user must be told about a policy that is optimal, and yet may not be what they want."""

from typing import TYPE_CHECKING

import numpy as np

from multifair.core.arrays import Floats, divide
from multifair.core.counts import Counts
from multifair.core.errors import CollapseWarning, FairnessWarning, ThinDataWarning
from multifair.core.labels import joined, listed
from multifair.core.losses import accuracy
from multifair.core.settings import Settings
from multifair.core.threshold_rule import ThresholdRule

if TYPE_CHECKING:
    from multifair.core.policy import Policy

_LOST = 0.01  # of the decisions that the black box gave to a class
_IGNORED = 0.02  # of what the black box's decisions told about the true class


def concerns_about(policy: "Policy") -> list[FairnessWarning]:
    counts, settings = policy.counts, policy.settings
    found = [
        _collapse(counts, settings, policy.outcome.adjusted, policy.rule.uses_scores),
        _turned_round(policy),
        _mixed_up(counts, policy.rule.uses_scores),
        _thin_guarantee(policy),
    ]
    return [*filter(None, found), *_missing_rows(counts, settings)]


def concerns_about_decisions(
    counts: Counts, settings: Settings, adjusted: Floats
) -> list[FairnessWarning]:
    """The same, for a classifier that was trained to be fair and so has no policy."""
    collapse = _collapse(counts, settings, adjusted, uses_scores=True)
    return [*filter(None, [collapse]), *_missing_rows(counts, settings)]


def _missing_rows(counts: Counts, settings: Settings) -> list[FairnessWarning]:
    return list(filter(None, [_undefined_rates(counts, settings), _never_true(counts)]))


def _collapse(
    counts: Counts, settings: Settings, adjusted: Floats, uses_scores: bool
) -> FairnessWarning | None:
    before, after = counts.weight.sum(axis=(0, 1)), adjusted.sum(axis=(0, 1))
    used = after / after.sum() > 1e-9
    # A binary score need not be a probability, so its cut at one half may use one class only.
    if uses_scores and np.count_nonzero(before) == 1:
        before = counts.sizes.sum(axis=0)
    lost = [counts.classes[i] for i in np.flatnonzero(after < _LOST * before)]
    ignored = _dependence(adjusted) < _IGNORED * _dependence(counts.weight) or used.sum() == 1
    if not lost and not ignored:
        return None
    problems = ["ignores the model"] if ignored else []
    if used.sum() == 1:
        problems.append(f"always decides {counts.classes[used.argmax()]!r}")
    elif lost:
        problems.append(f"all but stops deciding {listed(lost)}")
    ways = [] if isinstance(settings.loss, str) else ["less lopsided costs"]
    if not isinstance(settings.loss, str) or settings.loss == "micro":
        ways.append("loss='macro'")
    ways += ["a larger tolerance"] * (settings.constraint is not None) + ["min_rate"]
    ways += ["scores (ScoreAdjuster)"] * (not uses_scores)
    return CollapseWarning(f"The policy {' and '.join(problems)}. Ways out: {'; '.join(ways)}.")


def _dependence(table: Floats) -> float:
    """How far decisions are from being independent of the true class, within groups."""
    by_group = table.sum(axis=(1, 2), keepdims=True)
    chance = divide(
        table.sum(axis=2, keepdims=True) * table.sum(axis=1, keepdims=True), by_group, 0
    )
    return float(abs(table - chance).sum())


def _turned_round(policy: "Policy") -> FairnessWarning | None:
    rule = policy.rule
    if not isinstance(rule, ThresholdRule) or not (groups := rule.turned_round(policy.counts)):
        return None
    return FairnessWarning(
        f"For {listed(groups)} a higher score can lower the chance of {rule.score_for!r}: turning "
        "the model's decisions round did better. Check their scores, labels and costs."
    )


def _mixed_up(counts: Counts, uses_scores: bool) -> FairnessWarning | None:
    if not (found := counts.mixed_up()):
        return None
    way_out = "Recode them"
    if uses_scores:
        order = listed(counts.classes, 30)
        way_out = f"Name each column of scores after its class, or put them in the order {order}"
    return FairnessWarning(
        f"The predictions and the true labels seem to be coded differently: predicted {found}. "
        "The policy can swap them back, but the figures for the model itself then mean nothing. "
        f"{way_out}, and fit again."
    )


def _thin_guarantee(policy: "Policy") -> FairnessWarning | None:
    if policy.guarantee is None or not policy.guarantee.rows_needed.any():
        return None
    counts, needed = policy.counts, policy.guarantee.rows_needed
    worst = np.argwhere(needed > 0)[np.argsort(-needed[needed > 0], kind="stable")]
    cells = [
        f"{_about(needed[g, j])} of group {counts.groups[g]!r} "
        f"with true class {counts.classes[j]!r}"
        for g, j in worst
    ]
    return ThinDataWarning(
        f"There are too few rows to promise this without gutting the model: accuracy falls from "
        f"{policy.guarantee.plain_accuracy:.3f} to {accuracy(policy.outcome.adjusted):.3f}. About "
        f"{_about(needed.sum())} more rows are needed: {joined(cells, 4)}. "
        "Or raise the tolerance, or lower the confidence."
    )


def _about(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def _undefined_rates(counts: Counts, settings: Settings) -> FairnessWarning | None:
    rates = settings.rates(counts.classes)
    undefined = np.isnan(rates.of(counts.weight)) & (settings.constraint is not None)
    cells = undefined @ rates.conditions[rates.given] > 0
    if settings.min_rate is not None:
        cells |= (counts.sizes == 0) & (settings.min_rate > 0)
    cells &= counts.sizes.any(axis=0)
    if not cells.any():
        return None
    return ThinDataWarning(
        f"There are no rows of {counts.name_cells(cells)}. Their rates are undefined, and the "
        "program leaves them out. Add such rows, or merge rare classes or groups."
    )


def _never_true(counts: Counts) -> FairnessWarning | None:
    absent = [counts.classes[j] for j in np.flatnonzero(~counts.sizes.any(axis=0))]
    if not absent:
        return None
    return ThinDataWarning(
        f"The model can predict {listed(absent)}, which no row has as its true class. "
        "Check the spelling, or add such rows."
    )

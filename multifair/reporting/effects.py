"""What a policy does to some labelled rows: the decisions before and after, side by side."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from multifair.core.arrays import Floats, divide
from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.labels import positions
from multifair.core.policy import Policy
from multifair.core.rows import Rows
from multifair.evaluation.audit import Audit

FEWEST_SHOWN = 3
"""The rates of a smaller (group, true class) cell would be one or two people's own rows."""


@dataclass(frozen=True, eq=False)
class Effects:
    """In expectation, with no draw made.

    Attributes
    ----------
    changed, by_chance : ndarray
        Weight by group: of decisions that overrule the model, and of those left to a draw.
    moves : ndarray or None
        From scored rows: the mean chance of each ``[group, predicted, decided]``.
    """

    before: Audit
    after: Audit
    changed: Floats
    by_chance: Floats
    moves: Floats | None = None

    @property
    def discreet(self) -> tuple[Audit, Audit]:
        """Before and after, with no weight in the cells that are too small to show."""
        shown = self.before.counts.rows.sum(axis=-1, keepdims=True) >= FEWEST_SHOWN
        before, after = (
            Audit(replace(each, weight=each.weight * shown, squares=each.squares * shown))
            for each in (self.before.counts, self.after.counts)
        )
        return before, after


def read_against(policy: Policy, data: Any) -> Rows | Counts:
    """Encoded rows on the policy's own classes, groups and black box; for labels, their counts."""
    if not data.counts.weight.any():
        raise InputError("There are no rows with a weight above 0.")
    if not policy.rule.uses_scores:
        return data.counts.on(policy.classes, policy.groups)
    if data.classes != policy.classes:
        raise InputError("The scores are not of the policy's classes: use policy.read_labelled.")
    predicted = policy.rule.black_box(data.scores)
    at = positions(data.groups, policy.groups, "sensitive_features", "groups")
    return replace(data, groups=policy.groups, group=at[data.group], predicted=predicted)


def effects_of(policy: Policy, data: Any = None) -> Effects:
    """On ``data`` from `read_against`; by default, on the fit rows."""
    if data is not None and policy.rule.uses_scores:
        return _row_by_row(policy, data)
    counts = policy.counts if data is None else data.counts
    outcome = policy.rule.outcome(counts)
    after = _decided(counts, outcome.adjusted)
    return Effects(Audit(counts), Audit(after), outcome.changed, outcome.by_chance)


def _decided(counts: Counts, adjusted: Floats) -> Counts:
    share = divide(adjusted, counts.sizes[..., None], 0)
    squares, rows = (share * t.sum(axis=-1, keepdims=True) for t in (counts.squares, counts.rows))
    return replace(counts, weight=adjusted, squares=squares, rows=rows)


def _row_by_row(policy: Policy, rows: Rows) -> Effects:
    chances = policy.rule.probabilities(rows.scores, rows.group)
    moved = replace(rows, true=rows.predicted).count(chances)
    changed = (moved.weight * (1 - np.eye(len(rows.classes)))).sum(axis=(1, 2))
    drawn = (chances.max(axis=1) < 1) * (1.0 if rows.weight is None else rows.weight)
    by_chance = np.bincount(rows.group, drawn, len(rows.groups)).astype(float)
    moves = divide(moved.weight, moved.sizes[..., None])
    return Effects(Audit(rows.counts), Audit(rows.count(chances)), changed, by_chance, moves)

"""What a policy does to some labelled rows: the decisions before and after, side by side."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from multifair.core.arrays import Floats, divide
from multifair.core.counts import Counts
from multifair.core.policy import Policy
from multifair.core.rows import Rows
from multifair.evaluation.audit import Audit


@dataclass(frozen=True, eq=False)
class Effects:
    """In expectation, with no draw made.

    Attributes
    ----------
    changed, by_chance : ndarray
        Weight by group: of decisions that overrule the model, and of those left to a draw.
    """

    before: Audit
    after: Audit
    changed: Floats
    by_chance: Floats


def effects_of(policy: Policy, data: Any = None) -> Effects:
    """On ``data``, encoded on the policy's classes and groups; by default, on the fit rows."""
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
    weight = 1.0 if rows.weight is None else rows.weight
    changed, by_chance = (
        np.bincount(rows.group, weight * share, len(rows.groups)).astype(float)
        for share in (1 - chances[np.arange(len(rows)), rows.predicted], chances.max(1) < 1 - 1e-9)
    )
    return Effects(Audit(rows.counts), Audit(rows.count(chances)), changed, by_chance)

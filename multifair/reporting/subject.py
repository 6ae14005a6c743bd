"""Which policy a report describes, and what its rows have to do with that policy."""

import copy
import hashlib
import json
import warnings
from dataclasses import dataclass, fields
from typing import Any, Literal

from sklearn.base import clone

from multifair.adjusters.base import Adjuster, Encoded
from multifair.adjusters.labels import LabelAdjuster
from multifair.adjusters.scores import ScoreAdjuster
from multifair.core.counts import Counts
from multifair.core.draws import new_salt
from multifair.core.errors import FairnessWarning, InputError
from multifair.core.policy import Policy
from multifair.core.rows import Rows
from multifair.core.settings import Settings
from multifair.core.threshold_rule import ThresholdRule
from multifair.reporting.effects import Effects, effects_of, read_against

Basis = Literal["fitted_here", "fit_rows", "other_rows"]


@dataclass(frozen=True, eq=False)
class Subject:
    """A policy, and the rows given with it.

    Attributes
    ----------
    adjuster : Adjuster
        Unfitted, with the policy's settings: the starting point for alternatives.
    effects : Effects
        Of the policy, on ``data``.
    """

    policy: Policy
    adjuster: Adjuster
    data: Encoded
    basis: Basis
    effects: Effects

    @property
    def fingerprint(self) -> str:
        """Of the rule alone: the salt changes who is drawn, but nobody's chances."""
        policy = self.policy
        rule = [policy.classes, policy.groups, policy.rule.kind, policy.rule.to_json()]
        return hashlib.sha256(json.dumps(rule, sort_keys=True).encode()).hexdigest()[:16]


def existing_policy(given: Any) -> Policy | None:
    """The policy that has already been fitted, if there is one."""
    if isinstance(given, Policy):
        return given
    if not isinstance(given, Adjuster):
        raise InputError(
            "adjuster must be a LabelAdjuster, a ScoreAdjuster or a policy from multifair.load, "
            f"not {type(given).__name__}."
        )
    if not {"policy_", "counts_"} & set(vars(given)):
        return None
    # After partial_fit, asking for the policy solves and stores it. The page gives any warnings.
    with warnings.catch_warnings(action="ignore", category=FairnessWarning):
        return copy.copy(given).policy_


def subject_of(given: Any, data: Encoded, policy: Policy | None) -> Subject:
    """``policy`` is the `existing_policy` of ``given``."""
    uses_scores = given.uses_scores if policy is None else policy.rule.uses_scores
    if not isinstance(data, Rows | Counts):
        raise InputError(f"data must be encoded rows or counts, not {type(data).__name__}.")
    if uses_scores and getattr(data, "scores", None) is None:
        raise InputError("A report on a policy of scores needs rows with their scores.")
    data = data if uses_scores else data.counts
    if policy is None:
        data.counts.checked()
        fresh = clone(given)
        policy = fresh.solve(data, new_salt(fresh.random_state))
        return Subject(policy, _like(policy, given), data, "fitted_here", effects_of(policy, data))
    data = read_against(policy, data)
    effects = effects_of(policy, data)
    basis: Basis = "fit_rows" if _is_fitted_on(policy, effects) else "other_rows"
    return Subject(policy, _like(policy, given), data, basis, effects)


def _is_fitted_on(policy: Policy, effects: Effects) -> bool:
    """A policy keeps no rows, so the same totals, before and after, are taken as the same rows."""
    own, given = policy.counts, effects.before.counts
    pairs = [
        (own.rows, given.rows, 0.0),
        (own.weight, given.weight, 1e-9),
        (policy.outcome.adjusted, effects.after.counts.weight, 1e-4),  # scores saved with rounding
    ]
    return all(abs(a - b).max() <= precision * a.sum() for a, b, precision in pairs)


def is_one_threshold(policy: Policy) -> bool:
    """Whether the policy is the same thresholds for every group."""
    rule = policy.rule
    return (
        isinstance(rule, ThresholdRule)
        and len({(*each.cuts, *each.chances) for each in rule.bands}) == 1
    )


def _like(policy: Policy, given: Any) -> Adjuster:
    """The settings are the policy's, since an adjuster's may have been set anew since its fit."""
    if isinstance(given, Policy):
        single = policy.settings.constraint is None and is_one_threshold(policy)
        scores = policy.rule.uses_scores
        given = ScoreAdjuster(single_threshold=single) if scores else LabelAdjuster()
    settings = {field.name: getattr(policy.settings, field.name) for field in fields(Settings)}
    if isinstance(policy.rule, ThresholdRule) and policy.rule.for_first:
        settings["score_for"] = policy.rule.score_for
    return clone(given).set_params(**settings, random_state=int(policy.salt, 16))

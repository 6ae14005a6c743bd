"""Which policy a report describes, and what its rows have to do with that policy."""

import copy
import hashlib
import json
import warnings
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from multifair.adjusters.base import Adjuster, Encoded
from multifair.adjusters.labels import LabelAdjuster
from multifair.adjusters.scores import ScoreAdjuster
from multifair.core.counts import Counts
from multifair.core.draws import new_salt
from multifair.core.errors import FairnessWarning, InputError
from multifair.core.labels import positions
from multifair.core.policy import Policy
from multifair.core.rows import Rows
from multifair.core.settings import Settings
from multifair.reporting.effects import Effects, effects_of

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
        """Of the rule alone. The salt stays out, since it would let a reader foretell draws."""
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
    basis: Basis = "fitted_here"
    if policy is None:
        data.counts.checked()
        fresh = clone(given)
        policy = fresh.solve(data, new_salt(fresh.random_state))
    else:
        data = _laid_out(data, policy)
        basis = "fit_rows" if _is_fitted_on(policy, data) else "other_rows"
    effects = effects_of(policy, data if basis == "other_rows" else None)
    return Subject(policy, _like(policy, given), data, basis, effects)


def _laid_out(data: Encoded, policy: Policy) -> Encoded:
    if not data.counts.weight.any():
        raise InputError("There are no rows with a weight above 0.")
    if isinstance(data, Counts):
        return data.on(policy.classes, policy.groups)
    if data.classes != policy.classes:
        raise InputError("The scores are not of the policy's classes: use policy.read_labelled.")
    at = positions(data.groups, policy.groups, "sensitive_features", "groups")
    return replace(data, groups=policy.groups, group=at[data.group])


def _is_fitted_on(policy: Policy, data: Encoded) -> bool:
    def same(left: Any, right: Any) -> bool:
        return np.allclose(left, right, rtol=0, atol=1e-9 * left.sum())

    own, given = policy.counts, data.counts
    if not (same(own.rows, given.rows) and same(own.weight, given.weight)):
        return False
    return same(policy.outcome.adjusted, policy.rule.count(data).weight)


def _like(policy: Policy, given: Any) -> Adjuster:
    """The settings are the policy's, since an adjuster's may have been set anew since its fit."""
    if isinstance(given, Policy):
        given = ScoreAdjuster() if policy.rule.uses_scores else LabelAdjuster()
    settings = {field.name: getattr(policy.settings, field.name) for field in fields(Settings)}
    return clone(given).set_params(**settings, random_state=int(policy.salt, 16))

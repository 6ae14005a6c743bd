"""What else could have been chosen: the other constraints, and other tolerances."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from multifair.adjusters.base import Adjuster, Encoded
from multifair.core.constraints import CONSTRAINTS, needs_positive_class
from multifair.core.errors import InfeasibleError, InputError, SolverError
from multifair.core.metrics import measure
from multifair.core.policy import Policy
from multifair.evaluation.frontier import Frontier, frontier_encoded
from multifair.evaluation.verdict import Verdict, verdict
from multifair.reporting.subject import Subject
from multifair.reporting.wording import CONSTRAINT_MEANINGS, CONSTRAINT_NAMES, quoted

_MOST_TRACED = 400  # cells; past this, an exact frontier has hundreds of corners
_STOPS = 5
_STEPS = 0, 0.04, 0.12, 0.35  # of the model's gap


@dataclass(frozen=True, eq=False)
class Option:
    """One constraint: its policy and the verdict on it, or the ``problem`` that leaves none."""

    title: str
    meaning: str
    is_chosen: bool
    policy: Policy | None = None
    verdict: Verdict | None = None
    problem: str = ""


def fit_data(subject: Subject) -> Encoded:
    """The policy's own fit rows, as far as they are known: for labels, its counts are enough."""
    return subject.data if subject.policy.rule.uses_scores else subject.policy.counts


def is_like_for_like(subject: Subject) -> bool:
    """Whether the alternatives are fitted on the same rows as the policy was."""
    return subject.basis != "other_rows" or not subject.policy.rule.uses_scores


def options(subject: Subject, own: Verdict) -> list[Option]:
    """The policy, and one for each other constraint with the same settings otherwise."""
    policy, settings = subject.policy, subject.policy.settings
    wanted: list[tuple[str | None, Any]] = [(None, None)] * (settings.constraint is None)
    for each in CONSTRAINTS:
        if settings.only_classes is None and needs_positive_class(each, policy.classes):
            wanted += [(each, (label,)) for label in policy.classes]
        else:
            wanted.append((each, None))
    found = []
    for constraint, favourable in wanted:
        title, meaning = CONSTRAINT_NAMES[constraint], CONSTRAINT_MEANINGS[constraint]
        if constraint == settings.constraint:
            found.append(Option(title, meaning, True, policy, own))
            continue
        title += f", for {quoted(favourable[0])}" if favourable else ""
        only_classes = favourable or settings.only_classes
        other = _varied(subject, constraint=constraint, only_classes=only_classes)
        try:
            fitted = other.solve(fit_data(subject), policy.salt)
        except (InputError, SolverError) as error:
            found.append(Option(title, meaning, False, problem=_problem(error)))
        else:
            found.append(Option(title, meaning, False, fitted, verdict(fitted)))
    return found


def curve(subject: Subject) -> Frontier | str:
    """The frontier of the policy's constraint as a plain tolerance, or why there is none."""
    policy, data = subject.policy, fit_data(subject)
    constraint = policy.settings.constraint or "term_by_term"
    plain = _varied(subject, constraint=constraint, min_ratio=None, confidence=None)
    held_out = subject.data if subject.basis == "other_rows" and is_like_for_like(subject) else None
    is_quick = plain.has_fixed_menu(policy.counts) and policy.counts.weight.size <= _MOST_TRACED
    try:
        if is_quick:
            return frontier_encoded(plain, data, held_out=held_out)
        return _sketched(subject, plain, held_out)
    except (InputError, SolverError) as error:
        return _problem(error)


def _sketched(subject: Subject, plain: Adjuster, held_out: Encoded | None) -> Frontier:
    """A frontier at a few tolerances. The policy's own, often the slowest, is not fitted again."""
    policy, settings, data = subject.policy, subject.policy.settings, fit_data(subject)
    rates = settings.rates(policy.classes)
    # Gaps below the policy's own are the slowest to fit. A floor may rule them out, and
    # confidence has already gone below what was asked.
    least, most = np.nan_to_num(rates.gap(np.stack([policy.outcome.adjusted, data.counts.weight])))
    least *= settings.min_rate is not None or settings.confidence is not None
    steps = least + max(most - least, 0) * np.array(_STEPS)
    tolerances = {1.0, *np.minimum(np.ceil(steps.round(7) * 1000) / 1000, 1).tolist()}
    is_on_it = (
        settings.constraint is not None
        and not (settings.min_ratio or settings.confidence)
        and settings.tolerance < 1
        and is_like_for_like(subject)
    )
    tolerances -= {settings.tolerance} if is_on_it else set()
    found = frontier_encoded(plain, data, held_out=held_out, tolerances=sorted(tolerances))
    if not is_on_it:
        return found
    own: dict[str, Any] = {
        "tolerance": settings.tolerance,
        **measure(policy.outcome.adjusted, rates, settings.loss),
    }
    own |= {f"outlook_{key}": value for key, value in vars(policy.outlook()).items()}
    tested = measure(subject.effects.after.counts.weight, rates, settings.loss)
    own |= {f"held_out_{key}": value for key, value in tested.items()}
    row = pd.DataFrame([{key: float(own.get(key, np.nan)) for key in found.table}])
    return replace(found, table=pd.concat([found.table, row]).sort_values("tolerance"))


def stops(found: Frontier | str) -> list[Any]:
    """A few rows of the frontier, closer together where it is steepest."""
    if isinstance(found, str):
        return []
    tolerances = found.table["tolerance"].to_numpy()
    wanted = tolerances[0] + np.ptp(tolerances) * np.linspace(0, 1, _STOPS) ** 2
    nearest = np.unique(abs(tolerances[:, None] - wanted).argmin(axis=0))
    return found.table.iloc[nearest if found.exact else slice(None)].to_dict("records")


def _varied(subject: Subject, **changes: Any) -> Adjuster:
    changes |= {"single_threshold": False} if subject.adjuster.uses_scores else {}
    return clone(subject.adjuster).set_params(**changes)


def _problem(error: Exception) -> str:
    if isinstance(error, InfeasibleError):
        return "Not possible: no policy meets this constraint and the floor on right decisions."
    return f"Not computed. {error}"

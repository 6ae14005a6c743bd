"""What else could have been chosen: the other constraints, and other tolerances."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from multifair.adjusters.base import Encoded
from multifair.core.constraints import CONSTRAINTS, needs_positive_class
from multifair.core.errors import InfeasibleError, InputError, SolverError
from multifair.core.policy import Policy
from multifair.evaluation.frontier import Frontier, frontier_encoded
from multifair.evaluation.verdict import Verdict, verdict
from multifair.reporting.subject import Subject
from multifair.reporting.wording import CONSTRAINT_MEANINGS, CONSTRAINT_NAMES, quoted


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
        other = clone(subject.adjuster)
        other.set_params(constraint=constraint, only_classes=favourable or settings.only_classes)
        try:
            fitted = other.solve(fit_data(subject), policy.salt)
        except (InputError, SolverError) as error:
            found.append(Option(title, meaning, False, problem=_problem(error)))
        else:
            found.append(Option(title, meaning, False, fitted, verdict(fitted)))
    return found


def curve(subject: Subject) -> Frontier | str:
    """The frontier of the policy's constraint as a plain tolerance, or why there is none."""
    constraint = subject.policy.settings.constraint or "term_by_term"
    plain = clone(subject.adjuster)
    plain.set_params(constraint=constraint, min_ratio=None, confidence=None)
    held_out = subject.data if subject.basis == "other_rows" and is_like_for_like(subject) else None
    try:
        return frontier_encoded(plain, fit_data(subject), held_out=held_out)
    except (InputError, SolverError) as error:
        return _problem(error)


def _problem(error: Exception) -> str:
    if isinstance(error, InfeasibleError):
        return (
            "Not possible: no policy meets both this constraint and the floor on right decisions."
        )
    return f"Not computed. {error}"

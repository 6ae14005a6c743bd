"""The top of the report: the verdict, for someone who reads nothing else."""

from dataclasses import dataclass

import numpy as np

from multifair.core.arrays import divide
from multifair.core.constraints import spreads
from multifair.core.policy import Policy
from multifair.evaluation.verdict import Verdict
from multifair.reporting.effects import FEWEST_SHOWN
from multifair.reporting.subject import Subject
from multifair.reporting.wording import people_behind, percent, points, quoted

STANDING = {
    "helps": ("good", "Helps"),
    "noise": ("caution", "Gap may be noise"),
    "no_help": ("caution", "May not help"),
    "unchanged": ("neutral", "Changes nothing"),
    "collapsed": ("bad", "Collapses"),
}
"""For each kind of verdict: its tone, and a word or two."""


@dataclass(frozen=True)
class Check:
    """The policy as measured on rows other than its own, against the forecast."""

    gap_before: float
    gap: float
    gap_interval: tuple[float, float]
    accuracy_before: float
    accuracy: float
    shortfalls: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
    tone: str
    headline: str
    reason: str
    example: str
    warnings: tuple[str, ...]
    check: Check | None


def summarise(subject: Subject, verdict: Verdict) -> Summary:
    policy = subject.policy
    check = _check(subject) if subject.basis == "other_rows" else None
    tone, headline, reason = STANDING[verdict.kind][0], verdict.headline, _reason(policy, verdict)
    if check and check.shortfalls:
        tone, headline = "bad", "On the rows given, the policy does worse than forecast."
        reason = (
            f"{' '.join(check.shortfalls)} These people differ from those that it was fitted on, "
            f"so do not rely on the forecast. {reason if verdict.kind == 'collapsed' else ''}"
        )
    warnings = tuple(str(concern) for concern in policy.concerns())
    return Summary(tone, headline, reason.strip(), _example(policy), warnings, check)


def _reason(policy: Policy, verdict: Verdict) -> str:
    if verdict.kind == "collapsed":
        return (
            f"{_what_collapsed(policy)} A small gap that comes from this is no success: do not "
            "approve the policy unless this is what was meant."
        )
    if verdict.kind == "noise":
        return (
            f"Groups that are treated alike would show a gap this large {verdict.p_value:.0%} of "
            "the time, by luck alone. Correcting a gap that is not there creates a real one. More "
            "rows would settle it."
        )
    if verdict.kind == "unchanged":
        best = "The model’s own decisions are already the best that these settings allow."
        return verdict.advice or best
    return verdict.advice


def _what_collapsed(policy: Policy) -> str:
    shares = np.stack([policy.counts.weight, policy.outcome.adjusted]).sum(axis=(1, 2))
    before, after = shares / shares.sum(axis=1, keepdims=True)
    fell, rose = (
        f"{quoted(policy.classes[i])} from {percent(before[i])} to {percent(after[i])}"
        for i in (divide(after, before, np.inf).argmin(), (after - before).argmax())
    )
    return f"It drops a class or ignores the model, and takes the decisions {fell} and {rose}."


def _example(policy: Policy) -> str:
    """The comparison behind the gap."""
    rates = policy.settings.rates(policy.classes)
    values = rates.of(policy.counts.weight)
    spread = np.nan_to_num(spreads(values)).round(12)
    if not spread.any():
        return ""
    rate = int(spread.argmax())
    behind = policy.counts.rows.sum(axis=-1) @ rates.conditions[rates.given[rate]]
    ends = [np.nanargmax(values[:, rate]), np.nanargmin(values[:, rate])]
    if behind[ends].min() < FEWEST_SHOWN:
        return (
            f"Here it is among {people_behind(rates, rate)}, and rests on fewer than "
            f"{FEWEST_SHOWN} rows of one group, so it says little."
        )
    highest, lowest = (
        f"{percent(values[g, rate])} in group {quoted(policy.groups[g])} ({behind[g]:,.0f} rows)"
        for g in ends
    )
    decision = quoted(policy.classes[rates.decided[rate]])
    return (
        f"Of {people_behind(rates, rate)}, the model decides {decision} for {highest}, "
        f"but for {lowest}."
    )


def _check(subject: Subject) -> Check:
    outlook, before, after = subject.policy.outlook(), subject.effects.before, subject.effects.after
    about = outlook.constraint, subject.policy.settings.only_classes
    gap, interval = after.gap(*about), after.gap_interval(*about)
    shortfalls = []
    if interval[0] > outlook.gap_upper:
        shortfalls.append(
            f"Its gap is {points(gap)} points, where at most {points(outlook.gap_upper)} was "
            "expected."
        )
    if after.accuracy_interval()[1] < outlook.accuracy_interval[0]:
        shortfalls.append(
            f"Its accuracy is {percent(after.accuracy)}, where {percent(outlook.accuracy)} was "
            "expected."
        )
    accuracies = before.accuracy, after.accuracy
    return Check(before.gap(*about), gap, interval, *accuracies, tuple(shortfalls))

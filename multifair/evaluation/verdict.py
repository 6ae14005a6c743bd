"""Whether to ship a policy, in plain words."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from multifair.core.display import Readable, Section
from multifair.core.errors import CollapseWarning, InputError
from multifair.core.labels import as_label
from multifair.core.losses import accuracy
from multifair.core.policy import Policy
from multifair.evaluation.audit import Audit

Kind = Literal["helps", "noise", "collapsed", "unchanged", "no_help"]
_SIGNIFICANT = 0.05
_WORTHWHILE = 0.9  # of the gap before


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Readable):
    """The result of `verdict`.

    Attributes
    ----------
    kind : {"helps", "noise", "collapsed", "unchanged", "no_help"}
    headline : str
        The finding, in one sentence.
    details : tuple of str
        The figures, and what to do next.
    gap_before, accuracy_before, p_value : float
        Of the black box, on the fit rows.
    gap_after, gap_upper, accuracy_after : float
        Of the policy, on new people: its outlook.
    """

    kind: Kind
    headline: str
    details: tuple[str, ...]
    gap_before: float
    gap_after: float
    gap_upper: float
    accuracy_before: float
    accuracy_after: float
    p_value: float

    def sections(self) -> list[Section]:
        return [f"Verdict: {self.headline}", *self.details]


def policy_of(fitted: Any) -> Policy:
    """The policy itself, or that of a fitted adjuster."""
    if isinstance(fitted, Policy):
        return fitted
    if not hasattr(fitted, "get_params"):
        raise InputError(f"Pass a policy or a fitted adjuster, not {type(fitted).__name__}.")
    if not hasattr(fitted, "policy_"):
        raise InputError(f"This {type(fitted).__name__} has no policy yet. Fit it first.")
    return fitted.policy_


def verdict(fitted: Any) -> Verdict:
    """Judge a policy, or a fitted adjuster, by what it should do on new people."""
    policy = policy_of(fitted)
    settings, outlook, before = policy.settings, policy.outlook(), Audit(policy.counts)
    about = outlook.constraint, settings.only_classes
    gap, p_value = before.gap(*about), before.p_value(*about)
    # The largest gap is often a tiny cell's noise, which must not hide a sure gap elsewhere.
    is_real = p_value <= _SIGNIFICANT or before.gap_interval(*about)[0] > 0
    concerns = policy.concerns()
    kind, headline, advice = _finding(policy, gap, is_real, p_value)
    if any(isinstance(concern, CollapseWarning) for concern in concerns):
        kind, headline, advice = "collapsed", "The policy has collapsed.", ""
    in_sample = settings.rates(policy.classes).gap(policy.outcome.adjusted)
    figures = (
        f"The {outlook.constraint} gap was {gap:.3f}. On new people expect {outlook.gap:.3f} "
        f"(95% sure to be at most {outlook.gap_upper:.3f}); the {in_sample:.3f} on the fit rows is "
        f"no forecast. Accuracy goes from {before.accuracy:.3f} to about {outlook.accuracy:.3f}, "
        f"and {policy.share_changed:.1%} of decisions change."
    )
    details = [figures, advice, _cost_of_confidence(policy), *map(str, concerns)]
    return Verdict(
        kind,
        headline,
        tuple(filter(None, details)),
        gap_before=gap,
        gap_after=outlook.gap,
        gap_upper=outlook.gap_upper,
        accuracy_before=before.accuracy,
        accuracy_after=outlook.accuracy,
        p_value=p_value,
    )


def _finding(policy: Policy, gap: float, is_real: bool, p_value: float) -> tuple[Kind, str, str]:
    outlook = policy.outlook()
    group_and_class = [as_label(part) for part in outlook.cells.index[0]]
    thinnest = f"group {', '.join(map(repr, group_and_class[:-1]))} with true class "
    thinnest += repr(group_and_class[-1])
    if np.isnan(gap):
        advice = "Add rows, so that two groups have the same true class."
        return "no_help", "No two groups can be compared on these rows.", advice
    if policy.share_changed < 1e-9:
        return "unchanged", "The policy changes no decision.", ""
    if not is_real:
        advice = (
            f"Groups that are treated alike would show a gap this large {p_value:.0%} of the time, "
            f"and correcting noise creates a real gap. Collect more rows, above all of {thinnest}"
        )
        advice += "." if policy.settings.shrink else "; or use shrink, or a larger tolerance."
        return "noise", "The original gap may be noise, and adjusting may do harm.", advice
    if outlook.gap < _WORTHWHILE * gap:
        points = 100 * (float(accuracy(policy.counts.weight)) - outlook.accuracy)
        price = (
            f"for {points:.1f} points of accuracy" if points >= 0.05 else "at no cost in accuracy"
        )
        cut = 1 - outlook.gap / gap
        return "helps", f"The adjustment helps: it cuts the gap by about {cut:.0%}, {price}.", ""
    asked = policy.settings.rates(policy.classes).gap(policy.outcome.adjusted)
    advice = (
        "These settings allow about the gap that there is. Tighten them to cut it."
        if asked >= _WORTHWHILE * gap
        else f"The groups differ, but there are too few rows to say how, above all of {thinnest}."
    )
    return "no_help", "The adjustment is not expected to cut the largest gap.", advice


def _cost_of_confidence(policy: Policy) -> str:
    if policy.guarantee is None:
        return ""
    plain, safe = policy.guarantee.plain_accuracy, float(accuracy(policy.outcome.adjusted))
    return (
        f"Promising the constraint with {100 * (policy.settings.confidence or 0):g}% confidence "
        "costs "
        f"{100 * (plain - safe):.1f} points of accuracy ({plain:.3f} without it, {safe:.3f} with)."
    )

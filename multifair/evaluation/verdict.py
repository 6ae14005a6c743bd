"""Whether to ship a policy, in plain words."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from multifair.core.constraints import detection_rates, lowest_ratio
from multifair.core.display import Readable, Section
from multifair.core.errors import CollapseWarning
from multifair.core.labels import as_label
from multifair.core.losses import accuracy
from multifair.core.policy import Policy, policy_of
from multifair.evaluation.audit import Audit
from multifair.evaluation.uncertainty import discounted

Kind = Literal["helps", "noise", "collapsed", "unchanged", "no_help"]
_SIGNIFICANT = 0.05
_WORTHWHILE = 0.9  # of the gap before
_OVERSTATED = 0.1  # of the gap before


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Readable):
    """The result of `verdict`.

    Attributes
    ----------
    kind : {"helps", "noise", "collapsed", "unchanged", "no_help"}
    headline : str
        The finding, in one sentence.
    advice : str
        What to do next, or what qualifies the headline; it may be empty.
    details : tuple of str
        The figures, the advice and any warnings.
    gap_before, accuracy_before, p_value : float
        Of the black box, on the fit rows.
    gap_after, gap_upper, accuracy_after : float
        Of the policy, on new people: its outlook.
    """

    kind: Kind
    headline: str
    advice: str
    details: tuple[str, ...]
    gap_before: float
    gap_after: float
    gap_upper: float
    accuracy_before: float
    accuracy_after: float
    p_value: float

    def sections(self) -> list[Section]:
        return [f"Verdict: {self.headline}", *self.details]


def verdict(fitted: Any) -> Verdict:
    """Judge a policy, or a fitted adjuster, by what it should do on new people."""
    policy = policy_of(fitted)
    settings, outlook, before = policy.settings, policy.outlook(), Audit(policy.counts)
    about = outlook.constraint, settings.only_classes
    gap, p_value = before.gap(*about), before.p_value(*about)
    concerns = policy.concerns()
    kind, headline, advice = _finding(policy, before, p_value)
    if any(isinstance(concern, CollapseWarning) for concern in concerns):
        kind, headline, advice = "collapsed", "The policy has collapsed.", ""
    in_sample = settings.rates(policy.classes).gap(policy.outcome.adjusted)
    figures = (
        f"The {outlook.constraint} gap is unknown, and may be as large as {outlook.gap_upper:.3f}. "
        if np.isnan(gap)
        else f"The {outlook.constraint} gap was {gap:.3f}. On new people expect {outlook.gap:.3f} "
        f"(95% sure to be at most {outlook.gap_upper:.3f}); the {in_sample:.3f} on the fit rows is "
        "no forecast. "
    )
    figures += (
        f"Accuracy goes from {before.accuracy:.3f} to about {outlook.accuracy:.3f}, "
        f"and {policy.share_changed:.1%} of decisions change."
    )
    details = [figures, advice, _chance_of_holding(policy), _cost_of_confidence(policy)]
    details += [_missed_floor(policy), *map(str, concerns)]
    return Verdict(
        kind,
        headline,
        advice,
        tuple(filter(None, details)),
        gap_before=gap,
        gap_after=outlook.gap,
        gap_upper=outlook.gap_upper,
        accuracy_before=before.accuracy,
        accuracy_after=outlook.accuracy,
        p_value=p_value,
    )


def _finding(policy: Policy, before: Audit, p_value: float) -> tuple[Kind, str, str]:
    settings, outlook = policy.settings, policy.outlook()
    about = outlook.constraint, settings.only_classes
    gap, thinnest = before.gap(*about), _thinnest(policy)
    if np.isnan(gap):
        advice = "Add rows, so that two groups have the same true class."
        return "no_help", "No two groups can be compared on these rows.", advice
    # The largest gap is often a tiny cell's noise, which must not hide a sure gap elsewhere.
    is_real = p_value <= _SIGNIFICANT or before.gap_interval(*about)[0] > 0
    if policy.share_changed < 1e-9:
        advice = _why_it_stays(policy) if is_real else ""
        return "unchanged", "The policy changes no decision.", advice
    if is_real and (gain := _gain(policy, gap)):
        return "helps", *gain
    if settings.constraint is None:
        return "no_help", "The policy does not aim to cut the gap.", _why_it_stays(policy)
    if not is_real:
        advice = (
            f"Groups that are treated alike would show a gap this large {p_value:.0%} of the time, "
            f"and correcting noise creates a real gap. Collect more rows, above all of {thinnest}"
        )
        advice += "." if settings.shrink else "; or use shrink, or a larger tolerance."
        return "noise", "The original gap may be noise, and adjusting may do harm.", advice
    if settings.rates(policy.classes).gap(policy.outcome.adjusted) >= _WORTHWHILE * gap:
        headline = "The adjustment is not expected to cut the largest gap."
        return "no_help", headline, _why_it_stays(policy)
    advice = (
        "The groups differ, but the gap seen is partly noise, and correcting noise creates a real "
        f"gap. Collect more rows, above all of {thinnest}."
    )
    return "no_help", "The adjustment may not cut the largest gap, and could widen it.", advice


def _gain(policy: Policy, gap: float) -> tuple[str, str] | None:
    """A headline and a caveat, if the outlook beats the black box even without its noise."""
    outlook, rates = policy.outlook(), policy.settings.rates(policy.classes)
    sure_gap, sure_ratio = discounted(policy.counts, rates)
    points = 100 * (float(accuracy(policy.counts.weight)) - outlook.accuracy)
    price = f"for {points:.1f} points of accuracy" if points >= 0.05 else "at no cost in accuracy"
    if outlook.gap < min(_WORTHWHILE * gap, sure_gap):
        cut, sure_cut = 1 - outlook.gap / gap, 1 - outlook.gap / sure_gap
        caveats = []
        if cut - sure_cut > _OVERSTATED:
            caveats.append(
                f"Part of the gap before is noise. Without it the gap is about {sure_gap:.3f}, so "
                f"the cut may be nearer {sure_cut:.0%}."
            )
        if outlook.gap_upper > sure_gap:
            caveats.append(
                "With these rows the gap could still end up no smaller. To be sure, collect more, "
                f"above all of {_thinnest(policy)}."
            )
        headline = f"The adjustment helps: it cuts the gap by about {cut:.0%}, {price}."
        return headline, " ".join(caveats)
    # A rare decision can have a bad ratio without being the largest difference.
    if policy.settings.min_ratio and 1 - outlook.ratio < _WORTHWHILE * (1 - sure_ratio):
        ratio = lowest_ratio(rates.of(policy.counts.weight))
        lift = f"it lifts the lowest ratio from {ratio:.2f} to about {outlook.ratio:.2f}"
        return f"The adjustment helps: {lift}, {price}.", ""
    return None


def _thinnest(policy: Policy) -> str:
    *group, true = (repr(as_label(part)) for part in policy.outlook().cells.index[0])
    return f"group {', '.join(group)} with true class {true}"


def _why_it_stays(policy: Policy) -> str:
    if policy.settings.constraint is None:
        return "It has no constraint. Choose one to cut the gap."
    if policy.settings.shrink:
        return "The gap is real, but shrink pools it away, or the settings allow it. Try without."
    return "These settings allow about the gap that there is. Tighten them to cut it."


def _chance_of_holding(policy: Policy) -> str:
    settings, outlook = policy.settings, policy.outlook()
    if settings.constraint is None or not (settings.tolerance or (settings.min_ratio or 1) < 1):
        return ""
    asked, text = f"tolerance of {settings.tolerance:g}", ""
    if settings.min_ratio:
        ratio = lowest_ratio(settings.rates(policy.classes).of(policy.counts.weight))
        asked = f"ratio of {settings.min_ratio:g}"
        text = f"The lowest ratio was {ratio:.3f}; expect {outlook.ratio:.3f}. "
    text += f"The chance that the {asked} holds on new people is about {outlook.chance_within:.0%}."
    is_doubtful = settings.confidence is None and outlook.chance_within < 0.9
    return text + " Set confidence to raise it." * is_doubtful


def _missed_floor(policy: Policy) -> str:
    if policy.settings.min_rate is None or not policy.settings.shrink:
        return ""
    detected = detection_rates(policy.classes).of(policy.outcome.adjusted)
    short = np.nanmax(policy.settings.min_rate - detected)
    text = "With shrink, min_rate holds on the pooled estimates. The fit rows miss it by up to"
    return f"{text} {short:.3f}." if short >= 0.0005 else ""


def _cost_of_confidence(policy: Policy) -> str:
    if policy.guarantee is None:
        return ""
    plain, safe = policy.guarantee.plain_accuracy, float(accuracy(policy.outcome.adjusted))
    price = f"{100 * (plain - safe):.1f} points of" if plain - safe >= 0.0005 else "no"
    return (
        f"Promising the constraint with {100 * (policy.settings.confidence or 0):g}% confidence "
        f"costs {price} accuracy ({plain:.3f} without it, {safe:.3f} with)."
    )

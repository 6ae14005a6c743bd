"""Labels, figures and constraints in words that need no training to read."""

import numpy as np

from multifair.core.constraints import Rates
from multifair.core.labels import Label
from multifair.core.settings import Settings
from multifair.core.text import printable

UNDEFINED = "undefined"
CONSTRAINT_NAMES = {
    "term_by_term": "Term by term",
    "classwise": "Classwise",
    "opportunity": "Equal opportunity",
    "parity": "Demographic parity",
    None: "No constraint",
}
CONSTRAINT_MEANINGS = {
    "term_by_term": "People of the same true class have the same chance of each decision, "
    "whatever their group.",
    "classwise": "Each class is given rightly, and given wrongly, equally often in every group.",
    "opportunity": "People of the same true class have the same chance of the right decision, "
    "whatever their group.",
    "parity": "Each decision is equally common in every group, whatever the true classes.",
    None: "The groups need not be treated alike.",
}


def name(label: Label) -> str:
    """A class or a group as it is shown. Characters that cannot be printed are spelt out."""
    if isinstance(label, tuple):
        return " × ".join(quoted(part) if "×" in str(part) else name(part) for part in label)
    text = printable(str(label))
    return text if text.strip() else "(blank)"


def quoted(label: Label) -> str:
    return f"“{name(label)}”"


def series(phrases: list[str], most: int = 6) -> str:
    """``a, b and c``."""
    if len(phrases) > most:
        phrases = [*phrases[: most - 1], f"{len(phrases) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def percent(share: float) -> str:
    """To one decimal, but never 0% or 100% for a share that is only close."""
    if np.isnan(share):
        return UNDEFINED
    if 1e-9 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-9 else f"{abs(share):.1%}"


def points(difference: float) -> str:
    """The size of a difference between two shares, in percentage points."""
    return UNDEFINED if np.isnan(difference) else f"{100 * abs(difference):.1f}"


def signed(difference: float) -> str:
    size = points(difference)
    return size if size in (UNDEFINED, "0.0") else ("+" if difference > 0 else "−") + size


def people_behind(rates: Rates, rate: int) -> str:
    """Whom a rate is a share of."""
    members = rates.conditions[rates.given[rate]]
    if members.all():
        return "all people"
    if members.sum() == 1:
        return f"people whose true class is {quoted(rates.classes[members.argmax()])}"
    return f"people whose true class is not {quoted(rates.classes[members.argmin()])}"


def demands(settings: Settings, classes: tuple[Label, ...]) -> list[str]:
    """What was asked of the policy, beyond the constraint's meaning."""
    asked = []
    rates = settings.rates(classes)
    covered = [quoted(classes[i]) for i in np.unique(rates.decided)]
    if len(covered) < len(classes):
        asked.append(f"Only decisions for {series(covered)} are compared.")
    if settings.constraint is None:
        asked.append("Gaps are measured term by term.")
    elif settings.min_ratio:
        ratio = f"{100 * settings.min_ratio:g}%"
        asked.append(f"The lowest group’s rate must be at least {ratio} of the highest’s.")
    elif settings.tolerance:
        asked.append(f"Groups may differ by up to {100 * settings.tolerance:.3g} points.")
    if settings.confidence:
        sure = f"{100 * settings.confidence:g}%"
        asked.append(f"That must hold on new people, with {sure} confidence.")
    if settings.min_rate is not None:
        floors = [
            f"{100 * floor:g}% of {quoted(label)}"
            for label, floor in zip(classes, settings.min_rate, strict=True)
            if floor
        ]
        if len(set(settings.min_rate)) == 1:
            floors = [f"{100 * settings.min_rate[0]:g}% of each class"]
        asked.append(f"In every group, at least {series(floors)} must be decided rightly.")
    return asked


def aim(settings: Settings) -> str:
    """What the policy minimises."""
    if not isinstance(settings.loss, str):
        return "the lowest cost, by a given table of costs"
    if settings.loss == "macro":
        return "the fewest errors, counting each group and class equally however small"
    return "the fewest errors"

"""The four fairness constraints, each defined once as the rates that must agree between groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from multifair.core.arrays import Codes, Floats, divide
from multifair.core.errors import InputError
from multifair.core.labels import Label, as_label, listed, positions

CONSTRAINTS = ("term_by_term", "classwise", "opportunity", "parity")


@dataclass(frozen=True, eq=False)
class Rates:
    """Rate ``r`` is Pr(decide ``decided[r]`` | the true class is in ``conditions[given[r]]``)."""

    classes: tuple[Label, ...]
    conditions: Floats  # [condition, true], 0 or 1
    given: Codes
    decided: Codes

    def __len__(self) -> int:
        return len(self.given)

    def of(self, table: Floats) -> Floats:
        """``table[..., true, decided]`` to ``rates[..., rate]``; NaN where no row is behind one."""
        return self.pick(self.conditions @ table)

    def pick(self, conditional: Floats) -> Floats:
        """``conditional[..., condition, decided]`` to ``rates[..., rate]``."""
        totals = conditional.sum(axis=-1)
        return divide(conditional[..., self.given, self.decided], totals[..., self.given])

    def gap(self, table: Floats) -> Floats:
        """The largest difference between two groups of ``table[..., group, true, decided]``."""
        return largest_gap(self.of(table))

    def mean_gap(self, table: Floats) -> Floats:
        """The mean absolute difference, over the rates and the pairs of groups that have them."""
        rates = np.sort(self.of(table), axis=-2)  # NaN sorts last
        defined = (~np.isnan(rates)).sum(axis=-2, keepdims=True)
        # The k-th smallest of n is added in k pairs and subtracted in n - 1 - k.
        times = 2 * np.arange(rates.shape[-2])[:, None] - defined + 1
        pairs = (defined * (defined - 1) / 2).sum(axis=(-2, -1))
        return np.maximum(divide(np.nansum(rates * times, axis=(-2, -1)), pairs), 0)

    def describe(self, rate: int) -> str:
        members = self.conditions[self.given[rate]]
        decision = f"decide {self.classes[self.decided[rate]]!r}"
        if members.all():
            return f"Pr({decision})"
        if members.sum() == 1:
            return f"Pr({decision} | true {self.classes[members.argmax()]!r})"
        return f"Pr({decision} | true not {self.classes[members.argmin()]!r})"


def spreads(rates: Floats) -> Floats:
    """``rates[..., group, rate]`` to highest minus lowest; NaN unless two groups have the rate."""
    spread = np.fmax.reduce(rates, axis=-2) - np.fmin.reduce(rates, axis=-2)
    return np.where((~np.isnan(rates)).sum(axis=-2) > 1, spread, np.nan)


def largest_gap(rates: Floats) -> Floats:
    return np.fmax.reduce(spreads(rates), axis=-1, initial=np.nan)


def lowest_ratio(rates: Floats) -> Floats:
    """``rates[..., group, rate]`` to the least, over the rates, of lowest over highest."""
    ratios = divide(np.fmin.reduce(rates, axis=-2), np.fmax.reduce(rates, axis=-2))
    return np.fmin.reduce(ratios, axis=-1, initial=1)


def rates_for(constraint: str, classes: tuple[Label, ...], only_classes: Any = None) -> Rates:
    """The rates that ``constraint`` compares, for decisions in ``only_classes`` if given."""
    if not isinstance(constraint, str) or constraint not in CONSTRAINTS:
        raise InputError(
            f"constraint must be one of {listed(CONSTRAINTS)}, not {constraint!r}. "
            "Equalized odds is 'term_by_term', and demographic parity is 'parity'."
        )
    n_classes = len(classes)
    if only_classes is not None:
        chosen = class_positions(only_classes, classes)
    elif constraint == "opportunity" and n_classes == 2:
        chosen = np.array([_positive_class(classes)])
    else:
        chosen = np.arange(n_classes)
    each = np.eye(n_classes)
    if constraint == "parity":
        return Rates(classes, np.ones((1, n_classes)), np.zeros_like(chosen), chosen)
    if constraint == "opportunity":
        return Rates(classes, each, chosen, chosen)
    if constraint == "classwise" and n_classes > 2:
        given = np.concatenate([chosen, n_classes + chosen])
        return Rates(classes, np.vstack([each, 1 - each]), given, np.tile(chosen, 2))
    given = np.repeat(np.arange(n_classes), len(chosen))
    return Rates(classes, each, given, np.tile(chosen, n_classes))


def detection_rates(classes: tuple[Label, ...]) -> Rates:
    """Pr(decide i | true i), for every class."""
    return rates_for("opportunity", classes, classes)


def class_positions(only_classes: Any, classes: Sequence[Label]) -> Codes:
    several = np.iterable(only_classes) and not isinstance(only_classes, str)
    labels = [as_label(value) for value in (only_classes if several else [only_classes])]
    if not labels:
        raise InputError("only_classes is empty. Name a class, or use None for all of them.")
    chosen = np.unique(positions(labels, classes, "only_classes", "classes"))
    if len(chosen) < len(labels):  # True and False would pass for the classes 1 and 0
        raise InputError(
            f"only_classes names a class twice: {listed(labels)}. List each class to constrain "
            "once; a mask of True and False is not taken."
        )
    return chosen


def needs_positive_class(constraint: str, classes: Sequence[Label]) -> bool:
    """Whether only the user can say which of two classes is the opportunity."""
    plain = set(classes) in ({0, 1}, {-1, 1})
    return constraint == "opportunity" and len(classes) == 2 and not plain


def _positive_class(classes: tuple[Label, ...]) -> int:
    if needs_positive_class("opportunity", classes):
        raise InputError(
            f"With two classes, 'opportunity' concerns the favourable one alone, and that could "
            f"be either of {listed(classes)}. Name it in only_classes."
        )
    return classes.index(1)

"""What the user asked of a policy, checked against the data's classes and groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Floats
from multifair.core.constraints import Rates, class_positions, rates_for
from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.labels import Label, as_label, listed, positions
from multifair.core.losses import Loss, checked_loss


@dataclass(frozen=True, eq=False)
class Settings:
    """An adjuster's parameters as plain data, in the order of the classes and groups."""

    constraint: str | None
    tolerance: float
    min_ratio: float | None
    min_rate: Floats | None
    only_classes: tuple[Label, ...] | None
    loss: Loss
    confidence: float | None
    shrink: bool

    def rates(self, classes: tuple[Label, ...]) -> Rates:
        """The constrained rates; with no constraint, gaps are reported term by term."""
        return rates_for(self.constraint or "term_by_term", classes, self.only_classes)

    def excess(self, rates: Floats) -> Floats:
        """By how much each of ``rates[..., group, rate]`` breaks the constraint, if above 0."""
        highest, lowest = np.fmax.reduce(rates, axis=-2), np.fmin.reduce(rates, axis=-2)
        return highest * (self.min_ratio or 1) - lowest - self.tolerance

    def describe(self) -> str:
        if self.constraint is None:
            parts = ["no constraint"]
        elif self.min_ratio:
            parts = [f"{self.constraint}, ratio at least {self.min_ratio:g}"]
        else:
            parts = [f"{self.constraint}, tolerance {self.tolerance:g}"]
        if self.only_classes:
            parts.append(f"only for {listed(self.only_classes)}")
        if self.confidence:
            parts.append(f"confidence {self.confidence:g}")
        if self.min_rate is not None:
            parts.append(f"detection rates at least {listed(self.min_rate.tolist())}")
        if self.shrink:
            parts.append("shrunk")
        parts.append(f"{self.loss} loss" if isinstance(self.loss, str) else "given costs")
        return ", ".join(parts)


def checked_settings(
    counts: Counts,
    *,
    constraint: Any = "term_by_term",
    tolerance: Any = 0.0,
    min_ratio: Any = None,
    min_rate: Any = None,
    only_classes: Any = None,
    loss: Any = "micro",
    confidence: Any = None,
    shrink: Any = False,
) -> Settings:
    tolerance = fraction(tolerance, "tolerance")
    if min_ratio is not None:
        min_ratio = fraction(min_ratio, "min_ratio", above_zero=True)
        if tolerance:
            raise InputError("Give tolerance (a difference) or min_ratio (a ratio), not both.")
    if constraint is not None:
        rates_for(constraint, counts.classes, only_classes)
    elif min_ratio is not None or confidence is not None:
        raise InputError("min_ratio and confidence need a constraint, but constraint is None.")
    if confidence is not None:
        confidence = _checked_confidence(confidence, tolerance, min_ratio)
    if only_classes is not None:
        only_classes = tuple(
            counts.classes[i] for i in class_positions(only_classes, counts.classes)
        )
    if not isinstance(shrink, bool | np.bool_):
        raise InputError(f"shrink must be True or False, not {shrink!r}.")
    return Settings(
        constraint,
        tolerance,
        min_ratio,
        None if min_rate is None else _floors(min_rate, counts.classes),
        only_classes,
        checked_loss(loss, counts),
        confidence,
        bool(shrink),
    )


def fraction(value: Any, name: str, *, above_zero: bool = False) -> float:
    """``value``, if it is a number from 0 to 1."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not 0 <= number <= 1 or (above_zero and number == 0):
        span = "above 0 and at most 1" if above_zero else "from 0 to 1"
        raise InputError(f"{name} must be a number {span}, not {value!r}.")
    return number


def _checked_confidence(confidence: Any, tolerance: float, min_ratio: float | None) -> float:
    if not isinstance(confidence, Real) or not 0.5 <= float(confidence) <= 0.999:
        raise InputError(f"confidence must be from 0.5 to 0.999, such as 0.95, not {confidence!r}.")
    if not tolerance and min_ratio in (None, 1):
        raise InputError(
            "confidence needs a tolerance above 0 (or a min_ratio below 1). Rates estimated from a "
            "sample are never exact, so only a policy that ignores the model can promise a gap of "
            "exactly 0 on new people. Try tolerance=0.05."
        )
    return float(confidence)


def _floors(min_rate: Any, classes: tuple[Label, ...]) -> Floats:
    floors = np.zeros(len(classes))
    if isinstance(min_rate, Mapping | pd.Series):
        given = {as_label(label): rate for label, rate in min_rate.items()}
        at = positions(list(given), classes, "min_rate", "classes")
        floors[at] = [fraction(rate, "min_rate") for rate in given.values()]
    elif np.ndim(min_rate) == 0:
        floors[:] = fraction(min_rate, "min_rate")
    elif len(min_rate) == len(classes):
        floors[:] = [fraction(rate, "min_rate") for rate in min_rate]
    else:
        raise InputError(
            f"min_rate has {len(min_rate)} numbers, but the classes are {listed(classes, 30)}. "
            "Give one number, one for each class, or a dict by class."
        )
    return floors

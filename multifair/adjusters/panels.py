"""One group's rows as a test bench: what a plain rule does to them, and how to improve it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from multifair.adjusters.calibration import Calibration
from multifair.adjusters.samples import Sample
from multifair.core.arrays import Codes, Floats, divide
from multifair.core.mixture_rule import PlainRule, apply_rule
from multifair.core.recalibration import beliefs, softmax

_THIN_ROWS = 3000
_STEPS = 3
_BLUR = 0.07  # of the mean regret: the width over which a boundary is softened
_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Panel:
    """A group's distinct rows, and its recalibration."""

    sample: Sample
    calibration: Calibration

    @cached_property
    def belief(self) -> Floats:
        """``[true, row]``."""
        return beliefs(self.sample.scores, self.calibration.coefficients)

    @cached_property
    def predicted(self) -> Codes:
        return self.sample.scores.argmax(axis=1)

    @cached_property
    def thin(self) -> "Panel":
        """Few enough rows to try many rules on."""
        few = len(self.sample) <= 2 * _THIN_ROWS
        return self if few else replace(self, sample=self.sample.thinned(_THIN_ROWS))

    @cached_property
    def emphasis(self) -> Floats:
        """``[true, 1]``: each class's weight over the weight that the beliefs give it."""
        believed = self.belief @ self.sample.weight
        sizes = self.sample.sizes
        return np.where(sizes > 0, divide(sizes, believed, 1), 1)[:, None]

    @cached_property
    def believed(self) -> Floats:
        """``[true, row]``: each row's weight, spread over the classes that it may have."""
        return self.belief * self.sample.weight * (self.emphasis * (self.sample.sizes > 0)[:, None])

    @cached_property
    def _cell(self) -> Codes:
        return self.sample.true * len(self.belief)

    @cached_property
    def _flatten(self) -> Floats:
        """Undoes the beliefs' correlations, so that a gradient step moves all boundaries alike."""
        moments = (self.belief * self.sample.weight) @ self.belief.T / self.sample.weight.sum()
        return np.linalg.inv(moments + 1e-3 * np.eye(len(moments)))

    def decide(self, rule: PlainRule) -> Codes:
        return apply_rule(rule, self.belief, self.predicted)

    def observed(self, decided: Codes) -> Floats:
        """The weight by ``[true, decided]``, on the true labels."""
        size = len(self.belief)
        table = np.bincount(self._cell + decided, self.sample.weight, size**2)
        return table.astype(float).reshape(size, size)

    def expected(self, decided: Codes) -> Floats:
        """The weight by ``[true, decided]`` that the beliefs expect."""
        return self.believed @ np.eye(len(self.belief)).take(decided, axis=0)

    def by_class(self, values: Floats, weight: Floats | None = None) -> Floats:
        """``values[row, column]``, weighted and summed by true class."""
        weight = self.sample.weight if weight is None else weight
        edges = np.searchsorted(self.sample.true, np.arange(len(self.belief) + 1))
        return np.array([weight[start:end] @ values[start:end] for start, end in pairwise(edges)])

    def blurred(self, rule: PlainRule, blur: float) -> Floats:
        """``[decided, row]``: the rule, its edges softened over ``blur`` of the mean regret."""
        if rule.ndim == 1:
            return np.eye(len(rule)).take(self.decide(rule), axis=1)
        return self._softened(rule, blur)[0]

    def _softened(self, rule: PlainRule, blur: float) -> tuple[Floats, float]:
        regret = rule.T @ self.belief
        regret -= regret.min(axis=0)
        width = blur * regret.sum() / max(regret.size, 1) + 1e-12
        return softmax(regret / -width), width

    def cheapest(self, prices: Floats) -> PlainRule:
        """The rule of least expected cost at ``prices[true, decided]``."""
        return _tidied(self.emphasis * prices)

    def nudged(self, rule: PlainRule, costs: Floats) -> PlainRule:
        """The rule after a few gradient steps on ``costs[decided, row]``, its edges softened."""
        for _ in range(_STEPS):
            soft, width = self._softened(rule, _BLUR)
            step = self._flatten @ (self.belief @ (soft * (costs - (soft * costs).sum(axis=0))).T)
            step /= abs(step).max() or 1
            shift = step.T @ self.belief
            rule = rule + step * (width / 2 / (np.sqrt(np.vdot(shift, shift) / shift.size) + 1e-12))
        return _tidied(rule)


def _tidied(costs: Floats) -> PlainRule:
    """The same rule in short numbers from 0 to 1, or as a relabelling if it is constant."""
    regret = costs - costs.min(axis=1, keepdims=True)
    regret = (regret / (regret.max() or 1)).round(_DECIMALS)
    always = np.flatnonzero(~regret.any(axis=0))
    if len(always):
        return np.full(len(costs), always[0])
    # Optimal prices leave tied scores exactly undecided; rounding errors must not settle that.
    return (regret + 1e-9 * np.arange(len(costs))).round(9)

"""One group's rows as a test bench: what a plain rule does to them, and how to improve it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multifair.adjusters.calibration import Calibration
from multifair.adjusters.samples import Sample
from multifair.core.arrays import Codes, Floats, divide
from multifair.core.mixture_rule import PlainRule, apply_rule
from multifair.core.recalibration import beliefs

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

    @property
    def is_small(self) -> bool:
        """Whether rules are fitted to all its rows, labels included."""
        return len(self.sample) <= 2 * _THIN_ROWS

    @cached_property
    def thin(self) -> "Panel":
        """Few enough rows to try many rules on."""
        return self if self.is_small else replace(self, sample=self.sample.thinned(_THIN_ROWS))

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
    def labelled(self) -> Floats:
        """``[true, row]``: each row's weight, on the class that it has."""
        return np.eye(len(self.belief)).take(self.sample.true, axis=1) * self.sample.weight

    @cached_property
    def _cell(self) -> Codes:
        return self.sample.true * len(self.belief)

    @cached_property
    def _moments(self) -> Floats:
        return (self.belief * self.sample.weight) @ self.belief.T / self.sample.weight.sum()

    @cached_property
    def _flatten(self) -> Floats:
        """Undoes the beliefs' correlations, so that a gradient step moves all boundaries alike."""
        return np.linalg.inv(self._moments + 1e-3 * np.eye(len(self._moments)))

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
        return _softened(rule.T @ self.belief, blur)[0]

    def cheapest(self, prices: Floats) -> PlainRule:
        """The rule of least expected cost at ``prices[true, decided]``."""
        return _tidied(self.emphasis * prices)

    def nudged(self, rule: PlainRule, costs: Floats) -> PlainRule:
        """The rule after a few gradient steps on ``costs[decided, row]``, its edges softened."""
        belief = self.belief.astype(np.float32)  # twice as quick, and enough for a direction
        rough = (costs / (abs(costs).max() or 1)).astype(np.float32)
        for _ in range(_STEPS):
            soft, width = _softened(rule.T.astype(np.float32) @ belief, _BLUR)
            soft *= rough - np.einsum("ir,ir->r", soft, rough)
            step = self._flatten @ (belief @ soft.T)
            step /= abs(step).max() or 1
            shift = np.sqrt(abs(np.vdot(step, self._moments @ step)) / len(step))
            rule = rule + step * (width / 2 / (shift + 1e-12))
        return _tidied(rule)


def _softened(costs: NDArray[Any], blur: float) -> tuple[NDArray[Any], float]:
    """Turn ``costs[decided, row]`` into chances, in place; also give the width of the blur."""
    costs -= costs.min(axis=0)
    width = blur * float(costs.sum()) / max(costs.size, 1) + 1e-12
    costs *= -1 / width
    np.exp(np.maximum(costs, -30, out=costs), out=costs)  # arithmetic near underflow is slow
    costs /= costs.sum(axis=0)
    return costs, width


def _tidied(costs: Floats) -> PlainRule:
    """The same rule in short numbers from 0 to 1, or as a relabelling if it is constant."""
    regret = costs - costs.min(axis=1, keepdims=True)
    regret = (regret / (regret.max() or 1)).round(_DECIMALS)
    always = np.flatnonzero(~regret.any(axis=0))
    if len(always):
        return np.full(len(costs), always[0])
    # Optimal prices leave tied scores exactly undecided; rounding errors must not settle that.
    return (regret + 1e-9 * np.arange(len(costs))).round(9)

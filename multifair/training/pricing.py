"""Choose the costs to put to a learner next, by the proximal bundle method.

The program's own prices jump between extremes, which wastes fits and which an imperfect learner
answers badly. These stay near the best prices so far: they come from the program with its
constraint softened into a quadratic penalty.
"""

import numpy as np
from scipy.optimize import minimize

from multifair.core.arrays import Floats, divide
from multifair.core.constraints import detection_rates
from multifair.core.counts import Counts
from multifair.core.settings import Settings

_FIRST_STRIDE, _LONGEST_STRIDE = 8.0, 256.0  # the push for each unit by which a rate is out
_SCALE = 100.0  # brings the objective near 1, where SLSQP works best


class Pricing:
    """Tell it what each classifier did with `learn`, and ask it for the next `prices`.

    A *push* ``[group, rate]`` is the extra cost of a decision that counts towards that rate, in
    units of a typical error.

    Parameters
    ----------
    regret : ndarray
        The loss of one unit of weight in ``[group, true, decided]``, above the best decision's.
    """

    def __init__(self, counts: Counts, settings: Settings, regret: Floats) -> None:
        self._settings, self._regret = settings, regret
        self._total = counts.weight.sum()
        self._unit = float((regret.max(axis=-1) * counts.sizes).sum()) or 1.0
        self._compared = settings.rates(counts.classes)
        self._families = families = self._compared, detection_rates(counts.classes)
        self._given = np.vstack([rates.conditions[rates.given] for rates in families])
        self._decided = np.eye(len(counts.classes))[np.hstack([f.decided for f in families])]
        self._mass = counts.sizes @ self._given.T / self._total
        self._losses, self._rates = np.empty(0), np.empty((0, *self._mass.shape))
        self._shares = np.empty(0)
        self._stride = _FIRST_STRIDE
        self._best = self._last = np.zeros(self._mass.shape), 0.0

    def learn(self, effect: Floats) -> None:
        """Take in the learner's answer to the last prices."""
        hoped = self._value(*self._last)
        rates = np.hstack([family.of(effect) for family in self._families])
        self._losses = np.append(self._losses, (self._regret * effect).sum() / self._unit)
        self._rates = np.concatenate([self._rates, [np.nan_to_num(rates)]])
        self._shares = np.append(self._shares, 0.0 if len(self._shares) else 1.0)
        best = self._value(*self._best)
        progress = (self._value(*self._last) - best) / max(hoped - best, 1e-12)
        if progress > 0.1:
            self._best = self._last
        if progress > 0.5:
            self._stride = min(self._stride * 2, _LONGEST_STRIDE)
        elif progress < -1:
            self._stride /= 2

    @property
    def bound(self) -> float:
        """No mixture of the learner's classifiers has less regret, if it answered exactly."""
        return self._unit * self._value(*self._best)

    def prices(self) -> Floats:
        """The costs to ask about next, by ``[group, true, decided]``."""
        self._shares = minimize(
            self._softened,
            self._shares,
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * len(self._shares),
            constraints={"type": "eq", "fun": lambda s: s.sum() - 1, "jac": np.ones_like},
            options={"ftol": 1e-7},
        ).x
        self._last = push, _ = self._push(self._shares)
        extra = (push[:, None, :] * self._given.T) @ self._decided
        return self._regret + extra * self._unit / self._total

    def _priced(self, push: Floats) -> Floats:
        return self._losses + np.tensordot(self._rates, push * self._mass, 2)

    def _value(self, push: Floats, allowance: float) -> float:
        """The dual objective, as far as the answers so far can tell."""
        return float(self._priced(push).min(initial=np.inf)) - allowance

    def _softened(self, shares: Floats) -> tuple[float, Floats]:
        push, _ = self._push(shares)
        penalty = (self._mass * push**2).sum() / (2 * self._stride)
        return _SCALE * (self._losses @ shares + penalty), _SCALE * self._priced(push)

    def _push(self, shares: Floats) -> tuple[Floats, float]:
        """The push against this mixture, and the most that it charges rates that are allowed."""
        rates = np.tensordot(shares, self._rates, 1) + self._best[0] / self._stride
        allowed, settings, split = rates.copy(), self._settings, len(self._compared)
        if settings.constraint is not None:
            allowed[:, :split] = nearest_band(
                rates[:, :split], self._mass[:, :split], settings.min_ratio or 1, settings.tolerance
            )
        if settings.min_rate is not None:
            allowed[:, split:] = np.maximum(rates[:, split:], settings.min_rate)
        push = np.where(self._mass > 0, self._stride * (rates - allowed), 0)
        return push, float((self._mass * push * allowed).sum())


def nearest_band(rates: Floats, mass: Floats, ratio: float, tolerance: float) -> Floats:
    """The least weighted squared move of ``rates[group, rate]`` that meets the constraint."""
    # The pull on the band's top is piecewise linear: it bends where a group leaves or enters.
    bends = np.vstack([rates, (rates + tolerance) / ratio])
    order = bends.argsort(axis=0)
    bends = np.take_along_axis(bends, order, axis=0)
    turns = np.take_along_axis(np.vstack([mass, -mass * ratio**2]), order, axis=0)
    slopes = turns.cumsum(axis=0) - mass.sum(axis=0)
    steps = [[(mass * (rates - bends[0])).sum(axis=0)], slopes[:-1] * np.diff(bends, axis=0)]
    pull = np.concatenate(steps).cumsum(axis=0)
    at = np.maximum((pull > 1e-14).sum(axis=0) - 1, 0), np.arange(rates.shape[1])
    top = bends[at] + divide(pull[at], -slopes[at], 0)
    return np.clip(rates, ratio * top - tolerance, top)

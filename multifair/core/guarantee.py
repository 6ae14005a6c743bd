"""Tighten the program until its constraint holds on new people with the confidence asked for.

The loss gains a penalty on each rate's expected breach, which tangent planes impose. The risk so
goes to the rates on which safety is dearest. The penalty's price rises until the constraint holds
in enough fresh draws from the posterior.
"""

import numpy as np

from multifair.core.arrays import Floats
from multifair.core.errors import InfeasibleError
from multifair.core.losses import accuracy, cost_table
from multifair.core.menu import Menu
from multifair.core.policy import Guarantee
from multifair.core.posterior import Posterior, affordable
from multifair.core.program import Program
from multifair.core.risk import Risk
from multifair.core.rules import Rule

_FIRST_PRICE, _LAST_PRICE = 0.005, 1e4
_MOST_PRICES = 40
_MOST_PLANES = 8  # for each rate, at one price
_CLOSE = 0.1  # of the penalty
_REACH = 0.3  # planes touch this far from the best shares towards the last answer
_STEPS = (0, 0.1, 0.25, 0.45, 0.7, 1)
_DRAWS = 4000
_GUTTED = 0.25  # of what the plain policy gains over a constant decision


def guarantee(program: Program, menu: Menu, rng: np.random.Generator) -> tuple[Rule, Guarantee]:
    """The cheapest rule found whose constraint holds with the settings' confidence."""
    plain = program.solve()
    judge, risk = _Judge(program, menu, rng), Risk(program, menu, rng)
    unsafe, safe = _bracket(program, risk, judge, plain.shares)
    for _ in range(5 if unsafe is not safe else 0):  # mixtures of the two are policies too
        middle = (unsafe + safe) / 2
        unsafe, safe = (unsafe, middle) if judge.breach(middle)[1] <= 0 else (middle, safe)
    needed: Floats = np.zeros(program.counts.sizes.shape)
    if _is_gutted(program, plain.loss, program.loss(safe)):
        needed = risk.rows_needed(plain.shares)
    return menu.rule(safe), Guarantee(float(accuracy(plain.adjusted)), plain.loss, needed)


class _Judge:
    """Tries policies on draws that the program has not seen."""

    def __init__(self, program: Program, menu: Menu, rng: np.random.Generator) -> None:
        self._program, self._menu, self._seed = program, menu, int(rng.integers(2**63))
        self.allowed = 1 - (program.settings.confidence or 0)

    def breach(self, shares: Floats) -> tuple[float, float]:
        """The chance of a breach, and its size at the confidence asked for: 0 or less if safe."""
        settings, rates = self._program.settings, self._program.rates
        bins, decides = self._menu.rule(shares).evidence(self._program.counts)
        count = affordable(max(_DRAWS, int(40 / self.allowed)), bins.weight.size)
        draws = Posterior.of(bins).draws(decides, count, np.random.default_rng(self._seed))
        worst = [settings.excess(np.nan_to_num(rates.of(tables))).max(axis=1) for tables in draws]
        excess = np.concatenate(worst) - 1e-6
        # One standard error more, since we stop at the first policy that passes.
        level = min(1 - self.allowed + np.sqrt(self.allowed * (1 - self.allowed) / count), 1)
        return float((excess > 0).mean()), float(np.quantile(excess, level, method="higher"))


def _bracket(program: Program, risk: Risk, judge: _Judge, shares: Floats) -> tuple[Floats, Floats]:
    """The last shares that fail and the first that pass; the same twice if none fail."""
    spread = risk.rates(shares).std(axis=-1).max(axis=0).astype(float)
    # A breach counts in standard deviations, so that the penalty follows its chance.
    worth = program.unit / np.maximum(spread, max(spread.max() / 10, 1e-6))
    # Leaning towards a constant decision always narrows the gaps, but may break a floor.
    retreat = min(risk.constants(), key=program.loss, default=None)
    has_floors = program.settings.min_rate is not None and program.settings.min_rate.any()
    unsafe, price, margin = shares, _FIRST_PRICE, 0.0
    for attempt in range(_MOST_PRICES):
        chance, excess = judge.breach(shares)
        if excess <= 0:
            return unsafe, shares
        if risk.breaches(risk.rates(shares), margin).any(axis=0).mean() < judge.allowed / 2:
            margin += excess + spread.max() / 100  # too few breaches are left for a price to act on
        elif attempt:
            price *= float(np.clip(1.2 * chance / judge.allowed, 1.5, 4))
        if price > _LAST_PRICE:
            break
        search = _Search(program, risk, shares, price * worth, margin)
        if retreat is not None and not has_floors:
            search.move_towards(retreat)
        unsafe, shares = shares, search.improve()
    if retreat is None or has_floors:
        raise InfeasibleError(
            "No policy was found that meets min_rate and holds with this confidence. "
            "Add rows, raise tolerance, or lower either of the two."
        )
    return shares, retreat


class _Search:
    """The shares with the least loss and penalty so far, at one set of prices."""

    def __init__(
        self, program: Program, risk: Risk, shares: Floats, prices: Floats, margin: float
    ) -> None:
        self._program, self._risk, self._prices, self._margin = program, risk, prices, margin
        self._shares, self._rates = shares, risk.rates(shares)

    def _penalties(self, rates: Floats) -> Floats:
        return self._prices * self._risk.breaches(rates, self._margin).mean(axis=1)

    def move_towards(self, shares: Floats) -> Floats:
        """Go as far as helps. Returns the rates a little farther on."""
        move, change = shares - self._shares, self._risk.rates(shares) - self._rates
        loss = self._program.loss(move)
        step = min(_STEPS, key=lambda s: s * loss + self._penalties(self._rates + s * change).sum())
        self._shares, self._rates = self._shares + step * move, self._rates + step * change
        return self._rates + _REACH * (1 - step) * change

    def improve(self) -> Floats:
        """Add planes and follow the program's answers; only part way, since they swing."""
        program, touched = self._program, self._rates
        program.price_breaches(self._prices)
        for _ in range(_MOST_PLANES):
            penalties = self._penalties(touched)
            rates = np.flatnonzero(penalties > penalties.mean() / 4)
            if len(rates):
                program.bound_breaches(rates, *self._risk.tangents(touched, self._margin, rates))
            answer = program.solve()
            touched = self.move_towards(answer.shares)
            reached = program.loss(self._shares) + (1 - _CLOSE) * self._penalties(self._rates).sum()
            if reached <= answer.loss + self._prices @ answer.breaches:
                break
        return self._shares


def _is_gutted(program: Program, plain: float, safe: float) -> bool:
    sizes = program.counts.sizes
    constant = np.einsum("gj,gji->i", sizes / sizes.sum(), cost_table(program.settings.loss, sizes))
    return bool(safe - plain > _GUTTED * (constant.min() - plain) + 1e-6)

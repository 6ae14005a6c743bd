"""Tighten the program until its constraint holds on new people with the confidence asked for.

The loss gains a penalty on each rate's expected breach, which tangent planes impose. The risk so
goes to the rates on which safety is dearest. The penalty's price rises until the constraint holds
in enough fresh draws from the posterior.
"""

import numpy as np

from multifair.core.arrays import Floats
from multifair.core.errors import SolverError
from multifair.core.losses import accuracy, cost_table
from multifair.core.menu import Menu
from multifair.core.policy import Guarantee
from multifair.core.posterior import Posterior, affordable
from multifair.core.program import Program
from multifair.core.risk import Risk
from multifair.core.rules import Rule

_FIRST_PRICE = 0.005
_MOST_PRICES = 60
_MOST_PLANES = 8  # for each rate, at one price
_CLOSE = 0.1  # of the penalty
_REACH = 0.3  # planes touch this far from the best shares towards the last answer
_DRAWS = 4000
_GUTTED = 0.25  # of what the plain policy gains over a constant decision


def guarantee(program: Program, menu: Menu, rng: np.random.Generator) -> tuple[Rule, Guarantee]:
    """The cheapest rule found whose constraint holds with the settings' confidence."""
    plain = program.solve()
    judge, risk = _Judge(program, menu, rng), Risk(program, menu, rng)
    unsafe, safe = _bracket(program, risk, judge, plain.shares)
    for _ in range(4 if unsafe is not safe else 0):  # mixtures of the two are policies too
        middle = (unsafe + safe) / 2
        unsafe, safe = (unsafe, middle) if judge.breach(middle)[1] <= 0 else (middle, safe)
    needed = np.zeros(program.counts.sizes.shape)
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
    prices = _FIRST_PRICE * program.unit / np.maximum(spread, max(spread.max() / 10, 1e-6))
    unsafe, margin = shares, 0.0
    for attempt in range(_MOST_PRICES):
        chance, excess = judge.breach(shares)
        if excess <= 0:
            return unsafe, shares
        if risk.breaches(risk.rates(shares), margin).any(axis=0).mean() < judge.allowed / 2:
            margin += excess + spread.max() / 100  # too few breaches are left for a price to act on
        elif attempt:
            prices = prices * np.clip(1.2 * chance / judge.allowed, 1.5, 4)
        unsafe, shares = shares, _least_penalised(program, risk, shares, prices, margin)
    raise SolverError(
        "No policy was found that holds with this confidence. Raise tolerance, or lower confidence."
    )


def _least_penalised(
    program: Program, risk: Risk, shares: Floats, prices: Floats, margin: float
) -> Floats:
    """Better shares at these prices. The program's answers swing, so move only part way to each."""
    program.price_breaches(prices)
    steps = np.array([0, 0.1, 0.25, 0.45, 0.7, 1])
    values = touched = risk.rates(shares)
    seen = np.zeros(len(prices))
    for _ in range(_MOST_PLANES):
        unseen = prices * (risk.breaches(touched, margin).mean(axis=1) - seen)
        rates = np.flatnonzero(unseen > max(unseen.mean() / 4, 0))
        if len(rates):
            program.bound_breaches(rates, *risk.tangents(touched, margin, rates))
        solution = program.solve()
        move, change = solution.shares - shares, risk.rates(solution.shares) - values
        penalties = [
            prices @ risk.breaches(values + s * change, margin).mean(axis=1) for s in steps.tolist()
        ]
        totals = program.loss(shares) + steps * program.loss(move) + penalties
        best = int(totals.argmin())
        step = float(steps[best])
        shares, values = shares + step * move, values + step * change
        if totals[best] - solution.loss - prices @ solution.breaches <= _CLOSE * penalties[best]:
            break
        touched = values + _REACH * (1 - step) * change
    return shares


def _is_gutted(program: Program, plain: float, safe: float) -> bool:
    sizes = program.counts.sizes
    constant = np.einsum("gj,gji->i", sizes / sizes.sum(), cost_table(program.settings.loss, sizes))
    return bool(safe - plain > _GUTTED * (constant.min() - plain) + 1e-6)

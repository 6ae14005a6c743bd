"""Tighten the program until its tolerance holds on new people with the confidence asked for.

Each group's rate must stay in the band by a margin of ``z`` posterior standard deviations. That
is convex in the policy, so tangent planes impose it. ``z`` rises until the constraint holds in
enough fresh draws from the posterior.
"""

from typing import Any

import numpy as np
from scipy import sparse

from multifair.core.arrays import Floats, divide
from multifair.core.errors import SolverError
from multifair.core.losses import accuracy, cost_table
from multifair.core.menu import Menu
from multifair.core.policy import Guarantee
from multifair.core.posterior import PRIOR_ROWS, Posterior, affordable
from multifair.core.program import Program, Solution
from multifair.core.rules import Rule

_MOST_ROUNDS = 400
_DRAWS = 4000
_GUTTED = 0.25  # of what the plain policy gains over a constant decision


def guarantee(program: Program, menu: Menu, rng: np.random.Generator) -> tuple[Rule, Guarantee]:
    """The cheapest rule found whose constraint holds with the settings' confidence."""
    settings = program.settings
    margins = _Margins(program, menu)
    plain = solution = program.solve()
    precision = 0.01 * (settings.tolerance or (1 - (settings.min_ratio or 1)) / 10)
    z = 0.0
    for _ in range(_MOST_ROUNDS):
        if not z or not margins.cut(solution.shares, z, precision):
            rule = menu.rule(solution.shares)
            shortfall = _shortfall(program, rule, rng)
            if shortfall <= 0:
                needed = margins.rows_needed(plain.shares, z) * _is_gutted(program, plain, solution)
                return rule, Guarantee(float(accuracy(plain.adjusted)), plain.loss, needed)
            z += min(0.8 * shortfall, 1 + z) + 0.01
            margins.cut(solution.shares, z, 0)
        solution = program.solve()
    raise SolverError(
        "No policy was found that holds with this confidence. Raise tolerance, or lower confidence."
    )


class _Margins:
    """Each (group, rate)'s posterior mean and spread, as functions of the columns' shares."""

    def __init__(self, program: Program, menu: Menu) -> None:
        self.program, self.rates = program, program.rates
        bins, self.decides = menu.noise()
        posterior = Posterior.of(bins)
        mean = self.rates.conditions @ posterior.mean
        total = mean.sum(axis=-1, keepdims=True)
        self.share = (mean / total)[:, self.rates.given]  # [group, rate, bin]
        self.noise = (self.rates.conditions @ posterior.variance / total**2)[:, self.rates.given]

    def moments(self, shares: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean and the spread by ``[group, rate]``, and the spread's gradient by bin."""
        n_groups, _, n_bins = self.share.shape
        decides = (self.decides @ shares).reshape(n_groups, n_bins, -1)
        chance = decides.transpose(0, 2, 1)[:, self.rates.decided]
        mean = (self.share * chance).sum(axis=-1, keepdims=True)
        pull = self.noise * (chance - mean)
        spread = np.sqrt((pull * (chance - mean)).sum(axis=-1, keepdims=True))
        gradient = divide(pull - self.share * pull.sum(axis=-1, keepdims=True), spread - 1e-9, 0)
        return mean[..., 0], spread[..., 0], gradient

    def cut(self, shares: Floats, z: float, precision: float) -> bool:
        """Add tangents wherever the margins leave the band; say whether there were any."""
        settings = self.program.settings
        mean, spread, gradient = self.moments(shares)
        highest, lowest = (mean + z * spread) * (settings.min_ratio or 1), mean - z * spread
        widest = np.maximum(highest - lowest.min(axis=0), highest.max(axis=0) - lowest)
        group, rate = np.nonzero(widest > settings.tolerance + precision)
        if len(group):
            centre, margin = self.share[group, rate], z * gradient[group, rate]
            low, high = (self._by_column(centre + side * margin, group, rate) for side in (-1, 1))
            self.program.confine(low, high, rate)
        return bool(len(group))

    def _by_column(self, by_bin: Floats, group: Any, rate: Any) -> Any:
        n_bounds, n_bins = by_bin.shape
        cell = (group[:, None] * n_bins + np.arange(n_bins)) * len(self.rates.classes)
        cell += self.rates.decided[rate][:, None]
        where = np.repeat(np.arange(n_bounds), n_bins), cell.ravel()
        shape = n_bounds, self.decides.shape[0]
        return sparse.csr_array((by_bin.ravel(), where), shape) @ self.decides

    def rows_needed(self, shares: Floats, z: float) -> Floats:
        """More rows by ``[group, true]`` for these shares' margins to fit inside the band."""
        settings = self.program.settings
        mean, spread, _ = self.moments(shares)
        band = settings.tolerance + (1 - (settings.min_ratio or 1)) * mean.max(axis=0)
        growth = divide(2 * z * spread, band, 0) ** 2
        growth = (growth[:, :, None] * self.rates.conditions[self.rates.given]).max(axis=1)
        rows = self.program.counts.rows.sum(axis=-1)
        return np.ceil(np.maximum((rows + PRIOR_ROWS) * growth - rows, 0))


def _shortfall(program: Program, rule: Rule, rng: np.random.Generator) -> float:
    """How many more standard deviations of margin the rule needs; 0 or less if it holds."""
    settings = program.settings
    assert settings.confidence is not None
    bins, decides = rule.evidence(program.counts)
    count = affordable(max(_DRAWS, int(40 / (1 - settings.confidence))), bins.weight.size)
    missing = []
    for tables in Posterior.of(bins).draws(decides, count, rng):
        rates = np.nan_to_num(program.rates.of(tables))
        spread, each = rates.std(axis=0), np.arange(rates.shape[-1])
        both = spread[rates.argmax(axis=1), each] + spread[rates.argmin(axis=1), each]
        missing.append(((settings.excess(rates) - 1e-6) / (both + 1e-9)).max(axis=1))
    # One standard error more, since we stop at the first set of draws that passes.
    level = settings.confidence + np.sqrt(settings.confidence * (1 - settings.confidence) / count)
    return float(np.quantile(np.concatenate(missing), level, method="higher"))


def _is_gutted(program: Program, plain: Solution, safe: Solution) -> bool:
    sizes = program.counts.sizes
    constant = np.einsum("gj,gji->i", sizes / sizes.sum(), cost_table(program.settings.loss, sizes))
    return bool(safe.loss - plain.loss > _GUTTED * (constant.min() - plain.loss) + 1e-6)

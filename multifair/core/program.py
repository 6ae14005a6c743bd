"""The one linear program: mix the columns on offer, at the least loss that meets the constraint.

    minimise    the loss of  adjusted[group, true, decided] = effect @ shares
    such that   the shares of each block sum to 1
                rate[group, r] + slack[group, r] = top[r]
                0 <= slack[group, r] <= tolerance, or (1 - min_ratio) * top[r]
                detection[group, class] >= min_rate[class]

One free level for each rate bounds every pair of groups, with rows linear in the groups.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from multifair.core.arrays import Codes, Floats
from multifair.core.constraints import Rates, detection_rates
from multifair.core.counts import Counts
from multifair.core.errors import InfeasibleError, InputError, SolverError
from multifair.core.losses import cost_table
from multifair.core.settings import Settings
from multifair.core.solver import LinearModel

MAX_COEFFICIENTS = 1_000_000
_CHANGE_COST = 1e-7  # of the cheapest error: breaks ties, and is too small to do more
_SCALE = 1e4  # lifts the cost of a change above the solver's tolerances
_FINE = 100.0  # lifts an expected breach above them too
_PATIENCE = 6  # solves for which a bound on a breach may stay slack
DUST = 1e-10
_ACCURACY = 5e-7


@dataclass(frozen=True, eq=False)
class Columns:
    """Ways to decide. The shares given to the columns of one block sum to 1.

    Attributes
    ----------
    effect : sparse array
        ``[(group, true, decided), column]``: the weight that a column sends to each decision.
    block : ndarray
        Each column's block, numbered from 0: the people whom it decides for.
    changes : ndarray
        The weight of the rows on which each column overrules the black box.
    """

    effect: Any
    block: Codes
    changes: Floats


@dataclass(frozen=True, eq=False)
class Solution:
    """An optimum.

    Attributes
    ----------
    adjusted : ndarray
        Expected weight by ``[group, true, decided]``.
    prices, block_prices : ndarray
        A new column would lower the loss if ``(prices * effect).sum() < block_prices[block]``.
    slope : float
        The change in the loss for each unit of tolerance.
    breaches : ndarray
        By rate, the highest of the bounds given to `Program.bound_breaches`.
    """

    shares: Floats
    adjusted: Floats
    loss: float
    prices: Floats
    block_prices: Floats
    slope: float
    breaches: Floats


class Program:
    """The program for some counts and settings. It may grow, and be solved again cheaply.

    ``columns`` must include some of every block, and be able to make a constant decision.
    """

    def __init__(
        self, counts: Counts, settings: Settings, columns: Columns, solver: Any = None
    ) -> None:
        self._lay_out(counts, settings, columns.block.max() + 1, solver)
        self._offered: list[Columns] = []
        self.add(columns)

    def _lay_out(self, counts: Counts, settings: Settings, n_blocks: int, solver: Any) -> None:
        """The rows, before any column is offered."""
        self.counts, self.settings = counts, settings
        self.rates = settings.rates(counts.classes)
        self._model = model = LinearModel(solver)
        self._costs = cost_table(settings.loss, counts.sizes).ravel() / counts.weight.sum()
        self.unit = _cheapest_error(self._costs.reshape(counts.weight.shape), counts.sizes)

        compare, (self._rate_group, self._rate) = _rate_map(
            self.rates, counts.sizes, settings.constraint is not None
        )
        detect, (self._floor_group, self._floor_class) = _rate_map(
            detection_rates(counts.classes), counts.sizes, _floors(settings, counts) > 0
        )
        self._maps = sparse.vstack([compare, -detect], format="csr")

        self._top = model.add_columns(np.zeros(len(self.rates)))
        self._slack = self._add_slacks(self._rate)
        self._rate_rows = self._add_rate_rows(self._rate, self._slack)
        self._floor_rows = model.add_rows(-_floors(settings, counts)[self._floor_class])
        self._block_rows = model.add_rows(np.ones(n_blocks), equal=True)
        self._add_ratio_rows(self._rate, self._slack)

        nothing: Codes = np.empty(0, dtype=np.intp)
        self._share = self._breach = self._idle = nothing

    def _add_slacks(self, rate: Codes) -> Codes:
        most = np.inf if self.settings.min_ratio else self.settings.tolerance
        return self._model.add_columns(np.zeros(len(rate)), most)

    def _add_rate_rows(self, rate: Codes, slack: Codes) -> Codes:
        each = np.arange(len(rate))
        top = each, self._top[rate], -1
        return self._model.add_rows(np.zeros(len(rate)), (each, slack, 1), top, equal=True)

    def _add_ratio_rows(self, rate: Codes, slack: Codes) -> None:
        if self.settings.min_ratio:
            each = np.arange(len(rate))
            top = each, self._top[rate], self.settings.min_ratio - 1
            self._model.add_rows(np.zeros(len(rate)), (each, slack, 1), top)

    def add(self, columns: Columns) -> None:
        """Offer more columns. Their shares follow those of the earlier ones."""
        entries = (self._maps @ columns.effect).tocoo()
        refuse_large_program(entries.nnz, self.counts)
        each = np.arange(len(columns.block))
        where = (
            np.append(entries.row, self._block_rows[columns.block]),
            np.append(entries.col, each),
        )
        cost = self._costs @ columns.effect / self.unit
        cost += _CHANGE_COST * columns.changes / self.counts.weight.sum()
        matrix = sparse.coo_array((np.append(entries.data, np.ones(len(each))), where))
        self._share = np.append(self._share, self._model.add_columns(cost * _SCALE, entries=matrix))
        self._offered.append(columns)

    def set_tolerance(self, tolerance: float) -> None:
        self.settings = replace(self.settings, tolerance=tolerance)
        self._model.set_upper(self._slack, tolerance)

    def price_breaches(self, prices: Floats) -> None:
        """Add ``prices[rate] * breach[rate]`` to the loss."""
        if not len(self._breach):
            self._breach = self._model.add_columns(np.zeros(len(prices)))
        self._model.set_cost(self._breach, prices * _SCALE / self.unit / _FINE)

    def bound_breaches(self, rates: Codes, slopes: Any, offsets: Floats) -> None:
        """Require ``breach[rates] >= slopes @ shares + offsets``, for sparse ``slopes``."""
        stale = self._idle > _PATIENCE
        if stale.any():  # bounds are the last rows, and each slows every later solve
            self._model.drop_rows(len(self._model.limit) - len(stale) + np.flatnonzero(stale))
        self._idle = np.append(self._idle[~stale], np.zeros_like(rates))
        terms = slopes.tocoo()
        self._model.add_rows(
            -offsets * _FINE,
            (terms.row, self._share[terms.col], terms.data * _FINE),
            (np.arange(len(rates)), self._breach[rates], -1),
        )

    def allow_shortfall(self, price: float) -> None:
        """Let ``min_rate`` be missed, at this price in loss, while columns are being found."""
        each = np.arange(len(self._floor_rows))
        if len(each):
            entries = sparse.coo_array((-np.ones(len(each)), (self._floor_rows, each)))
            self._model.add_columns(np.full(len(each), price * _SCALE / self.unit), entries=entries)

    def solve(self) -> Solution:
        answer = self._model.solve()
        if answer is None:
            raise self._why_infeasible()
        effect, block = self._columns()
        shares = np.where(answer.values[self._share] > DUST, answer.values[self._share], 0)
        totals = np.bincount(block, shares).astype(float)
        shares /= np.maximum(totals, DUST)[block]
        adjusted = (effect @ shares).reshape(self.counts.weight.shape)
        self._verify(adjusted, totals)
        duals = answer.duals * self.unit / _SCALE
        self._idle = (self._idle + 1) * (duals[len(duals) - len(self._idle) :] == 0)
        prices = self._costs - duals[: self._maps.shape[0]] @ self._maps
        return Solution(
            shares,
            adjusted,
            float(self._costs @ adjusted.ravel()),
            prices.reshape(adjusted.shape),
            duals[self._block_rows],
            -float(np.maximum(duals[self._rate_rows], 0).sum()),
            answer.values[self._breach] / _FINE if len(self._breach) else np.zeros(len(self.rates)),
        )

    def loss(self, shares: Floats) -> float:
        return float(self._costs @ (self._columns()[0] @ shares))

    def _columns(self) -> tuple[Any, Codes]:
        if len(self._offered) > 1:
            effect = sparse.hstack([part.effect for part in self._offered], format="csc")
            block = np.concatenate([part.block for part in self._offered])
            changes = np.concatenate([part.changes for part in self._offered])
            self._offered = [Columns(effect, block, changes)]
        return self._offered[0].effect, self._offered[0].block

    def _verify(self, adjusted: Floats, totals: Floats) -> None:
        """Trust no solver: recompute the constraint from the shares that it returned."""
        breach = abs(totals - 1).max() / 10
        if self.settings.constraint is not None:
            breach = np.fmax.reduce(self.settings.excess(self.rates.of(adjusted)), initial=breach)
        if breach > _ACCURACY:
            raise SolverError(
                f"The solver's answer breaks the constraint by {breach:.2g}. "
                "Tighten its tolerances, or try another solver."
            )

    def _why_infeasible(self) -> Exception:
        if not len(self._floor_rows):
            return SolverError("The solver found no policy, though one exists. Try another solver.")
        effect, block = self._columns()
        alone = replace(self.settings, constraint=None, min_ratio=None)
        shortfall = self._shortfall(alone, Columns(effect, block, np.zeros(len(block))))
        if shortfall.max() > _ACCURACY:
            group = self.counts.groups[self._floor_group[shortfall.argmax()]]
            return InfeasibleError(
                f"min_rate cannot be met for group {group!r}, even with no constraint: the model "
                f"does not tell its classes apart well enough (the floors are missed by "
                f"{shortfall[self._floor_group == self._floor_group[shortfall.argmax()]].sum():.3f}"
                " in all). Lower min_rate, or set it for fewer classes."
            )
        return InfeasibleError(
            f"Each group could meet min_rate on its own, but not under these settings "
            f"({self.settings.describe()}). Lower min_rate, or loosen the constraint."
        )

    def _shortfall(self, settings: Settings, columns: Columns) -> Floats:
        """By how much each floor must be missed, at best."""
        free = np.zeros(self.counts.weight.shape)
        program = Program(self.counts, replace(settings, loss=free), columns)
        program.allow_shortfall(1.0)
        rates = detection_rates(self.counts.classes).of(program.solve().adjusted)
        short = _floors(settings, self.counts) - rates
        return np.maximum(short[self._floor_group, self._floor_class], 0)

    def as_lp(self, names: list[str]) -> str:
        """The program in the LP file format; its optimum is the loss. ``names`` are the shares'."""
        cost = np.zeros(len(self._model.cost))
        cost[self._share] = self._costs @ self._columns()[0]
        labels = [f"top_{r}" for r in range(len(self._top))]
        labels += [f"slack_{row}" for row in range(len(self._slack))]
        return self._model.as_lp(cost, labels + names)


def refuse_large_program(coefficients: int, counts: Counts) -> None:
    if coefficients > MAX_COEFFICIENTS:
        raise InputError(
            f"With {len(counts.classes)} classes and {len(counts.groups)} groups the program has "
            f"{coefficients:,} coefficients; the limit is {MAX_COEFFICIENTS:,}. Merge rare classes "
            "or groups, name a few only_classes, or choose a constraint other than term_by_term."
        )


def _floors(settings: Settings, counts: Counts) -> Floats:
    return np.zeros(len(counts.classes)) if settings.min_rate is None else settings.min_rate


def _cheapest_error(costs: Floats, sizes: Floats) -> float:
    """The unit in which costs go to the solver, so that their scale does not matter."""
    regret = (costs - costs.min(axis=-1, keepdims=True))[sizes > 0] * sizes.sum()
    return float(max(regret[regret > 0].min(), regret.max() * 1e-5)) if regret.any() else 1.0


def _rate_map(rates: Rates, sizes: Floats, wanted: Any) -> tuple[Any, tuple[Codes, Codes]]:
    """The sparse map from a flat adjusted table to the wanted, defined (group, rate) pairs."""
    n_classes = sizes.shape[1]
    totals = (sizes @ rates.conditions.T)[:, rates.given]
    group, rate = np.nonzero((totals > 0) & wanted)
    row, true = np.nonzero(rates.conditions.astype(bool)[rates.given[rate]])
    cell = (group[row] * n_classes + true) * n_classes + rates.decided[rate[row]]
    shape = len(rate), sizes.size * n_classes
    return sparse.csr_array((1 / totals[group, rate][row], (row, cell)), shape), (group, rate)

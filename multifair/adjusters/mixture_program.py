"""The program as a search for rules needs it: quick to grow, and wary of the labels' noise."""

import numpy as np
from scipy import sparse

from multifair.core.arrays import Codes, Floats
from multifair.core.constraints import detection_rates
from multifair.core.counts import Counts
from multifair.core.errors import SolverError
from multifair.core.program import DUST, Columns, Program, Solution
from multifair.core.settings import Settings

_STAKES = 1e4  # as the solver sees them: lifts the price of a change above its tolerances
_CHANGE_PRICE, _SHORTFALL_PRICE = 1e-7, 100.0  # of the stakes


class MixtureProgram(Program):
    """Each group has one table or two, which follow each other in effects and in prices.

    The first must meet the constraint, and the last gives the loss. The last one's rates may
    stray from the first's bounds, at ``stray_prices[group, rate]``, and ``min_rate`` may be
    missed. A solution's ``loss`` includes the price of both, and the surcharges.

    A search solves this every few columns, where sparse products would cost more than the solver.
    Its answers go unchecked, since a plain `Program` chooses the policy's shares afresh.
    """

    def __init__(
        self,
        counts: Counts,
        settings: Settings,
        columns: Columns,
        stakes: float,
        stray_prices: Floats,
    ) -> None:
        self._lay_out(counts, settings, columns.block.max() + 1, solver=None)
        self._scale, self._stakes = _STAKES / stakes, stakes
        self._shortfalls = self._leeway(self._floor_rows, -1, _SHORTFALL_PRICE * stakes)
        self.misses_floors = False

        group, rate = self._rate_group, self._rate
        watched = np.flatnonzero(stray_prices[group, rate])
        slack = self._add_slacks(rate[watched])
        self._add_ratio_rows(rate[watched], slack)
        self._stray_rows = self._add_rate_rows(rate[watched], slack)
        for sign in 1, -1:
            self._leeway(self._stray_rows, sign, stray_prices[group, rate][watched])
        self._to_prices = self._maps.T, self._maps[watched].T

        # The row for each rate, stray rate and floor, by group; -1 where there is none.
        self._row_at = [
            np.full(shape, -1) for shape in (*[stray_prices.shape] * 2, counts.sizes.shape)
        ]
        self._row_at[0][group, rate] = self._rate_rows
        self._row_at[1][group[watched], rate[watched]] = self._stray_rows
        self._row_at[2][self._floor_group, self._floor_class] = self._floor_rows
        self._detection = detection_rates(counts.classes)
        self._costs = self._costs.reshape(counts.weight.shape)
        n_tables = columns.effect.shape[0] // counts.weight.size
        self._tables = np.empty((0, n_tables, *counts.weight.shape[1:]))
        self._groups, self._losses = np.empty(0, dtype=np.intp), np.empty(0)
        self.add(columns)

    def _leeway(self, rows: Codes, sign: int, price: Floats | float) -> Codes:
        """Columns that let the rows be missed in one direction."""
        ones, shape = np.ones(len(rows)), (len(self._model.limit), len(rows))
        entries = sparse.coo_array((sign * ones, (rows, np.arange(len(rows)))), shape)
        return self._model.add_columns(ones * price * self._scale, entries=entries)

    def add(self, columns: Columns) -> None:
        """Offer more columns, each of which affects only the group that is its block."""
        effect, groups = columns.effect, columns.block
        tables = np.zeros((len(groups), *self._tables.shape[1:]))
        starts = np.repeat(np.arange(len(groups)) - groups, np.diff(effect.indptr)) * tables[0].size
        tables.flat[starts + effect.indices] = effect.data
        rates, floors = self.rates.of(tables), -self._detection.of(tables[:, 0])
        values = np.column_stack([rates[:, 0], rates[:, -1], floors, np.ones(len(groups))])
        rows = np.column_stack([*(at[groups] for at in self._row_at), self._block_rows[groups]])
        kept = (rows >= 0) & (abs(values) > 0)
        entries = sparse.coo_array((values[kept], (rows[kept], np.nonzero(kept)[0])))

        losses = (self._costs[groups] * tables[:, -1]).sum(axis=(1, 2))
        losses += _CHANGE_PRICE * self._stakes * columns.changes / self.counts.weight.sum()
        new = self._model.add_columns(losses * self._scale, entries=entries)
        self._share, self._losses = np.append(self._share, new), np.append(self._losses, losses)
        self._tables = np.concatenate([self._tables, tables])
        self._groups = np.append(self._groups, groups)

    def set_surcharges(self, surcharges: Floats) -> None:
        """What each column so far costs on top of its loss."""
        self._model.set_cost(self._share, (self._losses + surcharges) * self._scale)

    def solve(self) -> Solution:
        answer = self._model.solve()
        if answer is None:
            raise SolverError("The search for rules found no policy, though one exists.")
        self._model.prefer_primal_steps()
        self.misses_floors = bool(answer.values[self._shortfalls].sum() > 1e-9)
        shares, duals = answer.values[self._share], answer.duals / self._scale
        shares[shares < DUST] = 0
        adjusted, prices = np.zeros((2, len(self._costs), *self._tables.shape[1:]))
        used, (first, last) = np.flatnonzero(shares), self._to_prices
        np.add.at(adjusted, self._groups[used], self._tables[used] * shares[used, None, None, None])
        prices[:, -1] = self._costs - (last @ duals[self._stray_rows]).reshape(self._costs.shape)
        prices[:, 0] -= (first @ duals[: first.shape[1]]).reshape(self._costs.shape)
        return Solution(
            shares,
            adjusted.reshape(-1, *self._costs.shape[1:]),
            float(self._model.cost @ answer.values) / self._scale,
            prices.reshape(-1, *self._costs.shape[1:]),
            duals[self._block_rows],
            slope=np.nan,
            breaches=np.zeros(len(self.rates)),
        )

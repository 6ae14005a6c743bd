"""Column generation: ask for the rules that the program's prices favour, until none would help."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from multifair.core.arrays import Floats
from multifair.core.constraints import detection_rates
from multifair.core.counts import Counts
from multifair.core.program import Columns, Program, Solution
from multifair.core.settings import Settings

_SLIGHT = 0.01  # of the gain that is enough


@dataclass(frozen=True, eq=False)
class Offer:
    """One rule for one block: the weight it sends to ``[group, true, decided]``, and overrules.

    ``effect`` may cover only some groups, from ``first_group`` on.
    """

    rule: Any
    block: int
    effect: Floats
    changes: float = 0.0
    first_group: int = 0

    def cost(self, prices: Floats) -> float:
        groups = slice(self.first_group, self.first_group + len(self.effect))
        return float(np.vdot(prices[groups], self.effect))


def as_columns(offers: Sequence[Offer], n_groups: int | None = None) -> Columns:
    """``n_groups`` is needed if the effects cover only some groups."""
    tables = np.array([offer.effect for offer in offers])
    column, cell = np.nonzero(tables.reshape(len(offers), -1))
    size = tables[0, 0].size
    cell += size * np.array([offer.first_group for offer in offers])[column]
    starts = np.searchsorted(column, np.arange(len(offers) + 1))
    shape = (n_groups or tables.shape[1]) * size, len(offers)
    return Columns(
        sparse.csc_array((tables[tables != 0], cell, starts), shape),
        np.array([offer.block for offer in offers]),
        np.array([offer.changes for offer in offers]),
    )


class SearchProgram(Program):
    """The program while its columns are being found.

    ``min_rate`` may be missed, at ``shortfall_price``. A solution's ``loss`` includes that.
    """

    def __init__(
        self, counts: Counts, settings: Settings, columns: Columns, shortfall_price: float
    ) -> None:
        super().__init__(counts, settings, columns)
        self.allow_shortfall(shortfall_price)
        self._shortfall_price = shortfall_price

    def shortfall(self, solution: Solution) -> float:
        """By how much the floors are missed, in all."""
        if self.settings.min_rate is None:
            return 0.0
        short = self.settings.min_rate - detection_rates(self.counts.classes).of(solution.adjusted)
        return float(short[short > 1e-9].sum())

    def solve(self) -> Solution:
        solution = super().solve()
        self._model.prefer_primal_steps()
        extra = self._shortfall_price * self.shortfall(solution)
        return replace(solution, loss=solution.loss + extra)


def generate(
    program: Program,
    respond: Callable[[Floats], Sequence[Offer]],
    rounds: int,
    enough: float,
    smoothing: float = 0.8,
) -> tuple[list[Offer], Solution]:
    """Grow the program; return what was added, in order, and the last solution.

    ``respond`` gives each block's cheapest rule at ``prices[group, true, decided]``. That bounds
    the optimum from below, and the search ends when the loss is within ``enough`` of the bound.
    Raw prices swing from round to round, so the share ``smoothing`` of those asked about comes
    from the ones that gave the best bound (Wentges 1997). These are also the solution's prices.
    """
    added: list[Offer] = []
    solution = program.solve()
    centre, centre_rest = solution.prices, _rest(solution)
    bound = -np.inf
    for _ in range(rounds):
        prices = smoothing * centre + (1 - smoothing) * solution.prices
        rest = smoothing * centre_rest + (1 - smoothing) * _rest(solution)
        offers = respond(prices)
        value = rest + sum(offer.cost(prices) for offer in offers)
        useful = [offer for offer in offers if gain(offer, solution) > _SLIGHT * enough]
        if value > bound or not useful:
            centre, centre_rest, bound = prices, rest, max(value, bound)
        if solution.loss - bound <= enough:
            break
        if useful:
            program.add(as_columns(useful, len(prices)))
            added += useful
            solution = program.solve()
    return added, replace(solution, prices=centre)


def gain(offer: Offer, solution: Solution) -> float:
    """How fast the loss would fall as the offer's share rose from 0."""
    return float(solution.block_prices[offer.block] - offer.cost(solution.prices))


def _rest(solution: Solution) -> float:
    """The part of the dual objective that no column affects."""
    return float(solution.loss - solution.block_prices.sum())

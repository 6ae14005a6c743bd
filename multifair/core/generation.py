"""Column generation: ask for the rules that the program's prices favour, until none would help."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multifair.core.arrays import Floats
from multifair.core.program import Columns, Program, Solution

_SMOOTHING = 0.8  # raw prices swing from round to round; their running average finds better rules


@dataclass(frozen=True, eq=False)
class Offer:
    """One rule for one block: the weight it sends to ``[group, true, decided]``, and overrules."""

    rule: Any
    block: int
    effect: Floats
    changes: float = 0.0


def as_columns(offers: Sequence[Offer]) -> Columns:
    return Columns(
        sparse.csc_array(np.array([offer.effect.ravel() for offer in offers]).T),
        np.array([offer.block for offer in offers]),
        np.array([offer.changes for offer in offers]),
    )


def generate(
    program: Program, respond: Callable[[Floats], Sequence[Offer]], rounds: int, enough: float
) -> tuple[list[Offer], Solution]:
    """Grow the program; return what was added, in order, and the last solution.

    ``respond`` gives the cheapest rules that it can find at ``prices[group, true, decided]``.
    One is added if it could lower the loss by more than ``enough``.
    """
    added: list[Offer] = []
    solution = program.solve()
    average = solution.prices
    for _ in range(rounds):
        average = _SMOOTHING * average + (1 - _SMOOTHING) * solution.prices
        for prices in average, solution.prices:
            useful = [offer for offer in respond(prices) if _gain(offer, solution) > enough]
            if useful:
                break
        else:
            break
        program.add(as_columns(useful))
        added += useful
        solution = program.solve()
    return added, solution


def _gain(offer: Offer, solution: Solution) -> float:
    return float(solution.block_prices[offer.block] - (solution.prices * offer.effect).sum())

"""Trace the least loss against the tolerance, exactly: it is convex and piecewise linear."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from multifair.core.constraints import Rates
from multifair.core.counts import Counts
from multifair.core.errors import InfeasibleError, SolverError
from multifair.core.program import Program, Solution

_PRECISION = 2e-7  # of the loss, or of the span of the costs
_EFFORT = 3.5e15  # solves times the cube of the program's size, with which a solve's time grows
_MOST_SOLVES = 1500
_LARGEST = 25_000  # past this, a restart takes longer than a fresh solve


def is_traceable(rates: Rates, counts: Counts) -> bool:
    return _size(rates, counts) <= _LARGEST


def _size(rates: Rates, counts: Counts) -> int:
    """About how many coefficients a program for labels has."""
    return len(rates) * counts.sizes.size


def corners(program: Program, tick: Callable[[], Any]) -> tuple[dict[float, Solution], bool]:
    """The optimum at each corner, from the least feasible tolerance to where it stops binding.

    Also whether those are all: a large program has thousands, and gets only some.
    """

    def at(tolerance: float) -> Solution:
        program.set_tolerance(tolerance)
        tick()
        return program.solve()

    free = at(1.0)
    widest = float(np.nan_to_num(program.rates.gap(free.adjusted)))
    narrowest = least_feasible(at, widest)
    found = {widest: free, narrowest: at(narrowest)}
    if np.isnan(free.slope):
        raise SolverError("The frontier needs a solver that reports duals, as the default does.")
    precision = _PRECISION * min(1.0, max(abs(each.loss) for each in found.values()))
    most = min(_EFFORT / _size(program.rates, program.counts) ** 3, _MOST_SOLVES)

    def middles(left: float, right: float) -> list[float]:
        """Where the tangents meet, if the curve between them and the chord is still in doubt."""
        a, b = found[left], found[right]
        if right - left < 1e-9 or b.slope <= a.slope:
            return []
        middle = left + (b.loss - a.loss - b.slope * (right - left)) / (a.slope - b.slope)
        chord = a.loss + (b.loss - a.loss) * (middle - left) / (right - left)
        doubt = chord - (a.loss + a.slope * (middle - left))
        return [middle] if left < middle < right and doubt > precision else []

    # Each sweep refines the whole curve, in order, since a neighbour's answer is a good start.
    while pending := [m for pair in pairwise(sorted(found)) for m in middles(*pair)]:
        if len(found) + len(pending) > most:
            break
        found |= {middle: at(middle) for middle in pending}
    return _bends(dict(sorted(found.items())), precision / 100), not pending


def least_feasible(solve_at: Callable[[float], Any], widest: float) -> float:
    """0, unless ``min_rate`` can be met only with some tolerance."""
    low, high, trial = 0.0, widest, 0.0
    while high - low > 1e-7:
        try:
            solve_at(trial)
            high = trial
        except InfeasibleError:
            low = trial
        trial = (low + high) / 2
    return high and min(high + 2e-7, widest)  # clear of the solver's own tolerance


def _bends(found: dict[float, Solution], precision: float) -> dict[float, Solution]:
    """Without the points that lie on a straight stretch."""
    tolerances = list(found)
    kept = tolerances[:1]
    for middle, right in pairwise(tolerances[1:]):
        ends = [found[kept[-1]].loss, found[right].loss]
        if np.interp(middle, [kept[-1], right], ends) - found[middle].loss > precision:
            kept.append(middle)
    return {tolerance: found[tolerance] for tolerance in [*kept, tolerances[-1]]}

"""Sampling noise in observed rates: intervals, and whether a gap could be chance."""

from statistics import NormalDist

import numpy as np

from multifair.core.arrays import Floats, divide
from multifair.core.constraints import Rates, largest_gap
from multifair.core.counts import Counts
from multifair.core.posterior import affordable, batches

_SIMULATIONS = 2000


def wilson(rate: Floats, rows: Floats, miss: float) -> tuple[Floats, Floats]:
    """Wilson's interval for a proportion, wrong on each side with probability ``miss``."""
    z = NormalDist().inv_cdf(1 - miss)
    centre = (rows * rate + z**2 / 2) / (rows + z**2)
    half = z * np.sqrt(np.maximum(rows * rate * (1 - rate), 0) + z**2 / 4) / (rows + z**2)
    return np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1)


def rate_intervals(counts: Counts, rates: Rates, miss: float) -> tuple[Floats, Floats]:
    """The lowest and highest plausible value of each ``[group, rate]``."""
    rows = counts.effective_rows(rates.conditions)[:, rates.given]
    return wilson(rates.of(counts.weight), rows, miss)


def gap_interval(counts: Counts, rates: Rates, level: float) -> tuple[float, float]:
    """An interval for the true largest gap, from Newcombe's interval for each difference."""
    differences = _differences(counts, rates)
    if not differences:
        return np.nan, np.nan
    # Any difference could overshoot by chance, but only the truly largest must not fall short.
    miss = (1 - level) / 2
    lower, upper = _bounds(counts, rates, miss / differences)[0], _bounds(counts, rates, miss)[1]
    return lower, min(upper, 1.0)


def discounted(counts: Counts, rates: Rates) -> tuple[float, float]:
    """The largest gap and the lowest ratio, less what they owe to being the worst of many.

    These are estimates, not bounds: each difference is discounted by its own noise, and by more
    where there are more to choose from.
    """
    miss = 0.5 / np.sqrt(max(_differences(counts, rates), 1))
    low, high = rate_intervals(counts, rates, miss)
    ratios = divide(np.fmin.reduce(high), np.fmax.reduce(low))
    return _bounds(counts, rates, miss)[0], float(np.fmin.reduce(ratios, initial=1))


def _differences(counts: Counts, rates: Rates) -> int:
    having = (~np.isnan(rates.of(counts.weight))).sum(axis=0)
    return int((having * (having - 1)).sum())


def _bounds(counts: Counts, rates: Rates, miss: float) -> tuple[float, float]:
    """The largest of the differences' lower bounds, and of their upper bounds."""
    values = rates.of(counts.weight)
    low, high = rate_intervals(counts, rates, miss)
    lower = upper = 0.0
    for group, own in enumerate(values):
        difference = own - values
        difference[group] = np.nan
        least = difference - np.hypot(own - low[group], high - values)
        most = difference + np.hypot(high[group] - own, values - low)
        lower = np.fmax.reduce(least, axis=None, initial=lower)
        upper = np.fmax.reduce(most, axis=None, initial=upper)
    return float(lower), float(upper)


def p_value(counts: Counts, rates: Rates, rng: np.random.Generator) -> float:
    """How often groups of these sizes, all with the pooled rates, show a gap this large."""
    observed = float(rates.gap(counts.weight))
    if np.isnan(observed):
        return np.nan
    rows = counts.effective_rows(rates.conditions)
    conditional = rates.conditions @ counts.weight
    pooled = (divide(conditional, conditional.sum(-1, keepdims=True), 0) * rows[..., None]).sum(0)
    pooled = divide(pooled, pooled.sum(axis=-1, keepdims=True), 0)
    sizes = np.where(rows > 0, np.maximum(np.floor(rows + 1e-6), 1), 0).astype(int)
    count, as_large = affordable(_SIMULATIONS, len(rows) * len(rates)), 0
    for size in batches(count, conditional.size):
        if len(set(rates.given.tolist())) == len(rates):  # no two rates share their rows
            each = sizes[:, rates.given]
            hits = rng.binomial(each, pooled[rates.given, rates.decided], (size, *each.shape))
            simulated = divide(hits, each)
        else:
            simulated = rates.pick(rng.multinomial(sizes, pooled, (size, *sizes.shape)) * 1.0)
        as_large += int((largest_gap(simulated) >= observed - 1e-12).sum())
    return (as_large + 1) / (count + 1)

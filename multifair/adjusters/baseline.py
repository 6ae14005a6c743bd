"""One threshold for all groups: the baseline, and the black box of a score that has no cut."""

from dataclasses import replace
from typing import Any

import numpy as np

from multifair.adjusters.roc import between, one_score
from multifair.core.arrays import Floats
from multifair.core.rows import Rows

_EVEN_ODDS = 0.5
_ROUNDING = 1e-6
_SORTED_WHOLE = 50_000
_BUCKETS = 2000


def is_probability(score: Floats) -> bool:
    return bool(score.min() >= -_ROUNDING and score.max() <= 1 + _ROUNDING)


def swapped(rows: Rows) -> Rows:
    """The rows with their two classes in the other order, for a score that is for the first."""
    assert rows.scores is not None
    return replace(
        rows,
        classes=rows.classes[::-1],
        true=1 - rows.true,
        predicted=1 - rows.predicted,
        scores=rows.scores if rows.scores.ndim == 1 else rows.scores[:, ::-1],
    )


def best_single_cut(rows: Rows, costs: Floats, *, constant: bool) -> float:
    """The cut that costs least. With ``constant`` it may be infinite, and decide all alike."""
    score = one_score(rows)
    regret = (costs[..., 0] - costs[..., 1]).ravel().take(rows.cell)
    if rows.weight is not None:
        regret *= rows.weight
    near = _near_the_best(score, regret)
    score, regret = score[near], regret[near]
    order = score.argsort()
    edges = np.concatenate([[-np.inf], score.take(order), [np.inf]])
    total = np.append(0, regret.take(order).cumsum())
    rounding = 1e-12 * np.ptp(total)
    total[edges[1:] == edges[:-1]] = np.inf  # tied scores stay together
    if not constant and edges[1] < edges[-2]:
        total[[0, -1]] = np.inf
    best = np.flatnonzero(total <= total.min() + rounding)
    position = best[abs(best - np.searchsorted(edges[1:], _EVEN_ODDS, side="right")).argmin()]
    if position in (0, len(score)):
        return (np.inf if position else -np.inf) if constant else float(edges[1])
    return float(between(edges[position], edges[position + 1], _EVEN_ODDS))


def _near_the_best(score: Floats, regret: Floats) -> Any:
    """Rows among which the best cut must fall, so that only they need sorting."""
    if len(score) <= _SORTED_WHOLE:
        return slice(None)
    low, high = np.quantile(score[:: len(score) // _BUCKETS], [0.01, 0.99], method="nearest")
    if not _BUCKETS * 1e-300 < high / 2 - low / 2 < 1e300:
        return slice(None)
    bucket = ((score.clip(low, high) - low) * (_BUCKETS / (high - low))).astype(np.intp)
    net, gains = np.bincount(bucket, regret), np.bincount(bucket, np.minimum(regret, 0))
    total = np.append(0, net.cumsum())
    # A cut inside a bucket can at best refuse all that gain by it, and none that lose.
    hopeful = np.flatnonzero(total[:-1] + gains <= total.min() + 1e-9 * np.ptp(total))
    # One more occupied bucket on each side gives the cut its neighbours.
    occupied = np.flatnonzero(np.bincount(bucket))
    start, end = np.searchsorted(occupied, [hopeful[0], hopeful[-1] + 1])
    first, last = occupied.take([start - 1, end], mode="clip")
    return np.flatnonzero((bucket >= first) & (bucket <= last))


def with_black_box(rows: Rows, costs: Floats) -> Rows:
    """The rows, as decided at one half or, on any other scale, by the best single threshold."""
    score = one_score(rows)
    cut = _EVEN_ODDS if is_probability(score) else best_single_cut(rows, costs, constant=False)
    return replace(rows, predicted=(score > cut).astype(np.intp))


def black_box_cut(rows: Rows) -> float:
    """The cut that gave the rows' own decisions."""
    score = one_score(rows)
    if is_probability(score):
        return _EVEN_ODDS
    low = np.where(rows.predicted, -np.inf, score).max()
    high = np.where(rows.predicted, score, np.inf).min()
    if np.isinf(low) or np.isinf(high):
        return float(low if np.isinf(high) else np.nextafter(high, low))
    return float(between(low, high, _EVEN_ODDS))

"""ROC curves as running totals: what every threshold on a score would do to some rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from multifair.core.arrays import Codes, Floats, divide
from multifair.core.rows import Rows

_OFF_CENTRE = 0.501  # a midpoint is often a round number, which a new score could then equal
_SAMPLES_PER_EDGE = 12
_AT_CORNERS = 1.25  # from simulation: the hull is luckier at its corners than along its edges
_EDGES_AVERAGED = np.array([1.0, 2.0, 2.0, 1.0])


@dataclass(frozen=True, eq=False)
class Roc:
    """Rows in blocks of rising score. The threshold at position ``p`` refuses ``p`` blocks.

    Attributes
    ----------
    lowest, highest : ndarray
        Each block's scores. They are equal unless blocks have been merged.
    weight, squares : ndarray
        ``[true, block]``: the sum of the rows' weights, and of their squares.
    """

    lowest: Floats
    highest: Floats
    weight: Floats
    squares: Floats

    @classmethod
    def of(cls, score: Floats, true: Codes, weight: Floats | None) -> "Roc":
        """One block for each distinct score."""
        order = score.argsort()
        score = score.take(order)
        by_class = np.empty((2, len(score)))
        by_class[1] = true.take(order)
        np.subtract(1, by_class[1], out=by_class[0])
        if weight is not None:
            by_class *= weight.take(order)
        each = cls(score, score, by_class, by_class if weight is None else by_class**2)
        rises = score[1:] > score[:-1]
        return each if rises.all() else each.merged(np.flatnonzero(rises) + 1)

    def __len__(self) -> int:
        return len(self.lowest)

    def merged(self, positions: Codes) -> "Roc":
        """The curve with only these thresholds, which rise and are not at either end."""
        starts = np.append(0, positions)
        weight = squares = np.add.reduceat(self.weight, starts, axis=1)
        if self.squares is not self.weight:
            squares = np.add.reduceat(self.squares, starts, axis=1)
        return Roc(self.lowest[starts], self.highest[np.roll(starts, -1) - 1], weight, squares)

    @cached_property
    def refused(self) -> Floats:
        """``[true, position]``: the weight below each threshold."""
        totals = np.zeros((2, len(self) + 1))
        np.cumsum(self.weight, axis=1, out=totals[:, 1:])
        return totals

    @cached_property
    def mass(self) -> Floats:
        """By position: the weight of both classes below each threshold."""
        return self.refused[0] + self.refused[1]

    def positions(self, cuts: Any) -> Codes:
        return np.searchsorted(self.highest, cuts, side="right")

    def cuts(self, positions: Codes, preferred: float) -> Floats:
        """A score in the space between two blocks, and an infinite one at either end."""
        low = self.highest.take(positions - 1, mode="clip")
        cuts = between(low, self.lowest.take(positions, mode="clip"), preferred)
        return np.where(positions == 0, -np.inf, np.where(positions == len(self), np.inf, cuts))

    def quantiles(self, count: int) -> Codes:
        """Up to ``count`` inner positions that share out the weight of each class evenly."""
        if len(self) <= count + 1:
            return np.arange(1, len(self))
        progress = divide(self.refused, self.refused[:, -1:], 0).sum(axis=0)
        found = np.searchsorted(progress, np.linspace(0, progress[-1], count + 2)[1:-1] - 1e-12)
        return np.unique(found.clip(1, len(self) - 1))

    def in_bands(self, cuts: Floats) -> tuple[Floats, Floats]:
        """The weight and the squares by ``[true, band]``, between rising cuts."""
        edges = list(pairwise([0, *self.positions(cuts).tolist(), len(self)]))
        weight, squares = (
            np.array([values[:, start:end].sum(axis=1) for start, end in edges]).T
            for values in (self.weight, self.squares)
        )
        return weight, squares

    @cached_property
    def upper_hull(self) -> Codes:
        """The positions of the best thresholds, with both ends."""
        return self._hull(increasing=True)

    @cached_property
    def lower_hull(self) -> Codes:
        return self._hull(increasing=False)

    def _hull(self, increasing: bool) -> Codes:
        # The hull's edges are the level stretches of an isotonic fit of the class on the score.
        # No corner lies inside a run of one class, so runs go in whole, which is quicker.
        alone = self.weight == 0
        same = alone[:, 1:] & alone[:, :-1]
        at = np.flatnonzero(np.concatenate([[True], ~(same[0] | same[1]), [True]]))
        mass = np.maximum(np.diff(self.mass.take(at)), self.mass[-1] * 1e-18)
        share = np.diff(self.refused[1].take(at)) / mass
        return at[isotonic_regression(share, weights=mass, increasing=increasing).blocks]

    def without_luck(self, cuts: Floats) -> Floats:
        """``[true, band]``: what new rows should give, though the cuts were chosen on these.

        A curve wanders about its true shape, and a fit seeks out the places where it does best.
        At a threshold fixed in advance the curve is unbiased, so it is on average as far from
        its hull as the truth is. Each cut is moved to the average distance that is found nearby.
        """
        weight = self.in_bands(cuts)[0]
        corners, noise, usual = self._usual_distance
        at = self.positions(cuts)
        edge = (np.searchsorted(corners, at, side="right") - 1).clip(max=len(noise) - 1)
        shift = np.interp(self.mass[at], self.mass[corners], usual)
        shift -= np.minimum(self._distance(at), noise[edge])
        shift[(at == 0) | (at == len(self))] = 0
        moved = np.diff(shift, prepend=0, append=0)
        expected = np.maximum(weight + np.array([-moved, moved]), 0)
        return expected * divide(weight.sum(axis=1), expected.sum(axis=1), 0)[:, None]

    def _distance(self, positions: Codes) -> Floats:
        """How much more of the second class a threshold refuses than the hull does."""
        corners, second = self.upper_hull, self.refused[1]
        hull = np.interp(self.mass[positions], self.mass[corners], second[corners])
        return second[positions] - hull

    @cached_property
    def _usual_distance(self) -> tuple[Codes, Floats, Floats]:
        """The hull's corners, each edge's noise, and the mean distance about each corner."""
        corners = self.upper_hull
        edges = self.merged(corners[1:-1])
        mass = edges.weight.sum(axis=0)
        variance = (edges.squares * divide(edges.weight[::-1], mass, 0) ** 2).sum(axis=0)
        noise = np.sqrt(variance)  # a larger distance is a true dent in the curve, and no luck
        along = (np.arange(_SAMPLES_PER_EDGE) + 0.5) / _SAMPLES_PER_EDGE
        samples = np.searchsorted(self.mass, self.mass[corners[:-1], None] + mass[:, None] * along)
        distance = np.minimum(self._distance(samples.clip(max=len(self))).mean(axis=1), noise)
        total, weight = (np.convolve(v, _EDGES_AVERAGED) for v in (distance * variance, variance))
        return corners, noise, _AT_CORNERS * divide(total, weight, 0)[1:-1]


def between(low: Any, high: Any, preferred: float) -> Floats:
    """A cut that parts two scores even if they are rounded a little: ``preferred``, if it does."""
    middle = low * (1 - _OFF_CENTRE) + high * _OFF_CENTRE
    middle = np.where((low <= middle) & (middle < high), middle, low)
    room = 1e-6 * abs(preferred)
    return np.where((low < preferred - room) & (preferred + room < high), preferred, middle)


def one_score(rows: Rows) -> Floats:
    """The score for the second class."""
    assert rows.scores is not None
    return rows.scores if rows.scores.ndim == 1 else rows.scores[:, 1]


def by_group(rows: Rows) -> list[Roc]:
    order = rows.group.astype(np.uint16).argsort(kind="stable")
    ends = rows.counts.rows.sum(axis=(1, 2)).round().astype(int).cumsum()
    score, true, weight = one_score(rows), rows.true.astype(np.uint8), rows.weight
    return [
        Roc.of(score[members], true[members], None if weight is None else weight[members])
        for members in np.split(order, ends[:-1])
    ]

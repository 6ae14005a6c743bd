"""Offer the program thresholds on a binary score (Hardt, Price & Srebro 2016)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from multifair.adjusters.baseline import best_single_cut, black_box_cut, is_probability, swapped
from multifair.adjusters.narrowing import narrowest
from multifair.adjusters.roc import Roc, by_group, one_score
from multifair.core.arrays import Codes, Flags, Floats, divide
from multifair.core.bands import Bands
from multifair.core.errors import InputError
from multifair.core.losses import cost_table
from multifair.core.menu import Menu
from multifair.core.posterior import Bins
from multifair.core.program import Columns
from multifair.core.rows import Rows
from multifair.core.settings import Settings
from multifair.core.shrinkage import own_share
from multifair.core.threshold_rule import ThresholdRule

_POOLED_CUTS = 1000
_POOLED_BINS = 8
_GUARANTEED_CUTS = 40


@dataclass(frozen=True, eq=False)
class _Options:
    """One group's columns: positions on a curve. A flipped one accepts the scores below it."""

    curve: Roc
    positions: Codes
    flipped: Flags

    @property
    def refused(self) -> Floats:
        """``[true, column]``."""
        below = self.curve.refused[:, self.positions]
        return np.where(self.flipped, self.curve.refused[:, -1:] - below, below)


class ThresholdMenu(Menu):
    """For each group, one column for each corner of its ROC hull.

    With ``single``, the only column is the best threshold for all groups. With ``for_first``, the
    curves have the classes swapped, so that they still rise with their second.
    """

    def __init__(
        self, rows: Rows, settings: Settings, *, single: bool = False, for_first: bool = False
    ) -> None:
        self._classes, self._guaranteed = rows.classes, settings.confidence is not None
        self._for_first, self._order = for_first, slice(None, None, -1 if for_first else 1)
        costs = cost_table(settings.loss, rows.counts.sizes)[:, self._order, self._order]
        rows = swapped(rows) if for_first else rows
        self._is_probability = is_probability(one_score(rows))
        self._own_cut = black_box_cut(rows)
        self._seen = by_group(rows)
        _refuse_reversed(self._seen, rows)
        self._single_cut = best_single_cut(rows, costs, constant=True) if single else None
        curves = _pooled(self._seen, rows, self._own_cut) if settings.shrink else self._seen
        self._options = [self._offer(curve) for curve in curves]
        self.columns = self._columns()

    def _offer(self, curve: Roc) -> _Options:
        if self._single_cut is not None:
            return _Options(curve, curve.positions([self._single_cut]), np.zeros(1, dtype=bool))
        own = curve.positions([self._own_cut])
        if self._guaranteed:  # margins are not linear, so the hull's corners have no special claim
            positions = np.concatenate([own, [0, len(curve)], curve.quantiles(_GUARANTEED_CUTS)])
        else:
            positions = np.concatenate([own, curve.upper_hull, curve.lower_hull])
        positions = np.unique(positions)
        # An adjuster of labels can turn a group's decisions round, and we must never do worse.
        flips = np.setdiff1d(curve.positions([self._own_cut, 0.5]), [0, len(curve)])
        if self._guaranteed:  # that search keeps a little of whatever it has tried
            first, second = curve.refused[:, flips] * curve.refused[::-1, -1:]
            flips = flips[second > first]
        flipped = np.arange(len(positions) + len(flips)) >= len(positions)
        return _Options(curve, np.append(positions, flips), flipped)

    def _columns(self) -> Columns:
        effects, changes = [], []
        for each in self._options:
            curve, refused = each.curve, each.refused
            decided = np.stack([refused, curve.refused[:, -1:] - refused], axis=1)
            effects.append(decided[self._order, self._order])
            moved = abs(curve.mass[each.positions] - curve.mass[curve.positions(self._own_cut)])
            changes.append(np.where(each.flipped, 2 * curve.mass[-1], moved))
        effect = sparse.block_diag([sparse.coo_array(e.reshape(4, -1)) for e in effects], "csc")
        block = np.repeat(np.arange(len(changes)), [len(each) for each in changes])
        return Columns(effect, block, np.concatenate(changes))

    def rule(self, shares: Floats) -> ThresholdRule:
        by_block = np.split(shares, np.flatnonzero(np.diff(self.columns.block)) + 1)
        bands = tuple(map(self._bands, self._seen, self._options, by_block))
        scale = self._is_probability, self._own_cut, self._for_first
        return ThresholdRule(self._classes, bands, *scale)

    def _bands(self, seen: Roc, options: _Options, shares: Floats) -> Bands:
        used = shares > 0
        positions, flipped, mixed = options.positions[used], options.flipped[used], shares[used]
        if len(mixed) > 1 and not self._guaranteed:
            narrower = narrowest(options.curve, options.refused @ shares)
            if narrower is not None:
                positions, mixed = narrower
                flipped = np.zeros(len(mixed), dtype=bool)
        cuts, chances = _steps(self._cuts(options.curve, positions), flipped, mixed)
        tables = (each[self._order] for each in (*seen.in_bands(cuts), seen.without_luck(cuts)))
        weight, squares, expected = tables
        changed = _overruled(seen, cuts, chances, self._own_cut)
        of_second = 1 - chances if self._for_first else chances
        return Bands(cuts, of_second, weight, squares, expected, changed)

    def _cuts(self, curve: Roc, positions: Codes) -> Floats:
        if self._single_cut is not None:
            return np.array([self._single_cut])
        cuts = curve.cuts(positions, self._own_cut)
        if not self._guaranteed:
            # Where a group had no score on one side of the black box's cut, new scores keep theirs.
            cuts[np.isinf(cuts) & (positions == curve.positions(self._own_cut))] = self._own_cut
        return cuts

    def noise(self) -> tuple[Bins, Any]:
        all_cuts = [self._cuts(each.curve, each.positions) for each in self._options]
        width = max(len(cuts) for cuts in all_cuts)
        weight, squares = np.zeros((2, len(all_cuts), 2, width))
        decides = []
        for group, (seen, options) in enumerate(zip(self._seen, self._options, strict=True)):
            offered = all_cuts[group]
            cuts = np.unique(offered[np.isfinite(offered)])
            band = np.linspace(0, len(cuts), width).round().astype(int)
            weight[group] = (seen.without_luck(cuts) / np.bincount(band))[:, band]
            row = divide(seen.squares.sum(axis=1), seen.refused[:, -1], 0)
            squares[group] = weight[group] * row[:, None]
            accepts = (np.append(-np.inf, cuts)[band, None] >= offered) != options.flipped
            both = np.stack([~accepts, accepts][self._order], axis=1).reshape(2 * width, -1)
            decides.append(sparse.coo_array(both.astype(float)))
        bins = Bins(weight[:, self._order], squares[:, self._order], shared=False)
        return bins, sparse.block_diag(decides, "csc")

    def names(self) -> tuple[str, list[str]]:
        meaning = (
            f"above_g_p is the chance that group g gets class {int(not self._for_first)} above its "
            "p lowest distinct scores; below_g_p, that it gets that class for those alone."
        )
        return meaning, [
            f"{'below' if flipped else 'above'}_{group}_{position}"
            for group, each in enumerate(self._options)
            for position, flipped in zip(each.positions, each.flipped, strict=True)
        ]


def _steps(offered: Floats, flipped: Flags, shares: Floats) -> tuple[Floats, Floats]:
    """A mixture of thresholds as rising cuts, and the chance in each band."""
    cuts = np.unique(offered[np.isfinite(offered)])
    accepts = (np.append(-np.inf, cuts)[:, None] >= offered) != flipped
    chances = np.where(accepts.all(axis=1), 1, (accepts @ shares).clip(0, 1))
    steps = chances[1:] != chances[:-1]
    return cuts[steps], chances[np.append(True, steps)]


def _overruled(seen: Roc, cuts: Floats, chances: Floats, own_cut: float) -> float:
    edges = seen.mass[np.concatenate([[0], seen.positions(cuts), [len(seen)]])]
    refused = np.diff(edges.clip(max=seen.mass[seen.positions(own_cut)]))
    return float(refused @ chances + (np.diff(edges) - refused).clip(0) @ (1 - chances))


def _pooled(seen: list[Roc], rows: Rows, own_cut: float) -> list[Roc]:
    """Each group's curve on the same thresholds, pulled towards the curve of all groups."""
    everyone = Roc.of(one_score(rows), rows.true, rows.weight)
    fine = np.append(everyone.quantiles(_POOLED_CUTS), everyone.positions(own_cut))
    grid = everyone.merged(np.setdiff1d(fine, [0, len(everyone)]))
    coarse = grid.highest[grid.quantiles(_POOLED_BINS - 1) - 1]
    weight, squares = np.array([curve.in_bands(coarse) for curve in seen]).swapaxes(0, 1)
    own = own_share(Bins(weight, squares, shared=True))[..., None]
    edges = np.append(-np.inf, grid.highest)
    alone = np.diff([curve.refused[:, curve.positions(edges)] for curve in seen])
    sizes = alone.sum(axis=-1, keepdims=True)
    together = (alone * divide(sizes, squares.sum(axis=-1, keepdims=True), 0)).sum(axis=0)
    together = divide(together, together.sum(axis=-1, keepdims=True), 0)
    return [replace(grid, weight=each) for each in own * alone + (1 - own) * together * sizes]


def _refuse_reversed(curves: list[Roc], rows: Rows) -> None:
    """Refuse a score that, within groups, falls with the second class by more than chance."""
    sizes, effective = rows.counts.sizes, rows.counts.effective_rows(np.eye(2))
    ordered = [curve.weight[1] @ (curve.refused[0, :-1] + curve.weight[0] / 2) for curve in curves]
    area = divide(np.array(ordered), sizes.prod(axis=1), 0.5)
    precision = 12 * effective.prod(axis=1) / (effective.sum(axis=1) + 1)  # Mann and Whitney's
    if not precision.any():
        return
    overall = np.average(area, weights=precision)
    if (0.5 - overall) * np.sqrt(precision.sum()) > (2 if overall < 0.25 else 3):
        first, second = rows.classes
        way_out = f"If they are for {first!r}, say so with score_for={first!r}."
        if rows.scores is not None and rows.scores.ndim == 2:
            way_out = "Check the order, or the names, of their two columns."
        raise InputError(
            f"The scores rank the wrong way round: they are taken to rise with class {second!r}, "
            f"but rise with {first!r} (the area under the ROC curve is {overall:.2f}). {way_out}"
        )

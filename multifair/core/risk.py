"""How far a policy breaks its constraint over fixed draws of the population."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from multifair.core.arrays import Codes, Floats, divide
from multifair.core.menu import Menu
from multifair.core.posterior import PRIOR_ROWS, Posterior, affordable
from multifair.core.program import Program

_DRAWS = 4000
_ROOM = 0.75  # of the band, that noise may fill once there are enough rows


class Risk:
    """Each rate's expected breach: a convex function of the shares of a menu's columns."""

    def __init__(self, program: Program, menu: Menu, rng: np.random.Generator) -> None:
        self._counts, self._settings, self._rates = program.counts, program.settings, program.rates
        self._block = menu.columns.block
        bins, self._decides = menu.noise()
        count = affordable(_DRAWS, bins.weight.size)
        drawn = self._rates.conditions @ Posterior.of(bins).populations(count, rng)
        drawn /= drawn.sum(axis=-1, keepdims=True)
        self._falls = np.ascontiguousarray(
            drawn.transpose(1, 2, 3, 0), np.float32
        )  # [group, condition, bin, draw]

    def rates(self, shares: Floats) -> Floats:
        """``[group, rate, draw]``."""
        n_groups, _, n_bins, _ = self._falls.shape
        decides = (self._decides @ shares).reshape(n_groups, 1, n_bins, -1).swapaxes(-1, -2)
        return (decides.astype(np.float32) @ self._falls)[:, self._rates.given, self._rates.decided]

    def breaches(self, values: Floats, margin: float) -> Floats:
        """``[rate, draw]``: how far `rates` break the constraint, tightened by ``margin``."""
        ratio, tolerance = self._settings.min_ratio or 1, self._settings.tolerance
        return np.maximum(ratio * values.max(axis=0) - values.min(axis=0) - tolerance + margin, 0)

    def tangents(self, values: Floats, margin: float, rates: Codes) -> tuple[Any, Floats]:
        """Planes under these rates' mean breach: sparse ``slopes[plane, column]``, and offsets."""
        n_groups, _, n_bins, n_draws = self._falls.shape
        plane, draw = np.nonzero(self.breaches(values, margin)[rates])
        rate = rates[plane]
        broken = values[:, rate, draw]
        ratio, n_classes = self._settings.min_ratio or 1, len(self._rates.classes)
        by_bin = np.zeros((len(rates) * n_groups, n_bins))
        for group, sign in (broken.argmax(axis=0), ratio), (broken.argmin(axis=0), -1):
            where = plane * n_groups + group, np.arange(len(draw))
            adding = sparse.csr_array(
                (np.full(len(draw), sign / n_draws), where), (len(by_bin), len(draw))
            )
            by_bin += adding @ self._falls[group, self._rates.given[rate], :, draw]
        by_bin = by_bin.reshape(len(rates), -1)
        row, place = np.nonzero(by_bin)
        cell = place * n_classes + self._rates.decided[rates[row]]
        slopes = sparse.csr_array(
            (by_bin[row, place], (row, cell)), (len(rates), self._decides.shape[0])
        )
        offsets = (margin - self._settings.tolerance) * np.bincount(plane, minlength=len(rates))
        return slopes @ self._decides, offsets / n_draws

    def constants(self) -> Iterator[Floats]:
        """The shares that give everyone one decision, and so have no risk, for each class."""
        entries, n_classes = self._decides.tocoo(), len(self._rates.classes)
        for decided in range(n_classes):
            others = entries.col[(entries.row % n_classes != decided) & (entries.data != 0)]
            columns = np.setdiff1d(np.arange(len(self._block)), others)
            blocks, first = np.unique(self._block[columns], return_index=True)
            if len(blocks) > self._block.max():
                yield np.bincount(columns[first], minlength=len(self._block)).astype(float)

    def rows_needed(self, shares: Floats) -> Floats:
        """More rows by ``[group, true]`` for these shares' noise alone to fit inside the band."""
        settings, values = self._settings, self.rates(shares)
        assert settings.confidence is not None
        mean, spread = values.mean(axis=-1, keepdims=True), values.std(axis=-1, keepdims=True)
        band = _ROOM * (settings.tolerance + (1 - (settings.min_ratio or 1)) * mean.max(axis=0))
        noise, spread = divide(values - mean, band, 0), divide(spread, band, 0)
        # Rows go to the noisiest cells first: find the spread to which all must be brought down.
        low, high = 0.0, 1.0
        for _ in range(10):
            most = (low + high) / 2
            widest = np.ptp(noise / np.maximum(spread / most, 1), axis=0).max(axis=0)
            low, high = (most, high) if (widest <= 1).mean() >= settings.confidence else (low, most)
        growth = ((spread / high) ** 2 * self._rates.conditions[self._rates.given]).max(axis=1)
        rows = self._counts.rows.sum(axis=-1)
        return np.ceil((rows + PRIOR_ROWS) * np.maximum(growth - 1, 0))

"""One group's part of a rule of thresholds: cuts, and a chance for each band between them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from multifair.core.arrays import Floats, divide
from multifair.core.stored import stored_array

_EXTRA_VARIANCE = 1.2  # from simulation: the luck taken out of `expected` is itself an estimate


@dataclass(frozen=True, eq=False)
class Bands:
    """One group's rule. A score is in band ``b`` if it is above exactly ``b`` of the cuts.

    Attributes
    ----------
    cuts : ndarray
        In rising order.
    chances : ndarray
        By band: the chance of deciding the second class.
    weight, squares : ndarray
        ``[true, band]``: the sum of the fit rows' weights, and of their squares.
    expected : ndarray
        ``weight`` without the luck that the cuts were chosen for: what new rows should give.
    changed : float
        The weight of the fit rows' decisions that overrule the black box.
    """

    cuts: Floats
    chances: Floats
    weight: Floats
    squares: Floats
    expected: Floats
    changed: float

    @property
    def decides(self) -> Floats:
        """``[band, decided]``."""
        return np.stack([1 - self.chances, self.chances], axis=-1)


def spread(bands: Bands, width: int) -> tuple[Floats, Floats, Floats]:
    """A group's expected weight, squares and decisions in ``width`` bins, by dividing bands."""
    band = np.linspace(0, len(bands.chances) - 1, width).round().astype(int)
    weight = (bands.expected / np.bincount(band))[:, band]
    typical = divide(bands.squares.sum(axis=1), bands.weight.sum(axis=1), 0)[:, None]
    row = np.where(bands.weight > 0, divide(bands.squares, bands.weight), typical)
    return weight, weight * row[:, band] * _EXTRA_VARIANCE, bands.decides[band]


def stored_bands(data: dict[str, Any], sizes: Floats) -> Bands:
    cuts = stored_array(data, "cuts", (None,))
    chances = stored_array(data, "chances", (len(cuts) + 1,), lowest=0)
    if (cuts[1:] <= cuts[:-1]).any() or chances.max() > 1:
        raise ValueError("'cuts' must rise, and 'chances' must be from 0 to 1")
    weight, squares, expected = (
        stored_array(data, key, (2, len(chances)), lowest=0)
        for key in ("weight", "squares", "expected")
    )
    if not np.allclose([weight.sum(axis=1), expected.sum(axis=1)], sizes, rtol=1e-6, atol=0):
        raise ValueError("the weights in 'bands' do not add up to the 'counts'")
    changed = float(stored_array(data, "changed", (), lowest=0))
    return Bands(cuts, chances, weight, squares, expected, changed)

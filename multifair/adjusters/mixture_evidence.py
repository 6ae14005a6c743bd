"""What the fit rows say about a mixture's decisions on new people."""

import numpy as np

from multifair.adjusters.panels import Panel
from multifair.core.arrays import Floats, divide
from multifair.core.mixture_rule import Mixture


def by_class(panel: Panel, weight: Floats, values: Floats) -> Floats:
    """``values[row, column]`` summed by true class."""
    sums = [np.bincount(panel.sample.true, weight * v, len(panel.belief)) for v in values.T]
    return np.stack(sums, axis=-1, dtype=float)


def evidence(panel: Panel, mixture: Mixture, chances: Floats) -> tuple[Floats, Floats]:
    sample = panel.sample
    free = np.maximum(chances - mixture.regardless, 0) + 1e-12
    free /= free.sum(axis=1, keepdims=True)
    return by_class(panel, sample.weight, free), by_class(panel, sample.squares, free)

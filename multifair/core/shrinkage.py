"""Pull each group's estimates towards those of all groups, as far as the data warrant."""

import numpy as np
from scipy.special import gammaln

from multifair.core.arrays import Floats, divide
from multifair.core.posterior import Bins

_STRENGTHS = np.geomspace(0.1, 1e7, 65)


def pooling_strength(bins: Bins) -> float:
    """The pooled rows to add to each (group, true class): the Dirichlet-multinomial's best fit."""
    rows, pooled = bins.effective_rows, bins.pooled()
    sizes = rows.sum(axis=-1)
    likelihood = [
        (gammaln(strength) - gammaln(sizes + strength)).sum()
        + (gammaln(rows + strength * pooled) - gammaln(strength * pooled)).sum()
        for strength in _STRENGTHS
    ]
    return float(_STRENGTHS[np.argmax(likelihood)])


def own_share(bins: Bins) -> Floats:
    """``[group, true]``: how far a cell's own rows count, against the pooled ones."""
    sizes = bins.effective_rows.sum(axis=-1)
    return sizes / (sizes + pooling_strength(bins))


def shrunk(bins: Bins) -> Floats:
    """The weights by ``[group, true, bin]``, pooled. Each (group, true class) keeps its total."""
    own, everyone = own_share(bins)[..., None], bins.effective_rows.sum(axis=0)
    pooled = divide(everyone, everyone.sum(axis=-1, keepdims=True), 0)
    return own * bins.weight + (1 - own) * pooled * bins.weight.sum(axis=-1, keepdims=True)

"""What the population may be like, given the rows seen: a posterior over each group's table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from multifair.core.arrays import Floats, divide

PRIOR_ROWS = 1.5  # for each (group, true class), however many bins there are
_EMPTY = 1e-12  # an empty cell has rates, but no share of the population
_BATCH = 2_000_000


@dataclass(frozen=True, eq=False)
class Bins:
    """Rows sorted into bins, within each of which a group's rule treats everyone alike.

    Attributes
    ----------
    weight, squares : ndarray
        ``[group, true, bin]``: the sum of the rows' weights, and of their squares.
    shared : bool
        Whether a bin means the same in every group, as a predicted label does.
    """

    weight: Floats
    squares: Floats
    shared: bool

    @property
    def effective_rows(self) -> Floats:
        """``[group, true, bin]``, with the weights scaled to what they tell in equal rows."""
        return self.weight * divide(self.weight.sum(-1), self.squares.sum(-1), 0)[..., None]

    def pooled(self) -> Floats:
        """``[true, bin]``: where a row falls, whatever its group."""
        rows = self.effective_rows.sum(axis=0) * self.shared + PRIOR_ROWS / self.weight.shape[-1]
        return rows / rows.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Independent gamma weights by ``[group, true, bin]``: a Dirichlet, once normalised.

    Matching each bin's mean and variance makes the scale of the sample weights irrelevant.
    """

    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, bins: Bins, even: float = 0.5) -> "Posterior":
        """The share ``even`` of the prior is spread evenly, and the rest as all rows fall."""
        sizes = bins.weight.sum(axis=-1, keepdims=True)
        typical = bins.squares.sum() / bins.weight.sum()
        row = divide(bins.squares.sum(axis=-1, keepdims=True), sizes, typical)
        prior = PRIOR_ROWS * ((1 - even) * bins.pooled() + even / bins.weight.shape[-1])
        mean, variance = bins.weight + prior * row, bins.squares + prior * row**2
        # The prior informs a cell's rates, and must not inflate the cell.
        scale = np.maximum(sizes / mean.sum(axis=-1, keepdims=True), _EMPTY)
        return cls(mean * scale, variance * scale**2)

    def populations(self, count: int, rng: np.random.Generator) -> Floats:
        """``[draw, group, true, bin]``."""
        shape, scale = self.mean**2 / self.variance, self.variance / self.mean
        return rng.standard_gamma(shape, (count, *shape.shape)) * scale

    def draws(self, decides: Floats, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Batches of ``[draw, group, true, decided]`` under ``decides[group, bin, decided]``."""
        for size in batches(count, self.mean.size):
            yield self.populations(size, rng) @ decides


def batches(count: int, cells: int) -> list[int]:
    """Split ``count`` simulated tables so that each batch fits in little memory."""
    step = max(1, _BATCH // cells)
    return [min(step, count - done) for done in range(0, count, step)]


def affordable(count: int, cells: int) -> int:
    """``count`` simulated tables, or fewer (never under a tenth) if the tables are large."""
    return int(np.clip(count * 2000 // cells, count // 10, count))

"""A group's rows in one standard form, so that order, copies and weights' scale leave no trace."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from multifair.core.arrays import Codes, Floats, divide
from multifair.core.posterior import Bins
from multifair.core.rows import Rows
from multifair.core.shrinkage import own_share

_ODD = np.uint64(0x9E3779B97F4A7C15)
_WEIGHT_BITS = 32
_MOST_BORROWED = 20_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows, by true class and then in a scrambled order.

    Attributes
    ----------
    weight, squares : ndarray
        Over each row's copies, the sum of the weights and of their squares.
    """

    scores: Floats
    true: Codes
    weight: Floats
    squares: Floats

    def __len__(self) -> int:
        return len(self.true)

    @property
    def sizes(self) -> Floats:
        return np.bincount(self.true, self.weight, self.scores.shape[1]).astype(float)

    def scaled(self, by_class: Floats) -> Self:
        factor = by_class[self.true]
        return replace(self, weight=self.weight * factor, squares=self.squares * factor**2)

    def standardised(self, total: float) -> Self:
        """With weights as shares of ``total``, rounded past the noise that rescaling leaves."""
        fraction, power = np.frexp(self.weight / total)
        weight = np.ldexp(np.round(fraction * 2.0**_WEIGHT_BITS), power - _WEIGHT_BITS)
        return replace(self, weight=weight, squares=self.squares / total**2)

    def thinned(self, most: int) -> "Sample":
        """About ``most`` rows, spaced evenly by weight. Each true class keeps its total."""
        if len(self) <= most:
            return self
        sizes = self.sizes
        quota = np.ceil(most * np.sqrt(sizes) / np.sqrt(sizes).sum())  # rare classes keep more
        step = divide(sizes, quota, 0)[self.true]
        picks = np.diff(np.floor(divide(self.weight, step, 0).cumsum() + 0.4321), prepend=0)
        light = self.weight < step
        weight = np.where(light, picks * step, self.weight)
        kept = np.flatnonzero(weight)
        squares = self.squares[kept] * (weight[kept] / self.weight[kept])
        some = Sample(self.scores[kept], self.true[kept], weight[kept], squares)
        return some.scaled(divide(sizes, some.sizes, 0))


def joined_samples(samples: list[Sample]) -> Sample:
    parts = zip(*(vars(sample).values() for sample in samples), strict=True)
    order = np.argsort(np.concatenate([sample.true for sample in samples]), kind="stable")
    return Sample(*(np.concatenate(part)[order] for part in parts))


def group_samples(rows: Rows) -> list[Sample]:
    """One sample for each group; it is empty if the group has no rows."""
    assert rows.scores is not None
    key = np.zeros(len(rows), dtype=np.uint64)
    for column in rows.scores.T:
        key = (key ^ (column + 0.0).view(np.uint64)) * _ODD
        key ^= key >> np.uint64(29)
    order = np.argsort(key * _ODD)
    cell = rows.cell.astype(np.min_scalar_type(rows.counts.sizes.size))
    order = order[np.argsort(cell[order], kind="stable")]
    key, cell = key[order], cell[order]
    starts = np.flatnonzero(np.append(True, (key[1:] != key[:-1]) | (cell[1:] != cell[:-1])))
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight[order]
    first = order[starts]
    columns = [rows.scores[first], rows.true[first].astype(np.intp)]
    columns += [np.add.reduceat(weight, starts), np.add.reduceat(weight**2, starts)]
    edges = np.searchsorted(rows.group[first], np.arange(1, len(rows.groups)))
    return [Sample(*parts) for parts in zip(*(np.split(c, edges) for c in columns), strict=True)]


def _own_shares(samples: list[Sample]) -> Floats:
    """``[group, true]``: how far a cell's own rows count, against those of all groups."""
    n_classes = samples[0].scores.shape[1]
    tops = [sample.scores.max(axis=1) for sample in samples]
    # Groups may agree in their labels and yet differ in how sure the model is.
    weight = np.concatenate([sample.weight for sample in samples])
    edges = np.quantile(np.concatenate(tops), [1 / 3, 2 / 3], method="inverted_cdf", weights=weight)
    shape = n_classes, n_classes, len(edges) + 1
    tables = np.zeros((2, len(samples), math.prod(shape)))
    for group, (sample, top) in enumerate(zip(samples, tops, strict=True)):
        at = sample.true, sample.scores.argmax(axis=1), np.searchsorted(edges, top)
        cell = np.ravel_multi_index(at, shape)
        for table, weight in zip(tables, (sample.weight, sample.squares), strict=True):
            table[group] = np.bincount(cell, weight, math.prod(shape))
    weight, squares = tables.reshape(2, len(samples), n_classes, -1)
    return own_share(Bins(weight, squares, shared=True))


def shrunk_samples(samples: list[Sample]) -> list[Sample]:
    """Each group with rows borrowed from all, as far as the data warrant. Totals are kept."""
    pool = joined_samples(samples).thinned(_MOST_BORROWED)
    return [
        joined_samples(
            [sample.scaled(share), pool.scaled(divide((1 - share) * sample.sizes, pool.sizes, 0))]
        )
        for sample, share in zip(samples, _own_shares(samples), strict=True)
    ]

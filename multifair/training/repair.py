"""Make each feature's distribution the same in every group (Feldman et al. 2015)."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from multifair.core.arrays import Codes, Floats
from multifair.core.draws import generator
from multifair.core.encoding import headings
from multifair.core.errors import InputError
from multifair.core.labels import label_array
from multifair.core.settings import fraction
from multifair.training.inputs import comparable, numeric_features, read_groups

_MOST_POINTS = 2_000_000
_GRID = 10_001


class QuantileRepair(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Move each value towards the groups' median value at its quantile within its own group.

    Order within a group is kept. A new value takes a quantile between those of its neighbours,
    or that of the nearest end. A DataFrame comes back as one, with its columns and index.

    Parameters
    ----------
    amount : float, default 1
        How far to move, from 0 (not at all) to 1 (full repair); the paper's λ.
    ties : {"keep", "split"}, default "keep"
        "keep" gives equal values in a group their middle quantile, so that they stay equal.
        "split" draws a quantile for each from the range that they share: only then does a
        feature with few values get the same distribution in every group.

    Attributes
    ----------
    groups_ : ndarray

    Examples
    --------
    >>> X = [[1], [2], [3], [4], [3], [6], [9], [12]]
    >>> QuantileRepair().fit_transform(X, sensitive_features=list("aaaabbbb")).ravel()
    array([2., 4., 6., 8., 2., 4., 6., 8.])
    """

    __metadata_request__fit: ClassVar = {"sensitive_features": True}
    __metadata_request__transform: ClassVar = {"sensitive_features": True}

    def __init__(self, amount: float = 1.0, *, ties: str = "keep") -> None:
        self.amount = amount
        self.ties = ties

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Learn each group's distribution of each feature. ``y`` is not used."""
        self._checked_amount()
        values = numeric_features(self, X)
        group = comparable(read_groups(X, sensitive_features))
        members = _members(group.codes, len(group.labels))
        if lonely := [g for g, rows in zip(group.labels, members, strict=True) if len(rows) < 2]:
            raise InputError(
                f"The group {lonely[0]!r} has 1 sample, which gives no distribution to repair. "
                "Merge rare groups, and check that sensitive_features is not an id."
            )
        self._features = [_Feature([column[rows] for rows in members]) for column in values.T]
        self._groups, self._names = group.labels, headings(sensitive_features, "sensitive_features")
        self.groups_ = label_array(group.labels)
        return self

    def transform(self, X: Any, *, sensitive_features: Any = None, random_state: Any = None) -> Any:
        """Repair rows. ``random_state`` makes this one call's splitting of ties repeatable."""
        check_is_fitted(self, "groups_")
        amount = self._checked_amount()
        values = numeric_features(self, X, reset=False)
        group = read_groups(X, sensitive_features, self._names)
        codes = group.recoded(self._groups, "sensitive_features", "groups")
        rng = generator(random_state) if self.ties == "split" else None
        repaired = np.empty(values.shape, order="F")
        for position, rows in enumerate(_members(codes, len(self._groups))):
            for column, feature in enumerate(self._features if len(rows) else []):
                own = values[rows, column]
                target = feature.repaired(own, position, rng)
                repaired[rows, column] = (1 - amount) * own + amount * target
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(repaired, X.index, X.columns, copy=False)
        return repaired

    def fit_transform(
        self, X: Any, y: Any = None, *, sensitive_features: Any = None, random_state: Any = None
    ) -> Any:
        """`fit`, then `transform` the same rows."""
        self.fit(X, sensitive_features=sensitive_features)
        return self.transform(X, sensitive_features=sensitive_features, random_state=random_state)

    def _checked_amount(self) -> float:
        if self.ties not in ("keep", "split"):
            raise InputError(f"ties must be 'keep' or 'split', not {self.ties!r}.")
        return fraction(self.amount, "amount")


class _Feature:
    """One feature's distribution in each group, and the median of their quantile functions.

    The i-th smallest of n values stands at the quantile (i - ½) / n.
    """

    def __init__(self, samples: list[Floats]) -> None:
        self._values, self._middles, self._reaches, curves = [], [], [], []
        for sample in samples:
            values, counts = np.unique(sample, return_counts=True)
            middles = (counts.cumsum() - counts / 2) / len(sample)
            reach = (counts - 1) / 2 / len(sample)  # from the middle of a tie to either end
            self._values.append(values)
            self._middles.append(middles)
            self._reaches.append(reach)
            ends = np.column_stack([middles - reach, middles + reach]).ravel()
            curves.append((ends, values.repeat(2)))
        # Values that were seen land exactly on these quantiles, until there are too many to keep.
        quantiles = np.unique(np.concatenate([*self._middles, *(ends for ends, _ in curves)]))
        if len(quantiles) * len(samples) > _MOST_POINTS:
            even = np.linspace(0, 1, _GRID)
            sampled = quantiles[(even * (len(quantiles) - 1)).astype(int)]
            quantiles = np.union1d(even, sampled)
        self._quantiles = quantiles
        self._target = np.median([np.interp(quantiles, *curve) for curve in curves], axis=0)

    def repaired(self, own: Floats, group: int, rng: np.random.Generator | None) -> Floats:
        values, order = self._values[group], np.argsort(own)
        own = own[order]  # looking up values in order is several times quicker
        quantiles = np.interp(own, values, self._middles[group])
        if rng:
            nearest = np.minimum(np.searchsorted(values, own), len(values) - 1)
            reach = self._reaches[group][nearest] * (values[nearest] == own)
            quantiles += reach * rng.uniform(-1, 1, len(own))
        result = np.empty_like(own)
        result[order] = np.interp(quantiles, self._quantiles, self._target)
        return result


def _members(codes: Codes, n_groups: int) -> list[Codes]:
    ends = np.bincount(codes, minlength=n_groups).cumsum()
    return np.split(np.argsort(codes.astype(np.int16), kind="stable"), ends[:-1])

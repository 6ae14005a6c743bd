"""Make each feature's distribution the same in every group (Feldman et al. 2015)."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from multifair.core.arrays import Codes, Floats
from multifair.core.columns import headings
from multifair.core.errors import InputError
from multifair.core.labels import label_array, listed
from multifair.core.settings import fraction
from multifair.training.inputs import comparable, numeric_features, read_groups

_MOST_POINTS = 2_000_000
_GRID = 10_001


class QuantileRepair(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Move each value towards the groups' median value at its quantile within its own group.

    Order within a group is never reversed. Equal values stay equal, and the other groups' values
    at their quantiles join them. A new value takes a quantile between those of its neighbours, or
    that of the nearest end. A DataFrame comes back as one, with its columns and index.

    Parameters
    ----------
    amount : float, default 1
        How far to move, from 0 (not at all) to 1 (full repair); the paper's λ.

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

    def __init__(self, amount: float = 1.0) -> None:
        self.amount = amount

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Learn each group's distribution of each feature. ``y`` is not used."""
        fraction(self.amount, "amount")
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
        self.groups_, self._columns = label_array(group.labels), _columns(X)
        return self

    def transform(self, X: Any, *, sensitive_features: Any = None) -> Any:
        """Repair rows, each by its own values and group alone."""
        check_is_fitted(self, "groups_")
        amount = fraction(self.amount, "amount")
        values = numeric_features(self, X, reset=False)
        # scikit-learn compares only names that are text.
        if self._columns and _columns(X) not in ([], self._columns):
            raise InputError(
                f"X has the columns {listed(_columns(X))}, but at fit time it had "
                f"{listed(self._columns)}. Pass the same ones, in the same order."
            )
        group = read_groups(X, sensitive_features, self._names)
        codes = group.recoded(self._groups, "sensitive_features", "groups")
        repaired = np.empty(values.shape, order="F")
        for position, rows in enumerate(_members(codes, len(self._groups))):
            for column, feature in enumerate(self._features if len(rows) else []):
                own = values[rows, column]
                target = feature.repaired(own, position)
                repaired[rows, column] = (1 - amount) * own + amount * target
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(repaired, X.index, X.columns, copy=False)
        if hasattr(X, "get_columns"):  # a polars frame
            return type(X)(dict(zip(X.columns, repaired.T, strict=True)))
        return repaired

    def fit_transform(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Any:
        """`fit`, then `transform` the same rows."""
        self.fit(X, sensitive_features=sensitive_features)
        return self.transform(X, sensitive_features=sensitive_features)


class _Feature:
    """One feature's distribution in each group, and the median of their quantile functions.

    The i-th smallest of n values stands at the quantile (i - ½) / n, and a tie at its middle.
    """

    def __init__(self, samples: list[Floats]) -> None:
        self._values, counts = zip(
            *(np.unique(s, return_counts=True) for s in samples), strict=True
        )
        self._middles = [(count.cumsum() - count / 2) / count.sum() for count in counts]
        curves = []
        for values, middles, count in zip(self._values, self._middles, counts, strict=True):
            reach = (count - 1) / 2 / count.sum()
            ends = np.column_stack([middles - reach, middles + reach]).ravel()
            curves.append((ends, values.repeat(2)))
        # Values that were seen land exactly on these quantiles, until there are too many to keep.
        quantiles = np.unique(np.concatenate([*self._middles, *(ends for ends, _ in curves)]))
        if len(quantiles) * len(samples) > _MOST_POINTS:
            even = np.linspace(0, 1, _GRID)
            quantiles = np.union1d(even, quantiles[(even * (len(quantiles) - 1)).astype(int)])
        target = np.median([np.interp(quantiles, *curve) for curve in curves], axis=0)
        self._quantiles, self._target = (
            quantiles,
            target[_leaders(quantiles, self._middles, counts)],
        )

    def repaired(self, own: Floats, group: int) -> Floats:
        order = np.argsort(own)  # looking up values in order is several times quicker
        quantiles = np.interp(own[order], self._values[group], self._middles[group])
        result = np.empty_like(own)
        result[order] = np.interp(quantiles, self._quantiles, self._target)
        return result


def _leaders(quantiles: Floats, middles: list[Floats], counts: Sequence[Codes]) -> Codes:
    """For each quantile, the position of the middle of the widest tie over it in any group.

    A tie moves as one. Unless the other groups' values at its quantiles land on the same number,
    that number marks its group more plainly than the feature ever did.
    """
    leader, widest = np.arange(len(quantiles)), np.zeros(len(quantiles))
    for middle, count in zip(middles, counts, strict=True):
        tie = np.searchsorted(count.cumsum()[:-1] / count.sum(), quantiles)
        width = np.where(count > 1, count / count.sum(), 0)[tie]
        wider = width > widest
        widest[wider], leader[wider] = width[wider], np.searchsorted(quantiles, middle[tie[wider]])
    while (leader[leader] != leader).any():  # that middle may lie under a wider tie still
        leader = leader[leader]
    return leader


def _columns(X: Any) -> list[Any]:
    return X.columns.tolist() if isinstance(X, pd.DataFrame) else []


def _members(codes: Codes, n_groups: int) -> list[Codes]:
    ends = np.bincount(codes, minlength=n_groups).cumsum()
    return np.split(np.argsort(codes.astype(np.int16), kind="stable"), ends[:-1])

"""A model for each fold: their held-out outputs, and whether one model can stand in for them."""

from typing import Any

import numpy as np
from sklearn.model_selection import cross_validate
from sklearn.utils import _safe_indexing, get_tags

from multifair.adjusters.outputs import Member, Reader
from multifair.core.arrays import Codes, Flags, divide
from multifair.core.counts import Counts
from multifair.core.draws import generator
from multifair.core.policy import Policy

_NOISE = 0.4  # the variances of one row's decisions, summed over classes, in a typical cell


class CrossFit:
    """Trains a clone for each of the ``pairs`` of (train, test) positions."""

    def __init__(
        self,
        estimator: Any,
        reader: Reader,
        X: Any,
        y: Any,
        groups: Any,
        pairs: Any,
        **options: Any,
    ) -> None:
        self._reader, self._X, self._groups, self._n_rows = reader, X, groups, len(y)
        self._trains, self._tests = zip(*pairs, strict=True)
        options |= {"scoring": _no_score, "return_estimator": True, "error_score": "raise"}
        models = cross_validate(estimator, X, y, cv=pairs, **options)["estimator"]
        pairwise = get_tags(estimator).input_tags.pairwise
        self.members = [
            Member(model, train if pairwise else None)
            for model, train in zip(models, self._trains, strict=True)
        ]

    def held_out(self) -> tuple[Any, Flags]:
        """Each row's output from a model that was not trained on it, and which rows have one.

        A row in several test folds counts once, or the outlook would be too sure of itself.
        """
        return self._gathered(self._tests)

    def differs_from(self, whole: Member, policy: Policy, y: Any, weight: Any) -> bool:
        """Whether a model of all the rows would shift the gaps by about their sampling noise.

        Both sides are read on rows that they were trained on, so memorising alone is no shift.
        """
        turn = generator(0).integers(len(self.members), size=self._n_rows)
        shares = [train[turn[train] == i] for i, train in enumerate(self._trains)]
        used = np.bincount(np.concatenate(shares), minlength=self._n_rows)
        weight = used * (1.0 if weight is None else weight)
        if not weight.any():  # no row was both trained on and held out, so nothing vouches for it
            return True
        theirs, its = (
            decided(policy, found, y, self._groups, weight)
            for found in (
                self._gathered(shares)[0],
                self._reader.read(whole, self._X, self._groups),
            )
        )
        shift = divide(its.weight - theirs.weight, its.sizes[..., None], 0)
        n = np.nan_to_num(its.effective_rows(np.eye(len(its.classes))))[..., None]
        shift -= divide((n * shift).sum(axis=0), n.sum(axis=0), 0)  # shared, it moves no gap
        comparisons = int(np.count_nonzero(n) - np.count_nonzero(n.any(axis=0)))
        return bool((n * shift**2).sum() > _NOISE * max(comparisons, 1))

    def _gathered(self, shares: Any) -> tuple[Any, Flags]:
        parts = [
            self._read(*pair) for pair in zip(self.members, shares, strict=True) if len(pair[1])
        ]
        rows, first = np.unique(np.concatenate(shares), return_index=True)
        source, found = np.zeros(self._n_rows, dtype=np.intp), np.zeros(self._n_rows, dtype=bool)
        source[rows], found[rows] = first, True
        return np.concatenate(parts)[source], found

    def _read(self, member: Member, rows: Codes) -> Any:
        groups = _safe_indexing(self._groups, rows) if self._reader.passes_groups else None
        return self._reader.read(member, _safe_indexing(self._X, rows), groups)


def decided(policy: Policy, outputs: Any, y: Any, groups: Any, weight: Any) -> Counts:
    """The expected counts of the policy's decisions."""
    return policy.rule.count(policy.read_labelled(outputs, y, groups, weight))


def _no_score(*_: Any) -> float:
    return 0.0

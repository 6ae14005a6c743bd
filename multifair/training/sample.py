"""The checked rows that a mixture is fitted on, their folds, and whether a fit memorised them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from multifair.adjusters.outputs import folds
from multifair.core.arrays import Codes, Flags, divide
from multifair.core.errors import InputError
from multifair.core.rows import Rows, encode_rows
from multifair.training.inputs import read_classes, read_groups
from multifair.training.learners import take

MAX_NUMBERS = 250_000_000
_MANY_ROWS, _FEW_VALUES, _ROWS_COMPARED = 5000, 100, 1000
Fold = tuple[Codes, Codes]


@dataclass(frozen=True, eq=False)
class Sample:
    """Features and encoded rows, without any row of weight 0."""

    X: Any
    rows: Rows
    _given: tuple[Any, Any]  # X and y as the user passed them, which is what a splitter numbers
    _seed: int

    def folds(self, cv: Any) -> list[Fold]:
        """Pairs of (train, test) positions, which test every row once."""
        if hasattr(cv, "get_metadata_routing") and cv.get_metadata_routing().consumes(
            "split", ["groups"]
        ):
            raise InputError(
                f"cv is a {type(cv).__name__}, which needs to know whose each row is. Pass its "
                "splits instead: cv=list(splitter.split(X, y, groups=person))."
            )
        X, y = self._given
        place = np.full(len(y), -1)
        place[slice(None) if self.rows.kept is None else self.rows.kept] = range(len(self.rows))
        pairs = [(place[a], place[b]) for a, b in folds(cv, X, y, self.rows, self._seed)]
        pairs = [(train[train >= 0], test[test >= 0]) for train, test in pairs]
        tested = np.bincount(np.concatenate([test for _, test in pairs]), minlength=len(self.rows))
        if (tested != 1).any():
            raise InputError(
                f"cv must test every row once, but {(tested != 1).sum():,} are tested twice or "
                "never. Use a number of folds, or a splitter such as KFold."
            )
        return [(train, test) for train, test in pairs if len(test)]

    def is_small(self) -> bool:
        """Whether there are few rows, or few that differ in their features."""
        if len(self.rows) <= _MANY_ROWS:
            return True
        if not isinstance(self.X, np.ndarray | pd.DataFrame | list):
            return False
        some = take(self.X, np.linspace(0, len(self.rows) - 1, _ROWS_COMPARED, dtype=np.intp))
        seen = set()
        for row in some if isinstance(some, list) else np.asarray(some):
            seen.add(repr(row.tolist() if isinstance(row, np.ndarray) else row))
            if len(seen) > _FEW_VALUES:
                return False
        return True

    def refuse_more_than(self, per_row: int, what: str) -> None:
        if len(self.rows) * per_row > MAX_NUMBERS:
            raise InputError(
                f"There are {len(self.rows):,} rows and {per_row:,} {what}; the limit for their "
                f"product is {MAX_NUMBERS:,}. Fit on a sample, or merge rare classes or groups."
            )


def read_sample(
    X: Any, y: Any, sensitive_features: Any, sample_weight: Any, rng: np.random.Generator
) -> Sample:
    read_groups(X, sensitive_features, y=y, sample_weight=sample_weight)
    read_classes(X, y)
    rows = encode_rows(y, y, sensitive_features, sample_weight, called=("y", "y"))
    rows.counts.checked()
    kept = X if rows.kept is None else take(X, rows.kept)
    return Sample(kept, rows, (X, y), int(rng.integers(2**31)))


def is_memorised(cell: Codes, right_if_seen: Flags, right_if_unseen: Flags) -> bool:
    """Whether the same rows fare better, beyond chance, with a model that was trained on them."""
    gained = right_if_seen.astype(float) - right_if_unseen
    significance = gained.sum() / np.sqrt(max(abs(gained).sum(), 1))  # McNemar's
    # Each (group, class) counts alike, since a small one's rates matter as much to the gap.
    optimism = np.nanmean(divide(np.bincount(cell, gained), np.bincount(cell)))
    all_but_perfect = 4 * (~right_if_seen).sum() < (~right_if_unseen).sum()
    return bool((significance > 4 and optimism > 0.02) or (significance > 2 and all_but_perfect))

"""The checked rows that a mixture is fitted on, and their folds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from multifair.adjusters.outputs import folds
from multifair.core.arrays import Codes
from multifair.core.errors import InputError
from multifair.core.rows import Rows, encode_rows
from multifair.training.inputs import comparable, read_classes, read_groups
from multifair.training.learners import sized, take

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
        """Pairs of (train, test) positions, which test every row once. None trains on all too."""
        if cv is None:
            everyone = np.arange(len(self.rows))
            return [(everyone, everyone)]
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

    @cached_property
    def is_small(self) -> bool:
        """Whether there are few rows, or few that differ in their features."""
        return len(self.rows) <= _MANY_ROWS or self.has_at_most(_FEW_VALUES)

    def has_at_most(self, n_values: int) -> bool:
        """Whether no more rows than this differ in their features, among a thousand of them."""
        some = take(self.X, np.linspace(0, len(self.rows) - 1, _ROWS_COMPARED, dtype=np.intp))
        if sparse.issparse(some):
            by_row = some.tolil()
            some = list(zip(by_row.rows, by_row.data, strict=True))
        seen = set()
        for row in some if isinstance(some, list) else np.asarray(some):
            seen.add(repr(row.tolist() if isinstance(row, np.ndarray) else row))
            if len(seen) > n_values:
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
    X, y, sample_weight = sized(X), sized(y), sized(sample_weight)
    comparable(read_groups(X, sensitive_features, y=y, sample_weight=sample_weight))
    read_classes(X, y)
    rows = encode_rows(y, y, sensitive_features, sample_weight, called=("y", "y"))
    rows.counts.checked()
    kept = X if rows.kept is None else take(X, rows.kept)
    return Sample(kept, rows, (X, y), int(rng.integers(2**31)))

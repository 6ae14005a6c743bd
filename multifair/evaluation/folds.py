"""Split encoded rows, or their counts alone, into training and test folds."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Codes
from multifair.core.columns import require_same_length, vector
from multifair.core.counts import Counts
from multifair.core.encoding import refuse_missing
from multifair.core.errors import InputError
from multifair.core.folds import deal
from multifair.core.labels import joined
from multifair.core.rows import Rows

Fold = tuple[Any, Any]
"""Training data and test data: both `Rows`, or both `Counts`."""


def checked_fold_count(cv: Any, counts: Counts) -> int:
    if isinstance(cv, bool) or not isinstance(cv, Integral) or int(cv) < 2:
        raise InputError(f"cv must be 2 or more folds, or a scikit-learn splitter, not {cv!r}.")
    by_group, by_class = counts.rows.sum(axis=(1, 2)), counts.rows.sum(axis=(0, 2))
    rare = [
        f"{kind} {label!r} has {size:.0f}"
        for kind, labels, sizes in [
            ("group", counts.groups, by_group),
            ("class", counts.classes, by_class),
        ]
        for label, size in zip(labels, sizes, strict=True)
        if 0 < size < int(cv)
    ]
    if rare:
        raise InputError(
            f"There are too few rows for cv={cv} folds: {joined(rare)}. "
            "Use fewer folds, merge rare groups or classes, or rely on the outlook alone."
        )
    return int(cv)


def stratified(data: Rows | Counts, n_folds: int, rng: np.random.Generator) -> Iterator[Fold]:
    """Shuffled folds, each with its share of every (group, true class)."""
    if isinstance(data, Counts):
        yield from _dealt_counts(data, n_folds, rng)
        return
    fold = deal(data.cell, n_folds, rng)
    for held_out in range(n_folds):
        yield _fold(data, np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out))


def _dealt_counts(counts: Counts, n_folds: int, rng: np.random.Generator) -> Iterator[Fold]:
    """What dealing the rows would give, drawn directly: the time does not grow with the rows."""
    left = counts.rows.round().astype(np.int64).reshape(-1, len(counts.classes))
    sizes = left.sum(axis=1)
    ends = sizes.cumsum()
    for fold in range(n_folds):
        takes = (ends + fold) // n_folds - (ends - sizes + fold) // n_folds
        dealt = np.array(
            [rng.multivariate_hypergeometric(*pair) for pair in zip(left, takes, strict=True)]
        )
        left -= dealt
        test = dealt.reshape(counts.rows.shape).astype(float)
        train, held = (
            replace(counts, weight=t, squares=t, rows=t) for t in (counts.rows - test, test)
        )
        yield train, held


def from_splitter(rows: Rows, cv: Any, groups: Any, n_given: int) -> Iterator[Fold]:
    """The folds of a scikit-learn splitter, or of a list of (train, test) positions.

    Splitters see the ``n_given`` rows that the user passed, with (group, true class) as ``y``.
    """
    kept = np.arange(n_given) if rows.kept is None else rows.kept
    place = np.full(n_given, -1)
    place[kept] = np.arange(len(rows))
    together = np.arange(n_given)
    if groups is not None:
        groups = np.asarray(vector(groups, "groups"))
        require_same_length({"y": together, "groups": groups})
        together = pd.factorize(groups)[0]
        refuse_missing(int((together < 0).sum()), "groups")
    cell = np.full(n_given, rows.cell[0])
    cell[kept] = rows.cell
    for train, test in _pairs(cv, cell, groups, place):
        if not len(train) or not len(test):
            raise InputError("cv gave a fold with no training rows or no test rows.")
        if np.isin(together[kept[test]], together[kept[train]], kind="table").any():
            raise InputError(
                "cv gave a fold that tests on rows that it trains on."
                if groups is None
                else "cv puts rows with the same value of groups on both sides of a split. Give a "
                "number of folds, or a splitter that uses groups, such as GroupKFold."
            )
        yield _fold(rows, train, test)


def _pairs(cv: Any, cell: Codes, groups: Any, place: Codes) -> Iterator[list[Codes]]:
    """Each fold's places among the kept rows."""
    try:
        pairs = cv.split(np.empty((len(cell), 0)), cell, groups) if hasattr(cv, "split") else cv
        for train, test in pairs:
            yield [at[at >= 0] for at in (place[train], place[test])]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"cv must give pairs of (train, test) positions, but: {error}"
            + " Here groups marks rows that belong together, such as one person's; it is not the "
            "sensitive feature." * ("groups" in str(error))
        ) from error


def _fold(rows: Rows, train: Codes, test: Codes) -> Fold:
    fit_rows = rows.take(train)
    unseen = np.flatnonzero(~fit_rows.counts.sizes.any(axis=1))
    if len(unseen):
        raise InputError(
            f"A fold has no training rows of group {rows.groups[unseen[0]]!r}, so no policy can be "
            "fitted for it. Use a stratified splitter, or merge rare groups."
        )
    return fit_rows, rows.take(test)

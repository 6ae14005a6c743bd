"""Lay out the fit rows and a new batch alike: one window for all rows, then one for each period."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from multifair.core.arrays import Codes, Flags, Floats, divide
from multifair.core.errors import InputError
from multifair.core.policy import Policy
from multifair.evaluation.batches import BatchCounts

MAX_PERIODS = 4000
MAX_PERIOD_CELLS = 2_000_000
_LABELS_EXPECTED = 7  # having none by chance is then rarer than one in a thousand


@dataclass(frozen=True, eq=False)
class Windows:
    """Tables whose first axis holds the weight, the squared weight and the number of rows.

    Attributes
    ----------
    predicted, decided : ndarray
        ``[3, window, group, class]``, over all rows.
    model, adjusted : ndarray
        ``[3, window, group, true, predicted or decided]``, from the labelled rows.
    one_sided : ndarray
        ``[window, group]``: labels are lacking for the whole of some prediction, so the others
        cannot stand for the group, and are left out.
    """

    predicted: Floats
    decided: Floats
    model: Floats
    adjusted: Floats
    one_sided: Flags

    @classmethod
    def at_fit(cls, policy: Policy) -> Self:
        counts = policy.counts
        model = np.stack([counts.weight, counts.squares, counts.rows])[:, None]
        # A policy keeps only the weight of its decisions. The rows are shared out in proportion,
        # and any decision may have gone to the heaviest of them.
        shares = divide(policy.outcome.adjusted, counts.sizes[..., None], 0)
        adjusted = model.sum(axis=-1, keepdims=True) * shares
        heaviest = divide(counts.squares, counts.weight, 0).max(axis=-1, keepdims=True)
        adjusted[1] = adjusted[0] * heaviest
        nowhere = np.zeros((1, len(counts.groups)), dtype=bool)
        return cls(model.sum(axis=-2), adjusted.sum(axis=-2), model, adjusted, nowhere)

    @classmethod
    def of(cls, batch: BatchCounts, periods: Codes) -> Self:
        """``periods`` are the batch's, in order, or empty if it has no dates."""
        n_groups, n_classes = len(batch.policy.groups), len(batch.policy.classes)
        _refuse_too_many(len(periods), n_groups * n_classes**2)
        when, group, true, predicted = batch.places()
        totals, window = batch.totals, np.zeros_like(when)
        if len(periods):
            window = np.concatenate([window, np.searchsorted(periods, when) + 1])
            group, true, predicted = (np.tile(codes, 2) for codes in (group, true, predicted))
            totals = np.tile(totals, (2, 1))
        sums = totals[:, [1, 2, 0]].T
        sent, sent_squares = np.split(totals[:, 3:], 2, axis=1)
        sent_sums = np.stack([sent, sent_squares, sent * (sums[2] / sums[0])[:, None]])

        shape = (3, len(periods) + 1, n_groups, n_classes + 2, n_classes)
        model, adjusted = np.zeros(shape), np.zeros(shape)
        _add(model, (window, group, true, predicted), sums)
        every, labelled = model.sum(axis=-2), model[..., :-1, :].sum(axis=-2)
        decided = np.zeros_like(every)
        _add(decided, (window, group), sent_sums)

        # Who gets a label often depends on the prediction, so labelled rows are weighted to
        # stand for all the rows with their group and prediction.
        coverage = divide(labelled[2].sum(axis=-1), every[2].sum(axis=-1), 0)[..., None]
        one_sided = ((labelled[2] == 0) & (every[2] * coverage >= _LABELS_EXPECTED)).any(axis=-1)
        stands_for = divide(every[0], labelled[0], 0) * ~one_sided[..., None]
        factor = np.stack([stands_for, stands_for**2, stands_for > 0])
        model *= factor[..., None, :]
        sent_sums *= factor[:, window, group, predicted, None]
        _add(adjusted, (window, group, true), sent_sums)
        return cls(every, decided, model[..., :-2, :], adjusted[..., :-2, :], one_sided)

    def beside(self, other: "Windows") -> Self:
        """These tables, with the noise of cells that are empty here, but not in ``other``.

        Where a row stands for many, by its weight or as labels are rare, a cell is often empty by
        chance, and would then look free of noise.
        """
        predicted, decided = _with_hidden_noise(self.predicted, self.decided, other.predicted)
        model, adjusted = _with_hidden_noise(self.model, self.adjusted, other.model)
        return replace(self, predicted=predicted, decided=decided, model=model, adjusted=adjusted)


def _with_hidden_noise(before: Floats, after: Floats, other: Floats) -> tuple[Floats, Floats]:
    """An empty cell's rows could be as heavy as any, and could get any decision."""
    weight, squares = before[:2].reshape(2, *before.shape[1:3], -1)
    row_weight = divide(squares, weight).reshape(len(weight), -1)
    heavier_by = np.fmax.reduce(row_weight, axis=1) - np.fmin.reduce(row_weight, axis=1)
    heavier_by = np.nan_to_num(np.fmax(heavier_by, heavier_by[0]))[:, None, None]
    elsewhere = other[0, 0].reshape(weight.shape[1:])
    shares = divide(elsewhere, elsewhere.sum(axis=-1, keepdims=True), 0)
    usual = weight.sum(axis=-1, keepdims=True) * shares
    hidden = (usual * heavier_by * (weight == 0)).reshape(before.shape[1:])
    before, after = before.copy(), after.copy()
    before[1] += hidden
    after[1] += hidden.sum(axis=-1, keepdims=True)
    return before, after


def _add(tables: Floats, places: tuple[Codes, ...], sums: Floats) -> None:
    for table, values in zip(tables, sums, strict=True):
        np.add.at(table, places, values)


def _refuse_too_many(n_periods: int, cells: int) -> None:
    limit = min(MAX_PERIODS, MAX_PERIOD_CELLS // cells)
    if n_periods > limit:
        raise InputError(
            f"The dates fall in {n_periods:,} periods; the limit for this policy is {limit:,}. "
            "Choose a longer period, such as 'month' or 'year'."
        )

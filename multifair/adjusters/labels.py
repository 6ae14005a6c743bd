"""Adjust a black box that gives only labels (Hardt, Price & Srebro 2016; Putzel & Lee 2022)."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from multifair.adjusters.base import Adjuster, Encoded, announced
from multifair.core.arrays import Floats
from multifair.core.counts import Counts
from multifair.core.draws import new_salt
from multifair.core.label_table import LabelTable, label_bins
from multifair.core.menu import Menu
from multifair.core.policy import Policy
from multifair.core.posterior import Bins
from multifair.core.program import Columns, refuse_large_program
from multifair.core.rows import encode_rows
from multifair.core.settings import Settings
from multifair.core.shrinkage import shrunk


class LabelAdjuster(Adjuster):
    """Find the cheapest Pr(decided | predicted, group) that meets a fairness constraint.

    Parameters
    ----------
    constraint : {"term_by_term", "classwise", "opportunity", "parity"} or None
        Which rates must agree between groups.
    tolerance : float, default 0
        The largest difference allowed between any two groups.
    min_ratio : float, optional
        In place of a difference: the lowest rate is at least this times the highest.
    min_rate : float, sequence or dict by class, optional
        A floor under every group's true detection rate.
    only_classes : label or list of labels, optional
        Constrain only the decisions for these classes.
    loss : {"micro", "macro"}, array or DataFrame, default "micro"
        The error rate; the mean error over (group, true class) cells; or costs indexed
        ``[true, decided]`` or ``[group, true, decided]``.
    confidence : float, optional
        The probability with which the constraint must hold on new people, such as 0.95.
    shrink : bool, default False
        Pool small groups' estimates before solving.
    solver : PuLP solver, optional
        By default HiGHS, in process.
    random_state : int or Generator, optional
        Fixes the policy's salt and all simulation.

    Attributes
    ----------
    policy_ : Policy
        What decides; save it to deploy it.
    counts_ : Counts
        All that is kept of the rows.
    classes_, groups_ : ndarray

    Examples
    --------
    >>> y = [0] * 10 + [1] * 10 + [0] * 10 + [1] * 10
    >>> predicted = [0] * 9 + [1] * 10 + [0] + [0] * 7 + [1] * 10 + [0] * 3
    >>> group = ["a"] * 20 + ["b"] * 20
    >>> adjuster = LabelAdjuster().fit(predicted, y, sensitive_features=group)
    >>> adjuster.predict_proba([1, 1], sensitive_features=["a", "b"]).round(2).tolist()
    [[0.25, 0.75], [0.0, 1.0]]
    """

    uses_scores = False

    def menu(self, data: Encoded, settings: Settings) -> Menu:
        return LabelMenu(data.counts, settings)

    def partial_fit(
        self, predictions: Any, y: Any, *, sensitive_features: Any, sample_weight: Any = None
    ) -> Self:
        """Add a chunk of rows to those seen. A chunk may lack classes and groups.

        The program is solved when the policy is next needed, and keeps its salt.
        """
        earlier = vars(self).get("counts_")
        order = earlier.names.groups if earlier else None
        rows = encode_rows(predictions, y, sensitive_features, sample_weight, group_order=order)
        counts = earlier + rows.counts if earlier else rows.counts
        if "policy_" in vars(self):
            self._salt = self.__dict__.pop("policy_").salt
        elif not earlier:
            self._salt = new_salt(self.random_state)
        self.counts_ = counts
        return self

    @cached_property
    def policy_(self) -> Policy:  # type: ignore[override]
        check_is_fitted(self)
        return announced(self.solve(self.counts_.checked(), self._salt))


class LabelMenu(Menu):
    """One column for each (group, predicted, decided): the entries of the policy's table."""

    def __init__(self, counts: Counts, settings: Settings) -> None:
        self._counts = counts
        if settings.constraint is not None:  # before the columns are built, which takes seconds
            rates = settings.rates(counts.classes)
            terms = np.count_nonzero(rates.conditions @ counts.weight, axis=-1)
            refuse_large_program(int(terms[:, rates.given].sum()), counts)
        weight = shrunk(label_bins(counts)) if settings.shrink else counts.weight
        n_classes = len(counts.classes)
        # A prediction that a group never received keeps its label, unless a guarantee covers it.
        received = weight.sum(axis=1)
        open_to_change = (received > 0) | (settings.confidence is not None)
        self._entries = np.flatnonzero(open_to_change[..., None] | np.eye(n_classes, dtype=bool))
        group, predicted, decided = np.unravel_index(self._entries, weight.shape)
        sent = weight[group, :, predicted]
        column, true = np.nonzero(sent)
        cell = (group[column] * n_classes + true) * n_classes + decided[column]
        effect = sparse.csc_array((sent[column, true], (cell, column)), (weight.size, len(group)))
        overruled = np.where(received > 0, received, weight.sum() / 1000)[group, predicted]
        self.columns = Columns(
            effect, self._entries // n_classes, overruled * (predicted != decided)
        )

    def rule(self, shares: Floats) -> LabelTable:
        table = np.zeros(self._counts.weight.shape)
        table.flat[self._entries] = shares
        return LabelTable(table)

    def noise(self) -> tuple[Bins, Any]:
        every_entry = sparse.eye_array(self._counts.weight.size, format="csc")
        return label_bins(self._counts), every_entry[:, self._entries]

    def names(self) -> tuple[str, list[str]]:
        entries = zip(*np.unravel_index(self._entries, self._counts.weight.shape), strict=True)
        meaning = "P_g_k_i is the chance of deciding class i when group g is predicted class k."
        return meaning, [f"P_{g}_{k}_{i}" for g, k, i in entries]

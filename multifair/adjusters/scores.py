"""Adjust a black box that gives scores."""

from typing import Any

import numpy as np

from multifair.adjusters.base import Adjuster
from multifair.adjusters.baseline import is_probability, swapped, with_black_box
from multifair.adjusters.mixtures import mixture_menu
from multifair.adjusters.roc import one_score
from multifair.adjusters.thresholds import ThresholdMenu
from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.losses import checked_loss, cost_table
from multifair.core.menu import Menu
from multifair.core.rows import Rows
from multifair.core.settings import Settings
from multifair.core.threshold_rule import is_for_first


class ScoreAdjuster(Adjuster):
    """Find the cheapest way to decide from scores that meets a fairness constraint.

    ``predictions`` are class probabilities, ``[row, class]``. With two classes they may instead
    be one real score, of any scale; each group then gets the exactly optimal thresholds.

    Parameters
    ----------
    constraint, tolerance, min_ratio, min_rate, only_classes, loss
        What to ask for, as for `LabelAdjuster`.
    confidence, shrink, solver, random_state
        As for `LabelAdjuster`.
    single_threshold : bool, default False
        The baseline for two classes: the best threshold that is the same for all groups.
        It needs ``constraint=None``.
    score_for : class, optional
        Of two classes, the one that a single score rises with. By default, the second in sorted
        order: ``1``, ``True`` or ``"yes"``. The policy remembers it.

    Attributes
    ----------
    policy_ : Policy
        What decides; save it to deploy it.
    counts_ : Counts
        The black box's own decisions on the fit rows: the likeliest class or, for a score that
        is not a probability, those of the best single threshold.
    classes_, groups_ : ndarray

    Examples
    --------
    >>> score = [510, 580, 640, 700, 450, 500, 560, 620]
    >>> repaid = [0, 0, 1, 1, 0, 0, 1, 1]
    >>> adjuster = ScoreAdjuster().fit(score, repaid, sensitive_features=list("aaaabbbb"))
    >>> adjuster.predict([570, 570], sensitive_features=["a", "b"]).tolist()
    [0, 1]
    """

    uses_scores = True

    def __init__(
        self,
        constraint: str | None = "term_by_term",
        tolerance: float = 0.0,
        *,
        min_ratio: float | None = None,
        min_rate: Any = None,
        only_classes: Any = None,
        loss: Any = "micro",
        confidence: float | None = None,
        shrink: bool = False,
        solver: Any = None,
        random_state: Any = None,
        single_threshold: bool = False,
        score_for: Any = None,
    ) -> None:
        super().__init__(
            constraint,
            tolerance,
            min_ratio=min_ratio,
            min_rate=min_rate,
            only_classes=only_classes,
            loss=loss,
            confidence=confidence,
            shrink=shrink,
            solver=solver,
            random_state=random_state,
        )
        self.single_threshold = single_threshold
        self.score_for = score_for

    def prepared(self, rows: Rows) -> Rows:
        if len(rows.classes) != 2 or not len(rows):
            return rows
        for_first = is_for_first(self.score_for, rows.classes)
        if not for_first and is_probability(one_score(rows)):
            return rows
        costs = cost_table(checked_loss(self.loss, rows.counts.checked()), rows.counts.sizes)
        if for_first:
            return swapped(with_black_box(swapped(rows), costs[:, ::-1, ::-1]))
        return with_black_box(rows, costs)

    def menu(self, data: Rows | Counts, settings: Settings) -> Menu:
        if not isinstance(data, Rows) or data.scores is None:
            raise InputError(
                "A ScoreAdjuster needs the scored rows themselves, and keeps none. Pass "
                "adjuster.encode(scores, y, sensitive_features) as data."
            )
        if self.single_threshold:
            _check_single_threshold(self.single_threshold, data, settings)
        for_first = is_for_first(self.score_for, data.classes)
        if len(data.classes) > 2:
            return mixture_menu(data, settings, self.solver)
        return ThresholdMenu(data, settings, single=self.single_threshold, for_first=for_first)

    def has_fixed_menu(self, counts: Counts) -> bool:
        return len(counts.classes) == 2


def _check_single_threshold(value: Any, rows: Rows, settings: Settings) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"single_threshold must be True or False, not {value!r}.")
    if len(rows.classes) > 2:
        raise InputError(f"single_threshold needs two classes, not {len(rows.classes)}.")
    if settings.constraint is not None or settings.min_rate is not None or settings.shrink:
        raise InputError(
            "single_threshold treats all groups alike, so it cannot equalise their rates. "
            "Set constraint=None, and leave out min_rate and shrink."
        )


def unprocess(
    scores: Any,
    y: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
    loss: Any = "micro",
    random_state: Any = None,
    score_for: Any = None,
) -> ScoreAdjuster:
    """Undo a model's fairness treatment: its best decisions for each group, with no constraint.

    This shows how good the model itself is (Cruz & Hardt 2024).

    Parameters
    ----------
    scores, y, sensitive_features, sample_weight : array-like
        As for `ScoreAdjuster.fit`.
    loss, random_state, score_for
        As for `ScoreAdjuster`.

    Examples
    --------
    >>> scores, y = [0.1, 0.3, 0.6, 0.9], [0, 1, 0, 1]
    >>> best = unprocess(scores, y, sensitive_features=list("aabb"))
    >>> best.predict(scores, sensitive_features=list("aabb")).tolist()
    [0, 1, 0, 1]
    """
    adjuster = ScoreAdjuster(None, loss=loss, random_state=random_state, score_for=score_for)
    return adjuster.fit(
        scores, y, sensitive_features=sensitive_features, sample_weight=sample_weight
    )

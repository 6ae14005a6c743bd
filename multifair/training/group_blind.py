"""Fair decisions that need no group, from a model of Pr(group, class | features)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.frozen import FrozenEstimator

from multifair.core.arrays import Codes, Floats
from multifair.core.errors import InputError
from multifair.training.learners import is_frozen, take, trained, weight_keyword
from multifair.training.mixture import Learner, MixtureClassifier
from multifair.training.sample import Sample

_AUTO_FOLDS = 5
_TIE = 1e-9  # of a rule's largest cost


class GroupBlindClassifier(MixtureClassifier):
    """Model Pr(group, class | features), and mix rules on it so that a constraint holds.

    Each rule takes the decision of least expected cost. The group is needed to fit, but not to
    decide. The constraint rests on the true labels and groups, however poor the model is.

    Parameters
    ----------
    estimator : classifier with ``predict_proba``
        It is cloned, and trained with one label for each combination of group and class. Wrap
        one that is already so trained in ``FrozenEstimator``, and fit on rows that it has not
        seen; those rows show which label is which, so the labels may have any names.
    constraint, tolerance, min_ratio, min_rate, only_classes, loss, solver
        What to ask for, as for `multifair.LabelAdjuster`.
    cv : "auto", None, int, splitter or list of (train, test) positions, default "auto"
        A model is trained for each fold, and the rules are fitted to their held-out probabilities;
        "auto" is 5. None trains one and uses its training rows, which is safe only for a model
        that cannot fit noise. A frozen estimator needs no folds.
    max_iter : int, default 300
        The most rules to try. None of them trains the estimator again.
    random_state : int or Generator, optional
        Fixes the folds, the salt for ids, and the estimator's seed if it has none.

    Attributes
    ----------
    estimators_ : list of classifiers
        The models of group and class together: one, or one for each fold.
    costs_ : ndarray
        ``[rule, label, decided]``: a rule decides ``(model.predict_proba(X) @ costs).argmin``.
    weights_ : ndarray
        The chance that each member decides: the first rule on each model, then the second, ...
    accuracy_, gap_ : float
        Expected, on the fit rows. The gap on new people is usually larger.
    n_iter_ : int
        How many rules were tried.
    salt_ : str
        Hashed with an id to give that person's draw.
    classes_, groups_ : ndarray

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from multifair.datasets import make_loans
    >>> loans = make_loans(600, random_state=0)
    >>> model = GroupBlindClassifier(GaussianNB(), "parity", 0.05, random_state=0)
    >>> model = model.fit(loans.X, loans.y, sensitive_features=loans.group)
    >>> round(model.gap_, 3), model.predict(loans.X, ids=loans.X.index).shape
    (0.05, (600,))
    """

    estimators_: list[Any]
    costs_: Floats

    def _learner(self, estimator: Any, sample: Sample) -> Learner:
        if not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"estimator must have predict_proba, and {type(estimator).__name__} does not. "
                "Wrap it in CalibratedClassifierCV, or use ReductionClassifier."
            )
        if is_frozen(estimator) and not isinstance(estimator, FrozenEstimator):
            raise InputError(
                "estimator is a Pipeline whose last step is frozen, and whose other steps would be "
                "trained again. Wrap the whole trained Pipeline in FrozenEstimator."
            )
        return _LeastCost(estimator, sample, self.cv)

    def _decisions(self, X: Any) -> Iterator[tuple[float, Codes]]:
        step = len(self.estimators_)
        for first, model in enumerate(self.estimators_):
            joint = _probabilities(model, X)
            for member in range(first, len(self.weights_), step):
                yield self.weights_[member], _cheapest(joint, self.costs_[member // step])

    def _decide(self, X: Any, member: Codes) -> Codes:
        rule, model = np.divmod(member, len(self.estimators_))
        decided = np.empty(len(member), dtype=np.intp)
        for position in np.unique(model):
            rows = np.flatnonzero(model == position)
            joint = _probabilities(self.estimators_[position], take(X, rows))
            for chosen, costs in enumerate(self.costs_):
                theirs = rule[rows] == chosen
                decided[rows[theirs]] = _cheapest(joint[theirs], costs)
        return decided


class _LeastCost(Learner):
    is_quick = True

    def __init__(self, estimator: Any, sample: Sample, cv: Any) -> None:
        self._sample, self._n_classes = sample, len(sample.rows.classes)
        self._cells, self._label = np.unique(sample.rows.cell, return_inverse=True)
        sample.refuse_more_than(len(self._cells), "combinations of group and class")
        if isinstance(estimator, FrozenEstimator):
            self._models, self._joint = [estimator], _probabilities(estimator, sample.X)
            self._cells = self._cells[_meanings(self._joint, self._label)]
            return
        auto = isinstance(cv, str) and cv == "auto"
        self._models, self._joint = [], np.empty((len(sample.rows), len(self._cells)))
        for train, test in sample.folds(_AUTO_FOLDS if auto else cv):
            self._models.append(self._trained(estimator, train))
            self._joint[test] = _probabilities(self._models[-1], take(sample.X, test))

    def _trained(self, estimator: Any, rows: Codes) -> Any:
        weight = self._sample.rows.weight
        weights = {} if weight is None else {weight_keyword(estimator): weight[rows]}
        features = take(self._sample.X, rows)
        return trained(estimator, features, self._label[rows], len(self._cells), **weights)

    def respond(self, costs: Floats) -> tuple[Floats, Codes]:
        rule = costs.reshape(-1, self._n_classes)[self._cells]
        rule = rule - rule.min(axis=1, keepdims=True)
        # The program's prices make some rows tie, and rounding differs from batch to batch.
        rule = rule / (rule.max() or 1) + _TIE * np.arange(self._n_classes)
        return rule, _cheapest(self._joint, rule)

    def constant(self, decided: int) -> Floats:
        return np.tile(1 - np.eye(self._n_classes)[decided], (len(self._cells), 1))

    def fitted(self, rules: list[Floats], weights: Floats) -> dict[str, Any]:
        each = np.repeat(weights / len(self._models), len(self._models))
        return {"estimators_": self._models, "costs_": np.array(rules), "weights_": each}


def _meanings(joint: Floats, label: Codes) -> Codes:
    """Which of our labels each of a frozen model's columns stands for: the likeliest pairing."""
    n_labels = label.max() + 1
    if joint.shape[1] != n_labels:
        raise InputError(
            f"The frozen estimator has {joint.shape[1]} classes, but these rows have {n_labels} "
            "combinations of group and class. It must be trained with one label for each, such as "
            "f'{group} {y}', and both sets of rows must hold them all: merge any that are rare."
        )
    fit = [np.bincount(label, np.log(column + 1e-6)) for column in joint.T]
    return linear_sum_assignment(np.array(fit), maximize=True)[1]


def _probabilities(model: Any, X: Any) -> Floats:
    joint = np.asarray(model.predict_proba(X), dtype=float)
    if not np.isfinite(joint).all():
        raise InputError(
            f"The estimator gave no probabilities for {(~np.isfinite(joint)).any(axis=1).sum():,} "
            "rows of X. Check their features."
        )
    return joint


def _cheapest(joint: Floats, costs: Floats) -> Codes:
    return (joint @ costs).argmin(axis=1)

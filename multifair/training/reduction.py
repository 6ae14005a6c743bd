"""Fair training by reduction to cost-sensitive learning (after Agarwal et al. 2018)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from multifair.core.arrays import Codes, Floats
from multifair.core.errors import InputError
from multifair.training.learners import fresh, is_frozen, take, weight_keyword
from multifair.training.mixture import Learner, MixtureClassifier
from multifair.training.sample import Fold, Sample, is_memorised

_AUTO_FOLDS = 3
_OTHER_WAY = "GroupBlindClassifier needs no weights and no retraining."


class ReductionClassifier(MixtureClassifier):
    """Train a few classifiers on reweighted rows, and mix them so that a constraint holds.

    The group is needed to fit, but not to decide.

    Parameters
    ----------
    estimator : classifier
        Any that takes ``sample_weight``, or a Pipeline that ends in one. It gets the features
        as they are, and the classes as positions in `classes_`.
    constraint, tolerance, min_ratio, min_rate, only_classes, loss, solver
        What to ask for, as for `multifair.LabelAdjuster`.
    cv : "auto", None, int, splitter or list of (train, test) positions, default "auto"
        With None the constraint holds on the training rows; with folds, on out-of-fold
        decisions. "auto" takes 3 folds if the estimator is seen to memorise its training rows.
    max_iter : int, default 300
        The most classifiers to try.
    random_state : int or Generator, optional
        Fixes the folds, the salt for ids, and the estimator's seed if it has none.

    Attributes
    ----------
    estimators_ : list of classifiers
        The members of the mixture. They predict positions in `classes_`.
    weights_ : ndarray
        The chance that each member decides, largest first.
    accuracy_, gap_ : float
        Expected, on the fit rows. The gap on new people is usually larger.
    cross_fitted_ : bool
        Whether those two, and the constraint, rest on out-of-fold decisions.
    n_iter_ : int
        How many classifiers were tried.
    salt_ : str
        Hashed with an id to give that person's draw.
    classes_, groups_ : ndarray

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from multifair.datasets import make_loans
    >>> loans = make_loans(600, n_classes=2, random_state=0)
    >>> model = ReductionClassifier(RidgeClassifier(), "parity", 0.05, random_state=0)
    >>> model = model.fit(loans.X, loans.y, sensitive_features=loans.group)
    >>> round(model.gap_, 3), model.predict(loans.X, ids=loans.X.index).shape
    (0.05, (600,))
    """

    estimators_: list[Any]

    def _learner(self, estimator: Any, sample: Sample, costs: Floats) -> Learner:
        if is_frozen(estimator):
            raise InputError(f"estimator is frozen, but a reduction retrains it. {_OTHER_WAY}")
        sample.refuse_more_than(len(sample.rows.classes), "classes")
        return _Retraining(estimator, sample, self.cv, costs)

    def _decisions(self, X: Any) -> Iterator[Codes]:
        return (_predicted(estimator, X) for estimator in self.estimators_)

    def _decide(self, X: Any, member: Codes) -> Codes:
        decided = np.empty(len(member), dtype=np.intp)
        for position, estimator in enumerate(self.estimators_):
            if len(rows := np.flatnonzero(member == position)):
                decided[rows] = _predicted(estimator, take(X, rows))
        return decided


@dataclass(frozen=True, eq=False)
class _Rule:
    costs: Floats | None
    model: Any = None  # trained on all the rows; with folds, only once the rule is chosen


class _Retraining(Learner):
    is_quick = False

    def __init__(self, estimator: Any, sample: Sample, cv: Any, costs: Floats) -> None:
        self._estimator, self._X, self._rows = estimator, sample.X, sample.rows
        self._keyword = weight_keyword(estimator, _OTHER_WAY)
        self._everyone = np.arange(len(sample.rows))
        self._plain = _Rule(None)
        self._folds: list[Fold] = []
        if isinstance(cv, str) and cv == "auto":
            self._plain = _Rule(costs, self._trained(costs, self._everyone))
            folds = sample.folds(_AUTO_FOLDS)
            self._folds = folds if self._memorises(costs, *folds[0]) else []
        elif cv is not None:
            self._folds = sample.folds(cv)

    def _memorises(self, costs: Floats, train: Codes, test: Codes) -> bool:
        features, cell = take(self._X, test), self._rows.cell[test]
        by_row = costs.reshape(-1, costs.shape[-1])[cell]
        cheapest = by_row == by_row.min(axis=1, keepdims=True)
        seen, unseen = (
            cheapest[np.arange(len(test)), _predicted(model, features)]
            for model in (self._plain.model, self._trained(costs, train))
        )
        return is_memorised(cell, seen, unseen)

    def respond(self, costs: Floats) -> tuple[_Rule, Codes]:
        rule = self._plain if costs is self._plain.costs else _Rule(costs)
        if not self._folds:
            model = self._model(rule)
            return _Rule(costs, model), _predicted(model, self._X)
        decided = np.empty(len(self._rows), dtype=np.intp)
        for train, test in self._folds:
            decided[test] = _predicted(self._trained(costs, train), take(self._X, test))
        return rule, decided

    def constant(self, decided: int) -> _Rule:
        return _Rule(None, _always(decided))

    def fitted(self, rules: list[_Rule]) -> dict[str, Any]:
        models = [self._model(rule) for rule in rules]
        return {"estimators_": models, "cross_fitted_": bool(self._folds)}

    def _model(self, rule: _Rule) -> Any:
        if rule.model is None and rule.costs is not None:
            return self._trained(rule.costs, self._everyone)
        return rule.model

    def _trained(self, costs: Floats, rows: Codes) -> Any:
        """Repeat each row once for each class, weighted by what deciding that class saves.

        Labelling a row with its cheapest class alone would treat all other classes as equally bad.
        """
        savings = (costs.max(axis=-1, keepdims=True) - costs).reshape(-1, costs.shape[-1])
        savings[savings < 1e-9 * savings.max()] = 0  # rounding in the prices must not add rows
        cell = self._rows.cell[rows]
        repeated, labels = np.nonzero((savings > 0)[cell])
        if not len(labels) or (labels == labels[0]).all():
            return _always(int(labels.max(initial=0)))
        given = np.ones(len(rows)) if self._rows.weight is None else self._rows.weight[rows]
        weight = savings[cell[repeated], labels] * given[repeated]
        weight *= given.sum() / weight.sum()  # so that regularisation keeps its strength
        features = take(self._X, rows[repeated])
        present = np.bincount(labels) > 0
        model = fresh(self._estimator)
        model.fit(features, (present.cumsum() - 1)[labels], **{self._keyword: weight})
        return model if present.all() else _Renumbered(model, np.flatnonzero(present))


@dataclass(frozen=True, eq=False)
class _Renumbered:
    """A model of only some classes. Learners such as XGBoost refuse a gap in their numbers."""

    estimator: Any
    classes_: Codes

    def predict(self, X: Any) -> Codes:
        return self.classes_[_predicted(self.estimator, X)]


def _always(decided: int) -> Any:
    return DummyClassifier(strategy="constant", constant=decided).fit([[0]], [decided])


def _predicted(estimator: Any, X: Any) -> Codes:
    return np.asarray(estimator.predict(X), dtype=np.intp).ravel()

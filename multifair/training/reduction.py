"""Fair training by reduction to cost-sensitive learning (after Agarwal et al. 2018)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from multifair.core.arrays import Codes, Floats
from multifair.core.errors import InputError
from multifair.core.generation import Offer
from multifair.training.learners import is_frozen, predicted, take, trained, weight_keyword
from multifair.training.mixture import Learner, MixtureClassifier
from multifair.training.overfitting import overfits
from multifair.training.sample import Sample

_AUTO_FOLDS = 3
_TESTED = 4  # members, where fits are cheap enough to test more than one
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
        decisions, and the folds' models are the members. "auto" starts with None, and starts
        again with 3 folds if the mixture that it finds has fitted noise.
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

    def _learner(self, estimator: Any, sample: Sample) -> Learner:
        if is_frozen(estimator):
            raise InputError(f"estimator is frozen, but a reduction retrains it. {_OTHER_WAY}")
        sample.refuse_more_than(len(sample.rows.classes), "classes")
        return _Retraining(estimator, sample, self.cv)

    def _decisions(self, X: Any) -> Iterator[tuple[float, Codes]]:
        return zip(self.weights_, (predicted(each, X) for each in self.estimators_), strict=True)

    def _decide(self, X: Any, member: Codes) -> Codes:
        decided = np.empty(len(member), dtype=np.intp)
        for position, estimator in enumerate(self.estimators_):
            if len(rows := np.flatnonzero(member == position)):
                decided[rows] = predicted(estimator, take(X, rows))
        return decided


@dataclass(frozen=True, eq=False)
class _Rule:
    costs: Floats | None  # a constant has none
    models: list[Any]  # one, or one for each fold


class _Retraining(Learner):
    is_quick = False

    def __init__(self, estimator: Any, sample: Sample, cv: Any) -> None:
        self._estimator, self._X, self._rows = estimator, sample.X, sample.rows
        self._sample, self._keyword = sample, weight_keyword(estimator, _OTHER_WAY)
        self._weight = np.ones(len(self._rows)) if self._rows.weight is None else self._rows.weight
        auto = isinstance(cv, str) and cv == "auto"
        self._reserve = sample.folds(_AUTO_FOLDS) if auto else []
        self._folds = sample.folds(None if auto else cv)

    def respond(self, costs: Floats) -> tuple[_Rule, Codes]:
        models, decided = [], np.empty(len(self._rows), dtype=np.intp)
        for train, test in self._folds:
            models.append(self._trained(costs, train))
            decided[test] = predicted(models[-1], take(self._X, test))
        return _Rule(costs, models), decided

    def constant(self, decided: int) -> _Rule:
        return _Rule(None, [_always(decided)])

    def starts_again(self, members: list[Offer], weights: Floats) -> bool:
        learned = [i for i, member in enumerate(members) if member.rule.costs is not None]
        if not self._reserve or not learned:
            return False
        # Those that do the most to meet the constraint have had the most cause to fit noise.
        learned.sort(key=lambda i: -members[i].changes * weights[i])
        tested = learned[: _TESTED if self._sample.is_small else 1]
        if not self._overfit([members[i].rule for i in tested], weights[tested]):
            return False
        self._folds, self._reserve = self._reserve, []
        return True

    def _overfit(self, rules: list[Any], weights: Floats) -> bool:
        costs = np.array([rule.costs for rule in rules])
        tables = (costs - costs.min(axis=-1, keepdims=True)) * weights[:, None, None, None]
        cell = self._rows.group, self._rows.true

        def regret(models: Iterable[Any]) -> Floats:
            each = zip(tables, models, strict=True)
            return self._weight * sum(table[*cell, predicted(m, self._X)] for table, m in each)

        return overfits(
            self._sample,
            self._reserve,
            self._weight * tables.max(axis=-1).sum(axis=0)[cell],
            regret(rule.models[0] for rule in rules),
            lambda rows: regret(self._trained(each, rows) for each in costs),
        )

    def fitted(self, rules: list[_Rule], weights: Floats) -> dict[str, Any]:
        """Keep the very models that were measured: one trained anew can have quite another gap."""
        models = [model for rule in rules for model in rule.models]
        sizes = np.array([len(rule.models) for rule in rules])
        weights = np.repeat(weights / sizes, sizes)
        order = np.argsort(-weights, kind="stable")
        return {
            "estimators_": [models[position] for position in order],
            "weights_": weights[order],
            "cross_fitted_": len(self._folds) > 1,
        }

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
        given = self._weight[rows]
        weight = savings[cell[repeated], labels] * given[repeated]
        weight *= given.sum() / weight.sum()  # so that regularisation keeps its strength
        features = take(self._X, rows[repeated])
        return trained(
            self._estimator, features, labels, costs.shape[-1], **{self._keyword: weight}
        )


def _always(decided: int) -> Any:
    return DummyClassifier(strategy="constant", constant=decided).fit([[0]], [decided])

"""Train on weights that make the class independent of the group (Kamiran & Calders 2012)."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from multifair.core.arrays import Floats, divide
from multifair.core.columns import require_same_index
from multifair.core.draws import generator
from multifair.core.errors import InputError, ThinDataWarning
from multifair.core.labels import group_index, joined, label_array, label_index
from multifair.training.inputs import (
    comparable,
    read_classes,
    read_groups,
    read_weights,
    require_weighted_groups,
)
from multifair.training.learners import (
    input_tags,
    is_frozen,
    require_classifier,
    seeded,
    weight_keyword,
)


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self._chosen()), method))


class Reweighing(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Fit a classifier with each row weighted by Pr(group) Pr(class) / Pr(group, class).

    The weighted rows have the same class shares in every group. The decisions usually come nearer
    to parity, but nothing bounds their gap. Deciding takes no group.

    Parameters
    ----------
    estimator : classifier, optional
        Any that takes ``sample_weight``, or a Pipeline that ends in one; by default, logistic
        regression.
    random_state : int or Generator, optional
        Seeds the estimator, if it has no seed of its own.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone.
    weights_ : DataFrame
        The weight of each group and class; NaN where there were no rows.
    classes_ : ndarray

    Examples
    --------
    >>> y, group = [1, 1, 1, 0, 1, 0, 0, 0], list("aaaabbbb")
    >>> model = Reweighing().fit([[label] for label in y], y, sensitive_features=group)
    >>> model.weights_.round(2).to_numpy().tolist()
    [[2.0, 0.67], [0.67, 2.0]]
    """

    __metadata_request__fit: ClassVar = {"sensitive_features": True, "sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(self, estimator: Any = None, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the estimator. ``sample_weight`` enters the shares, and multiplies the result."""
        require_classifier(self._chosen())
        if is_frozen(self.estimator):
            raise InputError(
                "estimator is frozen, so it would ignore the weights. Pass it unwrapped, or use "
                "an adjuster, which needs no retraining."
            )
        group = comparable(read_groups(X, sensitive_features, y=y, sample_weight=sample_weight))
        true, weight = read_classes(X, y), read_weights(X, sample_weight)
        shape = (len(group.labels), len(true.labels))
        cell = group.codes * shape[1] + true.codes
        seen = np.bincount(cell, weight, shape[0] * shape[1]).reshape(shape)
        require_weighted_groups(seen.sum(axis=1))
        independent = np.outer(seen.sum(axis=1), seen.sum(axis=0) / seen.sum())
        factors = divide(independent, seen)
        if empty := np.argwhere((seen == 0) & (independent > 0)).tolist():
            cells = [f"group {group.labels[g]!r} with class {true.labels[j]!r}" for g, j in empty]
            warnings.warn(
                f"There are no rows of {joined(cells)}, so no weights can give every group the "
                "same class shares. Merge rare groups or classes, or find more rows.",
                ThinDataWarning,
                stacklevel=2,
            )
        estimator = seeded(self._chosen(), generator(self.random_state))
        # The weights are ours, so the estimator need not have asked for them.
        with config_context(enable_metadata_routing=False):
            weights = {weight_keyword(estimator): weight * np.nan_to_num(factors).take(cell)}
            estimator.fit(X, label_array(true.labels).take(true.codes), **weights)
        self.estimator_ = estimator
        columns = label_index(true.labels, "class")
        self.weights_ = pd.DataFrame(factors, group_index(group.labels), columns)
        return self

    def predict(self, X: Any) -> Any:
        """The fitted estimator's decisions."""
        return self._fitted.predict(X)

    @_inner_has("predict_proba")
    def predict_proba(self, X: Any) -> Floats:
        """The fitted estimator's class probabilities."""
        return self._fitted.predict_proba(X)

    @_inner_has("decision_function")
    def decision_function(self, X: Any) -> Floats:
        """The fitted estimator's scores."""
        return self._fitted.decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        require_same_index({"X": X, "y": y, "sample_weight": sample_weight})
        return float(super().score(X, y, sample_weight))

    @property
    def classes_(self) -> Any:
        return self._fitted.classes_

    @property
    def n_features_in_(self) -> int:
        return self._fitted.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self._fitted.feature_names_in_

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def _chosen(self) -> Any:
        return LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = input_tags(self._chosen())
        return tags

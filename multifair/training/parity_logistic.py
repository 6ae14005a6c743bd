"""Logistic regression with a penalty on departing from parity (Wick, Panda & Tristan 2019)."""

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from multifair.core.arrays import Codes, Flags, Floats
from multifair.core.columns import require_same_index
from multifair.core.encoding import Coded
from multifair.core.errors import InputError
from multifair.core.labels import label_array, listed, ordered, refuse_lookalikes
from multifair.training.inputs import (
    comparable,
    numeric_features,
    read_classes,
    read_groups,
    read_weights,
    require_weighted_groups,
)

_UNLABELLED = (-1, "-1")  # NumPy makes text of a -1 among words


class ParityLogisticRegression(ClassifierMixin, BaseEstimator):
    """Minimise the mean log loss + ``eta`` × (the gap between groups' mean probabilities)².

    The penalty is taken on the unlabelled rows if there are any, and otherwise on the training
    rows. A ``y`` of −1 beside two or more other classes marks a row as unlabelled. With more
    groups the penalty is the mean over pairs, and with more classes half the sum over classes.
    It acts on probabilities, so nothing bounds the gap in decisions. Deciding takes no group.

    Parameters
    ----------
    eta : float, default 10
        The weight of the penalty; 0 gives plain logistic regression.
    C : float, default 1
        The inverse strength of the ridge penalty, as in scikit-learn's ``LogisticRegression``.
    max_iter : int, default 1000

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_
        As in ``LogisticRegression``.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [0], [3]], [0, 0, 1, 1, -1, -1]
    >>> model = ParityLogisticRegression(eta=0.1).fit(X, y, sensitive_features=list("ababab"))
    >>> model.classes_, model.predict([[0], [3]])
    (array([0, 1]), array([0, 1]))
    """

    __metadata_request__fit: ClassVar = {"sensitive_features": True, "sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(self, eta: float = 10.0, *, C: float = 1.0, max_iter: int = 1000) -> None:
        self.eta = eta
        self.C = C
        self.max_iter = max_iter

    def fit(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit to the labelled rows. Every row needs its group, with a label or without."""
        self._check_parameters()
        features = numeric_features(self, X, accept_sparse="csr")
        group = read_groups(X, sensitive_features, y=y, sample_weight=sample_weight)
        true, weight = read_classes(X, y), read_weights(X, sample_weight)
        classes = list(true.labels)
        if len(classes) > 2:
            classes = [label for label in classes if label not in _UNLABELLED]
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]!r}. At least two are needed.")
        codes = np.array([classes.index(c) if c in classes else -1 for c in true.labels])[
            true.codes
        ]
        labelled = codes >= 0
        if not weight[labelled].any():
            raise InputError("Every labelled row has a sample_weight of 0.")
        penalised = ~labelled if weight[~labelled].any() else labelled
        means = _group_means(comparable(group), weight, penalised)
        objective = self._objective(features, codes, len(classes), weight * labelled, means)
        solution = self._minimise(objective, features, weight, len(classes))
        self.coef_, self.intercept_ = solution[:, :-1], solution[:, -1]
        self.classes_ = label_array(classes)
        return self

    def _check_parameters(self) -> None:
        if not isinstance(self.eta, Real) or not 0 <= self.eta < np.inf:
            raise InputError(f"eta must be a number from 0 up, not {self.eta!r}.")
        if not isinstance(self.C, Real) or not self.C > 0:
            raise InputError(f"C must be a number above 0, not {self.C!r}.")
        if not isinstance(self.max_iter, Integral) or self.max_iter < 1:
            raise InputError(f"max_iter must be a whole number from 1 up, not {self.max_iter!r}.")

    def _objective(
        self, features: Any, true: Codes, n_classes: int, weight: Floats, means: Any
    ) -> Callable[[Floats, Floats], tuple[float, Floats, Floats]]:
        """From (coefficients, intercepts) to the objective and its two gradients."""
        ridge, share = 1 / (self.C * weight.sum()), weight / weight.sum()
        wanted = (np.arange(n_classes)[:, None] == true) * share
        # Summed over classes and averaged over pairs, half a squared gap is this × a variance.
        strength = self.eta / (means.shape[0] - 1)
        free = slice(1, None) if n_classes == 2 else slice(None)

        def objective(coef: Floats, intercept: Floats) -> tuple[float, Floats, Floats]:
            scores = np.zeros_like(wanted)
            scores[free] = coef @ features.T + intercept[:, None]
            logs = log_softmax(scores, axis=0)
            chances = np.exp(logs)
            apart = chances @ means.T
            apart -= apart.mean(axis=1, keepdims=True)
            value = (
                ridge * (coef**2).sum() / 2 - (wanted * logs).sum() + strength * (apart**2).sum()
            )
            pull = 2 * strength * apart @ means
            slope = (chances * (share + pull - (pull * chances).sum(axis=0)) - wanted)[free]
            return value, slope @ features + ridge * coef, slope.sum(axis=1)

        return objective

    def _minimise(self, objective: Any, features: Any, weight: Floats, n_classes: int) -> Floats:
        """``[score, feature + intercept]``, searched for as if the features were standardised."""
        scaler = StandardScaler(with_mean=False).fit(features, sample_weight=weight)
        centre, scale = scaler.mean_, np.sqrt(scaler.var_ + 4 / (self.C * weight.sum()))
        scale[scale == 0] = 1
        shape = (1 if n_classes == 2 else n_classes, len(centre) + 1)

        def unscaled(point: Floats) -> tuple[Floats, Floats]:
            point = point.reshape(shape)
            coef = point[:, :-1] / scale
            return coef, point[:, -1] - coef @ centre

        def scaled(point: Floats) -> tuple[float, Floats]:
            value, by_coef, by_intercept = objective(*unscaled(point))
            by_coef = (by_coef - np.outer(by_intercept, centre)) / scale
            return value, np.column_stack([by_coef, by_intercept]).ravel()

        options = {"maxiter": self.max_iter, "gtol": 1e-7, "ftol": 1e-13}
        start = np.zeros(shape).ravel()
        result = minimize(scaled, start, jac=True, method="L-BFGS-B", options=options)
        if not result.success and abs(result.jac).max() > 1e-4:
            warnings.warn(
                f"The fit stopped short after {result.nit} steps. Raise max_iter, or lower eta.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.n_iter_ = np.array([result.nit])
        return np.column_stack(unscaled(result.x))

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class; or, with more classes, a score for each."""
        check_is_fitted(self, "coef_")
        features = numeric_features(self, X, accept_sparse="csr", reset=False)
        scores = features @ self.coef_.T + self.intercept_
        return scores.ravel() if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Floats:
        """``[row, class]`` probabilities, in the order of ``classes_``."""
        scores = self.decision_function(X)
        return expit(np.outer(scores, [-1, 1])) if scores.ndim == 1 else softmax(scores, axis=1)

    def predict(self, X: Any) -> Any:
        """The likeliest class."""
        scores = self.decision_function(X)
        best = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled rows."""
        require_same_index({"X": X, "y": y, "sample_weight": sample_weight})
        decided, true = self.predict(X), read_classes(X, y)
        refuse_lookalikes(ordered([*self.classes_.tolist(), *true.labels]), "classes")
        unlabelled = [c in _UNLABELLED and c not in self.classes_.tolist() for c in true.labels]
        weight = read_weights(X, sample_weight) * ~np.take(unlabelled, true.codes)
        if not weight.any():
            raise InputError("y has no labelled row to score. A y of -1 marks an unlabelled one.")
        return float(np.average(decided == label_array(true.labels)[true.codes], weights=weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _group_means(group: Coded, weight: Floats, chosen: Flags) -> Any:
    """The ``[group, row]`` matrix that takes each group's weighted mean over the chosen rows."""
    present = np.bincount(group.codes, weight) > 0
    totals = np.bincount(group.codes, weight * chosen)
    if lacking := [group.labels[g] for g in np.flatnonzero(present & (totals == 0))]:
        raise InputError(
            f"A y of -1 marks an unlabelled row, and the penalty is taken on those, but the groups "
            f"{listed(lacking)} have none. Add some, drop the unlabelled rows, or, if -1 is a "
            "class, rename it."
        )
    require_weighted_groups(totals)
    rows = np.flatnonzero(weight * chosen)
    codes = group.codes[rows]
    entries = (weight[rows] / totals[codes], (codes, rows))
    return sparse.csr_array(entries, (len(totals), len(weight)))[np.flatnonzero(present)]

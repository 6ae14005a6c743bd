"""What the classifiers that need no group share: the road from rows to a mixture, and deciding."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from multifair.core.arrays import Codes, Floats
from multifair.core.columns import require_same_index
from multifair.core.concerns import concerns_about_decisions
from multifair.core.counts import Counts
from multifair.core.draws import generator, new_salt, row_draws, thresholds
from multifair.core.errors import InputError
from multifair.core.generation import Offer, as_columns
from multifair.core.labels import label_array
from multifair.core.losses import accuracy, cost_table
from multifair.core.program import Program
from multifair.core.settings import Settings, checked_settings
from multifair.training.inputs import read_classes, read_weights
from multifair.training.learners import (
    input_tags,
    refuse_class_weights,
    require_classifier,
    row_numbers,
    seeded,
)
from multifair.training.sample import Sample, read_sample
from multifair.training.search import Search

_SETTINGS = ("constraint", "tolerance", "min_ratio", "min_rate", "only_classes", "loss")


class Learner(ABC):
    """Finds the cheapest classifier for any costs, on one sample."""

    is_quick: ClassVar[bool]

    @abstractmethod
    def respond(self, costs: Floats) -> tuple[Any, Codes]:
        """A rule for ``costs[group, true, decided]``, and its decisions on the sample's rows."""

    @abstractmethod
    def constant(self, decided: int) -> Any:
        """The rule that always decides this class."""

    @abstractmethod
    def fitted(self, rules: list[Any], weights: Floats) -> dict[str, Any]:
        """The classifier's attributes, if it is to mix these rules."""

    def starts_again(self, members: list[Offer], weights: Floats) -> bool:
        """Whether this mixture cannot be trusted, and `respond` will now answer more honestly."""
        return False


class MixtureClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator, ABC):
    """Decides for each person by one of a few classifiers, drawn with the chances ``weights_``."""

    weights_: Floats
    salt_: str
    classes_: NDArray[Any]
    __metadata_request__fit: ClassVar = {"sensitive_features": True, "sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}
    __metadata_request__predict: ClassVar = {"ids": True}

    def __init__(
        self,
        estimator: Any,
        constraint: str | None = "term_by_term",
        tolerance: float = 0.0,
        *,
        min_ratio: float | None = None,
        min_rate: Any = None,
        only_classes: Any = None,
        loss: Any = "micro",
        cv: Any = "auto",
        max_iter: int = 300,
        solver: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.constraint = constraint
        self.tolerance = tolerance
        self.min_ratio = min_ratio
        self.min_rate = min_rate
        self.only_classes = only_classes
        self.loss = loss
        self.cv = cv
        self.max_iter = max_iter
        self.solver = solver
        self.random_state = random_state

    @abstractmethod
    def _learner(self, estimator: Any, sample: Sample) -> Learner:
        """What finds the members."""

    @abstractmethod
    def _decisions(self, X: Any) -> Iterator[tuple[float, Codes]]:
        """Each member's weight, and its decisions for all the rows."""

    @abstractmethod
    def _decide(self, X: Any, member: Codes) -> Codes:
        """Each row's decision by its own member."""

    def fit(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        """Find the mixture with the least loss that meets the constraint on these rows.

        Parameters
        ----------
        X : array-like
            Features, in any form that the estimator takes.
        y : array-like
            The true classes.
        sensitive_features : array-like
            Required: one column, or several whose combinations are the groups.
        sample_weight : array-like, optional
            Weights of 0 or more.
        """
        if not isinstance(self.max_iter, Integral) or self.max_iter < 1:
            raise InputError(f"max_iter must be a whole number from 1 up, not {self.max_iter!r}.")
        require_classifier(self.estimator)
        refuse_class_weights(self.estimator)
        rng = generator(self.random_state)
        salt = new_salt(rng)
        sample = read_sample(X, y, sensitive_features, sample_weight, rng)
        counts = sample.rows.counts
        settings = checked_settings(counts, **{name: getattr(self, name) for name in _SETTINGS})
        # The weights are ours, so the estimator need not have asked for them.
        with config_context(enable_metadata_routing=False):
            learner = self._learner(seeded(self.estimator, rng), sample)
            while True:
                counts, search = self._searched(learner, sample, settings)
                solution = Program(counts, settings, as_columns(search.offers), self.solver).solve()
                shares = solution.shares
                used = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
                members = [search.offers[position] for position in used]
                if not learner.starts_again(members, shares[used]):
                    break
        if not search.left and _constrains(settings):
            warnings.warn(
                f"The search reached max_iter={self.max_iter}. The constraint holds, but perhaps "
                "at a needless loss. Raise max_iter, or the tolerance.",
                ConvergenceWarning,
                stacklevel=2,
            )
        for concern in concerns_about_decisions(counts, settings, solution.adjusted):
            warnings.warn(concern, stacklevel=2)
        validate_data(self, X, skip_check_array=True)
        vars(self).update(learner.fitted([member.rule for member in members], shares[used]))
        self.salt_ = salt
        self.classes_, self.groups_ = label_array(counts.classes), label_array(counts.groups)
        self.accuracy_ = float(accuracy(solution.adjusted))
        self.gap_ = float(settings.rates(counts.classes).gap(solution.adjusted))
        self.n_iter_ = self.max_iter - search.left
        return self

    def _searched(
        self, learner: Learner, sample: Sample, settings: Settings
    ) -> tuple[Counts, Search]:
        """The counts of the plain classifier's decisions, and the finished search."""
        plain, predicted = learner.respond(cost_table(settings.loss, sample.rows.counts.sizes))
        rows = replace(sample.rows, predicted=predicted)
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight

        def offer(rule: Any, decided: Codes) -> Offer:
            return Offer(
                rule, 0, rows.count(decided).weight, float(weight @ (decided != predicted))
            )

        start = [
            offer(learner.constant(decided), np.full(len(rows), decided))
            for decided in range(len(rows.classes))
        ]
        search = Search(
            rows.counts,
            settings,
            lambda prices: offer(*learner.respond(prices)),
            [*start, offer(plain, predicted)],
            self.max_iter - 1,
        )
        if _constrains(settings):
            search.run(thorough=learner.is_quick, small=sample.is_small)
        return rows.counts, search

    def predict(self, X: Any, *, ids: Any = None, random_state: Any = None) -> NDArray[Any]:
        """Decide for each row, from its features alone.

        Parameters
        ----------
        X : array-like
            Features, as at fit time.
        ids : array-like, optional
            With ids, a person gets the same decision in any batch or process.
        random_state : int or Generator, optional
            Without ids, makes this one call repeatable. Never pass the same number to a series
            of small calls: all would get the same draws. With neither, draws are fresh.
        """
        require_same_index({"X": X, "ids": ids})
        draws = row_draws(len(self._checked_rows(X)), "X", self.salt_, ids, random_state)
        member = np.searchsorted(thresholds(self.weights_), draws, side="right")
        return self.classes_.take(self._decide(X, member))

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each decision, ``[row, class]``. This is not a risk score."""
        rows = np.arange(len(self._checked_rows(X)))
        chances = np.zeros((len(rows), len(self.classes_)))
        for weight, decided in self._decisions(X):
            chances[rows, decided] += weight
        return chances / chances.sum(axis=1, keepdims=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The expected accuracy, which has no noise from the draws."""
        require_same_index({"X": X, "y": y, "sample_weight": sample_weight})
        chances = self.predict_proba(X)
        true = read_classes(X, y).recoded(self.classes_.tolist(), "y", "classes")
        right = chances[np.arange(len(true)), true]
        return float(np.average(right, weights=read_weights(X, sample_weight)))

    def _checked_rows(self, X: Any) -> range:
        check_is_fitted(self)
        rows = row_numbers(X)
        if not rows:
            raise InputError("X has no rows.")
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except ValueError as error:
            advice = " Reshape your data: one person is one row." * (getattr(X, "ndim", 0) == 1)
            raise InputError(
                f"X must have the columns that it had at fit time. {error}{advice}"
            ) from error
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = True
        tags.input_tags = input_tags(self.estimator)
        return tags


def _constrains(settings: Settings) -> bool:
    return settings.constraint is not None or settings.min_rate is not None

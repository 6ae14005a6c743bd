"""Scorers for scikit-learn's model selection. Unlike its own, they pass each row's group on."""

from dataclasses import dataclass
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from multifair.adjusters.base import Adjuster
from multifair.adjusters.classifier import FairClassifier
from multifair.adjusters.outputs import asked_for
from multifair.core.columns import require_same_index
from multifair.core.constraints import rates_for
from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.losses import accuracy
from multifair.core.rows import encode_rows
from multifair.training.mixture import MixtureClassifier

_GROUPS = "sensitive_features"


@dataclass(frozen=True)
class GroupScorer:
    """Accuracy, or minus the gap if there is a constraint. It requests the groups and weights."""

    constraint: str | None = None
    only_classes: Any = None

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
    ) -> float:
        if sensitive_features is None:
            raise InputError(
                "The scorer got no sensitive_features. Call "
                "sklearn.set_config(enable_metadata_routing=True), and pass them to the search's "
                "fit, or to cross_validate in params."
            )
        require_same_index({"X": X, "y": y})
        counts = _decided(estimator, X, y, sensitive_features, sample_weight)
        if self.constraint is None:
            return float(accuracy(counts.weight))
        rates = rates_for(self.constraint, counts.checked().classes, self.only_classes)
        return -float(rates.gap(counts.weight))

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        for name in "sensitive_features", "sample_weight":
            request.score.add_request(param=name, alias=True)
        return request


def accuracy_scorer() -> GroupScorer:
    """A scorer of accuracy: the expected accuracy, where decisions are left to chance.

    Examples
    --------
    >>> from multifair import LabelAdjuster
    >>> y, group = [0, 1, 0, 1], list("aabb")
    >>> adjuster = LabelAdjuster().fit(y, y, sensitive_features=group)
    >>> accuracy_scorer()(adjuster, [0, 1, 0, 0], y, sensitive_features=group)
    0.75
    """
    return GroupScorer()


def gap_scorer(constraint: str = "term_by_term", only_classes: Any = None) -> GroupScorer:
    """A scorer of minus the largest gap between two groups, so that higher is better.

    Parameters
    ----------
    constraint, only_classes
        Which rates to compare, as for `LabelAdjuster`.

    Examples
    --------
    >>> from multifair import LabelAdjuster
    >>> y, group = [0, 1, 0, 1], list("aabb")
    >>> adjuster = LabelAdjuster().fit(y, y, sensitive_features=group)
    >>> gap_scorer("parity")(adjuster, [0, 1, 0, 0], y, sensitive_features=group)
    -0.5
    """
    rates_for(constraint, (0, 1))  # a misspelt name would otherwise turn into scores of NaN
    return GroupScorer(constraint, only_classes)


def _decided(estimator: Any, X: Any, y: Any, groups: Any, weight: Any) -> Counts:
    estimator = _unwrapped(estimator)
    last = estimator
    while isinstance(last, Pipeline):
        last = _unwrapped(last[-1])
    # Other classifiers' probabilities are risks, not the chances of their decisions.
    by_chance = isinstance(last, FairClassifier | Adjuster | MixtureClassifier)
    method = "predict_proba" if by_chance else "predict"
    asks = isinstance(last, FairClassifier | Adjuster) or asked_for(estimator, method, [_GROUPS])
    found = getattr(estimator, method)(X, **({_GROUPS: groups} if asks else {}))
    if not by_chance:
        return encode_rows(found, y, groups, weight).counts
    by_class = dict(zip(last.classes_.tolist(), found.T, strict=True))
    return encode_rows(by_class, y, groups, weight, scores=True).expected_counts


def _unwrapped(estimator: Any) -> Any:
    """A search's own ``predict`` takes no groups, so go to the model that it chose."""
    if isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    return getattr(estimator, "best_estimator_", estimator)

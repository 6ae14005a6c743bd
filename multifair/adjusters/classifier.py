"""A scikit-learn classifier and an adjuster in one: from features to fair decisions."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from multifair.adjusters.base import Adjuster, require_adjuster
from multifair.adjusters.cross_fit import CrossFit, decided
from multifair.adjusters.labels import LabelAdjuster
from multifair.adjusters.outputs import (
    SCORE_METHODS,
    Member,
    Reader,
    asked_for,
    folds,
    is_routing,
    response_method,
)
from multifair.adjusters.scores import ScoreAdjuster
from multifair.core.arrays import Floats
from multifair.core.columns import require_same_index
from multifair.core.draws import pick, row_draws
from multifair.core.encoding import encode_classes, encode_weights
from multifair.core.errors import FairnessWarning, InputError
from multifair.core.labels import as_label, label_array, ordered
from multifair.core.losses import accuracy
from multifair.core.outlook import Outlook
from multifair.core.policy import Policy
from multifair.core.rows import encode_rows

_NOT_CLASSES = "A continuous target needs a regressor."
_WITH_WEIGHTS = {"sensitive_features": True, "sample_weight": True}


class FairClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Train a classifier, and fit an adjuster to its out-of-fold outputs.

    Parameters
    ----------
    estimator : classifier
        It is cloned and trained. Wrap one that is already trained in ``FrozenEstimator``, and
        then fit on rows that it has not seen.
    adjuster : LabelAdjuster or ScoreAdjuster, optional
        By default ``ScoreAdjuster()`` if the estimator has ``predict_proba`` or
        ``decision_function``, and otherwise ``LabelAdjuster()``.
    cv : int, splitter or list of (train, test) positions, default 5
        A number gives shuffled folds, stratified by group and class.
    n_jobs : int, optional
        How many folds to train at once.

    Attributes
    ----------
    estimators_ : list of classifiers
        One, trained on all the rows; or, if that one would not have the gaps that the policy was
        fitted to, the folds' models, which then share the decisions evenly.
    estimator_ : classifier
        The one, if there is only one.
    adjuster_ : LabelAdjuster or ScoreAdjuster
    policy_ : Policy
        The adjuster's. It reads the estimator's outputs, not the features.
    classes_ : ndarray

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from multifair.datasets import make_loans
    >>> loans = make_loans(600, random_state=0)
    >>> model = FairClassifier(GaussianNB(), LabelAdjuster("parity", tolerance=0.05))
    >>> model = model.fit(loans.X, loans.y, sensitive_features=loans.group)
    >>> model.predict(loans.X, sensitive_features=loans.group, ids=loans.X.index).shape
    (600,)
    """

    __metadata_request__fit: ClassVar = _WITH_WEIGHTS
    __metadata_request__score: ClassVar = _WITH_WEIGHTS
    __metadata_request__predict: ClassVar = {"sensitive_features": True, "ids": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}

    def __init__(
        self, estimator: Any, adjuster: Any = None, cv: Any = 5, *, n_jobs: int | None = None
    ) -> None:
        self.estimator = estimator
        self.adjuster = adjuster
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        **params: Any,
    ) -> Self:
        """Train the estimator, and find the policy.

        Parameters
        ----------
        X, y : array-like
            Features, in any form that the estimator takes, and true classes.
        sensitive_features : array-like
            Required. The estimator gets them only if it asks for them.
        sample_weight : array-like, optional
            For the adjuster and the estimator.
        **params
            ``groups`` for a splitter that keeps rows together; the rest for the estimator.
        """
        aligned = {"X": X, "y": y, "sample_weight": sample_weight, "groups": params.get("groups")}
        _require_groups(sensitive_features, **aligned)
        flat = column_or_1d(y, warn=True)  # this makes floats of pandas' nullable types
        true = encode_classes(y if isinstance(y, pd.Series) else flat, "y", _NOT_CLASSES)
        X, y = indexable(X, label_array(true.labels)[true.codes])
        check_classification_targets(y)
        if sample_weight is not None:
            sample_weight = encode_weights(column_or_1d(sample_weight))
        rows = encode_rows(y, y, sensitive_features, sample_weight, called=("y", "y"))
        if isinstance(sensitive_features, dict):  # folds can take rows of a frame
            sensitive_features = pd.DataFrame(sensitive_features)
        adjuster, frozen = self._adjuster(), isinstance(self.estimator, FrozenEstimator)
        method = response_method(self.estimator, adjuster.uses_scores)
        known = [*np.unique(y), *(getattr(self.estimator, "classes_", ()) if frozen else ())]
        passes_groups = bool(asked_for(self.estimator, method, ["sensitive_features"]))
        reader = Reader(method, ordered(map(as_label, known)), passes_groups)
        if frozen:
            members = [Member(self.estimator)]
            found = reader.read(members[0], X, sensitive_features)
        else:
            adjuster.settings(rows.counts.checked())  # refuse bad settings before the slow part
            given, for_fit, for_split = self._routed(params, sensitive_features, sample_weight)
            pairs = folds(self.cv, X, y, rows, adjuster.random_state, **for_split)
            members = [Member(clone(self.estimator).fit(X, y, **for_fit))]
            options = {"params": given, "n_jobs": self.n_jobs}
            crossed = CrossFit(self.estimator, reader, X, y, sensitive_features, pairs, **options)
            found, tested = crossed.held_out()
            if not tested.all():
                sample_weight = tested * (1.0 if sample_weight is None else sample_weight)
        if found.ndim == 2 and len(reader.classes) > len(np.unique(y)):
            found = dict(zip(reader.classes, found.T, strict=True))
        adjuster.fit(found, y, sensitive_features=sensitive_features, sample_weight=sample_weight)
        if not frozen and crossed.differs_from(members[0], adjuster.policy_, y, sample_weight):
            members = crossed.members
        self._members, self.adjuster_, self._reader = members, adjuster, reader
        return self

    def _adjuster(self) -> Adjuster:
        if self.adjuster is not None:
            return clone(require_adjuster(self.adjuster))
        has_scores = any(hasattr(self.estimator, method) for method in SCORE_METHODS)
        return ScoreAdjuster() if has_scores else LabelAdjuster()

    def _routed(self, params: dict[str, Any], groups: Any, weight: Any) -> tuple[Any, Any, Any]:
        """The estimator's arguments, as given and as its fit takes them, and the splitter's."""
        own = {"sensitive_features": groups} | ({} if weight is None else {"sample_weight": weight})
        if is_routing():
            routed = process_routing(self, "fit", **own, **params)
            offered = own | params
            given = {name: offered[name] for name in asked_for(self.estimator, "fit", offered)}
            return given, routed.estimator.fit, routed.splitter.split
        given = {name: own[name] for name in asked_for(self.estimator, "fit", own)} | params
        if weight is not None and not any(name.endswith("sample_weight") for name in given):
            warnings.warn(
                f"{type(self.estimator).__name__}.fit has no sample_weight, so only the adjuster "
                "is weighted. For a pipeline, also pass STEP__sample_weight.",
                FairnessWarning,
                stacklevel=3,
            )
        for_split = {"groups": given.pop("groups")} if "groups" in given else {}
        return given, given, for_split

    def predict(
        self, X: Any, *, sensitive_features: Any = None, ids: Any = None, random_state: Any = None
    ) -> NDArray[Any]:
        """Decide for each row. With ``ids``, a person always gets the same decision.

        See `Policy.predict`.
        """
        outputs = self._outputs(X, sensitive_features, ids=ids)
        rows = {"sensitive_features": sensitive_features}
        if len(outputs) == 1:
            return self.adjuster_.predict(outputs[0], **rows, ids=ids, random_state=random_state)
        chances = self._chances(outputs, sensitive_features)
        draws = row_draws(len(chances), "X", self.policy_.salt, ids, random_state)
        return self.classes_.take(pick(chances, np.arange(len(chances)), draws))

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The chance of each decision, ``[row, class]``. This is not a risk score."""
        return self._chances(self._outputs(X, sensitive_features), sensitive_features)

    def score(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> float:
        """The expected accuracy, which has no noise from the draws."""
        each = [
            decided(self.policy_, found, y, sensitive_features, sample_weight).weight
            for found in self._outputs(X, sensitive_features, y=y)
        ]
        return float(accuracy(np.sum(each, axis=0)))

    def _outputs(self, X: Any, sensitive_features: Any, **others: Any) -> list[Any]:
        check_is_fitted(self)
        _require_groups(sensitive_features, X=X, **others)
        return [self._reader.read(member, X, sensitive_features) for member in self._members]

    def _chances(self, outputs: list[Any], groups: Any) -> Floats:
        each = [self.adjuster_.predict_proba(found, sensitive_features=groups) for found in outputs]
        return np.mean(each, axis=0)

    def outlook(self) -> Outlook:
        """The accuracy and the gap to expect on new people."""
        check_is_fitted(self)
        return self.adjuster_.outlook()

    @property
    def estimators_(self) -> list[Any]:
        check_is_fitted(self)
        return [member.estimator for member in self._members]

    @property
    def estimator_(self) -> Any:
        if len(self.estimators_) > 1:
            raise AttributeError(
                "There is no single estimator_: one trained on all the rows did not suit the "
                "policy, so the folds' models in estimators_ share the decisions. For one model, "
                "train it first, wrap it in FrozenEstimator and fit on other rows."
            )
        return self.estimators_[0]

    @property
    def policy_(self) -> Policy:
        check_is_fitted(self)
        return self.adjuster_.policy_

    @property
    def classes_(self) -> NDArray[Any]:
        return self.policy_.classes_

    @property
    def groups_(self) -> NDArray[Any]:
        return self.policy_.groups_

    @property
    def n_features_in_(self) -> int:
        return self.estimators_[0].n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return self.estimators_[0].feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Groups, weights and ids come here unasked. The estimator and ``cv`` get what they ask."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if not isinstance(self.estimator, FrozenEstimator):
            router.add(
                estimator=self.estimator,
                method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            ).add(
                splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
            )
        return router

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = True
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _require_groups(sensitive_features: Any, **others: Any) -> None:
    if sensitive_features is None:
        raise InputError(
            "sensitive_features is missing: FairClassifier needs each row's group. In "
            "cross-validation or a search, turn on metadata routing and score with "
            "multifair.accuracy_scorer() or gap_scorer(), since scikit-learn's scorers do not pass "
            "groups. After a search, predict with its best_estimator_."
        )
    require_same_index({**others, "sensitive_features": sensitive_features})

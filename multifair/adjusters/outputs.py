"""Get from a scikit-learn estimator the outputs that an adjuster reads."""

from collections.abc import Collection
from dataclasses import dataclass
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object

from multifair.core.arrays import Codes
from multifair.core.draws import generator
from multifair.core.errors import InputError
from multifair.core.folds import deal
from multifair.core.labels import Label, as_label, positions
from multifair.core.rows import Rows

SCORE_METHODS = ("predict_proba", "decision_function")


def is_routing() -> bool:
    return get_config()["enable_metadata_routing"]


def asked_for(estimator: Any, method: str, names: Collection[str]) -> set[str]:
    """Those of the arguments that the method requests or, with routing off, has."""
    if isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    if is_routing() and hasattr(estimator, "get_metadata_routing"):
        return get_routing_for_object(estimator).consumes(method, names)
    return set(names) & set(signature(getattr(estimator, method)).parameters)


def response_method(estimator: Any, wants_scores: bool) -> str:
    for method in SCORE_METHODS if wants_scores else ("predict",):
        if hasattr(estimator, method):
            return method
    raise InputError(
        f"estimator must be a classifier with {' or '.join(SCORE_METHODS)} for a ScoreAdjuster, "
        f"or with predict for a LabelAdjuster; {type(estimator).__name__} is not."
    )


@dataclass(frozen=True, eq=False)
class Member:
    """A trained estimator and, if ``X`` is a kernel, the columns of its own training rows."""

    estimator: Any
    columns: Codes | None = None


@dataclass(frozen=True)
class Reader:
    """Reads labels, or one score, or probabilities in the order of ``classes``."""

    method: str
    classes: tuple[Label, ...]
    passes_groups: bool

    def read(self, member: Member, X: Any, groups: Any) -> Any:
        estimator = member.estimator
        X = X if member.columns is None else _safe_indexing(X, member.columns, axis=1)
        extra = {"sensitive_features": groups} if self.passes_groups else {}
        values = np.asarray(getattr(estimator, self.method)(X, **extra))
        if self.method == "predict" or (values.ndim == 1 and len(self.classes) == 2):
            return values
        if values.ndim == 1:
            values = np.column_stack([np.zeros(len(values)), values])
        learned = [as_label(label) for label in getattr(estimator, "classes_", self.classes)]
        if values.shape[1] != len(learned):
            raise InputError(
                f"The estimator's {self.method} has {values.shape[1]} columns for {len(learned)} "
                "classes. Make it give one for each class, or use a LabelAdjuster."
            )
        table = np.zeros((len(values), len(self.classes)))  # a fold may have lacked a rare class
        table[:, positions(learned, self.classes, "The estimator", "classes")] = (
            values if self.method == "predict_proba" else softmax(values, axis=1)
        )
        return table


def folds(cv: Any, X: Any, y: Any, rows: Rows, random_state: Any, **params: Any) -> list[Any]:
    """Pairs of (train, test) positions. ``params`` are for a splitter."""
    if not isinstance(cv, Integral | None) and not isinstance(cv, str | float):
        splitter = check_cv(cv)
    elif params:
        raise InputError("groups needs a splitter that uses them, such as cv=GroupKFold(5).")
    elif not isinstance(cv, Integral | None) or (cv is not None and int(cv) < 2):
        raise InputError(
            f"cv must be 2 or more folds, or a scikit-learn splitter, not {cv!r}. For an "
            "estimator that is already trained, wrap it in sklearn.frozen.FrozenEstimator."
        )
    else:
        rng, fold = generator(0 if random_state is None else random_state), np.full(len(y), -1)
        # Class comes first, so that the estimator meets a rare one in every fold.
        strata = rows.true.astype(np.intp) * len(rows.groups) + rows.group
        fold[slice(None) if rows.kept is None else rows.kept] = deal(strata, int(cv or 5), rng)
        splitter = PredefinedSplit(fold)
    everyone = np.arange(len(y))
    pairs = [(everyone[train], everyone[test]) for train, test in splitter.split(X, y, **params)]
    if not pairs or any(np.isin(test, train, kind="table").any() for train, test in pairs):
        raise InputError("cv must give folds, each with test rows that it does not train on.")
    return pairs

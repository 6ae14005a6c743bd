"""Handle a user's estimator, and features of whatever kind, without looking inside either."""

from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, _safe_indexing, get_tags, indexable

from multifair.core.arrays import Codes, Flags, Floats
from multifair.core.errors import InputError


def sized(X: Any) -> Any:
    """``X`` itself, unless all that it can do is to become an array."""
    return np.asarray(X) if hasattr(X, "__array__") and not hasattr(X, "__len__") else X


def row_numbers(X: Any) -> range:
    """Stands in for ``X`` where a length is needed: sparse matrices have none."""
    X = sized(X)
    shape = getattr(X, "shape", None)
    if not shape and (shape == () or not hasattr(X, "__len__")):
        raise InputError(f"X must have one row of features for each person, not {X!r:.40}.")
    return range(shape[0] if shape else len(X))


def take(X: Any, rows: Codes) -> Any:
    """These rows of ``X``, in a container of the same kind; ``X`` itself if they are all of it."""
    if len(rows) == len(row_numbers(X)) and (rows == np.arange(len(rows))).all():
        return X
    if isinstance(X, np.ndarray) and X.flags.f_contiguous:
        return X.T.take(rows, axis=-1).T  # boosting predicts four times faster from this layout
    return _safe_indexing(indexable(X)[0], rows)


def require_classifier(estimator: Any) -> None:
    decides = hasattr(estimator, "predict") or hasattr(estimator, "predict_proba")
    if isinstance(estimator, type) or not (decides and hasattr(estimator, "fit")):
        raise InputError(
            f"estimator must be a classifier, such as LogisticRegression(), not {estimator!r:.60}."
        )
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise InputError(f"estimator must be a classifier, not {type(estimator).__name__}.")


def refuse_class_weights(estimator: Any) -> None:
    """The estimator will see labels of ours, so weights by name would land on the wrong ones."""
    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.rpartition("__")[2] == "class_weight" and isinstance(value, dict):
            raise InputError(
                f"The estimator's {name} names classes, but it is trained on labels of another "
                "kind. Leave it unset, and give the cost of each error in loss."
            )


def is_frozen(estimator: Any) -> bool:
    """Whether ``fit`` would leave the estimator, or a pipeline's last step, as it is."""
    if isinstance(estimator, Pipeline):
        return is_frozen(estimator[-1])
    return isinstance(estimator, FrozenEstimator)


def input_tags(estimator: Any) -> InputTags:
    has_tags = hasattr(estimator, "__sklearn_tags__")
    return get_tags(estimator).input_tags if has_tags else InputTags()


def fresh(estimator: Any) -> Any:
    """A clone; or a copy, of a learner that has only ``fit`` and ``predict``."""
    return clone(estimator, safe=False)


def trained(estimator: Any, X: Any, labels: Codes, n_labels: int, **weights: Any) -> Any:
    """A clone, fitted to answer for all the labels, though these rows may lack some."""
    present = np.bincount(labels, minlength=n_labels) > 0
    model = fresh(estimator)
    model.fit(X, (present.cumsum() - 1)[labels], **weights)
    return model if present.all() else _Renumbered(model, present)


@dataclass(frozen=True, eq=False)
class _Renumbered:
    """A model of only some labels. Learners such as XGBoost refuse a gap in their numbers."""

    estimator: Any
    present: Flags

    def predict(self, X: Any) -> Codes:
        return np.flatnonzero(self.present)[predicted(self.estimator, X)]

    def predict_proba(self, X: Any) -> Floats:
        table = np.zeros((len(row_numbers(X)), len(self.present)))
        table[:, self.present] = self.estimator.predict_proba(X)
        return table


def predicted(estimator: Any, X: Any) -> Codes:
    return np.asarray(estimator.predict(X), dtype=np.intp).ravel()


def seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """A clone with every unset ``random_state`` set, lest it draw on NumPy's global generator."""
    copy = fresh(estimator)
    unset = [
        name
        for name, value in getattr(copy, "get_params", dict)().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return copy.set_params(**{name: int(rng.integers(2**31)) for name in unset}) if unset else copy


def weight_keyword(estimator: Any, advice: str = "") -> str:
    """The argument of ``fit`` that carries weights to the estimator, or a pipeline's last step."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last, advice)
        return keyword if get_config()["enable_metadata_routing"] else f"{name}__{keyword}"
    parameters = signature(estimator.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise InputError(
            f"estimator must take sample_weight in fit, and {type(estimator).__name__} does not. "
            f"Choose another. {advice}".strip()
        )
    return "sample_weight"

"""Check the numeric features and the groups that a training method is given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from multifair.core.arrays import Floats
from multifair.core.columns import require_same_index, require_same_length
from multifair.core.counts import refuse_id_like
from multifair.core.encoding import (
    Coded,
    encode_classes,
    encode_groups,
    encode_weights,
)
from multifair.core.errors import InputError
from multifair.core.labels import fractions, listed, ordered, refuse_lookalikes
from multifair.training.learners import row_numbers


def numeric_features(estimator: Any, X: Any, **options: Any) -> Any:
    """``X`` as finite floats, in the columns that the estimator was fitted on."""
    try:
        return validate_data(estimator, X, dtype=np.float64, **options)
    except ValueError as error:
        raise InputError(
            f"X must be a table of finite numbers, with the same columns in every call; encode or "
            f"fill in the others first. {error}"
        ) from error


def read_groups(
    X: Any, sensitive_features: Any, order: tuple[str, ...] | None = None, **others: Any
) -> Coded:
    """The groups, once they and the ``others`` are seen to match the rows of ``X``."""
    if sensitive_features is None:
        raise InputError(
            "sensitive_features is missing; pass each row's group. A Pipeline or a search hands "
            "it on after sklearn.set_config(enable_metadata_routing=True)."
        )
    require_same_index({"X": X, "sensitive_features": sensitive_features, **others})
    group = encode_groups(sensitive_features, order=order, n_rows=len(row_numbers(X)))
    require_same_length({"X": row_numbers(X), "sensitive_features": group.codes})
    return group


def comparable(group: Coded) -> Coded:
    """The groups in order, if there are several and they can be told apart."""
    labels = ordered(group.labels)
    refuse_lookalikes(labels, "groups")
    if len(labels) < 2:
        raise InputError(
            f"There is only one group, {labels[0]!r}, in {len(group.codes):,} sample(s). "
            "Fairness compares two or more."
        )
    refuse_id_like(len(labels), len(group.codes))
    return Coded(group.recoded(labels, "sensitive_features", "groups"), labels)


def require_weighted_groups(totals: NDArray[Any]) -> None:
    if np.count_nonzero(totals) < 2:
        raise InputError(
            "Only one group has a sample_weight above 0. Fairness compares two or more."
        )


def read_weights(X: Any, sample_weight: Any) -> Floats:
    """Each row's weight, 1 by default."""
    weight, rows = encode_weights(sample_weight), row_numbers(X)
    require_same_length({"X": rows, "sample_weight": weight})
    if weight is not None and not weight.any():
        raise InputError("Every sample_weight is zero. At least one weight must be above 0.")
    return np.ones(len(rows)) if weight is None else weight


def read_classes(X: Any, y: Any) -> Coded:
    """The classes in order, for a method that needs only to tell them apart."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    advice = "A continuous target must be cut into classes."
    true = encode_classes(y, "y", advice)
    require_same_length({"X": row_numbers(X), "y": true.codes})
    labels = ordered(true.labels)
    refuse_lookalikes(labels, "classes")
    if fractions(labels):
        raise InputError(f"y has {listed(labels)}, which are not all classes. {advice}")
    return Coded(true.recoded(labels, "y", "classes"), labels)

"""Label bias and selection bias (Wick, Panda and Tristan 2019), for any data set."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.columns import require_same_index, require_same_length, vector
from multifair.core.encoding import Coded, encode_classes, encode_groups
from multifair.core.errors import InputError
from multifair.datasets.arguments import check_number, own_stream


def label_bias(
    y: Any,
    *,
    sensitive_features: Any,
    rate: float,
    protected: Hashable = 1,
    favourable: Hashable = 1,
    unfavourable: Hashable | None = None,
    random_state: int | np.random.Generator | None = None,
) -> Any:
    """Return a copy of the labels, with some changed against the protected group.

    With probability ``rate``, a protected row loses the favourable label, and any other row with
    the unfavourable label gains it. Other classes are left alone.

    Parameters
    ----------
    y, sensitive_features : array-like
        Each row's true class, and its group. With several sensitive columns, a group is a tuple.
    rate : float
        From 0 to 1; the paper's β.
    protected, favourable : label
        The group that the bias harms, and the class that people want.
    unfavourable : label, optional
        The class given in its place. Needed only with more than two classes.
    random_state : int or Generator, optional
        Makes the changes repeatable.

    Returns
    -------
    Series or ndarray
        A Series on the same index if ``y`` is one.

    Examples
    --------
    >>> label_bias([1, 0, 1, 0], sensitive_features=["a", "a", "b", "b"], protected="a", rate=1)
    array([0, 0, 1, 1])
    """
    check_number("rate", rate, 0, 1)
    labels, is_protected = _read(y, sensitive_features, protected)
    favoured = _rows_with("favourable", favourable, labels, "y")
    if unfavourable is None:
        others = [label for label in labels.labels if label != favourable]
        if len(others) != 1:
            raise InputError(
                f"y has {len(others)} classes besides {favourable!r}: {others[:10]}. "
                "Name the one that replaces it with unfavourable=."
            )
        unfavourable = others[0]
    disfavoured = _rows_with("unfavourable", unfavourable, labels, "y")
    if unfavourable == favourable:
        raise InputError(f"favourable and unfavourable are both {favourable!r}. Name two classes.")

    changed = own_stream(random_state, "labels").random(len(favoured)) < rate
    # Copying labels from other rows keeps their type, whatever it is.
    source = np.arange(len(favoured))
    source[changed & is_protected & favoured] = disfavoured.argmax()
    source[changed & ~is_protected & disfavoured] = favoured.argmax()
    if isinstance(y, pd.Series):
        return y.take(source).set_axis(y.index)
    return pd.Series(vector(y, "y")).infer_objects().to_numpy()[source]


def selection_bias(
    y: Any,
    *,
    sensitive_features: Any,
    factor: float,
    protected: Hashable = 1,
    favourable: Hashable = 1,
    random_state: int | np.random.Generator | None = None,
) -> np.ndarray:
    """Choose rows so that protected people with the favourable label are under-represented.

    Parameters
    ----------
    y, sensitive_features : array-like
        Each row's class, and its group.
    factor : float
        At least 1; the paper's σ. Of the protected favourable rows, a random ``1 / factor`` is
        kept, to the nearest row. All other rows are kept.
    protected, favourable : label
        The group that the bias harms, and the class that people want.
    random_state : int or Generator, optional
        Makes the choice repeatable.

    Returns
    -------
    ndarray of bool
        True for the rows to keep, as :meth:`Dataset.take` accepts.

    Examples
    --------
    >>> keep = selection_bias([1] * 8 + [0, 1], sensitive_features=[1] * 9 + [0], factor=4)
    >>> int(keep[:8].sum()), keep[8:].tolist()
    (2, [True, True])
    """
    check_number("factor", factor, 1, np.inf)
    labels, is_protected = _read(y, sensitive_features, protected)
    thinned = is_protected & _rows_with("favourable", favourable, labels, "y")
    rows = own_stream(random_state, "selection").permutation(np.flatnonzero(thinned))
    keep = ~thinned
    keep[rows[: round(len(rows) / factor)]] = True
    return keep


def _read(y: Any, sensitive_features: Any, protected: Hashable) -> tuple[Coded, np.ndarray]:
    """Return the classes, and which rows are protected."""
    require_same_index({"y": y, "sensitive_features": sensitive_features})
    labels, groups = encode_classes(y, "y"), encode_groups(sensitive_features)
    require_same_length({"y": labels.codes, "sensitive_features": groups.codes})
    return labels, _rows_with("protected", protected, groups, "sensitive_features")


def _rows_with(name: str, label: Hashable, column: Coded, column_name: str) -> np.ndarray:
    if label not in column.labels:
        raise InputError(
            f"{name}={label!r} is not in {column_name}. Choose from {list(column.labels[:20])}."
        )
    return column.codes == column.labels.index(label)

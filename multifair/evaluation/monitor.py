"""After launch: are new rows still like those that the policy was fitted on?"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Floats
from multifair.core.errors import InputError
from multifair.core.labels import Label
from multifair.core.policy import policy_of
from multifair.evaluation.batches import BatchCounts, count_batch
from multifair.evaluation.changes import compare
from multifair.evaluation.drift import ALL, Drift
from multifair.evaluation.periods import period_names
from multifair.evaluation.windows import Windows

__all__ = ["BatchCounts", "Drift", "count_batch", "monitor", "monitor_counts"]


def monitor(
    policy: Any,
    predictions: Any,
    *,
    sensitive_features: Any,
    y_true: Any = None,
    sample_weight: Any = None,
    dates: Any = None,
    period: str = "month",
    alpha: float = 0.05,
) -> Drift:
    """Test whether new rows differ from those that a policy was fitted on.

    Parameters
    ----------
    policy : Policy or fitted adjuster
    predictions : array-like
        The black box's labels or scores, as at fit time; not the adjusted decisions.
    sensitive_features : array-like
        One column or several, as at fit time.
    y_true : array-like, optional
        The true classes, missing (None, NaN or empty) where they are not known.
    sample_weight : array-like, optional
    dates : array-like, optional
        Each row's date, to test each period as well as the whole.
    period : {"day", "week", "month", "quarter", "year"}, default "month"
    alpha : float, default 0.05
        The chance of any false alarm, over all the tests and periods of this call.

    Examples
    --------
    >>> from multifair import LabelAdjuster
    >>> y, group = [0, 1] * 200, ["a"] * 200 + ["b"] * 200
    >>> policy = LabelAdjuster().fit(y, y, sensitive_features=group).policy_
    >>> monitor(policy, y, sensitive_features=group).drifted
    False
    >>> result = monitor(policy, y[:200] + [0] * 200, sensitive_features=group)
    >>> result.drifted, set(result.moved["group"])
    (True, {'b'})
    """
    counts = count_batch(
        policy,
        predictions,
        sensitive_features=sensitive_features,
        y_true=y_true,
        sample_weight=sample_weight,
        dates=dates,
        period=period,
    )
    return monitor_counts(policy, counts, alpha=alpha)


def monitor_counts(policy: Any, counts: BatchCounts, *, alpha: float = 0.05) -> Drift:
    """`monitor`, from the sum of `count_batch` over any number of chunks.

    Examples
    --------
    >>> from multifair import LabelAdjuster
    >>> y, group = [0, 1] * 200, ["a"] * 200 + ["b"] * 200
    >>> policy = LabelAdjuster().fit(y, y, sensitive_features=group).policy_
    >>> first = count_batch(policy, y[:150], sensitive_features=group[:150])
    >>> second = count_batch(policy, y[150:], sensitive_features=group[150:])
    >>> monitor_counts(policy, first + second).n_rows
    400
    """
    policy = policy_of(policy)
    if not isinstance(counts, BatchCounts):
        raise InputError(f"counts must come from count_batch, not be a {type(counts).__name__}.")
    counts.require_policy(policy)
    if not isinstance(alpha, Real) or not 0 < float(alpha) <= 0.5:
        raise InputError(f"alpha must be above 0 and at most 0.5, such as 0.05, not {alpha!r}.")
    if not counts.sizes:
        raise InputError("There are no rows with a weight above 0.")
    periods = np.array(sorted(counts.sizes) if counts.period else [], dtype=np.int64)
    at_fit = Windows.at_fit(policy)
    windows = Windows.of(counts, periods).beside(at_fit)
    names = [ALL, *(period_names(periods, counts.period) if counts.period else [])]
    table = compare(policy, at_fit.beside(windows), windows)
    if len(periods) > 1:  # half of alpha goes to the whole, and half to the periods
        times = np.where(table["window"] > 0, 2 * len(periods), 2)
        table["p_value"] = np.minimum(table["p_value"] * times, 1)
    window_of = {number: window + 1 for window, number in enumerate(periods.tolist())}
    if counts.unseen:
        unseen = _unseen(counts, window_of)
        table = pd.concat([unseen, table], ignore_index=True) if len(table) else unseen
    table = table.sort_values("window", kind="stable", ignore_index=True)
    table["drifted"] = table["p_value"] <= alpha
    table.insert(0, "period", np.array(names, dtype=object)[table.pop("window")])
    return Drift(policy, table, float(alpha), counts, windows, names)


def _unseen(counts: BatchCounts, window_of: dict[int, int]) -> pd.DataFrame:
    """A label that the policy does not know needs no test: one row of it is drift."""
    weights = {0: sum(size[1] for size in counts.sizes.values())}
    weights |= {window: counts.sizes[number][1] for number, window in window_of.items()}
    found: dict[tuple[int, str, Label], Floats] = {}
    for (number, check, label), size in counts.unseen.items():
        for window in {0, window_of.get(number, 0)}:
            found[window, check, label] = found.get((window, check, label), 0) + size
    rows = []
    for (window, check, label), (n_rows, weight) in found.items():
        share, of_group = weight / weights[window], check == "unseen group"
        verb = "predict" if check == "unseen prediction" else "true"
        rate = "Pr(group)" if of_group else f"Pr({verb} {label!r})"
        figures = (0.0, share, share, np.nan, np.nan, round(n_rows), 0.0)
        rows.append((window, check, label if of_group else None, rate, *figures))
    columns = ["window", "check", "group", "rate", "at_fit", "now", "change", "low", "high"]
    table = pd.DataFrame(rows, columns=[*columns, "rows", "p_value"])
    table["group"] = pd.Series([row[2] for row in rows], dtype=object)
    return table.sort_values(["check", "rate", "group"], key=lambda column: column.map(str))

"""Could any rule on these features have a disparate impact? (Feldman et al. 2015)"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from multifair.core.arrays import Codes, Floats
from multifair.core.columns import split_columns
from multifair.core.display import Readable, Section
from multifair.core.draws import generator
from multifair.core.encoding import Coded
from multifair.core.errors import InputError
from multifair.core.folds import deal
from multifair.core.labels import label_array
from multifair.core.settings import fraction
from multifair.training.inputs import comparable, read_groups
from multifair.training.learners import (
    fresh,
    is_frozen,
    require_classifier,
    seeded,
    take,
    weight_keyword,
)

_Z = 1.645  # one-sided, 95%
_MOST_CATEGORIES = 100
_BINS = 250
_PAIRS_SHOWN = 10


def predictability(
    X: Any,
    *,
    sensitive_features: Any,
    selection_rate: float = 0.5,
    min_ratio: float = 0.8,
    estimator: Any = None,
    cv: Any = 5,
    random_state: Any = 0,
) -> "Predictability":
    """Measure how well the features reveal the group, and what that allows any rule to do.

    Parameters
    ----------
    X : array-like
        The features, without the group. The default models take text and missing values.
    sensitive_features : array-like
        One column, or several whose combinations are the groups.
    selection_rate : float, default 0.5
        The share of the least favoured group that gets the favourable decision; the paper's β.
        A pass covers the rules that select at least this share.
    min_ratio : float, default 0.8
        The lowest acceptable ratio between two groups' selection rates; the paper's τ.
    estimator : classifier, optional
        What guesses the group; it must take ``sample_weight``. By default, the better of
        logistic regression and gradient boosting.
    cv : int, splitter or iterable of splits, default 5
        If a person has several rows, pass splits that keep them together.
    random_state : int or Generator, default 0

    Examples
    --------
    >>> group = ["a", "b"] * 50
    >>> result = predictability([[g == "a"] for g in group], sensitive_features=group)
    >>> result.balanced_error, result.threshold, result.passed
    (0.0, 0.4375, False)
    """
    selection_rate = fraction(selection_rate, "selection_rate", above_zero=True)
    min_ratio = fraction(min_ratio, "min_ratio", above_zero=True)
    if estimator is not None:
        require_classifier(estimator)
    if is_frozen(estimator):
        raise InputError("estimator is frozen, but each fold must train it. Pass it unwrapped.")
    group, rng = comparable(read_groups(X, sensitive_features)), generator(random_state)
    splits = _splits(cv, X, group, rng)
    attempts = _default_attempts(_as_frame(X)) if estimator is None else [(estimator, X)]
    tested = np.bincount(group.codes[np.unique(np.concatenate([test for _, test in splits]))])
    first, second = np.triu_indices(len(group.labels), 1)
    errors, lows = [], []
    for model, features in attempts:
        mistaken = _mistaken(seeded(model, rng), features, group, splits)
        # Agresti and Coull's extra rows keep a few lucky guesses from looking certain.
        steady = (mistaken * tested[:, None] + 1) / (tested[:, None] + 2)
        variance = steady * (1 - steady) / (tested[:, None] + 2)
        error = np.minimum(mistaken + mistaken.T, 1)[first, second] / 2  # a coin toss gets ½
        errors.append(error)
        lows.append(np.maximum(error - _Z * np.sqrt(variance + variance.T)[first, second] / 2, 0))
    labels = label_array(group.labels)
    pairs = pd.DataFrame(
        {
            "group": labels[first],
            "other": labels[second],
            "balanced_error": np.min(errors, axis=0),
            "at_least": np.min(lows, axis=0),
        }
    )
    pairs = pairs.sort_values("balanced_error", kind="stable", ignore_index=True)
    return Predictability(pairs, selection_rate, min_ratio)


@dataclass(frozen=True, eq=False, repr=False)
class Predictability(Readable):
    """The result of `predictability`.

    Attributes
    ----------
    pairs : DataFrame
        For each pair of groups, the easiest first: the cross-validated ``balanced_error`` of
        telling them apart, and what it is ``at_least``, with 95% confidence.
    """

    pairs: pd.DataFrame
    selection_rate: float
    min_ratio: float

    @property
    def balanced_error(self) -> float:
        """For the two groups easiest to tell apart: 0 gives the group away, ½ is a coin toss."""
        return float(self.pairs["balanced_error"].iloc[0])

    @property
    def threshold(self) -> float:
        """A rule that breaks ``min_ratio`` would guess the group with a lower balanced error."""
        return 0.5 - self.selection_rate * (1 - self.min_ratio) / self.min_ratio / 2

    @property
    def ratio_bound(self) -> float:
        """The lowest ratio that any rule could have, if no model guesses better than ours."""
        highest_rate = min(self.selection_rate + 1 - 2 * self.balanced_error, 1)
        return self.selection_rate / highest_rate

    @property
    def passed(self) -> bool:
        """Whether every pair's error is above the threshold by more than sampling noise."""
        return bool(self.pairs["at_least"].min() >= self.threshold)

    def sections(self) -> list[Section]:
        if self.passed:
            verdict = (
                "Pass: these models found no way for such a rule to break that ratio. This is "
                "evidence, not proof: a better model might guess the group better. It says "
                "nothing of error rates, of the labels, or of rules that select fewer people."
            )
        elif self.balanced_error >= self.threshold:
            verdict = "No pass: the rows are too few to tell the error from the threshold."
        else:
            verdict = (
                "No pass: the features reveal enough of the group that a rule on them could break "
                "that ratio. It does not follow that yours does: audit its decisions."
            )
        return [
            f"The features give away the group with a balanced error of {self.balanced_error:.3f}, "
            f"where 0.5 is a coin toss. For every rule that selects at least "
            f"{self.selection_rate:.0%} of each group to have a ratio of {self.min_ratio:g} or "
            f"more, it must be at least {self.threshold:.3f}. This error allows a ratio as low as "
            f"{self.ratio_bound:.3f}.",
            verdict,
            self.pairs.head(_PAIRS_SHOWN).set_index(["group", "other"]),
        ]


def _splits(cv: Any, X: Any, group: Coded, rng: np.random.Generator) -> list[tuple[Codes, Codes]]:
    if isinstance(cv, Integral):
        sizes = np.bincount(group.codes)
        if not 2 <= int(cv) <= sizes.min():
            raise InputError(
                f"cv is {cv}, but must be from 2 to the size of the smallest group: "
                f"{group.labels[sizes.argmin()]!r} has {sizes.min()}. Merge rare groups."
            )
        cv = PredefinedSplit(deal(group.codes, int(cv), rng))
    splits = [(np.asarray(a), np.asarray(b)) for a, b in check_cv(cv).split(X, group.codes)]
    held_out = np.concatenate([test for _, test in splits] or [np.zeros(0, int)])
    for rows in [held_out, *(train for train, _ in splits)]:
        sizes = np.bincount(group.codes[rows], minlength=len(group.labels))
        if not sizes.all():
            raise InputError(
                f"cv leaves the group {group.labels[sizes.argmin()]!r} out of a training set or "
                "of all the test sets. Shuffle or stratify the splits."
            )
    return splits


def _as_frame(X: Any) -> pd.DataFrame:
    """Numbered columns of floats or text, which is all that the default models tell apart."""
    columns = split_columns(X.toarray() if sparse.issparse(X) else X, "X")
    frame = pd.DataFrame(dict(enumerate(pd.Series(column) for _, column in columns)))
    frame = frame.convert_dtypes()
    for position, column in frame.items():
        if column.dtype.kind in "biuf":
            frame[position] = column.to_numpy(float, na_value=np.nan)
        elif column.dtype.kind in "mM":
            frame[position] = column.rank()
        else:
            frame[position] = column.map(str).astype(object)
    if infinite := int(np.isinf(frame.select_dtypes(float)).sum(axis=None)):
        raise InputError(f"X has {infinite:,} infinite values. Clip them, or make them missing.")
    return frame.rename(columns=str)


def _default_attempts(frame: pd.DataFrame) -> list[tuple[Any, pd.DataFrame]]:
    """Each default model, with the features to give it."""
    numbers = make_pipeline(
        SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler()
    )
    text = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    encode = make_column_transformer(
        (numbers, make_column_selector(dtype_include=float)), remainder=text
    )
    # Boosting would bin the columns itself, but with weights that takes ten times the fit.
    binned = frame.copy()
    for name, column in frame.select_dtypes(float).items():
        if column.nunique() > _BINS:
            binned[name] = np.ceil(column.rank(pct=True) * _BINS)
    boosting = HistGradientBoostingClassifier(max_iter=50, max_leaf_nodes=15)
    return [
        (make_pipeline(encode, LogisticRegression(max_iter=1000)), frame),
        (make_pipeline(encode, boosting), binned),
    ]


def _mistaken(model: Any, X: Any, group: Coded, splits: list[tuple[Codes, Codes]]) -> Floats:
    """``[group, other]``: the share of a group's held-out rows that look more like the other."""
    n_groups = len(group.labels)
    mistakes, rows = np.zeros((n_groups, n_groups)), np.zeros((n_groups, 1))
    for train, test in splits:
        known, hidden = group.codes[train], group.codes[test]
        balance = len(train) / n_groups / np.bincount(known)[known]
        with config_context(enable_metadata_routing=False):
            fitted = fresh(model).fit(take(X, train), known, **{weight_keyword(model): balance})
        scores = _scores(fitted, take(X, test), n_groups)
        own = scores[np.arange(len(test)), hidden, None]
        np.add.at(mistakes, hidden, (scores > own) + (scores == own) / 2)
        np.add.at(rows, hidden, 1)
    return mistakes / rows


def _scores(model: Any, X: Any, n_groups: int) -> Floats:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if n_groups > 2 and hasattr(model, "decision_function"):
        return model.decision_function(X)
    return np.eye(n_groups)[model.predict(X)]

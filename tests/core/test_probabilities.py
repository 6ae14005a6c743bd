"""Columns of probabilities find their classes, or are refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import multifair as mf

CHANCES = np.array([[0.7, 0.2, 0.1], [0.0, 0.5, 0.5], [0.1, 0.1, 0.8]] * 2)


def audit(y_pred, classes=("a", "b", "c")):
    return mf.audit(y_true=[*classes] * 2, y_pred=y_pred, sensitive_features=[1, 1, 1, 2, 2, 2])


@pytest.mark.parametrize("classes", [("a", "b", "c"), (1, 2, 3), (10, 11, 12), (-1.0, 0.0, 1.0)])
@pytest.mark.parametrize("pattern", ["{}", "p_{}", "{}_prob", "P({})"])
def test_columns_in_another_order_are_matched_by_name(classes, pattern):
    frame = pd.DataFrame(CHANCES, columns=[pattern.format(label) for label in classes])
    for y_pred in (frame.iloc[:, [2, 0, 1]], pl.from_pandas(frame.iloc[:, [1, 2, 0]])):
        assert audit(y_pred, classes).accuracy == approx(2 / 3)


@pytest.mark.parametrize(
    "form", [np.float32, list, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, lambda p: p * 1.001]
)
@pytest.mark.parametrize("classes", [("a", "b", "c"), (1, 2, 3)])
def test_unnamed_columns_follow_the_sorted_classes(form, classes):
    assert audit(form(CHANCES), classes).accuracy == approx(2 / 3)


@pytest.mark.parametrize("pattern", ["{}", "p_{}"])
@pytest.mark.parametrize("classes", [("a", "b", "c"), (1, 2, 3)])
def test_a_named_column_may_be_a_class_that_no_row_has(classes, pattern):
    frame = pd.DataFrame(CHANCES, columns=[pattern.format(label) for label in classes])
    result = audit(frame, (*classes[1:], classes[2]))
    assert result.counts.classes == classes
    assert result.accuracy == approx(0.5)


@pytest.mark.parametrize(
    ("y_pred", "classes", "cause"),
    [
        (np.log(CHANCES + 0.01), "abc", "logits"),
        (CHANCES * 100, "abc", "summing to 1"),
        (np.where(CHANCES == 0, np.nan, CHANCES), "abc", "2 missing"),
        (CHANCES, "abb", "3 columns of probabilities, but there are 2 classes"),
        (pd.DataFrame(CHANCES), (1, 2, 2), "3 columns of probabilities"),
        (pd.DataFrame(CHANCES, columns=list("abd")), "abc", "do not name the classes"),
        (pd.DataFrame(CHANCES, columns=list("abb")), "abc", "do not name the classes"),
    ],
)
def test_what_is_not_a_table_of_these_classes_is_refused(y_pred, classes, cause):
    with pytest.raises(mf.InputError, match=cause):
        audit(y_pred, classes)

"""Parameters are checked against the data, and mean the same however they are given."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import multifair as mf
from multifair.core.losses import mean_loss


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"constraint": "equalized_odds"}, "Equalized odds is 'term_by_term'"),
        ({"tolerance": -0.1}, "tolerance must be"),
        ({"tolerance": 5}, "tolerance must be"),
        ({"tolerance": np.nan}, "tolerance must be"),
        ({"tolerance": "0.1"}, "tolerance must be"),
        ({"min_ratio": 0}, "min_ratio must be"),
        ({"min_ratio": 0.8, "tolerance": 0.1}, "not both"),
        ({"min_ratio": 0.8, "constraint": None}, "need a constraint"),
        ({"confidence": 95, "tolerance": 0.1}, "such as 0.95"),
        ({"confidence": 0.95}, "needs a tolerance"),
        ({"min_rate": [0.5, 0.5]}, "2 numbers"),
        ({"min_rate": {"top": 0.5}}, "'top', not among"),
        ({"only_classes": []}, "is empty"),
        ({"only_classes": ["low", "low"]}, "names a class twice"),
        ({"only_classes": "top"}, "'top', not among"),
        ({"loss": "mean"}, "'micro', 'macro'"),
        ({"loss": {"low": 1}}, "table of numbers"),
        ({"loss": np.ones((2, 2))}, "shape"),
        ({"loss": np.full((3, 3), np.nan)}, "9 missing"),
        ({"loss": pd.DataFrame(np.ones((3, 3)))}, "rows of loss"),
        ({"loss": pl.DataFrame(np.ones((3, 3)))}, "no row labels"),
        ({"shrink": "no"}, "True or False"),
        ({"random_state": -1}, "random_state must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_parameter_is_named(table, fit, parameters, cause):
    with pytest.raises(mf.InputError, match=cause):
        fit(table, **parameters)


@pytest.mark.parametrize("floors", [[0, 0, 0.7], {"mid": 0.7}, pd.Series({"mid": 0.7, "low": 0})])
def test_floors_reach_their_class(table, fit, audited, floors):
    detection = audited(table, fit(table, min_rate=floors)).by_group.detection_rate
    assert detection[:, "mid"].tolist() == approx([0.7, 0.7])


@pytest.mark.parametrize("classes", [(0, 1), (-1, 1), (False, True), ("no", "yes")], ids=str)
def test_opportunity_for_two_classes_is_the_positive_one_alone(from_confusions, audited, classes):
    frame = from_confusions({"a": [[9, 1], [2, 8]], "b": [[5, 5], [3, 7]]})
    frame[["y", "y_pred"]] = frame[["y", "y_pred"]].map(classes.__getitem__)
    result = audited(frame)
    assert result.gap("opportunity", classes[0]) == approx(0.4)
    if "yes" in classes:
        with pytest.raises(mf.InputError, match="only_classes"):
            result.gap("opportunity")
    else:
        assert result.gap("opportunity") == approx(0.1)


def test_each_loss_by_hand():
    counts = np.array([[[8.0, 2], [1, 1]], [[3, 1], [0, 0]]])
    assert mean_loss("micro", counts) == approx(4 / 16)
    assert mean_loss("macro", counts) == approx((0.2 + 0.5 + 0.25) / 3)
    assert mean_loss(np.array([[0, 1], [5, 0]]), counts) == approx(8 / 16)

"""Bad input is refused, by every way in, with a message that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import multifair as mf


@pytest.fixture(params=["fit", "audit"])
def refused(request, table):
    """The message for the table with some arguments replaced, in `fit`'s names."""

    def message(**changes):
        given = {"predictions": table.y_pred, "y": table.y, "sensitive_features": table.group}
        given |= changes
        with pytest.raises(mf.InputError) as caught:
            if request.param == "fit":
                mf.LabelAdjuster().fit(**given)
            else:
                mf.audit(y_pred=given.pop("predictions"), y_true=given.pop("y"), **given)
        return str(caught.value).replace("y_pred", "predictions").replace("y_true", "y")

    return message


WITH_GAPS = {
    "None": lambda v: [None, None, *v[2:]],
    "NaN": lambda v: [*v[2:], np.nan, float("nan")],
    "NA": lambda v: pd.Series([pd.NA, pd.NA, *v[2:]]).convert_dtypes(),
    "categorical": lambda v: pd.Categorical([None, None, *v[2:]]),
    "masked": lambda v: np.ma.array(v, mask=np.arange(len(v)) < 2),
    "polars": lambda v: pl.Series([None, None, *v[2:]]),
    "arrow": lambda v: pa.array([None, None, *v[2:]]),
    "dictionary": lambda v: pa.array([None, None, *v[2:]]).dictionary_encode(),
}


@pytest.mark.parametrize("form", WITH_GAPS)
@pytest.mark.parametrize("name", ["predictions", "y", "sensitive_features", "sample_weight"])
def test_missing_values_are_counted(refused, name, form):
    for values in ([1, 2], [1.5, 2.5], ["a", "b"])[: 2 if name == "sample_weight" else 3]:
        assert f"{name} has 2 missing" in refused(**{name: WITH_GAPS[form](values * 30)})


@pytest.mark.parametrize("form", WITH_GAPS)
@pytest.mark.parametrize("name", ["predictions", "sensitive_features", "ids"])
def test_missing_values_are_counted_when_deciding(table, fit, name, form):
    given = {"predictions": table.y_pred, "sensitive_features": table.group, "ids": table.index}
    given[name] = WITH_GAPS[form](given[name].tolist())
    with pytest.raises(mf.InputError, match=f"{name} has 2 missing"):
        fit(table).predict(**given)


@pytest.mark.parametrize("blank", ["", "  ", None, np.nan, pd.NaT])
def test_a_blank_part_of_a_group_is_missing(table, fit, refused, blank):
    assert "1 missing" in refused(sensitive_features=[("a", "b")] * 59 + [("a", blank)])
    with pytest.raises(mf.InputError, match="group has 1 missing"):
        fit(table).policy_.decide("low", blank)


@pytest.mark.parametrize(
    ("one", "other"),
    [(1, "1"), (1, "1.0"), ("High", "high"), ("a b", "a  b "), (True, "true"), ("\xe9", "e\u0301")],
)
def test_two_spellings_of_a_label_are_shown(refused, one, other):
    for message in (
        refused(y=[one, "x"] * 30, predictions=[other, "x"] * 30),
        refused(sensitive_features=[one, other] * 30),
        refused(sensitive_features=[(one, "x"), (other, "y")] * 30),
    ):
        assert repr(one) in message and repr(other) in message and "differ only" in message


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        (["low", "mid", "high"], [0, 1, 2]),
        (["low", "mid", "high"], ["low", "medium", "high"]),
        ([1, 2, 3], [0, 1, 2]),
        ([0, 1, 1], [-1, 1, 1]),
    ],
    ids=["codes", "renamed", "off by one", "signs"],
)
def test_predictions_under_other_names_are_refused(table, refused, true, predicted):
    names = ["low", "mid", "high"]
    message = refused(
        y=table.y.map(dict(zip(names, true, strict=True))),
        predictions=table.y_pred.map(dict(zip(names, predicted, strict=True))),
    )
    assert "must use the same names" in message


@pytest.mark.parametrize(
    "scores", [np.linspace(0, 1, 600), np.linspace(0, 1, 600).round(1), np.arange(600) // 60]
)
def test_a_score_given_as_labels_points_to_the_score_adjuster(refused, scores):
    y = np.arange(600) // 300
    assert "ScoreAdjuster" in refused(predictions=scores, y=y, sensitive_features=[1, 2] * 300)


def test_probabilities_given_as_labels_point_to_the_score_adjuster(table, fit):
    chances = np.full((60, 3), 1 / 3)
    with pytest.raises(mf.InputError, match="ScoreAdjuster"):
        mf.LabelAdjuster().fit(chances, table.y, sensitive_features=table.group)
    for scores in (chances, chances[:, 0]):
        with pytest.raises(mf.InputError, match="ScoreAdjuster"):
            fit(table).predict(scores, sensitive_features=table.group)


def test_unseen_labels_are_named_beside_the_known_ones(table, fit):
    policy = fit(table).policy_
    for prediction, group, message in [
        ("low", "C", "'C', not among the known groups: 'A', 'B'"),
        ("top", "A", "'top', not among the known classes: 'high', 'low', 'mid'"),
        ("low", "a", "Check the type, case and spaces"),
        ("low", ("A", "x"), "one for each column"),
    ]:
        with pytest.raises(mf.InputError, match=message):
            policy.predict([prediction], sensitive_features=[group])
        with pytest.raises(mf.InputError, match=message):
            policy.decide(prediction, group)


def test_indexes_in_another_order_are_refused(table, fit, refused):
    swapped = table.iloc[[*range(58), 59, 58]]
    for changes in (
        {"y": swapped.y},
        {"sensitive_features": swapped[["group"]]},
        {"sensitive_features": [table.group, swapped.group]},
        {"sensitive_features": {"a": table.group, "b": swapped.group}},
        {"sample_weight": pd.Series(1, swapped.index)},
    ):
        assert "row 58 is 59 against 58" in refused(**changes)
    with pytest.raises(mf.InputError, match="index of ids"):
        fit(table).predict(table.y_pred, sensitive_features=table.group, ids=swapped.y)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y": ["low", "mid"]}, "y has 2, sensitive_features has 60"),
        ({"sample_weight": [1]}, "sample_weight has 1 "),
        ({"sensitive_features": {"a": [1] * 60, "b": [1]}}, "column 2 has 1 "),
        ({"y": [], "predictions": [], "sensitive_features": []}, "no rows"),
        ({"sensitive_features": ["A"] * 60}, "only one group, 'A'"),
        ({"y": ["low"] * 60}, "only one class, 'low'"),
        ({"sample_weight": [-2] * 3 + [1] * 57}, "3 negative values, down to -2"),
        ({"sample_weight": [0] * 60}, "weight above zero"),
        ({"sample_weight": [np.inf] * 60}, "60 infinite"),
        ({"sample_weight": [1e-200] * 60}, "rescale"),
        ({"sample_weight": [1e200] * 60}, "rescale"),
        ({"sample_weight": ["heavy"] * 60}, "must hold numbers"),
        ({"sample_weight": pd.date_range("2020", periods=60)}, "real numbers"),
        ({"sensitive_features": None}, "sensitive_features is None"),
        ({"sensitive_features": "group"}, "not str"),
        ({"sensitive_features": {"A", "B"}}, "not set"),
        ({"sensitive_features": pd.DataFrame()}, "no columns"),
        ({"sensitive_features": [("a", "b"), ("a",)] * 30}, "unequal numbers"),
        ({"sensitive_features": [{"a": 1}] * 60}, "one plain value"),
        ({"sensitive_features": [1, np.inf] * 30}, "infinite"),
        ({"sensitive_features": range(60)}, "looks like an id"),
        ({"y": np.eye(3)[[0, 1, 2] * 20]}, "y must be one column"),
        ({"y": np.zeros((60, 2, 2))}, "shape (60, 2, 2)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_message_names_the_cause(refused, changes, cause):
    assert cause in refused(**changes)


@pytest.mark.parametrize(
    "groups",
    [np.arange(200_000), np.linspace(18, 90, 200_000), np.indices((400, 500)).reshape(2, -1).T],
    ids=["ids", "ages", "combinations"],
)
def test_too_many_groups_are_refused(refused, groups):
    y = np.arange(200_000) % 2
    assert "the limit is 500 groups" in refused(y=y, predictions=y, sensitive_features=groups)


def test_too_large_a_table_is_refused(refused):
    y, group = np.indices((100, 101)).reshape(2, -1)
    assert "groups × classes²" in refused(y=y, predictions=y, sensitive_features=group)

"""Every way of passing the same rows gives the same result."""

import datetime as dt
import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import multifair as mf

FORMS = {
    "list": list,
    "tuple": tuple,
    "numpy": np.array,
    "numpy objects": lambda v: np.array(v, dtype=object),
    "numpy column": lambda v: np.array(v)[:, None],
    "numpy strided": lambda v: np.repeat(v, 2)[::2],
    "numpy masked": np.ma.array,
    "numpy scalars": lambda v: list(np.array(v)),
    "list of rows": lambda v: [[each] for each in v],
    "pandas": pd.Series,
    "pandas nullable": lambda v: pd.Series(v).convert_dtypes(),
    "pandas arrow": lambda v: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(v))),
    "pandas index": pd.Index,
    "pandas frame": lambda v: pd.DataFrame({"x": v}),
    "categorical": lambda v: pd.Categorical(v, sorted(set(v), reverse=True), ordered=True),
    "polars": pl.Series,
    "polars objects": lambda v: pl.DataFrame([pl.Series("x", v, dtype=pl.Object)]),
    "polars frame": lambda v: pl.DataFrame({"x": v}),
    "arrow": pa.array,
    "arrow chunks": lambda v: pa.chunked_array([v[:7], v[7:]]),
    "arrow slice": lambda v: pa.array(v[-1:] + v)[1:],
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode(),
    "arrow dictionaries": lambda v: pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (v[:15], v[15:])]
    ),
    "arrow table": lambda v: pa.table({"x": v}),
}
TEXT_FORMS = {
    "numpy StringDType": lambda v: np.array(v, dtype=np.dtypes.StringDType()),
    "numpy bytes": lambda v: np.array(v, dtype="S"),
    "polars categorical": lambda v: pl.Series(v, dtype=pl.Categorical),
    "polars enum": lambda v: pl.Series(v, dtype=pl.Enum([*sorted(set(v)), "unused"])),
    "unused category": lambda v: pd.Categorical(v, ["unused", *sorted(set(v))]),
}


def decisions(form, frame):
    y, predicted, group = (form(frame[name].tolist()) for name in ("y", "y_pred", "group"))
    ids = form([f"p{n}" if isinstance(frame.y[0], str) else n for n in range(len(frame))])
    adjuster = mf.LabelAdjuster(random_state=0).fit(predicted, y, sensitive_features=group)
    assert mf.audit(y_true=y, y_pred=predicted, sensitive_features=group).gap() == approx(0.2)
    return adjuster.predict(predicted, sensitive_features=group, ids=ids).tolist()


@pytest.mark.parametrize("form", [*FORMS, *TEXT_FORMS])
def test_text_in_any_container(table, form):
    assert decisions({**FORMS, **TEXT_FORMS}[form], table) == decisions(list, table)


@pytest.mark.parametrize("form", FORMS)
def test_numbers_in_any_container(table, form):
    frame = table.map({"low": 2, "mid": 5, "high": 9, "A": 0.5, "B": -1.0}.get)
    assert decisions(FORMS[form], frame) == decisions(list, frame)


@pytest.mark.parametrize("form", FORMS)
def test_weights_in_any_container(table, audited, form):
    weights = [3.5 if right else 1.0 for right in table.y == table.y_pred]
    assert audited(table, sample_weight=FORMS[form](weights)).accuracy == approx(147 / 165)


@pytest.mark.parametrize(
    "classes",
    [(2, 5, 9), (-1, 1), (False, True), ("no", "yes"), (0.5, 1.5), (-1, 2**63 + 1), (1, "two")],
    ids=str,
)
def test_the_same_values_come_back(classes, tmp_path):
    y = [*classes] * 4
    groups = ["a"] * (len(y) // 2) + ["b"] * (len(y) // 2)
    mf.LabelAdjuster().fit(y, y, sensitive_features=groups).policy_.save(tmp_path / "p.json")
    policy = mf.load(tmp_path / "p.json")
    batch = policy.predict(y, sensitive_features=groups).tolist()
    for back in (batch, [policy.decide(label, "a") for label in y]):
        assert [(label, type(label)) for label in back] == [(label, type(label)) for label in y]


class Grade(enum.Enum):
    LOW = "low"


@pytest.mark.parametrize(
    ("fitted", "sent"),
    [
        (1, 1.0),
        (1.0, np.uint8(1)),
        (True, 1),
        (0.1, np.float32(0.1)),
        ("low", Grade.LOW),
        ("low", np.str_("low")),
        (dt.date(2020, 1, 2), np.datetime64("2020-01-02")),
        (pd.Timestamp("2020-01-02"), dt.date(2020, 1, 2)),
        (pd.Interval(18, 30), "(18, 30]"),
    ],
    ids=repr,
)
def test_equal_values_are_one_group(table, fit, fitted, sent):
    policy = fit(table.assign(group=[fitted] * 30 + [7] * 30)).policy_
    expected = fit(table).predict_proba(["low"], sensitive_features=["A"])
    for column in ([sent], np.array([sent]), pd.Series([sent])):
        assert policy.predict_proba(["low"], sensitive_features=column) == approx(expected)
    batch = policy.predict(["low"] * 20, sensitive_features=[fitted] * 20, ids=range(20))
    assert [policy.decide("low", sent, n) for n in range(20)] == list(batch)


@pytest.mark.parametrize("form", [*FORMS, *TEXT_FORMS])
def test_a_few_rows_in_any_container(table, fit, form):
    policy, held = fit(table).policy_, {**FORMS, **TEXT_FORMS}[form]
    chances = policy.predict_proba(held(["mid"] * 16), sensitive_features=held(["A"] * 16))
    assert chances == approx(policy.rule.table[[0] * 16, 2])


def test_whole_floats_predict_integer_classes(from_confusions, fit):
    frame = from_confusions({"a": [[9, 1], [2, 8]], "b": [[7, 3], [3, 7]]})
    classes = fit(frame.astype({"y_pred": float})).classes_
    assert (classes.tolist(), classes.dtype.kind) == ([0, 1], "i")


SEVERAL = {
    "frame": lambda f: f,
    "reordered frame": lambda f: f[["old", "sex"]],
    "other case": lambda f: f[["old", "sex"]].rename(columns=str.upper),
    "other names": lambda f: f.set_axis(["x", "y"], axis=1),
    "dict": lambda f: f[["old", "sex"]].to_dict("list"),
    "matrix": lambda f: f.to_numpy(),
    "tuples": lambda f: list(f.itertuples(index=False)),
    "lists": lambda f: f.to_numpy().tolist(),
    "series": lambda f: [f.old, f.sex],
    "series of tuples": lambda f: f.apply(tuple, axis=1),
    "multi-index": pd.MultiIndex.from_frame,
    "polars": lambda f: pl.from_pandas(f[["old", "sex"]]),
    "arrow": lambda f: pa.table(f[["old", "sex"]].to_dict("list")),
}


@pytest.fixture
def crossed(from_confusions):
    right = {(0, 0): 9, (0, 1): 8, (1, 0): 7, (1, 1): 6}
    frame = from_confusions({key: [[n, 10 - n], [10 - n, n]] for key, n in right.items()})
    groups = pd.DataFrame(frame.group.tolist(), columns=["sex", "old"])
    return mf.LabelAdjuster().fit(frame.y_pred, frame.y, sensitive_features=groups).policy_


@pytest.mark.parametrize("n_rows", [1, 2, 3])
@pytest.mark.parametrize("form", SEVERAL)
def test_intersections_in_any_container_and_any_small_batch(crossed, form, n_rows):
    groups = pd.DataFrame({"sex": [0, 0, 1], "old": [1, 1, 0]})[:n_rows]
    chances = crossed.predict_proba([1] * n_rows, sensitive_features=SEVERAL[form](groups))
    assert chances == approx(crossed.rule.table[[1, 1, 2][:n_rows], 1])


def test_a_list_of_arrays_is_read_by_its_length_and_refused_if_square(crossed):
    matrix = np.array([[0, 1], [0, 1], [1, 0]])
    for n_rows in (1, 3):
        for groups in (list(matrix[:n_rows]), list(matrix[:n_rows].T)):
            chances = crossed.predict_proba([1] * n_rows, sensitive_features=groups)
            assert chances == approx(crossed.rule.table[[1, 1, 2][:n_rows], 1])
    for n_rows, groups in [(2, list(matrix[:2].T)), (3, matrix.T.tolist())]:
        with pytest.raises(mf.InputError, match="rows or for columns"):
            crossed.predict([1] * n_rows, sensitive_features=groups)


def test_a_known_column_in_the_wrong_place_is_refused(crossed):
    with pytest.raises(mf.InputError, match="fitted on 'sex', 'old'"):
        crossed.predict([1], sensitive_features={"old": [0], "gender": [1]})
    with pytest.raises(mf.InputError, match="fitted on 'sex', 'old'"):
        crossed.decide(1, {"old": 0, "gender": 1})


@pytest.mark.parametrize(
    "group",
    [
        (0, 1),
        [0, 1],
        np.array([0, 1]),
        {"old": 1, "id": 5, "sex": 0},
        pd.Series({"OLD": 1, "Sex": 0}),
    ],
    ids=lambda group: type(group).__name__,
)
def test_one_person_of_an_intersection(crossed, group):
    batch = crossed.predict([1] * 99, sensitive_features=[(0, 1)] * 99, ids=range(99))
    assert [crossed.decide(1, group, n) for n in range(99)] == list(batch)

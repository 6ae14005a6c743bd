"""Names that rows carry decide which column is which, as a frame's do."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import multifair as mf

pytestmark = pytest.mark.filterwarnings("ignore::multifair.CollapseWarning")

FORMS = {
    "multi_index": pd.MultiIndex.from_frame,
    "records": lambda frame: frame.to_records(index=False),
    "named_tuples": lambda frame: list(frame.itertuples(index=False)),
}
rng = np.random.default_rng(0)
IDS = np.arange(600)
# Both columns hold 0 and 1, so taking one for the other would raise no error.
PEOPLE = pd.DataFrame(rng.integers(2, size=(600, 2)), columns=["rural", "old"])
SWAPPED = PEOPLE[["old", "rural"]]
Y = rng.integers(3, size=600)
ODDS = np.exp(rng.normal(size=(600, 3)) + np.eye(3)[Y] * (1 + 2 * PEOPLE[["rural"]].to_numpy()))
SCORES = pd.DataFrame(ODDS / ODDS.sum(axis=1, keepdims=True), columns=["p_0", "p_1", "p_2"])
LABELS = ODDS.argmax(axis=1)


def fit(people=PEOPLE, **settings):
    adjuster = mf.LabelAdjuster(random_state=0, **settings)
    return adjuster.fit(LABELS, Y, sensitive_features=people).policy_


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_sensitive_columns_are_matched_by_name(form):
    right = fit().predict(LABELS, sensitive_features=PEOPLE, ids=IDS)
    assert (fit().predict(LABELS, sensitive_features=SWAPPED.to_numpy(), ids=IDS) != right).any()
    assert (fit().predict(LABELS, sensitive_features=form(SWAPPED), ids=IDS) == right).all()
    assert (fit(form(PEOPLE)).predict(LABELS, sensitive_features=SWAPPED, ids=IDS) == right).all()


@pytest.mark.parametrize(
    "rows",
    [
        list(SWAPPED.itertuples()),
        SWAPPED.to_records(),
        SWAPPED.rename(columns=str.upper).assign(other=5).to_dict("records"),
    ],
    ids=["named_tuples", "records", "capitals_and_other_keys"],
)
def test_decide_takes_a_group_by_name(rows):
    policy = fit()
    one_by_one = [policy.decide(LABELS[at], rows[at], id=at) for at in IDS]
    assert one_by_one == policy.predict(LABELS, sensitive_features=PEOPLE, ids=IDS).tolist()


@pytest.mark.parametrize("form", ["records", "named_tuples"])
def test_scores_are_matched_by_name(form):
    rows, people = FORMS[form](SCORES[["p_2", "p_0", "p_1"]]), {"sensitive_features": PEOPLE.rural}
    policy = mf.ScoreAdjuster(None).fit(SCORES, Y, **people).policy_
    right = policy.predict(SCORES, ids=IDS, **people).tolist()
    assert policy.predict(rows, ids=IDS, **people).tolist() == right
    assert [policy.decide(rows[at], PEOPLE.rural[at], id=at) for at in range(40)] == right[:40]
    expected = mf.audit(y_true=Y, y_pred=SCORES, **people).accuracy
    assert mf.audit(y_true=Y, y_pred=rows, **people).accuracy == pytest.approx(expected)


def test_decide_refuses_one_score_that_is_named_for_the_other_class():
    y = np.where(Y == 2, "yes", "no")
    policy = mf.ScoreAdjuster().fit(SCORES.p_2, y, sensitive_features=PEOPLE.rural).policy_
    assert policy.decide({"p_yes": 0.9}, 0, id=1) == policy.decide(0.9, 0, id=1)
    for row in {"p_no": 0.1}, namedtuple("Row", "p_no")(0.1):
        with pytest.raises(mf.InputError, match="named as a score for 'no'"):
            policy.decide(row, 0)


def test_the_levels_of_costs_are_matched_by_name():
    index = pd.MultiIndex.from_product([[0, 1], [0, 1], [0, 1, 2]], names=["rural", "old", "true"])
    costs = np.arange(1, 5)[:, None, None] * (1.0 - np.eye(3))
    frame = pd.DataFrame(costs.reshape(-1, 3), index)
    assert (fit(loss=frame.swaplevel("rural", "old")).settings.loss == costs).all()
    for misplaced in frame.swaplevel("old", "true"), frame.loc[0, 0].T:
        with pytest.raises(mf.InputError, match="true class as the last level"):
            fit(loss=misplaced)


def test_arrow_scalars_are_their_values():
    policy = fit(PEOPLE.rural, only_classes=pa.array([2]))
    assert policy.settings.only_classes == (2,)
    assert policy.decide(*pa.array([2, 1, 17])) == policy.decide(2, 1, 17)
    with pytest.raises(mf.InputError, match="id has 1 missing"):
        policy.decide(2, 1, id=pa.scalar(None, pa.int64()))


@pytest.mark.parametrize("columns", [["p_2", "p_0", "p_1"], ["p_1", "p_0"]])
def test_unnamed_scores_are_refused_if_the_fit_had_them_in_another_order(columns):
    kept = len(columns) > Y
    scores = SCORES.loc[kept, columns].pipe(lambda frame: frame.div(frame.sum(axis=1), axis=0))
    people = {"sensitive_features": PEOPLE.rural[kept].to_numpy()}
    policy = mf.ScoreAdjuster(None).fit(scores, Y[kept], **people).policy_
    bare = scores.to_numpy()
    for call in [
        lambda: policy.predict(bare, **people),
        lambda: policy.predict_proba(pd.DataFrame(bare), **people),
        lambda: policy.decide(bare[0].tolist(), 0),
        lambda: mf.monitor(policy, bare, **people),
        lambda: policy.read_labelled(bare, Y[kept], **people),
    ]:
        with pytest.raises(mf.InputError, match="could be in the order of the fit"):
            call()
    first = policy.predict(scores, ids=scores.index, **people)[0]
    row, group = scores.iloc[0], people["sensitive_features"][0]
    assert policy.decide(row.to_dict(), group, id=row.name) == first
    if len(columns) == 2:
        assert policy.decide(row.p_1, group, id=row.name) == first

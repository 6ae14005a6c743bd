"""What ReductionClassifier and GroupBlindClassifier have in common."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import multifair as mf
from multifair.training import GroupBlindClassifier, ReductionClassifier


def people(rows, seed=0):
    """The second feature hints at the group, and the first is worse for group b."""
    rng = np.random.default_rng(seed)
    y, b = rng.integers(2, size=(2, rows))
    X = np.column_stack([y - 0.4 * b + rng.normal(0, 0.5, rows), b + rng.normal(0, 0.4, rows)])
    X[:, 0] += b * rng.normal(0, 0.8, rows)
    return X, np.array(["no", "yes"])[y], np.array(["a", "b"])[b]


X, Y, GROUP = people(400)


@pytest.fixture(scope="module", params=[ReductionClassifier, GroupBlindClassifier])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def model(kind):
    return kind(GaussianNB(), tolerance=0.02, random_state=0).fit(X, Y, sensitive_features=GROUP)


def test_draws_follow_the_probabilities(model):
    chances = model.predict_proba(X)[:, 1]
    row = X[[abs(chances - 0.5).argmin()]]
    chance = model.predict_proba(row)[0, 1]
    assert 0.05 < chance < 0.95
    many = row.repeat(20_000, axis=0)
    for options in {"random_state": 0}, {"ids": range(len(many))}:
        assert (model.predict(many, **options) == "yes").mean() == pytest.approx(chance, abs=0.015)
    assert len({model.predict(row)[0] for _ in range(300)}) == 2
    assert (model.predict(X)[chances == 1] == "yes").all()


def test_the_scorers_use_the_chances(model):
    found = mf.audit(y_true=Y, y_pred=model.predict_proba(X), sensitive_features=GROUP)
    for each in model, make_pipeline(model):
        assert mf.gap_scorer()(each, X, Y, sensitive_features=GROUP) == pytest.approx(-found.gap())


def test_an_id_keeps_its_decision(model):
    ids = np.arange(len(X))
    whole = model.predict(X, ids=ids)
    restored = pickle.loads(pickle.dumps(model))
    assert (restored.predict(X[::-1], ids=ids[::-1].astype(str))[::-1] == whole).all()
    assert [model.predict(X[[i]], ids=[i])[0] for i in range(50)] == whole[:50].tolist()
    again = clone(model).fit(X, Y, sensitive_features=GROUP)
    assert (again.predict(X, ids=ids) == whole).all()


def test_the_global_generator_is_left_alone(kind):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    model = kind(DecisionTreeClassifier(max_depth=2), "parity").fit(X, Y, sensitive_features=GROUP)
    model.predict(X)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_a_memorising_learner_is_fair_to_new_people(kind):
    train, (new, y, group) = people(3000, 1), people(40_000, 2)

    def outcome(cv):
        model = kind(DecisionTreeClassifier(), tolerance=0.01, cv=cv, random_state=0)
        chances = model.fit(*train[:2], sensitive_features=train[2]).predict_proba(new)
        found = mf.audit(y_true=y, y_pred=chances, sensitive_features=group)
        return found.gap("term_by_term"), model.accuracy_ - found.accuracy

    gap, optimism = outcome("auto")
    assert gap < 0.06 < 0.12 < outcome(None)[0]
    assert abs(optimism) < 0.03


def test_the_folds_own_models_decide(kind):
    """A small tree that is trained again can split elsewhere, and so have quite another gap."""
    new, y, group = people(40_000, 9)
    gaps = []
    for seed in range(5):
        train = people(4000, seed)
        model = kind(DecisionTreeClassifier(max_depth=3), "parity", cv=3, random_state=0)
        chances = model.fit(*train[:2], sensitive_features=train[2]).predict_proba(new)
        gaps.append(mf.audit(y_true=y, y_pred=chances, sensitive_features=group).gap("parity"))
        drawn = model.predict(new, ids=range(len(new))) == "yes"
        assert np.mean((drawn - chances[:, 1]) * chances[:, 1]) == pytest.approx(0, abs=0.004)
    assert max(gaps) < 0.035


@pytest.mark.parametrize(
    "form", [sparse.coo_array, pl.DataFrame, np.ndarray.tolist, np.asfortranarray]
)
def test_any_container_gives_the_same_model(kind, form):
    model = kind(DecisionTreeClassifier(max_depth=3), "parity", 0.01, cv=2, random_state=0)
    plain = clone(model).fit(X, Y, sensitive_features=GROUP).predict(X, random_state=0)
    features = sparse.csr_array(X) if form is sparse.coo_array else form(X)
    model.fit(form(X), Y, sensitive_features=GROUP)
    assert (model.predict(features, random_state=0) == plain).all()


def test_pipelines_get_frames_and_text(kind):
    words = np.array(["low", "mid", "top"])[np.digitize(X[:, 0], [0, 0.7])]
    y = np.where(X[:, 0] > 1.2, "surely", Y)
    frame = pd.DataFrame({"word": words, "hint": X[:, 1]}, index=np.arange(len(X))[::-1])
    encode = make_column_transformer((OneHotEncoder(), ["word"]), remainder="passthrough")
    texts = [f"{word} near{round(hint)}" for word, hint in frame.to_numpy()]
    for features, steps in (
        (frame, [encode, GaussianNB()]),
        (texts, [CountVectorizer(), MultinomialNB()]),
    ):
        model = kind(make_pipeline(*steps), "parity", 0.1, cv=None, loss="macro", random_state=0)
        chances = model.fit(features, y, sensitive_features=GROUP).predict_proba(features)
        found = mf.audit(y_true=y, y_pred=chances, sensitive_features=GROUP)
        assert found.gap("parity") <= 0.1 + 1e-6
        assert set(model.predict(features)) == {"no", "surely", "yes"}


def test_a_search_routes_the_groups(kind):
    with config_context(enable_metadata_routing=True):
        model = kind(make_pipeline(GaussianNB()), cv=None, random_state=0)
        search = GridSearchCV(model, {"tolerance": [0.0, 1.0]}, cv=2, error_score="raise")
        search.fit(X, Y, sensitive_features=GROUP)
    assert search.best_params_ == {"tolerance": 1.0}
    assert set(search.predict(X)) == {"no", "yes"}


def test_rows_of_weight_zero_leave_no_trace_in_given_folds(kind):
    person, keep = np.arange(len(X)) // 2, np.arange(len(X)) >= 100
    folds = list(GroupKFold(2).split(X, groups=person))
    padded = kind(GaussianNB(), cv=folds).fit(
        X, np.where(keep, Y, "never"), sensitive_features=GROUP, sample_weight=keep
    )
    folds = [tuple(part[part >= 100] - 100 for part in fold) for fold in folds]
    trimmed = kind(GaussianNB(), cv=folds).fit(X[keep], Y[keep], sensitive_features=GROUP[keep])
    assert padded.predict_proba(X) == pytest.approx(trimmed.predict_proba(X), abs=1e-6)


def test_only_classes_and_intersections(kind):
    groups = {"one": GROUP, "two": np.arange(len(X)) % 2}
    model = kind(GaussianNB(), "opportunity", only_classes="yes", cv=None)
    chances = model.fit(X, Y, sensitive_features=groups).predict_proba(X)[:, 1]
    rates = pd.DataFrame(groups).assign(p=chances)[Y == "yes"].groupby(["one", "two"]).p.mean()
    assert len(model.groups_) == 4
    assert np.ptp(rates) < 1e-6


def test_no_constraint_is_the_plain_classifier(kind):
    model = kind(LogisticRegression(), None, cv=None).fit(X, Y, sensitive_features=GROUP)
    if kind is ReductionClassifier:
        chance = LogisticRegression().fit(X, Y).predict_proba(X)[:, 1]
    else:
        joint = LogisticRegression().fit(X, np.char.add(GROUP, Y))
        chance = joint.predict_proba(X)[:, np.isin(joint.classes_, ["ayes", "byes"])].sum(axis=1)
    assert ((model.predict(X) == "yes") == (chance > 0.5)).all()
    assert model.weights_.tolist() == [1]


def test_collapse_is_warned_of(kind):
    with pytest.warns(mf.CollapseWarning, match="always decides 'yes'"):
        kind(GaussianNB(), loss=[[0, 1], [1e6, 0]]).fit(X, Y, sensitive_features=GROUP)


def test_an_empty_cell_is_warned_of(kind):
    group = np.where((Y == "no") & (np.arange(len(X)) < 60), "c", GROUP)
    with pytest.warns(mf.ThinDataWarning, match="group 'c' with true class 'yes'"):
        kind(GaussianNB(), tolerance=0.1).fit(X, Y, sensitive_features=group)


def test_a_search_cut_short_says_so_and_is_still_fair(kind):
    model = kind(GaussianNB(), tolerance=0.05, max_iter=2, cv=None)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        chances = model.fit(X, Y, sensitive_features=GROUP).predict_proba(X)
    assert mf.audit(y_true=Y, y_pred=chances, sensitive_features=GROUP).gap("term_by_term") < 0.0501


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"sensitive_features": None}, "sensitive_features is missing"),
        ({}, {"sensitive_features": ["a"] * 400}, "only one group"),
        ({}, {"X": X[1:]}, "X has 399"),
        ({}, {"y": X[:, 0]}, "continuous"),
        ({}, {"X": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "index"),
        ({}, {"sample_weight": np.zeros(400)}, "weight"),
        ({"constraint": "odds"}, {}, "constraint must be"),
        ({"max_iter": 0}, {}, "max_iter"),
        ({"cv": "prefit"}, {}, "cv must be"),
        ({"cv": ShuffleSplit(2, random_state=0)}, {}, "every row once"),
        ({"estimator": make_pipeline(LogisticRegression(class_weight={1: 5}))}, {}, "in loss"),
        ({"estimator": GaussianNB}, {}, "estimator must be a classifier"),
    ],
)
def test_bad_input(kind, parameters, arguments, message):
    model = kind(**{"estimator": GaussianNB()} | parameters)
    with pytest.raises(mf.InputError, match=message):
        model.fit(**{"X": X, "y": Y, "sensitive_features": GROUP} | arguments)
    assert not [name for name in vars(model) if name.endswith("_")]


def test_bad_input_when_deciding(model):
    with pytest.raises(mf.InputError, match="columns"):
        model.predict(X[:, :1])
    with pytest.raises(mf.InputError, match="ids has 3"):
        model.predict(X, ids=[1, 2, 3])
    with pytest.raises(mf.InputError, match="no rows"):
        model.predict_proba(X[:0])


def test_too_large_a_problem_is_refused(kind, monkeypatch):
    monkeypatch.setattr("multifair.training.sample.MAX_NUMBERS", 500)
    with pytest.raises(mf.InputError, match="400 rows"):
        kind(GaussianNB()).fit(X, Y, sensitive_features=GROUP)

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import multifair as mf
from multifair.training import QuantileRepair


def people(n=600, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    group, y = rng.choice(["a", "b"], n), rng.integers(classes, size=n)
    signal = np.where(group == "a", 2.0, 1.0)[:, None] * np.eye(3)[y]
    return signal + rng.normal(size=(n, 3)), y, group


X, y, group = people()


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def fitted(estimator=None, *arguments, **params):
    model = mf.FairClassifier(estimator or LogisticRegression(), *arguments)
    return model.fit(X, y, sensitive_features=group, **params)


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(X[:, 1] > X[:, 0]).astype(int)]


def test_the_adjuster_is_fitted_on_out_of_fold_scores_and_reads_the_full_model():
    model = fitted(None, mf.ScoreAdjuster(tolerance=0.02), KFold(4))
    scores = cross_val_predict(LogisticRegression(), X, y, cv=KFold(4), method="predict_proba")
    by_hand = mf.ScoreAdjuster(tolerance=0.02).fit(scores, y, sensitive_features=group)
    full = LogisticRegression().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        model.predict_proba(X, sensitive_features=group),
        by_hand.predict_proba(full, sensitive_features=group),
    )


def test_a_model_that_memorises_its_rows_does_not_pass_for_perfect():
    model = fitted(KNeighborsClassifier(1))
    new_X, new_y, new_group = people(4000, seed=1)
    truth = model.score(new_X, new_y, sensitive_features=new_group)
    assert model.outlook().accuracy == pytest.approx(truth, abs=0.05)


def test_a_model_that_changes_when_retrained_keeps_the_outlooks_word():
    new_X, new_y, new_group = people(30_000, seed=9)
    rows, shared = {"sensitive_features": new_group}, []
    for seed in range(6):
        train, tree = people(4000, seed=seed), DecisionTreeClassifier(max_depth=2, random_state=0)
        model = mf.FairClassifier(tree, mf.ScoreAdjuster(random_state=0))
        model.fit(*train[:2], sensitive_features=train[2])
        found = mf.audit(y_true=new_y, y_pred=model.predict_proba(new_X, **rows), **rows)
        assert found.gap() < model.outlook().gap_upper
        assert model.score(new_X, new_y, **rows) == pytest.approx(found.accuracy)
        shared += [model] * (len(model.estimators_) == 5)
    model, ids = shared[0], np.arange(len(new_y))
    drawn, chance = model.predict(new_X, **rows, ids=ids), model.predict_proba(new_X, **rows)[:, 1]
    assert np.mean((drawn - chance) * chance) == pytest.approx(0, abs=0.004)
    alone = model.predict(new_X[50:99], sensitive_features=new_group[50:99], ids=ids[50:99])
    assert (alone == drawn[50:99]).all()
    with pytest.raises(AttributeError, match="FrozenEstimator"):
        _ = model.estimator_


def test_with_one_split_the_model_that_was_measured_decides():
    model = fitted(None, None, [(range(300), range(300, 600))])
    chances = model.predict_proba(X[300:], sensitive_features=group[300:])
    assert mf.audit(y_true=y[300:], y_pred=chances, sensitive_features=group[300:]).gap() < 1e-6


def test_a_frozen_estimator_is_not_trained_again():
    trained = LogisticRegression().fit(*people(seed=2)[:2])
    before = trained.coef_.copy()
    model = fitted(FrozenEstimator(trained))
    np.testing.assert_array_equal(model.estimator_.coef_, before)
    chances = model.predict_proba(X, sensitive_features=group)
    assert mf.audit(y_true=y, y_pred=chances, sensitive_features=group).gap() < 1e-6


def test_a_frozen_estimator_may_know_a_class_that_the_rows_lack():
    trained = LogisticRegression().fit(*people(classes=3)[:2])
    with pytest.warns(mf.FairnessWarning):
        model = fitted(FrozenEstimator(trained))
    assert model.predict_proba(X, sensitive_features=group).shape == (len(y), 3)


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (LogisticRegression(), "thresholds"),
        (RidgeClassifier(), "thresholds"),
        (LabelsOnly(), "labels"),
    ],
)
def test_scores_are_used_where_there_are_any(estimator, kind):
    model = fitted(estimator)
    assert model.policy_.rule.kind == kind
    assert model.score(X, y, sensitive_features=group) > 0.7


@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier()])
@pytest.mark.parametrize("adjuster", [None, mf.LabelAdjuster()])
def test_three_classes_in_words(estimator, adjuster):
    features, codes, groups = people(classes=3)
    words = np.array(["low", "mid", "high"])[codes]
    model = mf.FairClassifier(estimator, adjuster).fit(features, words, sensitive_features=groups)
    assert model.classes_.tolist() == ["high", "low", "mid"]
    decisions = model.predict(features, sensitive_features=groups, random_state=0)
    assert (decisions == words).mean() > 0.55


@pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
def test_a_class_that_one_training_fold_lacks():
    rare = np.append(-1, y[1:])
    model = mf.FairClassifier(LogisticRegression()).fit(X, rare, sensitive_features=group)
    assert model.classes_.tolist() == [-1, 0, 1]
    assert model.score(X, rare, sensitive_features=group) > 0.7


def test_sparse_features_and_kernels():
    dense = fitted().score(X, y, sensitive_features=group)
    for estimator, features in [
        (LogisticRegression(), sparse.coo_array(X)),
        (SVC(kernel="precomputed"), X @ X.T),
    ]:
        model = mf.FairClassifier(estimator).fit(features, y, sensitive_features=group)
        assert model.score(features, y, sensitive_features=group) == pytest.approx(dense, abs=0.03)


def test_each_row_counts_once_and_only_if_it_was_held_out():
    repeated = fitted(None, None, RepeatedKFold(n_splits=2, n_repeats=3, random_state=0))
    assert repeated.policy_.counts.n_rows == 600
    assert fitted(None, None, TimeSeriesSplit(2)).policy_.counts.n_rows == 400


@pytest.mark.parametrize("routed", [False, True])
def test_groups_keep_a_persons_rows_together(routed):
    twice = [np.repeat(column, 2, axis=0) for column in (X, y, group, np.arange(len(y)))]
    model = mf.FairClassifier(KNeighborsClassifier(1), cv=GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=routed):
        model.fit(twice[0], twice[1], sensitive_features=twice[2], groups=twice[3])
    assert model.outlook().accuracy < 0.8


@pytest.mark.parametrize("routed", [False, True])
def test_weights_reach_the_estimator_and_the_adjuster(routed):
    weight = np.arange(len(y)) % 3 * (1.0 + y)
    with sklearn.config_context(enable_metadata_routing=routed):
        estimator = LogisticRegression()
        estimator = estimator.set_fit_request(sample_weight=True) if routed else estimator
        model = fitted(estimator, sample_weight=weight)
    np.testing.assert_allclose(model.estimator_.coef_, clone(estimator).fit(X, y, weight).coef_)
    assert model.policy_.counts.weight.sum() == weight.sum()


def test_an_estimator_that_takes_no_weights_is_reported():
    with pytest.warns(mf.FairnessWarning, match="only the adjuster is weighted"):
        fitted(KNeighborsClassifier(), sample_weight=np.ones(len(y)))


@pytest.mark.parametrize("adjuster", [mf.LabelAdjuster(), mf.ScoreAdjuster(random_state=1)])
def test_clone_and_pickle(adjuster):
    model = fitted(None, adjuster)
    assert not hasattr(adjuster, "policy_")
    with pytest.raises(NotFittedError):
        clone(model).predict(X, sensitive_features=group)
    rows = {"sensitive_features": group, "ids": np.arange(len(y))}
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict(X, **rows), model.predict(X, **rows))


def test_last_in_a_pipeline(routing):
    pipeline = make_pipeline(StandardScaler(), mf.FairClassifier(LogisticRegression()))
    pipeline.fit(X, y, sensitive_features=group)
    rows = {"sensitive_features": group, "ids": np.arange(len(y))}
    np.testing.assert_array_equal(pipeline.predict(X, **rows), pipeline.predict(X, **rows))
    assert pipeline.score(X, y, sensitive_features=group) > 0.7


def test_an_estimator_that_asks_for_the_groups_gets_them(routing):
    model = mf.FairClassifier(make_pipeline(QuantileRepair(), LogisticRegression()))
    for groups in group, {"g": group, "h": X[:, 2] > 0}:
        model.fit(X, y, sensitive_features=groups)
        assert model.score(X, y, sensitive_features=groups) > 0.7


@pytest.mark.parametrize(("dtype", "kind"), [("boolean", "b"), ("Int64", "i")])
def test_nullable_classes_come_back_as_they_were(dtype, kind):
    model = mf.FairClassifier(LogisticRegression())
    model.fit(X, pd.Series(y).astype(dtype), sensitive_features=group)
    assert model.predict(X, sensitive_features=group).dtype.kind == kind


def test_cross_validate_and_search_with_the_default_score(routing):
    model = mf.FairClassifier(LogisticRegression(), mf.ScoreAdjuster(), cv=2)
    result = cross_validate(model, X, y, cv=2, params={"sensitive_features": group})
    assert result["test_score"].min() > 0.7
    search = GridSearchCV(model, {"adjuster__tolerance": [0, 0.5]}, cv=2)
    assert search.fit(X, y, sensitive_features=group).best_params_ == {"adjuster__tolerance": 0.5}


@pytest.mark.parametrize("adjuster", [mf.LabelAdjuster(), mf.ScoreAdjuster()])
def test_adjusters_clone_pickle_and_route(adjuster, routing):
    outputs = (X[:, [1]] > X[:, [0]]) * 1 if not adjuster.uses_scores else X[:, [1]] - X[:, [0]]
    adjuster = clone(adjuster).set_params(tolerance=0.02)
    scoring = {"accuracy": mf.accuracy_scorer(), "gap": mf.gap_scorer()}
    result = cross_validate(
        make_pipeline(adjuster),
        outputs,
        y,
        scoring=scoring,
        params={"sensitive_features": group},
        return_estimator=True,
        return_train_score=True,
    )
    assert result["train_gap"] == pytest.approx(-0.02, abs=1e-6)
    assert result["test_accuracy"].mean() > 0.7
    first = result["estimator"][0]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(first)).predict_proba(outputs, sensitive_features=group),
        first.predict_proba(outputs, sensitive_features=group),
    )


def test_frames_keep_their_names_and_must_be_aligned():
    frame, groups = (
        pd.DataFrame(X, columns=list("uvw")),
        pd.DataFrame({"g": group, "h": X[:, 2] > 0}),
    )
    model = mf.FairClassifier(LogisticRegression()).fit(frame, y, sensitive_features=groups)
    assert model.feature_names_in_.tolist() == list("uvw")
    assert len(model.groups_) == 4
    with pytest.raises(mf.InputError, match="index"):
        model.predict(frame, sensitive_features=groups[::-1])
    with pytest.raises(mf.InputError, match="index"):
        model.fit(frame[::-1], y, sensitive_features=groups)
    with pytest.raises(mf.InputError, match="index of groups"):
        model.fit(frame, y, sensitive_features=groups, groups=frame.u[::-1])


@pytest.mark.parametrize(
    ("arguments", "params", "message"),
    [
        ((LabelsOnly(), mf.ScoreAdjuster()), {}, "predict_proba or decision_function"),
        ((None, "parity"), {}, "adjuster must be"),
        ((None, mf.ScoreAdjuster(tolerance=5)), {}, "tolerance"),
        ((None, None, "prefit"), {}, "FrozenEstimator"),
        ((None, None, 1), {}, "cv must be 2 or more"),
        ((None, None, [(range(600), range(300))]), {}, "does not train on"),
        ((), {"groups": np.arange(600)}, "GroupKFold"),
    ],
)
def test_bad_arguments(arguments, params, message):
    with pytest.raises(mf.InputError, match=message):
        fitted(*arguments, **params)


def test_missing_groups_name_the_scorers():
    with pytest.raises(mf.InputError, match="accuracy_scorer"):
        fitted().predict(X)

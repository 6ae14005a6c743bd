import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import multifair as mf

rng = np.random.default_rng(0)
group, y = rng.choice(["a", "b"], 900), rng.choice(["no", "yes"], 900)
X = rng.normal(size=(900, 2)) + ((y == "yes") * np.where(group == "a", 2.5, 0.8))[:, None]
BOTH = {"accuracy": mf.accuracy_scorer(), "gap": mf.gap_scorer()}


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def fair():
    return mf.FairClassifier(LogisticRegression(), mf.ScoreAdjuster(), cv=2)


@pytest.mark.parametrize("model", [fair(), make_pipeline(StandardScaler(), fair())])
def test_a_fair_model_is_scored_on_its_expected_decisions(model):
    model.fit(X, y, sensitive_features=group)
    rows = {"sensitive_features": group, "sample_weight": 1.0 + (X[:, 0] > 0)}
    truth = mf.audit(y_true=y, y_pred=model.predict_proba(X, sensitive_features=group), **rows)
    assert mf.accuracy_scorer()(model, X, y, **rows) == pytest.approx(truth.accuracy)
    scorer = pickle.loads(pickle.dumps(mf.gap_scorer("opportunity", only_classes="yes")))
    assert scorer(model, X, y, **rows) == pytest.approx(-truth.gap("opportunity", "yes"))


def test_a_plain_model_is_scored_on_its_labels_and_not_its_risks():
    model = LogisticRegression().fit(X, y)
    truth = mf.audit(y_true=y, y_pred=model.predict(X), sensitive_features=group)
    assert BOTH["accuracy"](model, X, y, sensitive_features=group) == truth.accuracy
    assert BOTH["gap"](model, X, y, sensitive_features=group) == -truth.gap()


def test_rows_of_one_group_and_class_still_have_an_accuracy():
    model, rows = fair().fit(X, y, sensitive_features=group), (group == "a") & (y == "yes")
    chances = model.predict_proba(X[rows], sensitive_features=group[rows])
    found = BOTH["accuracy"](model, X[rows], y[rows], sensitive_features=group[rows])
    assert found == pytest.approx(chances[:, 1].mean())


@pytest.mark.parametrize(("refit", "best"), [("gap", 0), ("accuracy", 1)])
def test_a_search_picks_by_either(refit, best):
    search = GridSearchCV(
        fair(), {"adjuster__tolerance": [0.1, 0, 1]}, scoring=BOTH, refit=refit, cv=2
    )
    search.fit(X, y, sensitive_features=group)
    assert search.best_params_ == {"adjuster__tolerance": best}


def test_a_search_inside_cross_validation():
    search = GridSearchCV(fair(), {"estimator__max_iter": [100]}, scoring=BOTH["accuracy"], cv=2)
    result = cross_validate(search, X, y, scoring=BOTH, cv=2, params={"sensitive_features": group})
    assert result["test_accuracy"].min() > 0.65


def test_mistakes_are_named():
    with pytest.raises(mf.InputError, match="constraint must be"):
        mf.gap_scorer("equalised")
    with pytest.raises(mf.InputError, match="enable_metadata_routing"):
        BOTH["gap"](LogisticRegression().fit(X, y), X, y)


def test_features_in_another_order_than_the_classes_are_refused():
    features, true = pd.DataFrame({"x": [0, 1, 0, 1]}), pd.Series([0, 1, 0, 1])
    model = LogisticRegression().fit(features, true)
    with pytest.raises(mf.InputError, match="index"):
        mf.accuracy_scorer()(model, features[::-1], true, sensitive_features=list("aabb"))

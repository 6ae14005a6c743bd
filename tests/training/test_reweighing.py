import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import multifair as mf
from multifair.training import Reweighing


class Recorder(DummyClassifier):
    def fit(self, X, y, sample_weight=None):
        self.weight_ = sample_weight
        return super().fit(X, y, sample_weight)


def test_the_weights_of_kamiran_and_calders_example():
    sex, hired = list("mmmmmfffff"), [1, 1, 1, 1, 0, 0, 0, 1, 0, 1]
    model = Reweighing().fit(np.eye(10), hired, sensitive_features=sex)
    assert model.weights_.loc["m"].tolist() == pytest.approx([2, 0.75])
    assert model.weights_.loc["f"].tolist() == pytest.approx([2 / 3, 1.5])


@given(st.integers(0, 1000), st.integers(2, 4), st.integers(2, 4))
def test_the_estimator_sees_independence_and_unchanged_margins(seed, n_groups, n_classes):
    rng = np.random.default_rng(seed)
    cells = np.arange(n_groups * n_classes).repeat(rng.integers(1, 9, n_groups * n_classes))
    (group, y), weight = np.divmod(cells, n_classes), rng.random(len(cells)) + 0.1
    model = Reweighing(Recorder()).fit(np.c_[y], y, sensitive_features=group, sample_weight=weight)
    seen = np.bincount(cells, model.estimator_.weight_)
    margins = np.outer(np.bincount(group, weight), np.bincount(y, weight))
    assert seen == pytest.approx(margins.ravel() / weight.sum())


def test_decisions_come_nearer_to_parity_through_a_pipeline():
    world = mf.datasets.make_wick(4000, random_state=0)
    X, seen = world.X_with_group, {"sensitive_features": world.group}
    y = mf.datasets.label_bias(world.y, rate=0.3, random_state=0, **seen)
    plain = make_pipeline(StandardScaler(), LogisticRegression())
    before, after = (
        mf.audit(y_true=world.y, y_pred=model.predict(X), **seen)
        for model in (plain.fit(X, y), Reweighing(plain).fit(X, y, **seen))
    )
    assert after.gap("parity") < before.gap("parity") / 2 and after.accuracy > before.accuracy


def test_it_offers_the_methods_of_its_estimator():
    assert hasattr(Reweighing(LinearSVC()), "decision_function")
    assert not hasattr(Reweighing(LinearSVC()), "predict_proba")


def test_an_empty_cell_is_reported():
    with pytest.warns(mf.ThinDataWarning, match="group 'b' with class 1"):
        model = Reweighing().fit(np.eye(4), [0, 1, 0, 0], sensitive_features=list("aabb"))
    assert np.isnan(model.weights_.loc["b", 1])


@pytest.mark.parametrize(
    ("estimator", "change", "message"),
    [
        (KNeighborsClassifier(), {}, "must take sample_weight"),
        (None, {"y": [0.1, 0.2, 0.3, 0.4]}, "continuous"),
        (None, {"y": [0, 1, None, 1]}, "y has 1 missing"),
        (None, {"y": pd.Series([0, 1, 0, 1], [3, 2, 1, 0])}, "index"),
        (None, {"sensitive_features": None}, "enable_metadata_routing"),
        (None, {"sensitive_features": list("aAbb")}, "differ only in"),
        (None, {"sample_weight": [1, -1, 1, 1]}, "negative"),
    ],
)
def test_bad_input(estimator, change, message):
    good = {"X": pd.DataFrame(np.eye(4)), "y": [0, 1, 0, 1], "sensitive_features": list("aabb")}
    with pytest.raises(mf.InputError, match=message):
        Reweighing(estimator).fit(**good | change)

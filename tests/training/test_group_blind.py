import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import multifair as mf
from multifair.training import GroupBlindClassifier

TRAIN, FIT, NEW = (
    mf.datasets.make_loans(rows, random_state=seed)
    for seed, rows in enumerate([3000, 3000, 30_000])
)
JOINT = TRAIN.group.astype(str) + " " + TRAIN.y.astype(str)


def fitted(estimator, *settings):
    model = GroupBlindClassifier(estimator, *settings, random_state=0)
    return model.fit(FIT.X, FIT.y, sensitive_features=FIT.group)


def test_a_frozen_model_is_not_trained_and_holds_on_new_people():
    joint = GaussianNB().fit(TRAIN.X, JOINT)
    means = joint.theta_.copy()
    model = fitted(FrozenEstimator(joint), "parity", 0.02)
    found = mf.audit(y_true=NEW.y, y_pred=model.predict_proba(NEW.X), sensitive_features=NEW.group)
    assert (joint.theta_ == means).all()
    assert found.gap("parity") < 0.06
    assert found.accuracy == pytest.approx(model.accuracy_, abs=0.02)
    assert found.accuracy > 0.6


def test_a_frozen_models_labels_may_have_any_names():
    shuffled = dict(zip(JOINT.unique(), np.random.default_rng(0).permutation(9), strict=True))
    one, other = (
        fitted(FrozenEstimator(GaussianNB().fit(TRAIN.X, labels)), "parity", 0.05)
        for labels in (JOINT, JOINT.map(shuffled))
    )
    assert one.predict_proba(FIT.X) == pytest.approx(other.predict_proba(FIT.X), abs=1e-6)


def test_a_frozen_model_of_the_class_alone_is_refused():
    with pytest.raises(mf.InputError, match="3 classes, but these rows have 9 combinations"):
        fitted(FrozenEstimator(GaussianNB().fit(TRAIN.X, TRAIN.y)))


def test_the_estimator_needs_probabilities_but_no_weights():
    with pytest.raises(mf.InputError, match="predict_proba"):
        fitted(LinearSVC())
    assert fitted(KNeighborsClassifier(20), "parity", 0.05).accuracy_ > 0.5


def test_a_fold_may_lack_a_rare_combination():
    group = FIT.group.astype(str).mask(np.arange(len(FIT)) == 0, "abroad")
    model = GroupBlindClassifier(KNeighborsClassifier(20), "parity", 1, random_state=0)
    assert model.fit(FIT.X, FIT.y, sensitive_features=group).costs_.shape[1:] == (10, 3)
    assert model.accuracy_ == pytest.approx(model.score(TRAIN.X, TRAIN.y), abs=0.04)

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

import multifair as mf
from multifair.training import ReductionClassifier

LOANS = mf.datasets.make_loans(900, random_state=0)
X, Y, GROUP = scale(LOANS.X), LOANS.y, LOANS.group


@pytest.mark.parametrize("constraint", ["term_by_term", "classwise", "opportunity", "parity"])
def test_an_inexact_learner_beats_mixing_the_plain_model_with_constants(constraint):
    def audited(decisions):
        return mf.audit(y_true=Y, y_pred=decisions, sensitive_features=GROUP)

    model = ReductionClassifier(RidgeClassifier(), constraint, 0.1, random_state=0)
    fair = audited(model.fit(X, Y, sensitive_features=GROUP).predict_proba(X))
    plain = audited(RidgeClassifier().fit(X, Y).predict(X))
    kept = 0.1 / plain.gap(constraint)
    assert kept < 1
    assert fair.gap(constraint) <= 0.1 + 1e-6
    assert fair.accuracy > kept * plain.accuracy + (1 - kept) * Y.value_counts().max() / len(Y)


def test_a_model_that_is_already_fair_enough_is_kept():
    model = ReductionClassifier(LogisticRegression(), tolerance=1).fit(
        X, Y, sensitive_features=GROUP
    )
    assert (model.predict(X) == LogisticRegression().fit(X, Y).predict(X)).all()
    assert model.n_iter_ <= 2


@pytest.mark.parametrize("rows", [90, 900])
@pytest.mark.parametrize(("depth", "memorises"), [(None, True), (1, False)])
def test_only_a_memorising_learner_is_cross_fitted(rows, depth, memorises):
    model = ReductionClassifier(DecisionTreeClassifier(max_depth=depth), None, random_state=0)
    noisy = X + np.random.default_rng(0).normal(0, 0.5, X.shape)
    model.fit(noisy[:rows], Y[:rows], sensitive_features=GROUP[:rows])
    assert model.cross_fitted_ is memorises


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KNeighborsClassifier(), "sample_weight.*GroupBlindClassifier"),
        (FrozenEstimator(RidgeClassifier().fit(X, Y)), "frozen.*GroupBlindClassifier"),
        (LinearRegression(), "must be a classifier"),
    ],
)
def test_unsuitable_estimators(estimator, message):
    with pytest.raises(mf.InputError, match=message):
        ReductionClassifier(estimator).fit(X, Y, sensitive_features=GROUP)


def test_adult_needs_few_fits(data_folder):
    adult = mf.datasets.load_adult().take(slice(15_000))
    model = ReductionClassifier(LogisticRegression(max_iter=500), tolerance=0.02, random_state=0)
    model.fit(scale(adult.X), adult.y, sensitive_features=adult.group)
    assert model.accuracy_ > 0.835
    assert model.n_iter_ <= 12
    assert len(model.estimators_) <= 3

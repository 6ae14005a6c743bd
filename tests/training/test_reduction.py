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


def hidden_group(rows, seed):
    """The group lowers one feature, and no other feature hints at it."""
    rng = np.random.default_rng(seed)
    group, features = rng.integers(2, size=rows), rng.normal(size=(rows, 8))
    features[:, 0] -= 0.8 * group
    return features, (1.5 * features[:, 0] + rng.logistic(size=rows) > 0) * 1, group


@pytest.mark.parametrize(("rows", "leaves"), [(3000, 8), (8000, 12)])
def test_a_learner_that_fits_noise_only_under_the_constraint_is_fair_to_new_people(rows, leaves):
    (features, y, group), new = hidden_group(rows, 0), hidden_group(50_000, 1)

    def outcome(cv):
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves)
        model = ReductionClassifier(tree, "parity", 0.01, cv=cv, random_state=0)
        chances = model.fit(features, y, sensitive_features=group).predict_proba(new[0])
        found = mf.audit(y_true=new[1], y_pred=chances, sensitive_features=new[2])
        return found.gap("parity"), model.accuracy_ - found.accuracy

    gap, optimism = outcome("auto")
    assert gap < 0.02 < 0.03 < outcome(None)[0]
    assert abs(optimism) < 0.02


def test_a_few_errors_that_only_new_people_suffer_are_noticed():
    rng = np.random.default_rng(0)
    features, group = rng.normal(size=(600, 3)), np.arange(600) % 2
    y = (features[:, 0] > 0) ^ (rng.random(600) < 0.02 * group)
    model = ReductionClassifier(DecisionTreeClassifier(), tolerance=0.1, random_state=0)
    assert model.fit(features, y, sensitive_features=group).cross_fitted_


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

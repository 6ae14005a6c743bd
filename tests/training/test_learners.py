"""What every method makes of the estimator that it is given."""

import pickle

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import multifair as mf
from multifair.training import GroupBlindClassifier, ReductionClassifier, Reweighing, predictability

pytestmark = pytest.mark.filterwarnings("ignore::multifair.CollapseWarning")
LOANS = mf.datasets.make_loans(300, random_state=0)
X, Y, GROUP = LOANS.X.to_numpy(float), np.unique(LOANS.y, return_inverse=True)[1], LOANS.group
FROZEN = FrozenEstimator(GaussianNB().fit(X, Y))


class Bare:
    """No ``get_params`` or tags; and, like XGBoost, it wants classes numbered without a gap."""

    def fit(self, X, y, sample_weight=None):
        assert len(set(y)) == max(y) + 1
        self.model = GaussianNB().fit(X, y, sample_weight)
        return self

    def predict(self, X):
        return self.model.predict(X)

    def predict_proba(self, X):
        return self.model.predict_proba(X)


def result(method, estimator, **options):
    if method is predictability:
        return predictability(X, sensitive_features=GROUP, estimator=estimator).balanced_error
    model = method(estimator, random_state=0, **options).fit(X, Y, sensitive_features=GROUP)
    return pickle.loads(pickle.dumps(model)).predict_proba(X)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (ReductionClassifier, {"constraint": "parity", "tolerance": 0.1}),
        (GroupBlindClassifier, {"constraint": "parity", "tolerance": 0.1}),
        (Reweighing, {}),
        (predictability, {}),
    ],
)
def test_a_learner_needs_no_base_class(method, options):
    learner = Bare()
    assert np.array_equal(
        result(method, learner, **options), result(method, GaussianNB(), **options)
    )
    assert not vars(learner)


def test_a_class_that_never_saves_anything_leaves_no_gap_in_the_labels():
    costs = [[0, 1, 1], [1, 1, 1], [1, 1, 0]]
    decided = result(ReductionClassifier, Bare(), constraint=None, loss=costs, cv=None).argmax(1)
    assert (decided == GaussianNB().fit(X[Y != 1], Y[Y != 1]).predict(X)).all()
    assert set(decided) == {0, 2}


@pytest.mark.parametrize(
    "method", [ReductionClassifier, GroupBlindClassifier, Reweighing, predictability]
)
@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (FROZEN, "frozen"),
        (make_pipeline(StandardScaler(), FROZEN), "frozen"),
        (LinearRegression(), "must be a classifier"),
        (StandardScaler(), "must be a classifier"),
        (GaussianNB, "must be a classifier"),
    ],
)
def test_an_estimator_that_would_not_learn_the_classes_is_refused(method, estimator, message):
    with pytest.raises(mf.InputError, match=message):
        result(method, estimator)


def test_a_splitter_that_needs_groups_says_how_to_pass_them():
    with pytest.raises(mf.InputError, match=r"GroupKFold.*groups=person"):
        result(ReductionClassifier, GaussianNB(), cv=GroupKFold(3))

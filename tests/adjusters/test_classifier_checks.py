"""scikit-learn's estimator checks. They pass no groups, so a subclass makes some up.

The adjusters have no constraint, since some checks expect the decisions to be the likeliest class.
"""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import multifair as mf


def alternating(X):
    rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
    return np.arange(rows) % 2


class WithGroups(mf.FairClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sensitive_features=alternating(X), sample_weight=sample_weight)

    def predict(self, X):
        return super().predict(X, sensitive_features=alternating(X), random_state=0)

    def predict_proba(self, X):
        return super().predict_proba(X, sensitive_features=alternating(X))

    def score(self, X, y):
        return super().score(X, y, sensitive_features=alternating(X))


CANNOT_APPLY = {
    "check_fit2d_1sample": "one row is one group, and that is the reason given for refusing it",
    "check_classifiers_one_label_sample_weights": "its weights also leave only one group",
}


@pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
@parametrize_with_checks(
    [
        WithGroups(LogisticRegression(), mf.LabelAdjuster(None), cv=2),
        WithGroups(LogisticRegression(), mf.ScoreAdjuster(None), cv=2),
    ],
    expected_failed_checks=lambda _: CANNOT_APPLY,
)
def test_estimator_check(estimator, check):
    check(estimator)

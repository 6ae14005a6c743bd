"""The training methods behave as scikit-learn estimators."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import multifair as mf
from multifair.training import (
    GroupBlindClassifier,
    ParityLogisticRegression,
    QuantileRepair,
    ReductionClassifier,
    Reweighing,
)


def groups_of(X):
    """The checks pass no groups. These follow a row's values, so survive shuffles and copies."""
    try:
        first = np.asarray(X.toarray() if sparse.issparse(X) else X)[:, 0].real.astype(float)
        return np.nan_to_num(first * 997).astype(int) % 2
    except (ValueError, TypeError, IndexError):
        return np.arange(len(X)) % 2


def two_groups_of(X):
    group = groups_of(X)
    return group if group.any() else np.arange(len(group)) % 2


class Grouped:
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sensitive_features=two_groups_of(X), sample_weight=sample_weight)


class GroupedReweighing(Grouped, Reweighing):
    pass


class GroupedParity(Grouped, ParityLogisticRegression):
    pass


class GroupedMixture(Grouped):
    def predict(self, X):
        """The checks compare one call with another, so the draws must repeat."""
        return super().predict(X, random_state=0)


class GroupedReduction(GroupedMixture, ReductionClassifier):
    pass


class GroupedBlind(GroupedMixture, GroupBlindClassifier):
    pass


class GroupedRepair(QuantileRepair):
    def fit(self, X, y=None, **_):
        return super().fit(X, sensitive_features=two_groups_of(X))

    def transform(self, X, **_):
        return super().transform(X, sensitive_features=0 * groups_of(X))


def differences(estimator):
    reasons = {"check_supervised_y_2d": "a one-column y is taken without a warning"}
    return {} if isinstance(estimator, GroupedRepair) else reasons


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        GroupedReweighing(),
        GroupedParity(eta=1),
        GroupedRepair(),
        # One member each, since some checks expect the decisions to be the likeliest class.
        GroupedReduction(LogisticRegression(), None),
        GroupedBlind(LogisticRegression(), None, cv=None),
    ],
    expected_failed_checks=differences,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def loans():
    with config_context(enable_metadata_routing=True):
        yield mf.datasets.make_loans(300, random_state=0)


@pytest.mark.parametrize("model", [Reweighing(), ParityLogisticRegression()])
def test_a_search_over_a_pipeline_routes_the_groups(loans, model):
    seen = {"sensitive_features": loans.group, "sample_weight": 1 + np.arange(len(loans)) % 3}
    pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model)
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True]}, cv=2, error_score="raise")
    search.fit(loans.X, loans.y, **seen)
    scaled = StandardScaler().fit_transform(loans.X)
    by_hand = clone(model).fit(scaled, loans.y, **seen)
    assert search.predict_proba(loans.X) == pytest.approx(by_hand.predict_proba(scaled))
    assert search.best_score_ > 0.5


def test_reweighing_weights_a_pipeline_that_did_not_ask(loans):
    model = Reweighing(make_pipeline(StandardScaler(), LogisticRegression()))
    seen = {"sensitive_features": loans.group}
    assert cross_val_score(model, loans.X, loans.y, cv=2, params=seen).min() > 0.5


def test_repair_gets_the_groups_at_fit_and_at_predict(loans):
    seen, columns = {"sensitive_features": loans.group}, ["income", "debt_ratio"]
    repair = make_column_transformer((QuantileRepair(), columns))
    pipeline = make_pipeline(repair, LogisticRegression()).fit(loans.X, loans.y, **seen)
    repaired = QuantileRepair().fit_transform(loans.X[columns], **seen)
    expected = LogisticRegression().fit(repaired, loans.y).predict(repaired)
    assert (pipeline.predict(loans.X, **seen) == expected).all()
    with pytest.raises(mf.InputError, match="sensitive_features is missing"):
        pipeline.predict(loans.X)

"""Labels, groups and frames, as the methods that change the data or the loss read them."""

import numpy as np
import pandas as pd
import pytest

import multifair as mf
from multifair.training import ParityLogisticRegression, QuantileRepair, Reweighing

X = np.random.default_rng(0).normal(size=(60, 2)) * [1, 100]
Y, GROUP = (X[:, 0] > 0).astype(int), np.arange(60) % 2


@pytest.mark.parametrize("kind", [Reweighing, ParityLogisticRegression, QuantileRepair])
def test_an_id_is_no_group(kind):
    with pytest.raises(mf.InputError, match=r"60 groups in 60 rows.*an id"):
        kind().fit(X, Y, sensitive_features=range(60))


@pytest.mark.parametrize("kind", [Reweighing, ParityLogisticRegression])
def test_two_groups_need_weight(kind):
    with pytest.raises(mf.InputError, match="Only one group"):
        kind().fit(X, Y, sensitive_features=GROUP, sample_weight=GROUP)


@pytest.mark.parametrize("kind", [Reweighing, ParityLogisticRegression])
def test_a_score_does_not_match_shuffled_rows_by_position(kind):
    model = kind().fit(X, Y, sensitive_features=GROUP)
    with pytest.raises(mf.InputError, match="index of y differs"):
        model.score(pd.DataFrame(X), pd.Series(Y)[::-1])


@pytest.mark.parametrize("dtype", ["Int64", object])
def test_reweighing_gives_whole_numbers_back(dtype):
    decided = Reweighing().fit(X, pd.Series(Y, dtype=dtype), sensitive_features=GROUP).predict(X)
    assert decided.dtype.kind == "i"
    assert (decided == Reweighing().fit(X, Y, sensitive_features=GROUP).predict(X)).all()


def test_unlabelled_rows_do_not_count_as_errors():
    partly = np.where(np.arange(60) < 30, Y, -1)
    model = ParityLogisticRegression().fit(X, partly, sensitive_features=GROUP)
    assert model.score(X, partly) == (model.predict(X) == Y)[:30].mean()
    with pytest.raises(mf.InputError, match="no labelled row"):
        model.score(X[30:], partly[30:])
    signs = ParityLogisticRegression().fit(X, 2 * Y - 1, sensitive_features=GROUP)
    assert signs.score(X, 2 * Y - 1) == (signs.predict(X) == 2 * Y - 1).mean()


def test_repair_keeps_a_polars_frame():
    frame = pytest.importorskip("polars").DataFrame(X, schema=["age", "pay"])
    repaired = QuantileRepair().fit_transform(frame, sensitive_features=GROUP)
    assert repaired.columns == ["age", "pay"]
    assert (
        repaired.to_numpy() == QuantileRepair().fit_transform(X, sensitive_features=GROUP)
    ).all()


def test_repair_refuses_numbered_columns_in_another_order():
    repair = QuantileRepair().fit(pd.DataFrame(X), sensitive_features=GROUP)
    with pytest.raises(mf.InputError, match="same order"):
        repair.transform(pd.DataFrame(X)[[1, 0]], sensitive_features=GROUP)

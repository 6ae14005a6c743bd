"""The optima on real tables. label_optima.csv holds those that an independent solver found."""

from functools import cache
from pathlib import Path

import highspy
import numpy as np
import pandas as pd
import pytest

import multifair as mf

OPTIMA = pd.read_csv(Path(__file__).with_name("label_optima.csv"))
pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


@pytest.fixture(scope="module")
def real(predictions):
    return cache(predictions)


def loss_of(result, loss):
    return 1 - (result.accuracy if loss == "micro" else result.by_group.detection_rate.mean())


@pytest.mark.parametrize("name", OPTIMA.table.unique())
def test_the_optima_are_met_and_the_constraints_hold(name, real, fit, audited):
    rows = real(name)
    before = audited(rows)
    for case in OPTIMA[OPTIMA.table == name].itertuples():
        adjuster = fit(rows, constraint=case.constraint, tolerance=case.tolerance, loss=case.loss)
        after = audited(rows, adjuster)
        assert before.gap(case.constraint) == pytest.approx(case.gap_before, abs=6e-5)
        assert loss_of(after, case.loss) == pytest.approx(case.optimal_loss, abs=1e-5), case
        assert after.gap(case.constraint) <= case.tolerance + 1e-6, case


@pytest.mark.parametrize(
    ("name", "terms", "accuracy_before", "accuracy_after", "mean_gap"),
    [
        ("bar", 18, 0.8811, 0.8767, 0.1115),
        ("parkinsons", 18, 0.9266, 0.9068, 0.0377),
        ("cannabis", 18, 0.7390, 0.7073, 0.0692),
        ("obesity", 50, 0.7826, 0.7291, 0.0456),
    ],
)
def test_the_papers_in_sample_table(
    name, terms, accuracy_before, accuracy_after, mean_gap, real, fit, audited
):
    adjuster = fit(real(name), loss="macro")
    before, after = audited(real(name)), audited(real(name), adjuster)
    assert adjuster.policy_.rule.table.size == terms
    found = before.accuracy, after.accuracy, before.mean_gap(), after.mean_gap()
    assert found == pytest.approx((accuracy_before, accuracy_after, mean_gap, 0), abs=1e-4)


def test_passing_everybody_is_called_a_collapse(real, fit):
    with pytest.warns(mf.CollapseWarning, match="ignores the model.*loss='macro'"):
        adjuster = fit(real("bar"))
    assert mf.verdict(adjuster).kind == "collapsed"


def test_a_lost_class_is_named(table, fit):
    costs = pd.DataFrame(1 - np.eye(3), ["low", "mid", "high"], ["low", "mid", "high"])
    costs["mid"] += 5
    with pytest.warns(mf.CollapseWarning, match="stops deciding 'mid'"):
        fit(table, loss=costs)


def test_the_lp_file_has_the_policys_loss_as_its_optimum(table, fit, tmp_path):
    table["group"] = table.group.replace({"A": "one\nMinimize", "B": "x <= 1"})
    fit(table, tolerance=0.1).write_lp(tmp_path / "program.lp")
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(tmp_path / "program.lp"))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(0.35)


def test_a_failed_first_chunk_leaves_nothing_behind(table):
    adjuster = mf.LabelAdjuster(random_state=-1)
    with pytest.raises(mf.InputError, match="random_state"):
        adjuster.partial_fit(table.y_pred, table.y, sensitive_features=table.group)
    assert not hasattr(adjuster, "counts_")

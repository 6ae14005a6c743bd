import numpy as np
import pandas as pd
import pytest

import multifair as mf

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


@pytest.mark.parametrize(
    ("copies", "parameters", "kind"),
    [
        (100, {}, "helps"),
        (1, {}, "noise"),
        (100, {"tolerance": 0.3}, "unchanged"),
        (100, {"tolerance": 0.19}, "no_help"),
        (1, {"constraint": None, "loss": (1 - np.eye(3)) * [[1], [1], [4]]}, "no_help"),
        (100, {"loss": (1 - np.eye(3)) * [[1], [1], [10]]}, "collapsed"),
    ],
)
def test_each_kind(copies, parameters, kind, table, fit):
    assert mf.verdict(fit(pd.concat([table] * copies), **parameters)).kind == kind


def test_a_small_table_is_not_said_to_be_fair(predictions, fit):
    verdict = mf.verdict(fit(predictions("cannabis"), random_state=0))
    assert verdict.kind == "noise"
    assert "On new people expect 0.10" in repr(verdict)


def test_numeric_labels_print_plainly(table, fit):
    numbered = table.replace({"low": 0, "mid": 1, "high": 2}).astype({"y": int, "y_pred": int})
    assert "np." not in repr(mf.verdict(fit(numbered)))


def test_an_unfitted_adjuster_is_refused():
    with pytest.raises(mf.InputError, match="Fit it first"):
        mf.verdict(mf.LabelAdjuster())


def test_an_estimator_without_a_policy_is_not_told_to_fit():
    with pytest.raises(mf.InputError, match="not Reweighing"):
        mf.verdict(mf.training.Reweighing())


def test_a_tiny_groups_noise_is_not_counted_as_gap_removed(from_confusions, fit):
    # The true gap is .06, and c is like a. Correcting c's luck leaves about as much.
    a, b, c = [[4000, 1000], [1000, 4000]], [[3700, 1300], [1300, 3700]], [[18, 2], [4, 16]]
    verdict = mf.verdict(fit(from_confusions({"a": a, "b": b, "c": c})))
    assert verdict.gap_after < 0.9 * verdict.gap_before
    assert verdict.kind == "no_help"
    assert "group 'c'" in verdict.advice


def test_an_overstated_cut_is_qualified(table, fit):
    assert "may be nearer" in mf.verdict(fit(pd.concat([table] * 15))).advice
    assert not mf.verdict(fit(pd.concat([table] * 300))).advice


def test_a_cut_that_may_not_come_is_qualified(from_confusions, fit):
    a, b = np.array([[170, 30], [30, 170]]), np.array([[148, 52], [52, 148]])
    few, many = (mf.verdict(fit(from_confusions({"a": n * a, "b": n * b}))) for n in (1, 20))
    assert few.kind == many.kind == "helps"
    assert "could still end up no smaller" in few.advice
    assert "no smaller" not in many.advice


def test_a_ratio_is_judged_as_a_ratio(from_confusions, fit):
    shares = {"a": [5000, 4900, 100], "b": [4300, 5400, 300]}
    rows = from_confusions({group: np.diag(sizes) for group, sizes in shares.items()})
    adjuster = fit(rows, constraint="parity", min_ratio=0.8, loss=1 - np.diag([2, 1, 3]))
    verdict = mf.verdict(adjuster)
    assert "helps: it lifts the lowest ratio from 0.33" in verdict.headline
    assert adjuster.outlook().ratio == pytest.approx(0.8, abs=0.03)
    assert "Set confidence" in " ".join(verdict.details)


def test_what_shrink_gives_up_is_said(from_confusions, fit):
    alike, small = [[800, 200], [200, 800]], [[22, 18], [18, 22]]
    rows = from_confusions(dict.fromkeys("abcdef", alike) | {"z": small})
    verdict = mf.verdict(fit(rows, shrink=True, min_rate=0.7))
    assert "shrink pools it away" in verdict.advice
    assert "miss it by up to 0.150" in " ".join(verdict.details)


def test_thin_cells_do_not_drag_the_accuracy_of_an_unchanged_model(from_confusions, fit):
    confusion = 10 * np.eye(10, dtype=int) + np.roll(np.eye(10, dtype=int), 1, axis=1)
    outlook = fit(from_confusions(dict.fromkeys("abcdef", confusion)), constraint=None).outlook()
    assert outlook.accuracy == pytest.approx(10 / 11, abs=0.005)
    assert outlook.loss == pytest.approx(1 - outlook.accuracy)
    assert outlook.chance_within == 1


def test_a_gap_that_cannot_be_measured_is_called_unknown(from_confusions, fit):
    adjuster = fit(from_confusions({"a": [[8, 2], [0, 0]], "b": [[0, 0], [2, 8]]}))
    for text in repr(mf.verdict(adjuster)), repr(adjuster.outlook()):
        assert "unknown" in text
        assert "nan" not in text

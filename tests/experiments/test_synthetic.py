import pandas as pd
import pytest


def test_one_run_for_three_groups_is_near_the_published_effects(experiment):
    out = experiment("synthetic", "--groups", 3, "--seeds", 1, "--jobs", 1)
    ours = pd.read_csv(out / "synthetic.csv")
    assert list(ours) == ["groups", "level", "accuracy", "tdr"]
    assert {"two_strong_minorities", "two_rare", "medium_one", "high_one"} < set(ours.level)
    both = ours.merge(pd.read_csv(out / "synthetic_published.csv"))
    assert len(both) == 16
    for name in "accuracy", "tdr":
        assert both[name].tolist() == pytest.approx(both[f"published_{name}"].tolist(), abs=0.07)

    # The design is balanced, so a least-squares effect is a difference of two means.
    trials = pd.read_csv(out / "synthetic_trials.csv")
    assert len(trials) == 5 * 3 * 6 * 4 * 2
    by_bias = trials.groupby("bias").accuracy.mean()
    effect = ours.set_index("level").accuracy["high_one"]
    assert effect == pytest.approx(by_bias["high_one"] - by_bias["low_one"], abs=1e-5)

    collapsed = pd.read_csv(out / "synthetic_collapse.csv", index_col="level")
    assert collapsed.collapsed_micro["two_rare"] > 0.5 > collapsed.collapsed_macro["two_rare"]
    assert collapsed.collapsed_micro["balanced"] < 0.05
    assert (out / "synthetic.png").stat().st_size


def test_a_tolerance_that_allows_any_gap_costs_no_accuracy(experiment):
    out = experiment("synthetic", "--groups", 2, "--tolerance", 1, "--seeds", 1, "--jobs", 1)
    trials = pd.read_csv(out / "synthetic_trials.csv")
    assert trials.query("loss == 'micro'").accuracy.min() > -1e-9

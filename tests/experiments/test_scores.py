import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("table", "seeds"), [("acs_income5", 1), ("parkinsons", 3), ("cannabis", 10)]
)
def test_scores_halve_the_price_of_fairness(experiment, data_folder, table, seeds):
    out = experiment("scores", "--tables", table, "--worlds", "--seeds", seeds, "--jobs", 1)
    labels, scores = (row for _, row in pd.read_csv(out / "scores_held_out.csv").iterrows())
    assert scores.given_up <= labels.given_up / 2
    assert scores.gap <= labels.gap + 0.02
    assert scores.by_chance < labels.by_chance


def test_the_outlook_and_the_promise_hold_where_the_truth_is_known(experiment):
    options = "--worlds", "small", "--constraints", "term_by_term", "--seeds", 20, "--jobs", 1
    result = pd.read_csv(experiment("scores", "--tables", *options) / "scores_by_world.csv").iloc[0]
    assert 0.8 <= result.gap_ratio <= 1.2
    # At a true 95%, twenty trials fail more than three times once in sixty runs.
    assert min(result.bound_holds, result.promise_holds) >= 17 / 20
    assert result.accuracy_error < 0.01


def test_a_missing_table_is_named(experiment, tmp_path, capsys):
    with pytest.raises(SystemExit):
        experiment("scores", "--data", tmp_path, "--jobs", 1)
    assert "no predictions/acs_income5.csv" in capsys.readouterr().err


def test_a_held_out_gap_overstates_the_true_one(experiment, data_folder):
    options = "--tables", "obesity", "--worlds", "--resample", "--seeds", 4, "--jobs", 1
    result = pd.read_csv(experiment("scores", *options) / "scores_held_out.csv")
    assert (result.true_gap.between(0.01, result.gap)).all()

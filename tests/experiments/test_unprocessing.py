import pandas as pd


def test_the_study_runs_every_treatment(experiment, data_folder):
    out = experiment(
        "unprocessing", "--tasks", "compas", "--models", "logistic", "--seeds", 1, "--jobs", 1
    )
    trials = pd.read_csv(out / "unprocessing_trials.csv").set_index(["treatment", "stage"])
    assert len(trials) == 5 * 6
    assert trials.accuracy.between(0.53, 0.72).all()
    plain = trials.gap["none", "as_trained"]
    for fair in ("none", "tolerance_0"), ("reduction", "as_trained"), ("group_blind", "as_trained"):
        assert trials.gap[fair] < plain / 2
    assert (out / "unprocessing.png").stat().st_size > 10_000

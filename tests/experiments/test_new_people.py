import pandas as pd


def test_the_outlook_the_guarantee_and_the_p_value_keep_their_word(experiment):
    grid = "--classes 2 4 --groups 2 4 --rows 2000 --seeds 4 --jobs 1"
    table = pd.read_csv(experiment("new_people", *grid.split()) / "new_people.csv", index_col=0)
    overall = table.loc["all"]
    assert overall.trials == 256
    assert 0.8 <= overall.ratio <= 1.2
    assert overall.bound_holds >= 0.93
    assert overall.guarantee_holds >= 0.93
    assert overall.false_alarms <= 0.07
    assert abs(overall.accuracy_error) < 0.005

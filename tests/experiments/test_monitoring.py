import pandas as pd


def test_a_large_drop_is_found_in_each_kind_of_setting(experiment):
    settings = ["weights", "selective_labels", "weekly", "binary_scores"]
    out = experiment(
        "monitoring", "--seeds", 2, "--jobs", 1, "--drop", 0.3, "--settings", *settings
    )
    table = pd.read_csv(out / "monitoring.csv", index_col="name")
    assert table.found_drop.to_dict() == dict.fromkeys(settings, 1)
    assert table.false_alarm.mean() < 0.2

import pandas as pd
import pytest

SMALL = ["--classes", 3, "--groups", 2, "--seeds", 3, "--jobs", 1]


def test_more_rows_bring_each_fit_to_the_known_optimum(experiment):
    out = experiment("sample_size", *SMALL, "--rows", 100_000, 300)
    table = pd.read_csv(out / "sample_size.csv", index_col=["rows", "fit"])
    few, many = table.loc[300], table.loc[100_000]
    # Groups right 90% and 70% of the time: the best policy levels the first down to 75%.
    assert table.gap_before.tolist() == pytest.approx([0.2] * 6)
    assert table.best_accuracy.tolist() == pytest.approx([0.725] * 6)
    assert many.accuracy.tolist() == pytest.approx([0.725] * 3, abs=0.015)
    assert many.gap.tolist() == pytest.approx([0.05] * 3, abs=0.015)
    assert few.gap["plain"] > 0.08
    assert few.gap["guaranteed"] < 0.05
    assert few.accuracy["guaranteed"] < few.accuracy["plain"]

    needed = pd.read_csv(out / "sample_size_needed.csv")
    assert needed.to_numpy().tolist() == [[3, 2, 100_000, 100_000, 100_000]]
    assert (out / "sample_size.png").stat().st_size


def test_too_few_rows_are_not_reported_as_enough(experiment):
    out = experiment("sample_size", *SMALL, "--rows", 300)
    assert pd.read_csv(out / "sample_size_needed.csv").loc[0, "plain"] == ">300"

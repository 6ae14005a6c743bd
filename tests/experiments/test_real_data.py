import pandas as pd
import pytest

FIGURES = ["accuracy_before", "accuracy_after", "mean_gap_before", "mean_gap_after"]
IN_SAMPLE = {
    "bar": [0.8811, 0.8767, 0.1115, 0],
    "parkinsons": [0.9266, 0.9068, 0.0377, 0],
    "cannabis": [0.7390, 0.7073, 0.0692, 0],
    "obesity": [0.7826, 0.7291, 0.0456, 0],
}


def test_the_published_tables_are_reproduced_and_explained(experiment, data_folder):
    out = experiment("real_data", "--seeds", 2, "--jobs", 1)
    table = pd.read_csv(out / "real_data.csv", index_col=["dataset", "protocol"])
    assert list(table) == FIGURES
    for dataset, figures in IN_SAMPLE.items():
        assert table.loc[dataset, "in_sample"].tolist() == pytest.approx(figures, abs=0.001)

    accuracy = table.accuracy_after.unstack().loc[["parkinsons", "cannabis", "obesity"]]
    assert accuracy.out_of_sample.tolist() == pytest.approx([0.91, 0.71, 0.73], abs=0.01)
    assert accuracy.unshuffled_wrong_draw.tolist() == pytest.approx([0.82, 0.61, 0.41], abs=0.025)
    assert (accuracy.unshuffled > accuracy.unshuffled_wrong_draw + 0.05).all()
    assert (out / "real_data.png").stat().st_size


def test_a_forest_stands_in_for_missing_predictions(experiment, data_folder, tmp_path, monkeypatch):
    (tmp_path / "raw").symlink_to(data_folder / "raw")
    monkeypatch.setenv("MULTIFAIR_DATA", str(tmp_path))
    out = experiment(
        "real_data", "--datasets", "cannabis", "--trees", 60, "--seeds", 1, "--jobs", 1
    )
    fitted = pd.read_csv(out / "real_data.csv", index_col="protocol").loc["in_sample"]
    # Above always guessing the commonest class; below a forest judged on its training rows.
    assert 0.6 < fitted.accuracy_before < 0.8
    assert fitted.mean_gap_after < 1e-6 < fitted.mean_gap_before


def test_missing_data_ends_in_the_file_to_fetch(experiment, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MULTIFAIR_DATA", str(tmp_path))
    with pytest.raises(SystemExit, match="2"):
        experiment("real_data")
    assert "bar_pass_prediction.csv" in capsys.readouterr().err

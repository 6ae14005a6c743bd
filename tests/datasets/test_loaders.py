import io

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from multifair import datasets
from multifair.core.errors import InputError
from multifair.datasets import loaders, sources

PAPER = ["bar", "cannabis", "obesity", "parkinsons"]


def load(name, folder):
    return getattr(datasets, f"load_{name}")(folder)


@pytest.mark.parametrize("name", [*PAPER, "adult"])
def test_rows_match_the_saved_predictions(name, data_folder, predictions):
    data, saved = load(name, data_folder), predictions(name)
    assert data.y.tolist() == saved.y.tolist()
    assert data.group.tolist() == saved.group.tolist()
    if name in PAPER:
        pd.testing.assert_frame_equal(data.predictions, saved)
        assert "Putzel" in data.credit


@pytest.mark.parametrize("name", [*PAPER, "compas", "adult", "fico"])
def test_features_are_ready_for_a_model_and_do_not_give_the_label_away(name, data_folder):
    data = load(name, data_folder)
    assert np.isfinite(data.X.to_numpy()).all()
    assert data.frame.columns.is_unique
    assert data.frame.index.equals(pd.RangeIndex(len(data)))
    tree, folds = DecisionTreeClassifier(max_depth=4), KFold(2, shuffle=True, random_state=0)
    for target in (data.y, data.group):
        assert cross_val_score(tree, data.X, target, cv=folds).mean() < 0.93


def test_the_columns_that_define_a_label_are_not_features(data_folder):
    assert not {"Height", "Weight"} & set(datasets.load_obesity(data_folder).X)
    parkinsons = datasets.load_parkinsons(data_folder)
    assert parkinsons.X.filter(regex="UPDRS|subject").empty
    assert parkinsons.subject.nunique() == 42


def test_compas_has_propublicas_counts(data_folder):
    compas = datasets.load_compas(data_folder)
    assert compas.group.value_counts().to_dict() == {"African-American": 3696, "Other": 3518}
    analysed = compas.take(compas.details.analysed)
    assert (len(analysed), analysed.y.sum()) == (6172, 2809)


def test_fico_gives_the_published_profit_of_a_single_threshold(data_folder):
    rows = datasets.load_fico(data_folder).frame
    assert list(rows) == ["score", "repaid", "group", "weight"]
    assert rows.weight.min() >= 0
    sizes = {"White": 133165, "Black": 18274, "Hispanic": 14702, "Asian": 7906}
    assert rows.groupby("group").weight.sum().to_dict() == pytest.approx(sizes)
    rows["profit"] = rows.weight * (rows.repaid - 0.82)
    above = rows.pivot_table("profit", "score", "group", "sum")[::-1].cumsum()
    assert above.sum(axis=1).max() / above.max().sum() == pytest.approx(0.993, abs=0.001)


@pytest.mark.parametrize("name", ["bar", "compas"])
def test_extra_columns_and_number_formats_change_nothing(name, data_folder, monkeypatch):
    def resaved(file, folder):
        raw = pd.read_csv(sources.open_raw(file, folder))
        raw.insert(1, "name", "withheld, in full")
        return io.StringIO(raw.to_csv(index=False, float_format="%.6f"))

    expected = load(name, data_folder).frame
    monkeypatch.setattr(loaders, "open_raw", resaved)
    pd.testing.assert_frame_equal(load(name, data_folder).frame, expected)


def test_predictions_are_optional_but_must_be_for_these_rows(data_folder, predictions, tmp_path):
    (tmp_path / "raw").symlink_to(data_folder.resolve() / "raw")
    assert datasets.load_cannabis(tmp_path).predictions is None
    (tmp_path / "predictions").mkdir()
    predictions("cannabis")[::-1].to_csv(tmp_path / "predictions/cannabis.csv", index=False)
    with pytest.raises(InputError, match="must match them in order"):
        datasets.load_cannabis(tmp_path)


@pytest.mark.parametrize("name", [*PAPER, "compas", "adult", "fico"])
def test_an_empty_folder_is_told_which_file_goes_where(name, tmp_path):
    with pytest.raises(InputError, match=r"Download https://.* save it as") as error:
        load(name, tmp_path)
    assert str(tmp_path / "raw") in str(error.value)

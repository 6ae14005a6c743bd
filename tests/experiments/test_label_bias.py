import pandas as pd


def summary(out):
    keys = ["test_set", "label_bias", "selection_bias", "system"]
    return pd.read_csv(out / "label_bias.csv", index_col=keys).sort_index()


def test_the_ranking_reverses_and_selection_misleads_in_processing(experiment):
    options = "--datasets generated --seeds 6 --jobs 1 --rates 0.5 --factors 8"
    out = experiment("label_bias", *options.split())
    biased, selected = (summary(out).loc["generated", *bias] for bias in [(0.5, 1), (0.2, 8)])
    assert len(biased) == 7
    for system in ["in_processing", "semi_supervised", "post_processing"]:
        assert biased.f1_true[system] > biased.f1_true["plain"] + 0.05
        assert biased.f1_biased[system] < biased.f1_biased["plain"] - 0.05
    assert selected.parity_gap["in_processing"] < -0.05 < selected.parity_gap["semi_supervised"]
    assert all((out / f"{name}_bias.png").stat().st_size for name in ["label", "selection"])


def test_parity_undoes_label_bias_on_compas(experiment, data_folder):
    options = "--datasets compas --seeds 1 --jobs 1 --rates 0.3 --factors 1"
    out = experiment("label_bias", *options.split(), "--rate-under-selection", 0.3)
    f1 = summary(out).loc["compas_equal", 0.3, 1].f1_true
    assert f1["semi_supervised"] > f1["plain"] + 0.05

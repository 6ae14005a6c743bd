import pandas as pd
import pytest


def test_the_five_policies_earn_their_exact_profits(experiment, data_folder):
    out = experiment("fico")
    profit = pd.read_csv(out / "fico.csv").profit
    assert profit.tolist() == pytest.approx([100, 99.35, 92.90, 80.42, 70.47], abs=0.02)
    spread = pd.read_csv(out / "fico_thresholds.csv").drop(columns="group").groupby("policy")
    spread = spread.max() - spread.min()
    assert spread.always_above["one threshold"] == 0
    assert spread.true_positive_rate[["opportunity", "equalized odds"]].max() < 1e-5
    assert spread.false_positive_rate["equalized odds"] < 1e-5
    assert (out / "fico.png").stat().st_size

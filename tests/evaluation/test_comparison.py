import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy.special import softmax
from scipy.stats import norm

import multifair as mf


def people(rows, seed):
    """The sharper model is shifted for one group, so that it looks the worse as trained."""
    rng = np.random.default_rng(seed)
    y, group = rng.integers(2, size=(2, rows))
    scores = {
        "shifted": y + group + rng.normal(0, 0.4, rows),
        "blunt": y + rng.normal(0, 0.55, rows),
    }
    return scores, y, group


def compared(fit, **options):
    return mf.compare(*fit[:2], sensitive_features=fit[2], **{"random_state": 0} | options)


@pytest.mark.parametrize("held_out", [None, people(4000, 1)])
def test_the_ranking_reverses(held_out):
    result = compared(people(4000, 0), tolerances=[0.05, 0], held_out=held_out)
    assert result.best.model.tolist() == ["blunt", "shifted", "shifted", "shifted"]
    assert result.best.clear.all()
    assert result.best.tolerance.dropna().tolist() == [0, 0.05]
    unprocessed = result.table[result.table.treatment == "unprocessed"]
    truth = norm.cdf([0.5 / 0.4, 0.5 / 0.55])
    assert unprocessed.accuracy.to_numpy() == pytest.approx(truth, abs=0.015)
    assert "tolerance 0.05" in repr(result)
    assert len(result.plot(Figure()).lines) == 4


def test_held_out_figures_are_the_adjusters_own():
    (scores, y, group), test = people(500, 0), people(500, 1)
    weight = np.random.default_rng(0).integers(4, size=500)
    options = {"constraint": "parity", "loss": "macro"}
    table = compared(
        (pd.DataFrame(scores), y, group), tolerances=0.01, held_out=(*test, weight), **options
    ).table
    adjuster = mf.ScoreAdjuster(tolerance=0.01, **options)
    adjuster.fit(scores["blunt"], y, sensitive_features=group)
    chances = adjuster.predict_proba(test[0]["blunt"], sensitive_features=test[2])
    found = mf.audit(
        y_true=test[1], y_pred=chances, sensitive_features=test[2], sample_weight=weight
    )
    row = table.set_index(["model", "treatment"]).loc["blunt", "adjusted"]
    assert (row.accuracy, row.gap) == pytest.approx((found.accuracy, found.gap("parity")))


def test_intervals_cover_a_known_truth():
    def labelled(rows, rng):
        y, group = rng.integers(2, size=(2, rows))
        luck = rng.random(rows)
        return {"a": y ^ (luck > 0.9), "b": y ^ (luck > 0.8)}, y, group

    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        result = compared(labelled(60, rng), tolerances=[], held_out=labelled(800, rng))
        b = result.table.iloc[1]
        covered.append([b.accuracy_low < 0.8 < b.accuracy_high, b.behind_low < 0.1 < b.behind_high])
    assert (np.mean(covered, axis=0) > 0.87).all()
    assert b.behind_high - b.behind_low < b.accuracy_high - b.accuracy_low


def test_a_score_of_noise_gains_nothing_from_the_fit_rows():
    rng = np.random.default_rng(0)
    y, group = rng.integers(2, size=1500), rng.integers(30, size=1500)
    table = compared(({"noise": rng.random(1500) + 0.01 * y}, y, group), tolerances=[]).table
    assert table.accuracy.max() < 0.54


def test_copies_of_one_model_are_not_told_apart():
    scores, y, group = people(300, 0)
    result = compared(({"a": scores["blunt"], "b": scores["blunt"]}, y, group), tolerances=0)
    assert not result.best.clear.any()
    assert (result.table.behind_high == 0).all()


def test_three_classes():
    def scored(seed):
        rng = np.random.default_rng(seed)
        y, group = rng.integers(3, size=600), rng.integers(2, size=600)
        noise = rng.normal(size=(600, 3))
        return {s: softmax(s * np.eye(3)[y] + noise, axis=1) for s in (1, 2)}, y, group

    assert compared(scored(0), tolerances=0.05, held_out=scored(1)).best.model.tolist() == [2] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": np.zeros(200)}, "dict of each model"),
        ({"scores": {}}, "one or more"),
        ({"scores": {"short": [0.1, 0.9]}}, "model 'short'.*length"),
        ({"tolerances": [2]}, "tolerances must be"),
        ({"constraint": None}, "needs a constraint"),
        ({"cv": 1}, "cv must be"),
        ({"held_out": ({"other": [0.5]}, [1], [0])}, "'other'"),
        ({"held_out": [1, 2]}, "held_out must be"),
    ],
)
def test_bad_input(change, message):
    given = dict(zip(["scores", "y", "sensitive_features"], people(200, 0), strict=True))
    with pytest.raises(mf.InputError, match=message):
        mf.compare(**given | change)


def test_scores_may_be_for_the_first_class():
    rng = np.random.default_rng(0)
    y, group = rng.integers(2, size=(2, 600))
    score = y + rng.normal(0, 0.7, 600)
    options = {"sensitive_features": group, "tolerances": 0.05, "random_state": 0}
    rising = mf.compare({"model": score}, y, **options).table
    falling = mf.compare({"model": -score}, y, score_for=0, **options).table
    np.testing.assert_allclose(falling.accuracy, rising.accuracy, atol=0.005)


def test_models_in_a_frame_of_any_library_and_in_one_order():
    rng = np.random.default_rng(0)
    y, group = rng.integers(2, size=(2, 300))
    scores = pd.DataFrame({"a": y + rng.normal(size=300), "b": y + rng.normal(size=300)})
    rest = {"sensitive_features": group, "tolerances": [], "random_state": 0}
    from_arrow = mf.compare(pa.table(scores), y, **rest)
    pd.testing.assert_frame_equal(from_arrow.table, mf.compare(scores, y, **rest).table)
    with pytest.raises(mf.InputError, match="index of the model 'b' differs"):
        mf.compare({"a": scores.a, "b": scores.b[::-1]}, y, **rest)
    with pytest.raises(mf.InputError, match="For a split, give held_out"):
        mf.compare(scores, y, cv=[([0], [1])], **rest)

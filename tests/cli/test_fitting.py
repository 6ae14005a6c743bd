from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import multifair as mf
from multifair.core.solver import solver_named


def same_file(adjuster):
    adjuster.policy_.save("python.json")
    return Path("python.json").read_text() == Path("p.json").read_text()


@pytest.mark.parametrize(("tolerance", "accuracy"), [(0, 0.6), (0.1, 0.65), (0.2, 0.7)])
def test_fit_gives_the_known_optimum(run, tolerance, accuracy):
    result = run(f"fit t.csv -o p.json --json --tolerance {tolerance}").json
    assert result["in_sample"]["accuracy"] == pytest.approx(accuracy)
    assert result["outlook"]["gap"] > tolerance
    assert run("show p.json --json").json["outlook"] == result["outlook"]


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--constraint parity --min-ratio 0.9", {"constraint": "parity", "min_ratio": 0.9}),
        ("--constraint none --loss macro", {"constraint": None, "loss": "macro"}),
        ("--only-classes low high", {"only_classes": ["low", "high"]}),
        ("--only-classes low,high --shrink", {"only_classes": ["low", "high"], "shrink": True}),
        ("--min-rate 0.3 low=0.6", {"min_rate": {"low": 0.6, "mid": 0.3, "high": 0.3}}),
        ("--tolerance 0.25 --confidence 0.9", {"tolerance": 0.25, "confidence": 0.9}),
        ("--solver HiGHS", {"solver": solver_named("HiGHS")}),
    ],
)
def test_fit_saves_what_python_would(run, scored, options, settings):
    run(f"fit s.csv -o p.json --seed 3 {options}")
    adjuster = mf.LabelAdjuster(**settings, random_state=3)
    assert same_file(adjuster.fit(scored.y_pred, scored.y, sensitive_features=scored.group))


def test_fit_on_scores_saves_what_python_would(run, scored):
    run("fit s.csv -o p.json --seed 3 --scores P_ --tolerance 0.05 --lp p.lp")
    adjuster = mf.ScoreAdjuster(tolerance=0.05, random_state=3)
    assert same_file(
        adjuster.fit(scored.filter(like="p_"), scored.y, sensitive_features=scored.group)
    )
    assert "Minimize" in Path("p.lp").read_text()


@pytest.mark.parametrize("single", [False, True])
def test_a_binary_score_on_any_scale(run, scored, single):
    rows = scored.assign(y=(scored.y == "low") * 1, fico=(300 + 550 * scored.p_low).round())
    rows.assign(fico_date="today").to_csv("s.csv")
    run("fit s.csv -o p.json --seed 3 --scores fico" + " --single-threshold" * single)
    settings = {"constraint": None, "single_threshold": True} if single else {}
    adjuster = mf.ScoreAdjuster(**settings, random_state=3)
    assert same_file(adjuster.fit(rows.fico, rows.y, sensitive_features=rows.group))
    run("apply p.json s.csv -o out.csv --id id")
    expected = adjuster.predict(rows.fico, sensitive_features=rows.group, ids=rows.id)
    assert pd.read_csv("out.csv").adjusted.tolist() == expected.tolist()


def test_costs_are_matched_by_name_and_a_collapse_is_told(run):
    Path("c.csv").write_text("true;mid;high;low\nhigh;10;0;10\nlow;1;1;0\nmid;0;1,0;1\n")
    ran = run("fit t.csv -o p.json --costs c.csv")
    assert "collapsed" in ran.text
    assert "warning" in ran.err
    decided = mf.load("p.json").predict(["low", "mid"], sensitive_features=["A", "B"])
    assert decided.tolist() == ["high", "high"]


def test_costs_by_group_on_numbered_classes(run, table):
    table.replace({"low": 0, "mid": 1, "high": 2}).to_csv("t.csv")
    costs = np.arange(18.0).reshape(6, 3) % 7
    pd.DataFrame(
        costs, pd.MultiIndex.from_product([["A", "B"], [0, 1, 2]], names=["group", "true"])
    )[::-1].to_csv("c.csv")
    assert (
        run("fit t.csv -o p.json --costs c.csv --json").json["settings"]["loss"]
        == costs.reshape(2, 3, 3).tolist()
    )
    Path("c.csv").write_text(",0,1,2\n0,0,1,2\n1,1,0,1\n2,2,1,0\n")
    assert run("fit t.csv -o p.json --costs c.csv --json").json["settings"]["loss"][0] == [0, 1, 2]
    Path("c.csv").write_text("0,1,2\n1,0,1\n2,1,0\n")
    assert "true class" in run("fit t.csv -o p.json --costs c.csv", status=2).err


def test_the_verdict_does_not_promise_a_gap_of_zero(run):
    ran = run("fit t.csv -o p.json --lp p.lp")
    assert mf.verdict(mf.load("p.json")).headline in ran.text
    assert "On new people" in ran.text
    assert "P_0_0_0" in Path("p.lp").read_text()
    assert "On new people" in run("show p.json").text


@pytest.mark.parametrize("option", ["--cv 3 --repeats 2", "--subject person", "--weight w"])
def test_validate_matches_python(run, scored, option):
    rows = scored.assign(w=1 + scored.id % 3)
    rows.to_csv("s.csv")
    settings = {
        "--cv": {"cv": 3, "repeats": 2},
        "--subject": {"groups": rows.person},
        "--weight": {"sample_weight": rows.w},
    }[option.split()[0]]
    adjuster = mf.LabelAdjuster(random_state=1)
    expected = mf.validate(adjuster, rows.y_pred, rows.y, sensitive_features=rows.group, **settings)
    table = pd.DataFrame(run(f"validate s.csv --json --seed 1 {option}").json["table"])
    pd.testing.assert_frame_equal(table, expected.table.reset_index())


def test_validate_on_scores_says_what_to_rely_on(run, scored):
    text = run("validate s.csv --scores p_ --cv 2 --tolerance 0.1 --sample").text
    assert "Verdict" in text
    assert "Rely on" in text


def test_the_frontier_and_a_policy_picked_from_it(run):
    result = run("frontier t.csv --json --held-out t.csv --accuracy-budget 0.05 -o p.json").json
    curve = pd.DataFrame(result["table"])
    assert np.interp([0, 0.1, 0.2], curve.tolerance, curve.accuracy) == pytest.approx(
        [0.6, 0.65, 0.7]
    )
    assert curve.held_out_accuracy.tolist() == pytest.approx(curve.accuracy.tolist())
    assert mf.load("p.json").settings.tolerance == pytest.approx(0.1, abs=1e-6)
    assert "Picked" in run("frontier t.csv --tolerances 0 0.1 --loss-weight 0.5").out


def test_a_report_on_a_new_policy_or_a_saved_one(run, scored):
    ran = run("report s.csv -o r.html --tolerance 0.05 --save-policy p.json")
    assert mf.verdict(mf.load("p.json")).headline in ran.text
    assert mf.load("p.json").settings.tolerance == 0.05
    scored[:600].to_csv("other.csv")
    run("report other.csv -o other.html --policy p.json")
    assert "600" in Path("other.html").read_text()
    run("report s.csv -o r.html --policy p.json --tolerance 0", status=2)


def test_obesity_from_end_to_end(run, data_folder):
    path = str(data_folder / "predictions" / "obesity.csv")
    before = run("audit --json", path).json
    run("fit -o p.json", path)
    run("apply -o out.csv --probabilities p.json", path)
    after = run("audit out.csv --json --probabilities adjusted_p_").json
    figures = [(each["accuracy"], each["gaps"]["term_by_term"]) for each in (before, after)]
    assert np.round(figures, 3).tolist() == [[0.783, 0.114], [0.729, 0]]

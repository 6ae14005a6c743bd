"""One column of scores is for one class, and no command may take it for the other's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import multifair as mf


@pytest.fixture
def loans(run):
    rng = np.random.default_rng(0)
    good, group = rng.random(600) < 0.6, rng.choice(["A", "B"], 600)
    logit = rng.normal(size=600) + (good - 0.5) * np.where(group == "A", 3, 2)
    chance = (1 / (1 + np.exp(-logit))).round(4)
    rows = pd.DataFrame({"id": range(600), "y": np.where(good, "approved", "denied")}).assign(
        group=group, p_approved=chance, p_denied=1 - chance, points=(600 + 50 * logit).round()
    )
    rows.to_csv("l.csv", index=False)
    return rows


@pytest.mark.parametrize("score", ["p_approved", "points"])
def test_a_score_for_the_first_class_from_fit_to_monitor(run, loans, score):
    fit = f"fit l.csv -o p.json --seed 0 --scores {score}"
    assert "say so with --score-for 'approved'" in run(fit, status=2).err
    run(fit, "--score-for", "approved")
    run("apply p.json l.csv -o out.csv --id id")
    rows = {"sensitive_features": loans.group}
    same = mf.ScoreAdjuster(score_for="approved", random_state=0).fit(loans[score], loans.y, **rows)
    decided = pd.read_csv("out.csv").adjusted
    assert decided.tolist() == same.predict(loans[score], **rows, ids=loans.id).tolist()
    assert run("monitor p.json l.csv --json").json["accuracy"] > 0.75
    if score == "points":
        run("report l.csv -o r.html --policy p.json")
        assert "wrong way round" not in Path("r.html").read_text(encoding="utf-8")


def test_audit_reads_one_probability_as_it_reads_both(run, loans):
    for option in "--scores", "--probabilities":
        assert "--score-for" in run(f"audit l.csv {option} p_approved", status=2).err
        one = run(f"audit l.csv --json {option} p_approved --score-for approved").json
        both = run(f"audit l.csv --json {option} p_").json
        np.testing.assert_allclose(one["confusion"], both["confusion"])
    assert "Name it with --scores" in run("audit t.csv --score-for low", status=2).err


@pytest.mark.parametrize(
    "command",
    ["apply p.json l.csv", "monitor p.json l.csv", "report l.csv -o r.html --policy p.json"],
)
def test_the_other_classes_column_is_refused(run, loans, command):
    run("fit l.csv -o p.json --scores p_denied --scores p_approved")
    assert mf.load("p.json").counts.names.predictions == ("p_denied", "p_approved")
    assert "named as a score for 'approved'" in run(command, "--scores=p_approved", status=2).err
    assert not Path("r.html").exists()


@pytest.mark.parametrize(
    ("heading", "refused"), [("P(paid)", False), ("p_not_paid", True), ("unpaid", False)]
)
def test_the_longer_class_name_in_a_heading_counts(run, loans, heading, refused):
    rows = loans.replace({"approved": "paid", "denied": "not paid"})
    rows.assign(**{heading: rows.points}).to_csv("l.csv", index=False)
    run("fit l.csv -o p.json --scores points")
    run("apply p.json l.csv --scores", heading, status=2 * refused)


def test_probabilities_in_place_of_points_bring_a_warning(run, loans):
    run("fit l.csv -o p.json --scores points --score-for approved")
    assert "all lie from 0 to 1" in run("apply p.json l.csv --scores p_approved").err
    assert "warning" not in run("apply p.json l.csv").err

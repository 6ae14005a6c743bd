import pandas as pd
import pytest

import multifair as mf

GAPS = {"term_by_term": 0.2, "classwise": 0.2, "opportunity": 0.2, "parity": 0}


def test_audit_gives_the_known_result(run):
    result = run("audit t.csv --json").json
    assert (result["rows"], result["accuracy"]) == (60, pytest.approx(0.7))
    assert result["gaps"] == pytest.approx(GAPS)
    assert "Accuracy 0.700" in run("audit t.csv").text


@pytest.mark.parametrize(
    ("options", "status"),
    [("0.2", 0), ("0.19", 1), ("0 --constraint parity", 0), ("0.1 --constraint Term-By-Term", 1)],
)
def test_the_gate(run, options, status):
    ran = run(f"audit t.csv --json --max-gap {options}", status=status)
    assert ran.json["check"]["passed"] is (status == 0)
    assert ("check failed" in ran.err) is (status == 1)


def test_an_undefined_gap_is_null_and_does_not_pass(run, table):
    table[(table.y == "low") == (table.group == "A")].to_csv("t.csv")
    ran = run("audit t.csv --json --max-gap 1 --constraint opportunity", status=1)
    assert ran.json["gaps"]["opportunity"] is None
    assert "undefined" in ran.err


def test_opportunity_in_words_needs_its_class(run, table):
    table.replace({"low": "no", "mid": "no", "high": "yes"}).to_csv("t.csv")
    assert run("audit t.csv --json").json["gaps"]["opportunity"] is None
    named = run("audit t.csv --json --only-classes yes").json
    assert named["gaps"]["opportunity"] == pytest.approx(0.2)
    assert "--only-classes" in run("audit t.csv --constraint opportunity --max-gap 1", status=2).err


def test_intersections_and_weights_match_python(run, scored):
    rows = scored.assign(old=scored.id % 3 == 0, w=scored.id % 4 / 2)
    rows.to_csv("s.csv")
    result = run("audit s.csv --json --group group --group old --weight w").json
    expected = mf.audit(
        y_true=rows.y,
        y_pred=rows.y_pred,
        sensitive_features=rows[["group", "old"]],
        sample_weight=rows.w,
    )
    assert result["rows"] == expected.n_rows
    assert result["gap_intervals"]["classwise"] == pytest.approx(expected.gap_interval("classwise"))
    assert result["by_group"][0]["group"] == ["A", False]


def test_scores_are_audited_by_their_top_class(run, scored):
    assert run("audit s.csv --json --scores p_").json == run("audit s.csv --json").json
    scored.assign(y=scored.y == "low", fico=scored.p_low * 800).to_csv("s.csv")
    assert "not a probability" in run("audit s.csv --scores fico", status=2).err


def test_the_expected_gap_after_apply_is_zero(run):
    run("fit t.csv -o p.json")
    run("apply p.json t.csv -o out.csv --probabilities")
    result = run("audit out.csv --json --probabilities adjusted_p_").json
    assert result["accuracy"] == pytest.approx(0.6)
    assert result["gaps"]["term_by_term"] == pytest.approx(0, abs=1e-9)


@pytest.fixture
def launched(run, table):
    rows = pd.concat([table] * 20, ignore_index=True).set_axis(["Truth", "guess", "sex"], axis=1)
    rows.to_csv("t.csv", index=False)
    run("fit t.csv -o p.json --true truth --pred guess --group sex")
    return rows


def test_the_monitor_uses_the_policys_columns_and_any_labels(run, launched):
    assert run("monitor p.json t.csv --json").json["labelled"] == 1200
    launched.assign(Truth=launched.Truth[:600]).to_csv("half.csv")
    assert run("monitor p.json half.csv --json").json["labelled"] == 600
    launched.drop(columns="Truth").to_csv("none.csv")
    result = run("monitor p.json none.csv --json").json
    assert (result["rows"], result["drifted"], result["gap"]) == (1200, False, None)
    run("monitor p.json none.csv --true truth", status=2)


def test_drift_and_unseen_groups_exit_with_1(run, launched):
    launched.assign(guess=launched.guess.where(launched.sex == "A", "low")).to_csv("moved.csv")
    assert "Drift" in run("monitor p.json moved.csv", status=1).out
    launched.replace("B", "C").to_csv("new.csv")
    assert "'C'" in repr(run("monitor p.json new.csv --json", status=1).json["table"][0])


def test_the_monitor_reports_by_period(run, launched):
    launched.assign(day=["03/04/2025"] * 600 + ["03/05/2025"] * 600).to_csv("dated.csv")
    assert "--date-format" in run("monitor p.json dated.csv --date day", status=2).err
    result = run("monitor p.json dated.csv --json --date day --date-format %d/%m/%Y").json
    assert [row["period"] for row in result["periods"]] == ["all", "2025-04", "2025-05"]
    assert "03/04/2025" in run("monitor p.json dated.csv --date day --date-format %Y", status=2).err


def test_the_monitor_streams_scores(run, scored, monkeypatch):
    run("fit s.csv -o p.json --scores p_ --tolerance 0.1")
    monkeypatch.setattr("multifair.tables.table.BATCH_CELLS", 2000)
    result = run("monitor p.json s.csv --json").json
    expected = mf.monitor(
        mf.load("p.json"),
        scored.filter(like="p_"),
        sensitive_features=scored.group,
        y_true=scored.y,
    )
    assert (result["accuracy"], result["gap"]) == pytest.approx((expected.accuracy, expected.gap))


def test_the_monitor_says_when_the_weights_are_gone(run, table):
    table.assign(w=2).to_csv("weighted.csv")
    run("fit weighted.csv -o p.json --weight w")
    assert "count equally" in run("monitor p.json t.csv").err

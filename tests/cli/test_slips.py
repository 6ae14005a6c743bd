"""Ordinary slips, and files as other programs save them."""

import datetime
from pathlib import Path

import pandas as pd
import pytest

import multifair as mf


@pytest.fixture
def policy(run):
    run("fit t.csv -o p.json")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit t.csv -o data.csv", "does not write .csv files"),
        ("report t.csv -o report.pdf", "does not write .pdf files"),
        ("report t.csv -o p.json", "see --save-policy"),
        ("audit t.csv --group group id", "repeat --group for each column"),
        ("audit t.csv --group group,id", "--group, once for each column"),
        ("audit t.csv --group group.name", "A field inside a column"),
        ("monitor p.json t.csv --date group", "error: --date has"),
        ("monitor p.json t.csv --period week", "Name it with --date"),
        ("monitor p.json t.csv --date group --date-format %d/%m/%Y", "'A', unlike --date-format"),
    ],
)
def test_the_message_names_the_slip(run, policy, command, message):
    Path("data.csv").write_text("kept")
    assert message in run(command, status=2).err
    assert Path("data.csv").read_text() == "kept"


def test_ids_that_people_share_bring_a_warning(run, policy, table):
    table.assign(id="batch 1").to_csv("n.csv", index=False)
    assert "only 1 value in its first 60" in run("apply p.json n.csv --id id").err
    assert "warning" not in run("apply p.json t.csv --id id").err


@pytest.mark.parametrize(
    ("last", "status"),
    [
        (["1.23457E+11"], 2),
        (["1,23457E+11"], 2),
        (["1e+05"], 2),
        (["NA", *"abcdefghij", "NA"], 2),
        (["NA", "1e5", "+4412", "a1e+05"], 0),
    ],
)
def test_spoilt_ids_are_refused_in_any_batch(run, policy, table, monkeypatch, last, status):
    monkeypatch.setattr("multifair.tables.table.BATCH_CELLS", 40)
    table.assign(id=[*range(60 - len(last)), *last]).to_csv("n.csv", index=False)
    ran = run("apply p.json n.csv --id id -o o.csv", status=status)
    assert (f"Column 'id' has {last[0]!r}" in ran.err) == bool(status)


def test_the_monitor_points_out_a_mark_for_missing_labels(run, policy, table):
    table.assign(y=table.y.where(table.index % 2 == 0, "NA")).to_csv("n.csv", index=False)
    assert "name it with --missing" in run("monitor p.json n.csv", status=1).err
    assert run("monitor p.json n.csv --missing NA --json").json["labelled"] == 30


def test_a_long_cell_is_cut_short_in_a_message(run, table):
    table.assign(w="x" * 5000).to_csv("n.csv", index=False)
    assert len(run("audit n.csv --weight w", status=2).err) < 200


@pytest.mark.parametrize("orient", ["columns", "index", "split", "values"])
def test_json_that_is_not_by_row_is_named_as_such(run, table, orient):
    table.to_json("n.json", orient=orient)
    assert "one JSON object for each row" in run("audit n.json", status=2).err


def test_json_from_windows_and_parquet_under_another_name(run, table):
    Path("bom.json").write_text(table.to_json(orient="records"), encoding="utf-8-sig")
    Path("wide.json").write_text(table.to_json(orient="records"), encoding="utf-16")
    table.to_parquet("t.parquet.gzip", compression="gzip")
    for file in "bom.json", "wide.json --encoding utf-16", "t.parquet.gzip":
        assert run(f"audit {file} --json").json["accuracy"] == pytest.approx(0.7)


def test_dates_as_groups_are_what_they_are_in_python(run, table):
    days = {"A": datetime.date(2024, 1, 1), "B": datetime.date(2025, 1, 1)}
    table = table.assign(group=pd.to_datetime(table.group.map(days)))
    table.to_parquet("n.parquet")
    table.to_excel("n.xlsx", index=False)
    adjuster = mf.LabelAdjuster().fit(table.y_pred, table.y, sensitive_features=table.group)
    adjuster.policy_.save("p.json")
    assert run("audit n.parquet --json").json["groups"] == list(adjuster.groups_)
    assert ",2024-01-01," in run("apply p.json n.xlsx").out


def test_a_renamed_group_column_cannot_take_anothers_place(run, table):
    table = table.assign(a=(table.group == "A") * 1, b=(table.index % 10 < 5) * 1)
    table.rename_axis("id").to_csv("n.csv")
    table.rename_axis("id").rename(columns={"b": "c"}).to_csv("m.csv")
    run("fit n.csv -o p.json --group a --group b")
    renamed = run("apply p.json m.csv --id id --probabilities --group c --group a").out
    same = run("apply p.json n.csv --id id --probabilities").out
    assert renamed.splitlines()[1:] == same.splitlines()[1:]


def test_a_sheet_of_rows_is_not_passed_over_in_silence(run, table):
    with pd.ExcelWriter("n.xlsx") as book:
        table.to_excel(book, sheet_name="Jan")
        table.rename(columns={"group": "grp"}).to_excel(book, sheet_name="Feb")
    assert "not 'Feb'" in run("audit n.xlsx").err


def test_a_stray_column_of_the_prefix_is_suspected(run, scored):
    scored.assign(p_value=0.5).to_csv("n.csv", index=False)
    assert "prefix fits no other column" in run("audit n.csv --scores p_", status=2).err


def test_parquet_keeps_its_time_zones_and_durations(run, policy, table):
    table = table.assign(at=pd.Timestamp("2026-01-01", tz="Asia/Tokyo"), took=pd.Timedelta("1h"))
    table.to_parquet("n.parquet")
    run("apply p.json n.parquet -o out.parquet")
    assert (
        run("monitor p.json n.parquet --date at --json").json["periods"][1]["period"] == "2026-01"
    )
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").drop(columns="adjusted"), table)

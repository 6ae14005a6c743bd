import csv
import errno
import gzip
import io
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import multifair as mf


@pytest.fixture
def policy(run):
    run("fit t.csv -o p.json --seed 0")
    return mf.load("p.json")


def cells(path, **dialect):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


@pytest.mark.parametrize("scores", [False, True])
def test_decisions_are_pythons_in_batches_of_any_size(run, scored, monkeypatch, scores):
    run("fit s.csv -o p.json" + " --scores p_" * scores)
    inputs = scored.filter(like="p_") if scores else scored.y_pred
    for option, draws in [("--id id", {"ids": scored.id}), ("--seed 7", {"random_state": 7})]:
        expected = mf.load("p.json").predict(inputs, sensitive_features=scored.group, **draws)
        for size in 1000, 10**6:
            monkeypatch.setattr("multifair.tables.table.BATCH_CELLS", size)
            run(f"apply p.json s.csv -o out.csv {option}")
            assert pd.read_csv("out.csv").adjusted.tolist() == expected.tolist()


def test_draws_are_fresh_without_an_id_or_a_seed(run, scored):
    run("fit s.csv -o p.json")
    assert run("apply p.json s.csv").out != run("apply p.json s.csv").out


@pytest.mark.parametrize("separator", [",", ";"])
def test_every_cell_keeps_its_text(run, policy, separator):
    odd = [
        "007",
        "1.50",
        " padded ",
        'say "hi"',
        "a,b;c",
        "two\r\nlines",
        "",
        "NA",
        "#1",
        "=1+1",
        "é",
    ]
    rows = [[" Note ", "Y_PRED", "note", "group", ""], *([t, " low", t, "A ", ""] for t in odd)]
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    run("apply p.json in.csv -o out.csv")
    assert [row[:-1] for row in cells("out.csv", delimiter=separator)] == rows


def test_each_output_holds_the_same_table(run, policy, table, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("t.csv").read_bytes())))
    piped = run("apply p.json - -o - --id id").out
    for name in "o.csv", "o.tsv", "o.csv.gz", "o.parquet":
        run(f"apply p.json t.csv -o {name} --id id")
    assert (
        piped
        == Path("o.csv").read_text()
        == gzip.decompress(Path("o.csv.gz").read_bytes()).decode()
    )
    assert cells("o.tsv", delimiter="\t") == cells("o.csv")
    assert pd.read_parquet("o.parquet").to_csv(index=False, lineterminator="\n") == piped
    run("apply p.json t.csv -o o.xlsx", status=2)


def test_parquet_keeps_its_types_and_its_ids(run, table):
    rows = table.replace({"low": 2, "mid": 5, "high": 9}).astype({"y": "int8", "y_pred": float})
    rows = rows.assign(id=[n * 1.0 for n in range(60)], tags=[[1, 2]] * 60)
    rows.assign(at=pd.Timestamp("2025-01-01 12:00")).to_parquet("t.parquet")
    run("fit t.parquet -o p.json")
    run("apply p.json t.parquet -o o.parquet --id id")
    written = pq.read_table("o.parquet")
    assert written.drop_columns("adjusted").to_pylist() == pq.read_table("t.parquet").to_pylist()
    assert (written["y"].type, written["adjusted"].type) == (pa.int8(), pa.int64())
    expected = mf.load("p.json").predict(rows.y_pred, sensitive_features=rows.group, ids=range(60))
    assert written["adjusted"].to_pylist() == expected.tolist()


@pytest.mark.parametrize(
    "labels", [["0", "1", "2"], [0.5, 1.0, 2.0], [" a", " b", " c"], [1, 2, "x"]]
)
def test_a_policy_from_python_applies_to_a_file(run, table, labels):
    rows = table.astype(object).replace(dict(zip(["low", "mid", "high"], labels, strict=True)))
    rows = rows.assign(group=rows.group == "A", id=range(60))
    adjuster = mf.LabelAdjuster().fit(rows.y_pred, rows.y, sensitive_features=rows.group)
    adjuster.policy_.save("p.json")
    rows.to_csv("in.csv", index=False)
    run("apply p.json in.csv -o out.csv --id id")
    expected = adjuster.predict(rows.y_pred, sensitive_features=rows.group, ids=rows.id)
    assert [row[-1] for row in cells("out.csv")[1:]] == list(map(str, expected))


def test_groups_are_matched_by_name_in_any_order(run, table):
    table.assign(other=["A", "B"] * 30).rename_axis("id").to_csv("t.csv")
    run("fit t.csv -o p.json --group group --group other")
    usual = run("apply p.json t.csv --id id").out
    assert run("apply p.json t.csv --id id --group OTHER --group group").out == usual
    assert "2 columns" in run("apply p.json t.csv --group group", status=2).err


def test_an_unseen_group_is_refused_or_passed_through_and_counted(run, policy, table):
    table.replace("A", "C").to_csv("in.csv")
    refusal = run("apply p.json in.csv", status=2)
    assert all(word in refusal.err for word in ["'C'", "'A', 'B'", "--pass-unseen"])
    assert refusal.out == ""
    assert "30 rows" in run("apply p.json in.csv -o o.csv --pass-unseen --probabilities").err
    unseen = pd.read_csv("o.csv").query("group == 'C'")
    assert (unseen.adjusted == unseen.y_pred).all()
    assert (unseen.adjusted_p_low == (unseen.y_pred == "low")).all()
    table.replace("A", "a").to_csv("in.csv")
    assert "'A' and 'a'" in run("apply p.json in.csv --pass-unseen", status=2).err


@pytest.mark.parametrize(
    "last", ["9,low,low,A,more", "9,low", "9,low,top,A", "9,low,low,", ",low,low,A"]
)
@pytest.mark.parametrize("output", ["o.csv", "o.parquet"])
def test_a_bad_last_row_leaves_the_earlier_output(run, policy, monkeypatch, last, output):
    monkeypatch.setattr("multifair.tables.table.BATCH_CELLS", 200)
    Path("t.csv").write_text(Path("t.csv").read_text() + last + "\n")
    Path(output).write_text("earlier")
    run(f"apply p.json t.csv -o {output} --id id", status=2)
    assert Path(output).read_text() == "earlier"
    assert sorted(os.listdir()) == [output, "p.json", "t.csv"]


def test_a_full_disk_leaves_the_earlier_output(run, policy, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("o.csv").write_text("earlier")
    monkeypatch.setattr("shutil.copyfileobj", full)
    assert "No space" in run("apply p.json t.csv -o o.csv", status=2).err
    assert Path("o.csv").read_text() == "earlier"


def test_neither_an_input_nor_a_column_is_overwritten(run, policy):
    os.link("t.csv", "link.csv")
    for output in "./t.csv", "link.csv", "p.json":
        assert "overwritten" in run(f"apply p.json t.csv -o {output}", status=2).err
    run("apply p.json t.csv -o once.csv")
    assert "--column" in run("apply p.json once.csv -o twice.csv", status=2).err
    assert run("apply p.json once.csv --column again").out.startswith(
        "id,y,y_pred,group,adjusted,again\n"
    )


def test_a_table_with_no_rows_gives_one_with_no_rows(run, policy):
    Path("in.csv").write_bytes("\ufeffy_pred,group\n".encode())
    run("apply p.json in.csv -o o.csv")
    assert Path("o.csv").read_bytes() == "\ufeffy_pred,group,adjusted\n".encode()
    run("apply p.json in.csv -o o.parquet")
    assert pd.read_parquet("o.parquet").shape == (0, 3)


def test_dropped_rows_are_counted(run, policy, table):
    table.assign(group=table.group[3:]).to_csv("in.csv")
    assert "3 incomplete rows" in run("apply p.json in.csv -o o.csv --drop-incomplete").err
    assert len(pd.read_csv("o.csv")) == 57

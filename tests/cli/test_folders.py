"""Several files as one table, seen through what `apply` writes."""

from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

import multifair as mf

WRITERS = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
}


@pytest.fixture
def rows(run, table):
    """Table T with long ids, and the decision that Python gives each."""
    run("fit t.csv -o p.json --seed 0")
    rows = table.assign(id=table.index + 1234567890123456789)
    decided = mf.load("p.json").predict(rows.y_pred, sensitive_features=rows.group, ids=rows.id)
    return rows.assign(python=decided)


def save(rows, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    WRITERS[name.rpartition(".")[2]](rows, name)


def applied(run, location):
    run("apply p.json", location, "--id", "id", "-o", "out.csv")
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False)


@pytest.mark.parametrize("kind", WRITERS)
def test_columns_are_matched_by_name_and_rows_keep_their_order(run, rows, kind):
    for n, turn in enumerate([1, -1, -1, 1]):
        save(rows[15 * n : 15 * n + 15].iloc[:, ::turn], f"in/{n}.{kind}")
    Path(f"in/2a.{kind}").touch()
    Path(f"in/~$0.{kind}").write_text("Excel's lock")
    assert applied(run, "in").equals(rows.assign(adjusted=rows.python).astype(str))


def test_csv_files_may_differ_in_separator_and_case(run, rows):
    rows = rows.assign(note="lower", Note="upper")
    save(rows[:30], "in/1.csv")
    rows[30:].iloc[:, ::-1].rename(columns={"y_pred": "Y Pred"}).to_csv(
        "in/2.csv", sep=";", index=False
    )
    assert applied(run, "in").equals(rows.assign(adjusted=rows.python).astype(str))


def test_a_fault_names_its_file(run, rows):
    save(rows, "in/1.csv")
    save(rows.rename(columns={"id": "key"}), "in/2.csv")
    assert "only one has 'id', 'key'" in run("audit in", status=2).err
    Path("in/2.csv").write_text(rows.to_csv(index=False) + "Total\n")
    assert f"Line 62 of {Path('in/2.csv')} has" in run("audit in", status=2).err


@pytest.mark.parametrize("kind", WRITERS)
def test_partitions_become_columns(run, rows, kind):
    for group, part in rows.groupby("group"):
        save(part.drop(columns="group"), f"run=7/in/group={group}/id=0/day=a%2Fb/0.{kind}")
    expected = rows.assign(group=rows.pop("group"), day="a/b", adjusted=rows.python).astype(str)
    assert applied(run, "run=7/in").equals(expected)
    assert applied(run, f"run=7/**/*.{kind}").drop(columns="run").equals(expected)
    save(rows[:2], f"run=7/in/group=__HIVE_DEFAULT_PARTITION__/0.{kind}")
    assert "2 empty cells" in run("audit run=7/in/group=*/0.* --pred y", status=2).err


def test_a_column_whose_type_differs_between_files_is_not_rounded(run, rows):
    save(
        rows[:30].assign(big=rows.id, late=None, n=pd.Series([1] * 60, dtype="int8")),
        "in/1.parquet",
    )
    save(rows[30:].assign(big=0.5, late=2, n=3), "in/2.parquet")
    run("apply p.json in -o out.parquet")
    out = pd.read_parquet("out.parquet")
    assert out.big.tolist() == [*map(str, rows.id[:30]), *["0.5"] * 30]
    assert (out.late.sum(), out.n.sum()) == (60, 120)


def test_decimals_that_would_be_rounded_are_refused_only_if_used(run, rows):
    save(rows.assign(amount=Decimal(10**40 + 1)), "in.parquet")
    assert run("audit in.parquet --json").json["rows"] == 60
    assert "'amount' has decimals of over 38" in run("apply p.json in.parquet", status=2).err


def test_an_index_that_pandas_stores_as_a_range_is_a_column(run, rows):
    Path("in").mkdir()
    for start in 0, 30:
        part, first = rows[start : start + 30].drop(columns="id"), rows.id[start]
        part.set_index(pd.RangeIndex(first, first + 30, name="id")).to_parquet(
            f"in/{start}.parquet"
        )
    out = applied(run, "in")
    assert (out.id.tolist(), out.adjusted.tolist()) == (list(map(str, rows.id)), list(rows.python))


def test_a_table_that_keeps_earlier_versions_is_refused(run, rows):
    save(rows, "in/1.parquet")
    Path("in/_delta_log").mkdir()
    assert "Delta Lake" in run("audit in", status=2).err

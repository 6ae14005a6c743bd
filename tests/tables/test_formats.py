import gzip
import json
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from multifair import InputError
from multifair.tables import reading
from multifair.tables.columns import Wanted
from multifair.tables.table import Source

WRITERS = {
    "part-0001": lambda rows, name: rows.to_parquet(name),
    "t.csv.gz": lambda rows, name: rows.to_csv(name),
    "it's [1]*.csv": lambda rows, name: rows.to_csv(name),
    "T.CSV.GZ": lambda rows, name: rows.to_csv(name),
    "~t.csv": lambda rows, name: rows.to_csv(name),
    "T.TSV": lambda rows, name: rows.to_csv(name, sep="\t"),
    "t.parquet": lambda rows, name: rows.to_parquet(name),
    "t.jsonl": lambda rows, name: rows.to_json(name, orient="records", lines=True),
    "t.json": lambda rows, name: rows.to_json(name, orient="records"),
    "t.xlsx": lambda rows, name: rows.to_excel(name, startrow=2, startcol=1, index=False),
}


@pytest.mark.usefixtures("any_size")
@pytest.mark.filterwarnings("ignore:'NA' in column")
@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("labels", [["None", "NA", "01"], [2, 5, 9]])
def test_every_format_gives_pythons_counts(read, assert_counts, table, name, labels):
    rows = table.replace(dict(zip(["low", "mid", "high"], labels, strict=True))).infer_objects()
    rows = rows.assign(group=rows.group == "A", w=[0, 0.5, 2] * 20)
    WRITERS[name](rows, name)
    assert_counts(read(name=name, weight="w"), rows, rows.w)


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl"])
def test_a_format_with_types_keeps_digits_as_text(read, table, name):
    WRITERS[name](table.replace({"A": "1", "B": "2"}), name)
    assert read(name=name).groups == ("1", "2")


def test_nan_in_parquet_is_missing(read, table):
    group = pa.array([1.0, 2.0, float("nan")] * 20)
    parquet.write_table(
        pa.table({"y": table.y, "y_pred": table.y_pred, "group": group}), "t.parquet"
    )
    with pytest.raises(InputError, match="20 empty cells"):
        read(name="t.parquet")


def test_folders_and_patterns(read, assert_counts, table):
    rows = table.replace({"A": 1, "B": 2}).infer_objects()
    rows.to_parquet("hive", partition_cols=["group"])
    Path("hive/_SUCCESS").touch()
    assert_counts(read(name="hive"), rows)
    Path("parts").mkdir()
    rows[:25].to_parquet("parts/1.parquet")
    rows[25:].iloc[:, ::-1].to_parquet("parts/2.parquet")
    rows[:25].to_csv("parts/1.csv")
    Path("parts/2.csv.gz").write_bytes(
        gzip.compress(rows[25:].to_csv(lineterminator="\r\n").encode())
    )
    assert_counts(read(name="parts/*.parquet"), rows)
    assert_counts(read(name="parts/*.csv*"), rows)
    with pytest.raises(InputError, match="as one table"):
        read(name="parts")


def test_a_sheet_is_found_or_asked_for(read, assert_counts, table):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="March")
    assert_counts(read(name="t.xlsx"), table)
    with pd.ExcelWriter("t.xlsx", mode="a") as book:
        table[5:].to_excel(book, sheet_name="April")
    with pytest.raises(InputError, match=r"'March', 'April'.*--sheet"):
        read(name="t.xlsx")
    assert_counts(read(name="t.xlsx", sheet="april"), table[5:])
    assert_counts(read(name="t.xlsx", sheet="2"), table)
    with pytest.raises(InputError, match="no sheet 'May'"):
        read(name="t.xlsx", sheet="May")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.jsonl", "t.csv.gz", "t.zip"])
def test_a_file_of_another_format_is_refused(read, name):
    with pytest.raises(InputError, match="Cannot read"):
        read("y,y_pred,group\n", name)


def test_rows_dropped_for_a_score_leave_no_group_behind(read):
    Path("t.csv").write_text("y,group,p\n0,a,0.1\n1,b,0.9\n1,c,\n")
    with pytest.warns(UserWarning, match="Dropped 1"):
        rows, _ = reading.read_rows(
            Source("t.csv", drop_incomplete=True), Wanted("y", scores="p", groups=("group",))
        )
    assert (rows.groups, rows.scores.tolist()) == (("a", "b"), [0.1, 0.9])


def test_jobs_that_hold_every_row_have_a_limit(read, table, monkeypatch):
    table.to_csv("t.csv")
    monkeypatch.setattr(reading, "MAX_NUMBERS", 100)
    with pytest.raises(InputError, match="limit of 100 cells"):
        reading.read_rows(Source("t.csv"), Wanted("y", "y_pred", groups=("group",)))


@pytest.mark.parametrize("split", ["one row", "two rows", "two files"])
def test_json_keys_that_differ_only_in_case_are_refused(read, tmp_path, split):
    between = ", " if split == "one row" else '}\n{"y": 0, "y_pred": 0, "group": "b", '
    text = f'{{"y": 1, "y_pred": 1, "group": "a", "note": 1{between}"Note": 2}}'
    for at, part in enumerate(text.splitlines() if split == "two files" else [text]):
        (tmp_path / f"{at}.jsonl").write_text(part)
    with pytest.raises(InputError, match="the keys 'note', 'Note', which differ only in case"):
        read(name="*.jsonl")


@pytest.mark.parametrize("groups", [["a", "b"], [1, 2]])
def test_the_nan_that_python_writes_in_json_is_missing(read, table, groups):
    rows = table.assign(group=pd.Series([*groups, float("nan")] * 20, dtype=object))
    with pytest.raises(InputError, match="'group' has 20 empty cells"):
        read("\n".join(map(json.dumps, rows.to_dict("records"))), "t.jsonl")


def test_a_fault_in_json_names_the_users_file(read):
    with pytest.raises(InputError, match=r'Malformed JSON in file "t.jsonl"'):
        read('{"y": 1}\n{"y"\n', "t.jsonl")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_is_refused(read, table):
    with pytest.raises(InputError, match="its name is not UTF-8"):
        read(table.to_csv(), "Z\udcfcrich.csv")


def test_a_workbook_may_have_anothers_ending(read, assert_counts, table):
    table.to_excel("t.xlsx")
    assert_counts(read(Path("t.xlsx").read_bytes(), "t.xls"), table)


@pytest.mark.usefixtures("large")
def test_a_byte_order_mark_in_large_json_is_read_or_named(read, assert_counts, table):
    assert_counts(read("\ufeff" + table.to_json(orient="records", lines=True), "t.jsonl"), table)
    with pytest.raises(InputError, match="byte order mark"):
        read("\ufeff" + table.to_json(orient="records"), "t.json")

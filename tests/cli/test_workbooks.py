import datetime

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart

CELLS = [
    ("#N/A", "#N/A"),
    ("#DIV/0!", "#DIV/0!"),
    (True, "TRUE"),
    (1, "1"),
    (0.15, "0.15"),
    (123456789012345, "123456789012345"),
    (1.234567890123457e18, "1.234567890123457e+18"),
    ("2024-01-01 00:00:00", "2024-01-01 00:00:00"),
    (datetime.date(2024, 1, 2), "2024-01-02"),
    (datetime.datetime(2024, 1, 2, 10, 30), "2024-01-02 10:30:00"),
    (' two\nlines, "quoted" ', ' two\nlines, "quoted" '),
    (None, ""),
]


def save(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.create_chartsheet().add_chart(BarChart())
    book.save("t.xlsx")


def test_apply_keeps_each_cells_value(run):
    run("fit t.csv -o p.json")
    save([["y_pred", "group", "note"], *(["low", "A", cell] for cell, _ in CELLS)])
    run("apply p.json t.xlsx -o out.csv")
    written = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert written.note.tolist() == [text for _, text in CELLS]


def test_an_error_in_a_used_column_is_missing_and_no_label(run, table):
    save([list(table), *table.to_numpy().tolist(), ["low", "low", "#REF!"]])
    assert "'group' has 1 empty cell, counting '#REF!'" in run("audit t.xlsx", status=2).err
    assert run("audit t.xlsx --drop-incomplete --json").json["groups"] == ["A", "B"]


def test_ids_too_long_for_a_spreadsheet_are_refused(run, table):
    run("fit t.csv -o p.json")
    table.assign(id=table.index * 1000 + 1234567890123456789).to_excel("t.xlsx")
    assert "may be rounded" in run("apply p.json t.xlsx --id id", status=2).err


@pytest.mark.parametrize("skip", [0, 2])
def test_an_index_that_pandas_merges_is_on_every_row(run, table, skip):
    table.set_index(["group", "y"]).to_excel("t.xlsx", startrow=3, startcol=1)
    assert run(f"audit t.xlsx --skip {skip} --json").json == run("audit t.csv --json").json

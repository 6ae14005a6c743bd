import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from multifair import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")

SAME = {
    "plain": lambda text: text,
    "semicolons, mark, CRLF": lambda t: "\ufeff" + t.replace(",", ";").replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes, CR": lambda text: text.replace(",", "|").replace("\n", "\r"),
    "no last ending": lambda text: text.rstrip(),
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "titles": lambda text: "Export by group, 2025\n\n" + text,
    "padded title": lambda text: "Export,,\n,,\n" + text,
    "title with a stray quote": lambda text: 'A 5" disk\n' + text,
    "title of two lines": lambda text: '"two\nlines",,\r\n' + text.replace("\n", "\r\n"),
    "empty rows": lambda text: text.replace("A\n", "A\n\n,,\n", 2) + ",,\n",
    "spaces before quotes": lambda text: text.replace(",A", ', "A"'),
    "header case": lambda text: text.replace("y,y_pred,group", " Y ,Y Pred,GROUP"),
    "padding": lambda text: text.replace(",", " , ").replace("A\n", "A\u00a0\n"),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "joined files": lambda text: text.replace("B\n", "B\n\ufeffy,y_pred,group\n", 1),
    "heading of two lines": lambda t: t.replace("\n", ",\r\n").replace("p,", 'p,"a\nb"', 1),
}
UNTIDY = {
    "LF, then CR LF": (lambda t: t[:-1] + "\r\nlow,low,A\r\n", "mixes kinds of line ending"),
    "CR LF, then LF": (lambda t: t.replace("\n", "\r\n", 20) + "low,low,A\n", "line ending"),
    "CR CR LF": (lambda t: (t + "low,low,A\n").replace("\n", "\r\r\n"), "line ending"),
    "a line of spaces": (lambda t: t + "  \nlow,low,A\n", "Line 60002 of t.csv has fewer"),
    "an end-of-file mark": (lambda t: t + "low,low,A\n\x1a", "Line 60003 of t.csv has fewer"),
}


@pytest.mark.parametrize(("change", "words"), UNTIDY.values(), ids=UNTIDY)
def test_untidy_lines_are_read_wherever_they_are_or_refused_in_a_large_file(
    read, assert_counts, table, request, change, words
):
    rows = pd.concat([table] * 1000)
    counts = read(change(rows.to_csv(index=False, lineterminator="\n")))
    assert_counts(
        counts, pd.concat([rows, pd.DataFrame([["low", "low", "A"]], columns=rows.columns)])
    )
    request.getfixturevalue("large")
    with pytest.raises(InputError, match=words):
        read()


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("change", SAME.values(), ids=SAME)
def test_ways_of_saving_give_the_same_counts(read, assert_counts, table, change):
    assert_counts(read(change(table.to_csv(index=False, lineterminator="\n"))), table)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text + "group,y_pred,y\nA,low,mid\n", "like a second header"),
        (lambda text: text + "Y,Y_Pred,Group\n", "like a second header"),
        (
            lambda text: ("# columns: id, y, y_pred, group\n" + text).replace("\n", "\n0,")[:-2],
            "second header.*give --skip",
        ),
        (lambda text: text.replace("\n", "\n1,")[:-2], "a heading, row names too"),
        (lambda text: text + 'low,low,"A' + "\nlow,low,A" * 300_000, "t.csv.*quote"),
        (lambda text: text + "low,low,A,checked\n", "Line 62 of t.csv has more cells"),
        (lambda text: "Title\n\n" + text + "60 rows\n", "Line 64 of t.csv has fewer cells"),
        (lambda text: text + 'low,low,"A\nlow,low,A\n', "quote"),
        (lambda text: text + "low,low,\n,low, \n", "'y' has 1 empty cell.*'group' has 2 empty"),
        (lambda text: text + "low,low,a\n", "'A' and 'a'"),
        (lambda text: text.replace("\n", ",y\n"), "2 columns called 'y'"),
        (lambda text: text.split("\n", 1)[1], "no column 'y'"),
        (lambda text: "y,y_pred\nlow,low\n" + text, "no column 'group'"),
        (lambda text: text.split("\n")[0], "no rows"),
        (lambda text: "low,low,A\n" + text, "above its header.*--skip 1"),
        (lambda text: "", "empty"),
    ],
)
def test_a_damaged_file_is_refused(read, table, change, words):
    with pytest.raises(InputError, match=words):
        read(change(table.to_csv(index=False, lineterminator="\n")))


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_naming(read, assert_counts, table, encoding):
    rows = table.replace("A", "Zürich €")
    with pytest.raises(InputError, match="--encoding"):
        read(rows.to_csv().encode(encoding))
    assert_counts(read(encoding=encoding), rows)


@pytest.mark.usefixtures("any_size")
def test_faults_far_down_a_file_are_found(read, table):
    text = pd.concat([table] * 1000).to_csv(index=False, lineterminator="\n").encode()
    for last, words in [(b"low,low,\xfc\n", "--encoding"), (b"low,low,A,B\n", "Line 60002")]:
        with pytest.raises(InputError, match=words):
            read(text + last)
    with pytest.raises(InputError, match="Cannot read"):
        read(gzip.compress(text)[:-20], "t.csv.gz")


def test_labels_may_be_named_like_columns(read, assert_counts, table):
    rows = table.replace({"low": "y", "mid": "n"}).assign(high=0, n=1, A=1)
    assert_counts(read(rows.to_csv()), rows)


def test_the_separator_and_rows_to_skip_can_be_given(read, assert_counts, table):
    text = "y:y_pred:group\n" + table.to_csv(sep=":")
    assert_counts(read(text, separator=":", skip=1), table)


def test_incomplete_rows_are_dropped_only_on_request(read, assert_counts, table):
    text = table.to_csv(index=False) + "low,NA,A\nlow,low,\n"
    with pytest.warns(UserWarning, match="Dropped 2 incomplete rows"):
        assert_counts(read(text, missing=("NA",), drop_incomplete=True), table)


def test_a_row_with_only_other_cells_is_not_an_empty_row(read, table):
    with pytest.raises(InputError, match="leave out 1 row"):
        read(table.to_csv() + "60,,,\n,,,\n")


def test_an_id_is_refused_from_the_first_rows(read):
    rows = "".join(f"0,1,{n}\n" for n in range(100_000))
    with pytest.raises(InputError, match=r"'group' has at least 5,000 distinct.*limit"):
        read("y,y_pred,group\n" + rows)


WORDS = st.text("ab,;|\t\"'\n #\\%", min_size=1, max_size=5).map("x{}x".format)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    labels=st.lists(WORDS, min_size=2, max_size=2, unique_by=lambda word: " ".join(word.split())),
    picks=st.lists(st.tuples(*[st.integers(0, 1)] * 3), min_size=1, max_size=20),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_whatever_python_writes_is_read_back(
    read, assert_counts, labels, picks, separator, ending, quoting
):
    rows = pd.DataFrame(
        [[labels[n] for n in row] for row in picks], columns=["y", "y_pred", "group"]
    )
    text = io.StringIO()
    rows.to_csv(text, sep=separator, lineterminator=ending, quoting=quoting)
    assert_counts(read(text.getvalue()), rows)

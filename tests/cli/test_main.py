import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import multifair as mf
from multifair.cli import options
from multifair.cli.messages import reworded
from multifair.cli.parser import build_parser
from multifair.core.constraints import CONSTRAINTS
from multifair.evaluation.periods import PERIODS
from multifair.tables import applying

COMMANDS = ["demo", "audit", "fit", "show", "apply", "validate", "frontier", "report", "monitor"]


def modules_loaded_by(*arguments):
    code = f"import sys, multifair.cli as c; assert not c.main({arguments!r}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    assert not modules_loaded_by("--help") & {"numpy", "pandas", "duckdb", "pyarrow"}


def test_apply_imports_no_solver(run):
    run("fit t.csv -o p.json")
    loaded = modules_loaded_by("apply", "p.json", "t.csv", "-o", "out.csv")
    assert not loaded & {"sklearn", "scipy", "pulp", "matplotlib"}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(run, command):
    examples = run(f"{command} --help").out.split("examples:\n")[1].splitlines()
    assert examples
    for example in examples:
        assert build_parser().parse_args(example.split("<")[0].split()[1:]).command == command


def test_the_manual_names_every_option(run):
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "command-line.md").read_text() + (docs / "files.md").read_text()
    for command in COMMANDS:
        lines = run(f"{command} --help").out.splitlines()
        named = {line.split()[0].rstrip(",") for line in lines if line.startswith("  --")}
        assert {option for option in named if option not in manual} == set()


def test_the_choices_are_the_librarys():
    assert options.CONSTRAINTS == CONSTRAINTS
    assert tuple(PERIODS) == options.PERIODS


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "COMMAND"),
        ("audit", "FILE"),
        ("audit absent.csv", "no file at absent.csv"),
        ("audit t.csv --true outcome", "'id', 'y', 'y_pred', 'group'"),
        ("audit t.csv --group id", "looks like an id"),
        ("audit t.csv --max-gap 5", "from 0 to 1"),
        ("audit t.csv --encoding klingon", "not known"),
        ("audit t.csv --sep ab", "one character"),
        ("fit t.csv", "-o"),
        ("fit t.csv -o t.csv", "will not be overwritten"),
        ("fit t.csv -o -", "not to standard output"),
        ("fit t.csv -o absent/p.json", "folder"),
        ("fit t.csv -o p.json --lp p.json", "own name"),
        ("fit t.csv -o p.json --constraint fair", "term_by_term"),
        ("fit t.csv -o p.json --confidence 0.95", "--tolerance 0.05"),
        ("fit t.csv -o p.json --min-rate 0.99", "--min-rate"),
        ("fit t.csv -o p.json --min-rate high", "CLASS=RATE"),
        ("fit t.csv -o p.json --only-classes top", "'top'"),
        ("fit t.csv -o p.json --solver abacus", "abacus"),
        ("fit t.csv -o p.json --single-threshold", "--scores"),
        ("show absent.json", "absent.json"),
        ("show t.csv", "not a multifair policy"),
        ("frontier t.csv -o p.json", "--accuracy-budget"),
        ("validate t.csv --cv 50", "too few rows"),
        ("validate t.csv --subject group", "too few"),
    ],
)
def test_bad_usage_is_one_line_and_writes_nothing(run, command, words):
    before = Path("t.csv").read_bytes()
    ran = run(command, status=2)
    assert words in ran.err
    assert (ran.out, ran.err.count("\n")) == ("", 1)
    assert os.listdir() == ["t.csv"]
    assert Path("t.csv").read_bytes() == before


def test_rewording_leaves_labels_alone():
    assert reworded("Group 'y_true' isn't in y_true") == "Group 'y_true' isn't in --true"
    assert reworded("Cannot read y_true.csv") == "Cannot read y_true.csv"


def test_terminal_codes_in_a_label_are_not_obeyed(run, table):
    table.replace("A", "\x1b[31mA").to_csv("t.csv")
    assert "\x1b" not in run("audit t.csv").out


def test_a_crash_is_not_taken_for_a_failed_check(run, monkeypatch):
    monkeypatch.setattr("multifair.cli.commands.audit.read_counts", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in run("audit t.csv", status=3).err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_earlier_output(run, monkeypatch, number):
    run("fit t.csv -o p.json")
    Path("out.csv").write_text("earlier")

    def interrupted_query(*_):
        try:
            signal.raise_signal(number)
        except KeyboardInterrupt as interrupt:
            raise RuntimeError("Query interrupted") from interrupt

    monkeypatch.setattr(applying, "_decide", interrupted_query)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        run("apply p.json t.csv -o out.csv", status=130)
    finally:
        signal.signal(signal.SIGINT, before)
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(os.listdir()) == ["out.csv", "p.json", "t.csv"]


def test_a_pipeline_that_stops_reading_is_no_error(run, table):
    run("fit t.csv -o p.json")
    rows = pd.concat([table] * 500).to_csv(index=False).encode()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "multifair", "apply", "p.json", "-"], **pipes
    ) as job:
        job.stdin.write(rows)
        job.stdin.close()
        assert job.stdout.readline() == b"y,y_pred,group,adjusted\n"
        job.stdout.close()
        assert job.stderr.read() == b""
    assert job.returncode == 141


def test_the_demo_cuts_the_gap_on_fresh_rows(run):
    assert "The adjustment helps" in run("demo -o d").text
    run("apply d/policy.json d/new.csv -o out.csv --id id")
    before, after = (run(f"audit out.csv --json --pred {p}").json for p in ("y_pred", "adjusted"))
    assert after["gaps"]["term_by_term"] < before["gaps"]["term_by_term"] / 3
    assert mf.load("d/policy.json").counts.n_rows == len(pd.read_csv("d/labelled.csv"))
    assert "<html" in Path("d/report.html").read_text()


def test_the_demo_keeps_files_that_are_not_its_own(run):
    Path("policy.json").write_text("mine")
    assert "policy.json" in run("demo -o .", status=2).err
    assert Path("policy.json").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdin")
def test_a_file_on_standard_input_is_not_overwritten(run):
    run("fit t.csv -o p.json")
    command = [sys.executable, "-m", "multifair", "apply", "p.json", "-", "-o", "t.csv"]
    with open("t.csv") as rows:
        done = subprocess.run(command, stdin=rows, capture_output=True, text=True)
    assert "will not be overwritten" in done.stderr

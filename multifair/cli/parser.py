"""The commands, their own options and their help. Nothing heavy may be imported here."""

import re
import textwrap
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from multifair import __version__
from multifair.cli.options import (
    PERIODS,
    add_adjuster,
    add_columns,
    add_constraint,
    add_file,
    add_json,
    add_seed,
    fraction,
    whole,
)

_OVERVIEW = """\
examples:
  multifair demo
  multifair audit labelled.csv
  multifair fit labelled.csv -o policy.json --tolerance 0.02
  multifair apply policy.json new.csv -o decided.csv --id id

exit status: 0 fine, 1 a check failed (audit --max-gap, drift), 2 bad usage or input
Each command has its own --help."""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        if re.match("unrecognized arguments: [^-]", message):
            message += ". Quote a name with spaces or a pattern, and repeat --group for each column"
        self.exit(2, f"multifair: error: {message}. See '{self.prog} --help'.\n")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="multifair",
        description="Make a deployed classifier fair without retraining it.",
        epilog=_OVERVIEW,
    )
    parser.add_argument("--version", action="version", version=f"multifair {__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True, prog="multifair"
    )
    for add in _demo, _audit, _fit, _show, _apply, _validate, _frontier, _report, _monitor:
        add(commands)
    return parser


def _command(commands: Any, usage: str, summary: str, *examples: str) -> ArgumentParser:
    name = usage.split()[0]
    return commands.add_parser(
        name,
        help=summary,
        usage=f"multifair {usage} [options]",
        description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}.", 79),
        epilog="\n  ".join(["examples:", *(f"multifair {name} {e}".strip() for e in examples)]),
    )


def _add_policy(parser: ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help="a policy file, as fit writes")


def _demo(commands: Any) -> None:
    summary = "train a model on generated data, adjust it, and compare"
    parser = _command(commands, "demo", summary, "", "-o trial")
    parser.add_argument(
        "-o",
        "--output",
        default="multifair-demo",
        metavar="DIR",
        help="the folder for its tables, policy and report (default: multifair-demo)",
    )


def _audit(commands: Any) -> None:
    parser = _command(
        commands,
        "audit FILE",
        "measure how differently predictions treat the groups",
        "labelled.csv",
        "log.parquet --true outcome --pred decision --group sex --group race",
        "decided.csv --pred adjusted --constraint parity --max-gap 0.05",
    )
    add_json(parser)
    add_columns(parser).add_argument(
        "--probabilities",
        metavar="PREFIX",
        help="the chance of each decision, as apply writes it (adjusted_p_), to audit "
        "expected rates",
    )
    gate = parser.add_argument_group("as a gate")
    gate.add_argument(
        "--max-gap", type=fraction, metavar="G", help="exit with 1 if the gap is larger"
    )
    add_constraint(gate)
    add_file(parser)


def _fit(commands: Any) -> None:
    parser = _command(
        commands,
        "fit FILE -o POLICY",
        "find the cheapest fair policy, and say whether it helps",
        "labelled.csv -o policy.json",
        "labelled.csv -o policy.json --scores p_ --tolerance 0.02",
        "labelled.csv -o policy.json --constraint parity --min-ratio 0.8",
        "labelled.csv -o policy.json --tolerance 0.05 --confidence 0.95",
    )
    parser.add_argument("-o", "--output", required=True, metavar="POLICY", help="where to save it")
    parser.add_argument("--lp", metavar="FILE", help="also write the linear program, as .lp")
    add_json(parser)
    add_columns(parser)
    add_adjuster(parser)
    add_file(parser)


def _show(commands: Any) -> None:
    summary = "print a policy, and what to expect of it on new people"
    parser = _command(commands, "show POLICY", summary, "policy.json")
    _add_policy(parser)
    add_json(parser)


def _apply(commands: Any) -> None:
    parser = _command(
        commands,
        "apply POLICY FILE -o OUT",
        "copy a table, adding each row's fair decision",
        "policy.json new.csv -o decided.csv --id id",
        "policy.json 'logs/*.parquet' -o decided.parquet --probabilities",
        "policy.json - -o - < new.csv",
    )
    _add_policy(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        default="-",
        metavar="OUT",
        help=".csv, .tsv, .csv.gz or .parquet; or - for standard output (the default)",
    )
    add("--id", metavar="COLUMN", help="give each id the same decision in any file or run")
    add_seed(parser, "without --id, makes this one run repeatable")
    add("--column", default="adjusted", metavar="NAME", help="the new column (default: adjusted)")
    add("--probabilities", action="store_true", help="add the chance of each decision")
    add(
        "--pass-unseen",
        action="store_true",
        help="let rows of a group that the policy does not know keep their prediction",
    )
    add_columns(parser, from_policy=True, labelled=False)
    add_file(parser)


def _validate(commands: Any) -> None:
    parser = _command(
        commands,
        "validate FILE",
        "compare a policy's figures in sample, held out and on new people",
        "labelled.csv --tolerance 0.02",
        "labelled.csv --scores p_ --cv 10 --subject patient",
    )
    add_json(parser)
    add = parser.add_argument_group("the folds").add_argument
    add("--cv", "--folds", type=whole(2), default=5, metavar="N", help="how many (default: 5)")
    add("--repeats", type=whole(1), default=1, metavar="N", help="shuffle and split N times")
    add("--subject", metavar="COLUMN", help="keep rows with the same value in the same fold")
    add("--sample", action="store_true", help="draw decisions, in place of their expectation")
    add_columns(parser)
    add_adjuster(parser)
    add_file(parser)


def _frontier(commands: Any) -> None:
    parser = _command(
        commands,
        "frontier FILE",
        "trace what each tolerance costs, and pick a policy from the curve",
        "labelled.csv --held-out test.csv",
        "labelled.csv --accuracy-budget 0.02 -o policy.json",
    )
    add_json(parser)
    add = parser.add_argument_group("the curve").add_argument
    add("--tolerances", nargs="+", type=fraction, metavar="T", help="solve at these alone")
    add("--held-out", metavar="FILE", help="other rows, with the same columns, to test on")
    picking = parser.add_argument_group("picking a policy")
    picking.add_argument("-o", "--output", metavar="POLICY", help="where to save it")
    either = picking.add_mutually_exclusive_group().add_argument
    either(
        "--accuracy-budget",
        type=fraction,
        metavar="B",
        help="the fairest policy that gives up at most this much accuracy",
    )
    either(
        "--loss-weight",
        type=fraction,
        metavar="W",
        help="the policy with the least W * loss + (1 - W) * gap",
    )
    add_columns(parser)
    add_adjuster(parser, with_tolerance=False)
    add_file(parser)


def _report(commands: Any) -> None:
    parser = _command(
        commands,
        "report FILE -o PAGE",
        "write one HTML page for the person who signs off",
        "labelled.csv -o report.html --tolerance 0.02 --save-policy policy.json",
        "new.csv -o report.html --policy policy.json",
    )
    parser.add_argument("-o", "--output", required=True, metavar="PAGE", help="the HTML file")
    parser.add_argument("--policy", metavar="POLICY", help="describe this one, and fit none")
    parser.add_argument(
        "--save-policy", metavar="POLICY", help="also save the policy that it shows"
    )
    add_columns(parser)
    add_adjuster(parser)
    add_file(parser)


def _monitor(commands: Any) -> None:
    parser = _command(
        commands,
        "monitor POLICY FILE",
        "test whether new rows still resemble those of the fit",
        "policy.json new.csv",
        "policy.json log.parquet --date decided_on --period week --json",
    )
    _add_policy(parser)
    add_json(parser)
    add = parser.add_argument
    add("--date", metavar="COLUMN", help="also test each period, by these dates")
    add("--period", choices=PERIODS, help="default: month")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y (default: year first)")
    add(
        "--alpha",
        type=fraction,
        default=0.05,
        metavar="P",
        help="the chance of any false alarm (default: 0.05)",
    )
    add_columns(parser, from_policy=True)
    add_file(parser)

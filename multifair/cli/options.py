"""The options that several commands share."""

import codecs
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import Any

# Written out, since importing them would load NumPy just to show help.
CONSTRAINTS = ("term_by_term", "classwise", "opportunity", "parity")
PERIODS = ("day", "week", "month", "quarter", "year")


def fraction(text: str) -> float:
    return _number(text, float, 0, 1, "a number from 0 to 1, such as 0.05")


def whole(lowest: int) -> Callable[[str], int]:
    return lambda text: _number(text, int, lowest, float("inf"), f"a whole number from {lowest} up")


def _number(text: str, kind: type, lowest: float, highest: float, wanted: str) -> Any:
    try:
        if lowest <= kind(text) <= highest:
            return kind(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"must be {wanted}, not {text!r}")


def _separator(text: str) -> str:
    separator = "\t" if text in ("tab", "\\t") else text
    if len(separator) != 1 or separator in '"\r\n' or not separator.isascii():
        raise ArgumentTypeError(f"must be one character, such as ';', or 'tab', not {text!r}")
    return separator


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise ArgumentTypeError(f"{text!r} is not known; try cp1252, latin-1 or utf-16") from None
    return codecs.lookup(text).name.removesuffix("-sig")


def add_file(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV or TSV (gzipped too), Parquet, JSON Lines or xlsx; a folder or a quoted "
        "pattern of files; or - for CSV from standard input",
    )
    add = parser.add_argument_group("reading the file").add_argument
    add("--sep", "--separator", type=_separator, metavar="CHAR", help="default: any of , ; tab |")
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="default: utf-8")
    add(
        "--skip",
        "--skip-rows",
        type=whole(0),
        default=0,
        metavar="N",
        help="lines to skip before looking for the header",
    )
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or by number from 1")
    add("--decimal", choices=".,", metavar="MARK", help="the decimal mark, . or , if in doubt")
    add(
        "--missing",
        action="append",
        default=[],
        metavar="TEXT",
        help="text that stands for an empty cell, such as NA; repeatable",
    )
    add(
        "--drop-incomplete",
        "--drop-missing",
        action="store_true",
        help="leave out, and count, rows with an empty cell in a column that is used",
    )


def add_columns(parser: ArgumentParser, *, from_policy: bool = False, labelled: bool = True) -> Any:
    """Returns the group of options that choose the predictions, of which one may be given."""
    title = "columns (by default, those that the policy was fitted on)"
    group = parser.add_argument_group(title if from_policy else "columns")

    def default(name: str) -> str:
        return "" if from_policy else f" (default: {name})"

    if labelled:
        group.add_argument("--true", metavar="COLUMN", help=f"the true classes{default('y')}")
    predictions = group.add_mutually_exclusive_group()
    predictions.add_argument(
        "--pred", metavar="COLUMN", help=f"the black box's labels{default('y_pred')}"
    )
    predictions.add_argument(
        "--scores",
        action="append",
        metavar="PREFIX",
        help="its probabilities, in a column PREFIX<class> for each class (or repeat it, with "
        "whole names); for two classes, it may name one column of scores",
    )
    if not from_policy:
        group.add_argument(
            "--score-for",
            metavar="CLASS",
            help="the class that one column of scores rises with (default: the second in sorted "
            "order)",
        )
    group.add_argument(
        "--group",
        action="append",
        metavar="COLUMN",
        help=f"the sensitive column{default('group')}; repeat it for intersections",
    )
    if labelled:
        group.add_argument("--weight", metavar="COLUMN", help="each row's weight")
    return predictions


def add_constraint(group: Any, *others: str) -> None:
    group.add_argument(
        "--constraint",
        type=lambda text: text.lower().replace("-", "_"),
        choices=(*CONSTRAINTS, *others),
        metavar="NAME",
        help=f"which rates must agree: {', '.join(CONSTRAINTS + others)} (default: term_by_term)",
    )
    group.add_argument(
        "--only-classes",
        nargs="+",
        action="extend",
        metavar="CLASS",
        help="count only decisions for these classes; of two classes, the favourable one",
    )


def add_adjuster(parser: ArgumentParser, *, with_tolerance: bool = True) -> None:
    group = parser.add_argument_group("the adjustment")
    add = group.add_argument
    if with_tolerance:
        add_constraint(group, "none")
        either = group.add_mutually_exclusive_group().add_argument
        either("--tolerance", type=fraction, metavar="T", help="the gap allowed (default: 0)")
        either(
            "--min-ratio",
            type=fraction,
            metavar="R",
            help="the lowest rate is at least R times the highest; 0.8 with parity is the "
            "four-fifths rule",
        )
        add(
            "--single-threshold",
            action="store_true",
            default=None,
            help="the baseline for a binary score: one threshold for all groups",
        )
    else:
        add_constraint(group)
        parser.set_defaults(tolerance=None, min_ratio=None, single_threshold=None)
    add(
        "--min-rate",
        nargs="+",
        action="extend",
        metavar="[CLASS=]RATE",
        help="a floor under every group's true detection rate, for all classes or by class",
    )
    either = group.add_mutually_exclusive_group().add_argument
    either(
        "--loss",
        choices=("micro", "macro"),
        help="the error rate (micro, the default), or its mean over groups and classes",
    )
    either(
        "--costs",
        metavar="FILE",
        help="a table with a row for each true class and a column for each decision",
    )
    add(
        "--confidence",
        type=fraction,
        metavar="P",
        help="the tolerance must hold on new people with this probability, such as 0.95",
    )
    add(
        "--shrink",
        action="store_true",
        default=None,
        help="pool small groups' estimates before solving",
    )
    add("--solver", metavar="NAME", help="a PuLP solver, such as GLPK_CMD (default: HiGHS)")
    add_seed(group, "fixes the policy's salt and all simulation")


def add_seed(group: Any, purpose: str) -> None:
    group.add_argument("--seed", "--random-state", type=whole(0), metavar="N", help=purpose)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")

"""From the options to what should be read."""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from multifair.core.atomic import expanded, require_writable
from multifair.core.errors import InputError
from multifair.core.labels import Label
from multifair.core.policy import Policy
from multifair.tables.columns import Wanted, plain
from multifair.tables.labels import matched
from multifair.tables.locating import files_at
from multifair.tables.table import Source

_OTHER_FORMATS = (".csv", ".tsv", ".gz", ".xlsx", ".xls", ".parquet", ".jsonl", ".pdf", ".docx")


def source_of(options: Namespace, path: str | None = None) -> Source:
    return Source(
        path or options.file,
        separator=options.sep,
        encoding=options.encoding,
        skip=options.skip,
        sheet=options.sheet,
        decimal=options.decimal,
        date_format=getattr(options, "date_format", None),
        missing=tuple(options.missing),
        drop_incomplete=options.drop_incomplete,
    )


def _scores(options: Namespace) -> str | tuple[str, ...]:
    """One ``--scores`` may be a prefix; several are whole names."""
    given = tuple(options.scores or ())
    return given[0] if len(given) == 1 else given


def labelled_columns(options: Namespace, prefix: str | None = None) -> Wanted:
    scores = prefix or _scores(options)
    if options.score_for and not scores:
        raise InputError("--score-for is about a column of scores. Name it with --scores.")
    return Wanted(
        true=options.true or "y",
        pred=None if scores else options.pred or "y_pred",
        scores=scores,
        groups=tuple(options.group or ["group"]),
        weight=options.weight,
    )


def policy_columns(options: Namespace, policy: Policy) -> Wanted:
    """The predictions and the groups: as the options name them, or else as the policy does."""
    names = policy.counts.names
    groups = _in_order(options.group or names.groups or ["group"], names.groups or ())
    if not policy.rule.uses_scores:
        if options.scores:
            raise InputError("This policy was fitted on labels. Give --pred, not --scores.")
        return Wanted(pred=options.pred or (names.predictions or ["y_pred"])[0], groups=groups)
    scores = _scores(options) or names.predictions
    if options.pred or not scores:
        raise InputError("This policy was fitted on scores. Name their columns with --scores.")
    return Wanted(scores=scores, groups=groups)


def _in_order(given: Sequence[str], fitted: Sequence[str]) -> tuple[str, ...]:
    """A column with a name from the fit keeps its place; renamed ones fill the others in turn."""
    by_name, places = {plain(name): name for name in given}, [plain(name) for name in fitted]
    if not len(given) == len(by_name) == len(places) == len(set(places)):
        return tuple(given)
    renamed = (name for name in given if plain(name) not in places)
    return tuple(by_name[place] if place in by_name else next(renamed) for place in places)


def chosen_classes(texts: list[str] | None, classes: tuple[Label, ...]) -> list[Label] | None:
    """The classes named by ``--only-classes a b``, or by ``--only-classes a,b``."""
    if texts is None:
        return None
    parts = [[text] if matched(text, classes) in classes else text.split(",") for text in texts]
    return [matched(part.strip(), classes) for several in parts for part in several]


def refuse_overwriting(options: Namespace) -> None:
    """No output may be an input or another output, or be unwritable after the work is done."""
    given = vars(options)
    inputs = [given.get(name) for name in ("file", "held_out", "costs", "policy")]
    read = [file for path in inputs if path and path != "-" for file in files_at(path)]
    if "-" in inputs and os.path.isfile("/dev/stdin"):  # as in: apply policy.json - < rows.csv
        read.append(Path("/dev/stdin"))
    outputs = [given.get(name) for name in ("output", "lp", "save_policy")]
    if "-" in outputs and options.command != "apply":
        raise InputError(f"{options.command} writes to a file, not to standard output. Name one.")
    written = [expanded(path) for path in outputs if path not in (None, "-")]
    if options.command == "report" and options.output.lower().endswith(".json"):
        raise InputError("-o names the page: end it in .html. For the policy, see --save-policy.")
    for path in written:
        if path.is_file() and any(map(path.samefile, read)):
            raise InputError(f"{path} is an input, and will not be overwritten. Name another file.")
        if options.command != "apply" and path.suffix.lower() in _OTHER_FORMATS:
            raise InputError(
                f"{options.command} does not write {path.suffix} files, so {path} is left alone. "
                "Name a policy .json, a report .html and a program .lp."
            )
        require_writable(path)
    if len({path.resolve() for path in written}) < len(written):
        raise InputError(f"Two outputs are both called {written[0]}. Give each its own name.")

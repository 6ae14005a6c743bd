"""``multifair validate``."""

from argparse import Namespace
from dataclasses import replace

from multifair.cli.adjusting import adjuster_and_data
from multifair.cli.inputs import labelled_columns, source_of
from multifair.cli.results import print_json, print_text
from multifair.core.errors import InputError
from multifair.evaluation.validation import validate_encoded
from multifair.tables.reading import read_rows


def run(options: Namespace) -> int:
    rows, subjects = None, None
    if options.subject or options.weight:  # counts cannot be split by person, or by weighted row
        wanted = replace(labelled_columns(options), key=options.subject)
        rows, subjects = read_rows(source_of(options), wanted)
    if subjects is not None and subjects.max() + 1 < options.cv:
        raise InputError(
            f"Column {options.subject!r} has {subjects.max() + 1} distinct values, too few for "
            f"{options.cv} folds. Lower --cv."
        )
    adjuster, data = adjuster_and_data(options, rows)
    result = validate_encoded(
        {"Scores" if options.scores else "Labels": adjuster},
        data,
        cv=options.cv,
        groups=subjects,
        repeats=options.repeats,
        sample=options.sample,
        progress=True,
    )
    if options.json:
        figures = {"table": result.table, "folds": result.folds, "verdict": result.verdict}
        print_json({"rows": data.counts.n_rows, **figures})
    else:
        print_text(result.sections())
    return 0

"""``multifair validate``."""

from argparse import Namespace
from dataclasses import replace

from multifair.adjusters.base import Encoded
from multifair.cli.adjusting import adjuster_for, read_data
from multifair.cli.inputs import labelled_columns, source_of
from multifair.cli.results import print_json, print_text
from multifair.core.errors import InputError
from multifair.evaluation.validation import validate_encoded
from multifair.tables.reading import read_rows


def run(options: Namespace) -> int:
    data: Encoded
    if options.subject or options.weight:  # counts cannot be split by person, or by weighted row
        wanted = replace(labelled_columns(options), key=options.subject)
        data, subjects = read_rows(source_of(options), wanted)
    else:
        data, subjects = read_data(options), None
    if subjects is not None and subjects.max() + 1 < options.cv:
        raise InputError(
            f"Column {options.subject!r} has {subjects.max() + 1} distinct values, too few for "
            f"{options.cv} folds. Lower --cv."
        )
    adjuster = adjuster_for(options, data.counts)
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

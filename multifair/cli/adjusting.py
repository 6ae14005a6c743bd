"""From the options to an adjuster and the data that it needs."""

from argparse import Namespace

import multifair
from multifair.adjusters.base import Adjuster, Encoded
from multifair.cli.inputs import chosen_classes, labelled_columns, source_of
from multifair.core import solver
from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.labels import Label
from multifair.tables.costs import read_costs
from multifair.tables.labels import matched
from multifair.tables.reading import read_counts, read_rows
from multifair.tables.table import Source


def read_data(options: Namespace, path: str | None = None, like: Counts | None = None) -> Encoded:
    """Counts are enough for labels; scores need every row."""
    source, wanted = source_of(options, path), labelled_columns(options)
    if options.scores:
        return read_rows(source, wanted, like=like)[0]
    return read_counts(source, wanted, like=like)


def adjuster_for(options: Namespace, counts: Counts) -> Adjuster:
    kind = multifair.ScoreAdjuster if options.scores else multifair.LabelAdjuster
    costs = options.costs and Source(
        options.costs, encoding=options.encoding, decimal=options.decimal
    )
    return kind(
        constraint=None if options.constraint == "none" else options.constraint,
        tolerance=options.tolerance or 0.0,
        min_ratio=options.min_ratio,
        min_rate=options.min_rate and _floors(options.min_rate, counts.classes),
        only_classes=chosen_classes(options.only_classes, counts.classes),
        loss=read_costs(costs, counts.checked()) if costs else options.loss or "micro",
        confidence=options.confidence,
        shrink=options.shrink,
        solver=options.solver and solver.solver_named(options.solver),
        random_state=options.seed,
    )


def _floors(texts: list[str], classes: tuple[Label, ...]) -> dict[Label, float]:
    """A bare rate is the floor for every class that has none of its own."""
    rates: dict[Label | None, float] = {}
    for text in texts:
        name, named, rate = text.rpartition("=")
        label = matched(name.strip(), classes) if named else None
        if label in rates:
            raise InputError("--min-rate takes one RATE, and one CLASS=RATE for each class.")
        try:
            rates[label] = float(rate)
        except ValueError:
            raise InputError(f"--min-rate takes RATE or CLASS=RATE, not {text!r}.") from None
    floors = dict.fromkeys(classes, rates.get(None, 0.0))
    return floors | {label: rate for label, rate in rates.items() if label is not None}

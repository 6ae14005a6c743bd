"""From the options to an adjuster and the data that it needs."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING, Any

import multifair
from multifair.cli.inputs import chosen_classes, labelled_columns, source_of
from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.labels import Label
from multifair.core.rows import Rows
from multifair.tables.costs import read_costs
from multifair.tables.labels import matched
from multifair.tables.reading import read_counts, read_rows
from multifair.tables.table import Source

if TYPE_CHECKING:
    from multifair.adjusters.base import Adjuster, Encoded


def read_data(options: Namespace, path: str | None = None, like: Counts | None = None) -> Encoded:
    """Counts are enough for labels; scores need every row."""
    source, wanted = source_of(options, path), labelled_columns(options)
    if options.scores:
        return read_rows(source, wanted, like=like)[0]
    # Importing scikit-learn takes as long as counting millions of rows, so do both at once.
    return read_counts(source, wanted, like=like, meanwhile=lambda: multifair.LabelAdjuster)


def adjuster_and_data(options: Namespace, data: Encoded | None = None) -> tuple[Adjuster, Encoded]:
    """An adjuster that is not yet fitted, and the file's rows, unless ``data`` holds them."""
    if options.single_threshold and not options.scores:
        raise InputError("--single-threshold is a threshold on scores. Name them with --scores.")
    data = read_data(options) if data is None else data
    settings = _settings(options, data.counts.checked() if options.costs else data.counts)
    if not (options.scores and isinstance(data, Rows)):
        return multifair.LabelAdjuster(**settings), data
    adjuster = multifair.ScoreAdjuster(
        **settings,
        single_threshold=bool(options.single_threshold),
        score_for=options.score_for and matched(options.score_for, data.classes),
    )
    return adjuster, adjuster.prepared(data)


def _settings(options: Namespace, counts: Counts) -> dict[str, Any]:
    from multifair.core import solver  # not before the file is being read

    constraint = options.constraint or ("none" if options.single_threshold else "term_by_term")
    loss = options.loss or "micro"
    if options.costs:
        source = Source(options.costs, encoding=options.encoding, decimal=options.decimal)
        loss = read_costs(source, counts)
    return {
        "constraint": None if constraint == "none" else constraint,
        "tolerance": options.tolerance or 0.0,
        "min_ratio": options.min_ratio,
        "min_rate": options.min_rate and _floors(options.min_rate, counts.classes),
        "only_classes": chosen_classes(options.only_classes, counts.classes),
        "loss": loss,
        "confidence": options.confidence,
        "shrink": bool(options.shrink),
        "solver": options.solver and solver.solver_named(options.solver),
        "random_state": options.seed,
    }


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

"""Labelled rows from a file: as counts, in memory that does not grow, or as encoded rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from multifair.core.arrays import Codes
from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.core.rows import Rows, concatenated, encode_rows, scored_classes
from multifair.core.threshold_rule import is_for_first
from multifair.tables.columns import Wanted, plain
from multifair.tables.decoding import Decoder, distinct_texts
from multifair.tables.labels import matched
from multifair.tables.opening import open_table
from multifair.tables.selection import Selection
from multifair.tables.table import Source

MAX_NUMBERS = 200_000_000
"""Rows × columns, for the jobs that must hold every row."""


def read_counts(
    source: Source,
    wanted: Wanted,
    *,
    like: Counts | None = None,
    expected: bool = False,
    score_for: str | None = None,
    meanwhile: Callable[[], object] | None = None,
) -> Counts:
    """Count a file's rows by group, true class and prediction.

    With ``like``, the rows take its labels. With ``expected``, the scores are the chance of each
    decision; otherwise the prediction is the class with the highest score. One column of scores
    is for the class ``score_for``. ``meanwhile`` is called while DuckDB scans the file.
    """
    with open_table(source, wanted) as table:
        decoder, counts = _tallied(Selection(table, wanted), like, meanwhile)
        if not decoder.selection.scores:
            return counts
        for_first = is_for_first(score_for and matched(score_for, counts.classes), counts.classes)
        batches = _encoded_batches(decoder, counts.checked())
        counts = reduce(add, (_counted(rows, expected, for_first) for rows, _ in batches))
    if len(decoder.selection.scores) == 1 and not score_for:
        _refuse_reversed(counts)
    return counts


def _refuse_reversed(counts: Counts) -> None:
    """Decisions that are worse than a coin's are more likely those of a score read backwards."""
    table, (first, second) = counts.weight.sum(axis=0), counts.classes
    if table[0, 0] * table[1, 1] < table[0, 1] * table[1, 0]:
        raise InputError(
            f"Column {listed(counts.names.predictions or ())} is taken as the probability of "
            f"{second!r}, but it rises with {first!r}. Name its class with --score-for."
        )


def _counted(rows: Rows, expected: bool, for_first: bool) -> Counts:
    scores = np.asarray(rows.scores)
    if scores.ndim == 2:
        return rows.expected_counts if expected else rows.counts
    if not 0 <= scores.min() <= scores.max() <= 1:
        raise InputError(
            f"Column {listed(rows.names.predictions or ())} runs from {scores.min():g} to "
            f"{scores.max():g}. A score that is not a probability makes no decision by itself: "
            "name the decisions with --pred."
        )
    if not expected:
        return rows.count(rows.predicted ^ for_first)
    return rows.count(np.column_stack([scores, 1 - scores] if for_first else [1 - scores, scores]))


def read_rows(
    source: Source, wanted: Wanted, *, like: Counts | None = None
) -> tuple[Rows, Codes | None]:
    """Every row of a file, and a code for each row's key if one is wanted."""
    with open_table(source, wanted) as table:
        selection = Selection(table, wanted, "--subject")
        decoder, counts = _tallied(selection, like)
        if counts.n_rows * len(selection.at) > MAX_NUMBERS:
            raise InputError(
                f"This job holds every row in memory, and {counts.n_rows:,} rows of "
                f"{len(selection.at)} columns are over its limit of {MAX_NUMBERS:,} cells. "
                "Give it a random sample."
            )
        parts, keys = zip(*_encoded_batches(decoder, counts), strict=True)
    if wanted.key is None:
        return concatenated(parts), None
    key = pa.concat_tables(keys)["key"].cast(pa.large_string())
    return concatenated(parts), pd.factorize(pc.utf8_trim_whitespace(key).to_pandas())[0]


def _tallied(
    selection: Selection, like: Counts | None, meanwhile: Callable[[], object] | None = None
) -> tuple[Decoder, Counts]:
    """One pass finds the labels. With scores, the counts know nothing yet of the predictions."""
    for field in selection.labels:  # an id column is refused before all of it is grouped
        distinct_texts(selection, selection.sample, field)
    tally = selection.tally(meanwhile)
    if not len(tally):
        why = ": each is incomplete or has a weight of 0" * bool(len(selection.sample))
        raise InputError(f"{selection.table.source.name} has no rows to use{why}.")
    _refuse_second_header(selection, tally)
    decoder = Decoder.like(selection, like) if like else Decoder.inferred(selection, tally)
    true = decoder.labels(tally, "true")
    predicted = true if selection.scores else decoder.labels(tally, "pred")
    cells = encode_rows(predicted, true, decoder.groups(tally), like=like)
    weight, squares, rows = (
        replace(cells, weight=tally[total].to_numpy().astype(float)).counts.weight
        for total in ("weight", "squares", "rows")
    )
    counts = Counts(cells.classes, cells.groups, weight, squares, rows, selection.names)
    if selection.scores and not like:
        headings = dict.fromkeys(decoder.score_headings, np.empty(0))
        counts = counts.on(scored_classes(headings, counts.classes, "--scores"), counts.groups)
    return decoder, counts


def _refuse_second_header(selection: Selection, tally: pa.Table) -> None:
    """Below a header in another order, cells would be read as those of other columns."""
    used = {plain(selection.name(field)) for field in selection.labels}
    rows = tally.select(selection.labels)
    texts = {text for cells in rows.columns for text in cells.unique().to_pylist()}
    headings = pa.array([text for text in texts if plain(text) in used], pa.string())
    names = [pc.is_in(cells, headings).to_numpy() for cells in rows.columns]
    for row in rows.filter(np.sum(names, axis=0) > 1).to_pylist():
        if len(used.intersection(map(plain, row.values()))) > 1:  # one could be a class, as y is
            raise InputError(
                f"{selection.table.source.name} has a row with {listed(row.values())}, which looks "
                "like a second header, unlike the first. If files were joined, name their folder "
                "instead. If the first is a title, give --skip."
            )


def _encoded_batches(decoder: Decoder, like: Counts) -> Iterator[tuple[Rows, pa.Table]]:
    """Each batch's rows, and its keys if it has any."""
    weighted = "weight" in decoder.selection.at
    for batch in decoder.selection.batches():
        if weighted and not len(batch := batch.filter(pc.greater(batch["weight"], 0))):
            continue
        rows = encode_rows(
            decoder.predictions(batch),
            decoder.labels(batch, "true"),
            decoder.groups(batch),
            batch["weight"].to_numpy() if weighted else None,
            scores=bool(decoder.selection.scores),
            called=("--scores", "--true"),
            like=like,
        )
        keys = batch.select([field for field in ["key"] if field in decoder.selection.at])
        yield replace(rows, names=like.names), keys

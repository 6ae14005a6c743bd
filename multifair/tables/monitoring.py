"""Count a file of new rows for the monitor, a batch at a time."""

import warnings
from functools import reduce
from operator import add

import pyarrow as pa

from multifair.core.errors import InputError
from multifair.core.policy import Policy
from multifair.evaluation.monitor import BatchCounts, count_batch
from multifair.tables.columns import Wanted
from multifair.tables.decoding import Decoder
from multifair.tables.opening import open_table
from multifair.tables.selection import Selection
from multifair.tables.table import Source


def read_batch_counts(policy: Policy, source: Source, wanted: Wanted, period: str) -> BatchCounts:
    with open_table(source, wanted) as table:
        selection = Selection(table, wanted)
        decoder, fields = Decoder.like(selection, policy.counts), selection.at
        policy.check_headings(selection.names.predictions)
        if wanted.weight and "weight" not in fields:
            warnings.warn(
                f"The policy was fitted with the weights in {wanted.weight!r}, which {source.name} "
                "lacks, so its rows count equally. Name any weights with --weight.",
                stacklevel=2,
            )
        parts = (
            count_batch(
                policy,
                decoder.predictions(batch),
                sensitive_features=decoder.groups(batch),
                y_true=decoder.labels(batch, "true") if "true" in fields else None,
                sample_weight=batch["weight"] if "weight" in fields else None,
                dates=_dates(selection, batch) if "date" in fields else None,
                period=period,
            )
            for batch in selection.batches()
        )
        first = next(parts, None)
        if first is None:
            raise InputError(f"{source.name} has no rows.")
        return reduce(add, parts, first)


def _dates(selection: Selection, batch: pa.Table) -> pa.ChunkedArray:
    """A time belongs to the day of its own zone, as it does in Python."""
    stored = dict(selection.table.times).get(selection.at["date"])
    return batch["date"].cast(stored) if stored else batch["date"]

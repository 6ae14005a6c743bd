"""A table of costs: a row for each true class, a column for each decision."""

import pandas as pd

from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.tables.columns import Wanted, unpadded
from multifair.tables.decoding import group_columns
from multifair.tables.labels import matched
from multifair.tables.opening import open_table
from multifair.tables.selection import Selection
from multifair.tables.table import Source


def read_costs(source: Source, counts: Counts) -> pd.DataFrame:
    """Costs as an adjuster's ``loss`` takes them, on the labels of ``counts``.

    The first column names the true class. For costs by group, the group's columns come before it.
    """
    with open_table(source, Wanted(scores=tuple(map(str, counts.classes)))) as table:
        keys, names = table.header[: -len(counts.classes)], table.header[-len(counts.classes) :]
        decided = [matched(unpadded(name), counts.classes) for name in names]
        known = [*(group_columns(counts.groups) if len(keys) > 1 else []), counts.classes]
        if len(keys) != len(known) or set(decided) != set(counts.classes):
            raise InputError(
                f"{source.name} has the columns {listed(table.header, 30)}. Costs need a column "
                f"for the true class, then one for each decision: {listed(counts.classes, 30)}. "
                "For costs by group, put the group's columns first."
            )
        *groups, true = keys
        wanted = Wanted(true=true, groups=tuple(groups), scores=names)
        selection = Selection(table, wanted)
        rows = [row for batch in selection.batches() for row in batch.to_pylist()]
    if not rows:
        raise InputError(f"{source.name} has no rows of costs.")
    levels = [
        [matched(row[field], labels) for row in rows]
        for field, labels in zip([*selection.groups, "true"], known, strict=True)
    ]
    return pd.DataFrame(
        [[row[field] for field in selection.scores] for row in rows],
        index=pd.MultiIndex.from_arrays(levels) if groups else pd.Index(levels[0], dtype=object),
        columns=pd.Index(decided, dtype=object),
    )

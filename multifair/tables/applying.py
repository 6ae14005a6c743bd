"""Apply a policy to a file, a batch at a time, and keep every cell as it was."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from multifair.core.arrays import Codes, Floats
from multifair.core.draws import draw_for_ids, generator
from multifair.core.encoding import encode_classes, encode_groups
from multifair.core.errors import InputError
from multifair.core.labels import listed, refuse_lookalikes
from multifair.core.policy import Policy
from multifair.core.rows import encode_scores
from multifair.tables.columns import Wanted, matches
from multifair.tables.decoding import Decoder
from multifair.tables.ids import IdCheck, warn_of_shared_ids
from multifair.tables.locating import format_of
from multifair.tables.opening import open_table
from multifair.tables.selection import Selection
from multifair.tables.table import Source
from multifair.tables.writing import write_table


@dataclass
class Applied:
    """How many rows were written; how many of them were changed; how many had an unseen group."""

    rows: int = 0
    changed: int = 0
    passed_through: int = 0


def apply_policy(
    policy: Policy,
    source: Source,
    wanted: Wanted,
    output: str,
    *,
    column: str = "adjusted",
    probabilities: bool = False,
    seed: int | None = None,
    pass_unseen: bool = False,
) -> Applied:
    """Write the table with each row's decision, as `Policy.predict` would give it.

    With ``pass_unseen``, a row of a group that the policy does not know keeps the black box's
    decision. With ``probabilities``, a column ``<column>_p_<class>`` is added for each class.
    """
    added = [column, *(f"{column}_p_{label}" for label in policy.classes if probabilities)]
    classes = _written_classes(policy, output)
    applied, rng = Applied(), generator(seed)
    with open_table(source, wanted) as table:
        for name in added:
            if matches(table.header, name):
                raise InputError(
                    f"{source.name} already has a column {name!r}. Name another with --column."
                )
        decoder = Decoder.like(Selection(table, wanted), policy.counts)
        policy.check_headings(decoder.selection.names.predictions)
        if wanted.key and policy.share_by_chance:
            warn_of_shared_ids(decoder.selection)
        ids = IdCheck(str(wanted.key))
        schema = table.fetch(f"FROM {table.scan} LIMIT 0").schema
        for at in range(len(added)):
            schema = schema.append(pa.field(f"added{at}", pa.float64() if at else classes.type))

        def decided() -> Iterator[pa.Table]:
            for batch in decoder.selection.batches(whole_rows=True):
                if wanted.key:
                    draws = draw_for_ids(policy.salt, ids.checked(batch["key"]))
                else:  # one stream runs through the batches, so their size does not matter
                    draws = rng.random(len(batch))
                inputs, before = _inputs(policy, decoder, batch)
                group = _groups(policy, decoder, batch, pass_unseen)
                after, chances = _decide(policy, inputs, before, group, draws, probabilities)
                applied.rows += len(batch)
                applied.changed += int((after != before).sum())
                applied.passed_through += int((group < 0).sum())
                cells = [*batch.columns[: len(table.header)], classes.take(after), *chances]
                yield pa.table(cells, schema=schema)

        write_table(output, [*table.header, *added], schema, decided(), table)
    return applied


def _written_classes(policy: Policy, output: str) -> pa.Array:
    """Parquet keeps the classes' type, if they share one."""
    kinds = {type(label) for label in policy.classes}
    if format_of(Path(output)) == "Parquet" and (kinds <= {int, float} or kinds == {bool}):
        return pa.array(policy.classes)
    return pa.array([str(label) for label in policy.classes])


def _inputs(policy: Policy, decoder: Decoder, batch: pa.Table) -> tuple[Any, Codes]:
    """What the rule reads, and the black box's own decisions."""
    predictions = decoder.predictions(batch)
    if policy.rule.uses_scores:
        scores = encode_scores(predictions, policy.classes, "--scores")
        return scores, policy.rule.black_box(scores)
    name = f"Column {decoder.selection.name('pred')!r}"
    predicted = encode_classes(predictions, name).recoded(policy.classes, name, "classes")
    return predicted, predicted


def _groups(policy: Policy, decoder: Decoder, batch: pa.Table, pass_unseen: bool) -> Codes:
    """Each row's position in the policy's groups, or -1."""
    name = f"Column {listed(decoder.selection.names.groups or ())}"
    group = encode_groups(decoder.groups(batch), name)
    unseen = [label for label in group.labels if label not in policy.groups]
    refuse_lookalikes([*policy.groups, *unseen], "groups")
    if unseen and not pass_unseen:
        raise InputError(
            f"{name} has {listed(unseen)}, not among the policy's groups: "
            f"{listed(policy.groups, 30)}. Fit again with such rows, or leave their predictions "
            "as they are with --pass-unseen."
        )
    at = {label: position for position, label in enumerate(policy.groups)}
    return np.array([at.get(label, -1) for label in group.labels]).take(group.codes)


def _decide(
    policy: Policy, inputs: Any, before: Codes, group: Codes, draws: Floats, probabilities: bool
) -> tuple[Codes, list[Floats]]:
    """The decisions, and the chance of each class if that is wanted."""
    seen, any_group = group >= 0, np.maximum(group, 0)
    after = np.where(seen, policy.rule.choose(inputs, any_group, draws), before)
    if not probabilities:
        return after, []
    chances = policy.rule.probabilities(inputs, any_group).T
    return after, [np.where(seen, chance, before == at) for at, chance in enumerate(chances)]

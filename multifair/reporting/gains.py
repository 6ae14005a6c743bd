"""Who gains and who loses, by group and by class, and the four-fifths ratios."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from multifair.core.arrays import Floats, divide
from multifair.core.constraints import detection_rates, rates_for
from multifair.core.counts import Counts
from multifair.evaluation.audit import FOUR_FIFTHS, Audit
from multifair.reporting.effects import Effects
from multifair.reporting.wording import UNDEFINED, points, quoted, series

MOST_CELLS = 300
_HARDLY = 0.15  # the gains in the cells, over the losses
_VISIBLE = 0.0005  # a smaller change prints as 0.0 points

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Gains:
    """Gaining means getting the right decision more often.

    Attributes
    ----------
    levels_down : bool
        Whether some group loses, none gains, and hardly any class within a group gains either.
    cells : list
        By class, then group; past `MOST_CELLS`, those that change most.
    scale : float
        The largest change in either table, for drawing bars.
    """

    levels_down: bool
    finding: str
    extremes: str
    groups: list[Row]
    cells: list[Row]
    scale: float


def gains_of(effects: Effects) -> Gains:
    counts = effects.before.counts
    tables = np.stack([counts.weight, effects.after.counts.weight])
    sizes = counts.sizes.sum(axis=1)
    right = divide(np.einsum("sgjj->sg", tables), sizes)
    detected = detection_rates(counts.classes).of(
        np.stack([a.counts.weight for a in effects.discreet])
    )
    selected = rates_for("parity", counts.classes).of(tables)
    groups = [
        {
            "group": group,
            "rows": counts.rows[g].sum(),
            "right": right[:, g],
            "changed": divide(effects.changed, sizes)[g],
            "by_chance": divide(effects.by_chance, sizes)[g],
        }
        for g, group in enumerate(counts.groups)
    ]
    change = np.nan_to_num(detected[1] - detected[0])
    shown = np.sort(np.argsort(-abs(change.T).ravel(), kind="stable")[:MOST_CELLS])
    cells = [
        {
            "class": counts.classes[j],
            "group": counts.groups[g],
            "rows": counts.rows[g, j].sum(),
            "right": detected[:, g, j],
            "given": selected[:, g, j],
        }
        for j, g in zip(*np.divmod(shown, len(counts.groups)), strict=True)
    ]
    levels_down, finding = _finding(counts, right[1] - right[0], change)
    scale = float(np.nanmax(abs(right[1] - right[0]), initial=max(abs(change).max(), 0.05)))
    return Gains(levels_down, finding, _extremes(counts, change), groups, cells, scale)


def _finding(counts: Counts, by_group: Floats, by_cell: Floats) -> tuple[bool, str]:
    def named(chosen: Any) -> str:
        order = np.flatnonzero(chosen)[np.argsort(-abs(by_group[chosen]), kind="stable")]
        return series(
            [
                f"{quoted(counts.groups[g])} ({points(by_group[g])}\N{NO-BREAK SPACE}points)"
                for g in order
            ]
        )

    gaining, losing = by_group >= _VISIBLE, by_group <= -_VISIBLE
    if losing.any() and not gaining.any():
        who = "one group" if losing.sum() == 1 else "groups"
        losses = f"Right decisions become less common for {named(losing)}."
        if by_cell[by_cell > 0].sum() > _HARDLY * -by_cell[by_cell < 0].sum():
            return (
                False,
                f"No group gains overall, though there are gains in some classes. {losses}",
            )
        only = "almost only" if (by_cell >= _VISIBLE).any() else "only"
        return True, f"No group gains: fairness comes {only} from making {who} worse off. {losses}"
    if not gaining.any():
        return False, "No group’s share of right decisions changes by a tenth of a point."
    rest = (
        f"and less common for {named(losing)}." if losing.any() else "and no group loses overall."
    )
    return False, f"Right decisions become more common for {named(gaining)}, {rest}"


def _extremes(counts: Counts, change: Floats) -> str:
    sentences = []
    for word, signed in ("loss", -change), ("gain", change):
        g, j = np.unravel_index(signed.argmax(), signed.shape)
        if signed[g, j] >= _VISIBLE:
            sentences.append(
                f"The largest {word} is {points(signed[g, j])} points, for people in group "
                f"{quoted(counts.groups[g])} whose true class is {quoted(counts.classes[j])}."
            )
    return " ".join(sentences)


def four_fifths(effects: Effects) -> list[Row]:
    """For each class, the ratio of the groups' selection rates, before and after."""
    before, after = _ratios(effects.before), _ratios(effects.after)
    classes = effects.before.counts.classes
    return [{"class": c, "sides": sides} for c, *sides in zip(classes, before, after, strict=True)]


def _ratios(audit: Audit) -> list[Row]:
    counts = audit.counts
    selected = rates_for("parity", counts.classes).of(counts.weight)
    comparable = np.count_nonzero(counts.sizes.any(axis=1)) > 1
    found: list[Row] = []
    for ratio, rates in zip(audit.impact_ratio, selected.T, strict=True):
        if np.isnan(ratio) or not comparable:
            note = "nobody gets this decision" if comparable else "there is only one group"
            found.append({"ratio": UNDEFINED, "below": False, "note": note})
            continue
        below = bool(ratio < FOUR_FIFTHS - 1e-9)
        ends = [quoted(counts.groups[pick(rates)]) for pick in (np.nanargmin, np.nanargmax)]
        note = " against ".join(ends) if ratio < 0.995 else ""
        # Rounding must not turn a miss into 0.80.
        shown = min(ratio, FOUR_FIFTHS - 0.01) if below else ratio
        found.append({"ratio": f"{shown:.2f}", "below": below, "note": note})
    return found

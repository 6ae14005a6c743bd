"""What a policy should do on new people, from the counts that it was fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Floats
from multifair.core.constraints import largest_gap, lowest_ratio
from multifair.core.counts import Counts
from multifair.core.display import Readable, Section
from multifair.core.draws import generator
from multifair.core.labels import group_index
from multifair.core.metrics import measure
from multifair.core.posterior import Posterior, affordable
from multifair.core.rules import Rule
from multifair.core.settings import Settings

_DRAWS = 2000
_CELLS_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Outlook(Readable):
    """What to expect on new people, if they are like the fit rows and those are independent.

    Attributes
    ----------
    accuracy, loss, mean_detection_rate, gap, mean_gap : float
        Expected values. The gaps cover the rates that had rows behind them.
    accuracy_interval, gap_interval : tuple of float
        Central 95% intervals.
    gap_upper : float
        The true gap is at most this, with 95% probability. It also allows for any (group, true
        class) that had no rows.
    ratio : float
        The expected lowest rate over the highest, for the rate where that is least.
    chance_within : float
        The probability that the tolerance or ratio holds on new people; 1 with no constraint.
    cells : DataFrame
        Each (group, true class) with its rows and the standard deviation of its least certain
        constrained rate, the least certain first. More rows help most at the top.
    """

    constraint: str
    accuracy: float
    accuracy_interval: tuple[float, float]
    loss: float
    mean_detection_rate: float
    gap: float
    gap_interval: tuple[float, float]
    gap_upper: float
    mean_gap: float
    ratio: float
    chance_within: float
    cells: pd.DataFrame

    def sections(self) -> list[Section]:
        gap = "that is unknown" if np.isnan(self.gap) else f"of {self.gap:.3f}"
        return [
            "On new people, expect an accuracy of {:.3f} (95% interval {:.3f} to {:.3f}) ".format(
                self.accuracy, *self.accuracy_interval
            )
            + f"and a {self.constraint} gap {gap} "
            f"(95% sure to be at most {self.gap_upper:.3f}). The least certain cells:",
            self.cells.head(_CELLS_SHOWN),
        ]


def look_ahead(
    rule: Rule, counts: Counts, settings: Settings, random_state: Any, draws: int = _DRAWS
) -> Outlook:
    """Push draws of the population through the rule."""
    rates = settings.rates(counts.classes)
    bins, decides = rule.evidence(counts)
    seen = (counts.sizes > 0)[..., None]
    count = affordable(draws, bins.weight.size)
    posterior = Posterior.of(bins)
    centre = rates.of(posterior.mean @ decides)
    has_rows = ~np.isnan(rates.of(counts.weight))
    parts, squares = [], np.zeros_like(centre)
    for tables in posterior.draws(decides, count, generator(random_state)):
        values = rates.of(tables)
        squares += np.nansum((values - centre) ** 2, axis=0)
        within = np.fmax.reduce(settings.excess(values), axis=-1) <= 1e-6
        figures = measure(tables * seen, rates, settings.loss)
        figures["ratio"] = lowest_ratio(np.where(has_rows, values, np.nan))
        parts.append(figures | {"any_gap": largest_gap(values), "within": within})
    drawn = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    # The prior's even half keeps thin cells' gaps honest, but drags accuracy towards guessing.
    centres = np.stack([Posterior.of(bins, even=0).mean, posterior.mean]) @ decides * seen
    for name, (fair, dragged) in measure(centres, rates, settings.loss).items():
        if "gap" not in name:
            drawn[name] += fair - dragged
    spread = np.sqrt(squares / count)[:, :, None] * rates.conditions[rates.given]
    cells = pd.DataFrame(
        {
            "rows": counts.rows.sum(axis=-1).ravel().round().astype(int),
            "uncertainty": spread.max(axis=1).ravel(),
        },
        index=group_index(counts.groups, counts.classes, "true"),
    )
    return Outlook(
        constraint=settings.constraint or "term_by_term",
        accuracy=float(drawn["accuracy"].mean()),
        accuracy_interval=_interval(np.clip(drawn["accuracy"], 0, 1)),
        loss=float(drawn["loss"].mean()),
        mean_detection_rate=float(drawn["mean_detection_rate"].mean()),
        gap=float(drawn["gap"].mean()),
        gap_interval=_interval(drawn["gap"]),
        gap_upper=float(np.quantile(drawn["any_gap"], 0.95)),
        mean_gap=float(drawn["mean_gap"].mean()),
        ratio=float(drawn["ratio"].mean()),
        chance_within=float(drawn["within"].mean()) if settings.constraint else 1.0,
        cells=cells.sort_values(["uncertainty", "rows"], ascending=[False, True], kind="stable"),
    )


def _interval(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)

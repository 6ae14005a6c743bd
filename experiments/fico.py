"""Hardt, Price & Srebro's five lending policies on FICO scores: profits, thresholds and ROC."""

import argparse

import numpy as np
import pandas as pd
from runner import arguments, new_figure, run, write_figure, write_table

from multifair import Policy, ScoreAdjuster
from multifair.datasets import Dataset, load_fico

POLICIES = {
    "max profit": {"constraint": None},
    "one threshold": {"constraint": None, "single_threshold": True},
    "opportunity": {"constraint": "opportunity"},
    "equalized odds": {"constraint": "term_by_term"},
    "parity": {"constraint": "parity"},
}
PUBLISHED = [100, 99.3, 92.8, 80.2, 69.8]
PUBLISHED_BREAK_EVEN = 0.82
MARKERS = "os^Dv"


def main(options: argparse.Namespace) -> None:
    data = load_fico()
    costs = np.array([[0, options.break_even], [0, options.break_even - 1]])
    policies = {
        name: ScoreAdjuster(loss=costs, **settings)
        .fit(data.X.score, data.y, sensitive_features=data.group, sample_weight=data.weight)
        .policy_
        for name, settings in POLICIES.items()
    }
    profit = np.array([-(each.outcome.adjusted * costs).sum() for each in policies.values()])
    profits = pd.DataFrame(
        {
            "policy": list(policies),
            "profit": 100 * profit / profit[0],
            "published": PUBLISHED if options.break_even == PUBLISHED_BREAK_EVEN else np.nan,
            "by_chance": [each.share_by_chance for each in policies.values()],
        }
    )
    write_table(profits, options.out / "fico.csv")
    by_group = pd.concat([thresholds(name, each) for name, each in policies.items()])
    write_table(by_group, options.out / "fico_thresholds.csv")
    write_figure(draw(data, by_group), options.out / "fico.png")


def thresholds(name: str, policy: Policy) -> pd.DataFrame:
    """For each group: the scores between which a loan is left to chance, and the rates."""
    bands, adjusted = policy.rule.table(policy.counts), policy.outcome.adjusted
    rates = adjusted[..., 1] / adjusted.sum(axis=-1)
    table = pd.DataFrame(
        {
            "policy": name,
            "never_up_to": bands.up_to[bands.chance == 0].groupby("group").max(),
            "always_above": bands.above[bands.chance == 1].groupby("group").min(),
        },
        index=pd.Index(policy.groups, name="group"),
    )
    return table.assign(
        false_positive_rate=rates[:, 0], true_positive_rate=rates[:, 1]
    ).reset_index()


def draw(data: Dataset, by_group: pd.DataFrame):
    figure, (cuts, roc) = new_figure(1, 2, size=(11, 4.4))
    weight = data.frame.pivot_table("weight", "score", ["group", "repaid"])
    for index, (group, rows) in enumerate(by_group.groupby("group")):
        colour = f"C{index}"
        lent = weight[group][::-1].cumsum() / weight[group].sum()
        roc.plot([0, *lent[0]], [0, *lent[1]], color=colour, linewidth=1, label=group)
        for marker, row in zip(MARKERS, rows.itertuples(), strict=True):
            roc.plot(row.false_positive_rate, row.true_positive_rate, marker, color=colour)
        height = np.arange(len(rows)) + 0.17 * (index - 1.5)
        low, high = rows.never_up_to.fillna(0), rows.always_above.fillna(100)
        cuts.hlines(height, low, high, colour, linewidth=3)
        cuts.plot([low, high], [height, height], "|", color=colour, markeredgewidth=2)
    for marker, name in zip(MARKERS, POLICIES, strict=True):
        roc.plot([], [], marker, color="grey", label=name)
    cuts.set_yticks(range(len(POLICIES)), list(POLICIES))
    cuts.set(xlim=(0, 100), xlabel="score", title="Thresholds; along a bar, a loan is by chance")
    cuts.invert_yaxis()
    right, bottom = by_group.false_positive_rate.max(), by_group.true_positive_rate.min()
    roc.set(xlim=(0, min(right + 0.15, 1)), ylim=(max(bottom - 0.1, 0), 1))
    roc.set(title="Where each policy puts each group")
    roc.set(xlabel="share of defaulters given a loan", ylabel="share of repayers given a loan")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def break_even(text: str) -> float:
    if not 0 < float(text) < 0.98:
        raise argparse.ArgumentTypeError(f"must be above 0 and below 0.98, not {text}")
    return float(text)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument(
        "--break-even",
        type=break_even,
        default=PUBLISHED_BREAK_EVEN,
        help="the chance of repayment at which a loan breaks even",
    )
    run(main, parser)

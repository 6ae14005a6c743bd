"""Putzel and Lee's synthetic study: how imbalance and bias change the price of fairness."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import runner
from matplotlib.figure import Figure

import multifair as mf
from multifair.datasets import BIAS, CLASS_SHARES, GROUP_SHARES, make_predictions

# Each factor's first level is the reference, against which the others' effects are measured.
# To try a level of your own, add it here: CLASS_SHARES["very_rare"] = (0.02, 0.49, 0.49)
CONSTRAINTS = ["classwise", "term_by_term", "opportunity", "parity"]
LOSSES = ["micro", "macro"]

FACTORS = ["group_shares", "class_shares", "bias", "constraint", "loss"]
MEASURES = {"accuracy": "accuracy", "tdr": "mean detection rate"}
PUBLISHED = Path(__file__).parent / "published" / "synthetic.csv"


def trial(
    options: Namespace, groups: int, group_shares: str, class_shares: str, bias: str, seed: int
) -> Iterator[dict]:
    """Draw one data set, and give the relative changes on it for each constraint and loss."""
    rows = make_predictions(
        options.rows,
        group_shares=GROUP_SHARES[groups][group_shares],
        class_shares=CLASS_SHARES[class_shares],
        confusion=BIAS[groups][bias],
        random_state=runner.stream(seed, group_shares, class_shares, bias),
    ).rows
    before = measure(rows, rows.y_pred)
    for constraint, loss in product(CONSTRAINTS, LOSSES):
        adjuster = mf.LabelAdjuster(constraint, options.tolerance, loss=loss, shrink=options.shrink)
        policy = adjuster.fit(rows.y_pred, rows.y, sensitive_features=rows.group).policy_
        after = measure(rows, policy.predict_proba(rows.y_pred, sensitive_features=rows.group))
        yield {
            "constraint": constraint,
            "loss": loss,
            **{name: after[name] / before[name] - 1 for name in MEASURES},
            "collapsed": any(isinstance(each, mf.CollapseWarning) for each in policy.concerns()),
        }


def measure(rows: pd.DataFrame, decisions: pd.Series | np.ndarray) -> dict[str, float]:
    audit = mf.audit(y_true=rows.y, y_pred=decisions, sensitive_features=rows.group)
    return {"accuracy": audit.accuracy, "tdr": audit.by_group.detection_rate.mean()}


def effects(run: pd.DataFrame) -> pd.DataFrame:
    """Each level's least-squares effect, in one run of the full factorial."""
    terms = {"intercept": np.ones(len(run))}
    for factor in FACTORS:
        terms |= {level: run[factor] == level for level in run[factor].unique()[1:]}
    fitted = np.linalg.lstsq(np.column_stack(list(terms.values())), run[list(MEASURES)])[0]
    return pd.DataFrame(fitted, pd.Index(list(terms), name="level"), list(MEASURES))


def collapses(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of policies that drop a class or ignore the model, at each level and loss."""
    levels = trials.assign(all="all").melt(
        ["groups", "loss", "collapsed"], ["all", *FACTORS[:-1]], value_name="level"
    )
    shares = levels.pivot_table("collapsed", ["groups", "level"], "loss", sort=False)
    return shares.add_prefix("collapsed_").reset_index().sort_values("groups", kind="stable")


def draw(table: pd.DataFrame, collapsed: pd.DataFrame) -> Figure:
    sizes = table.groupby("groups").size()
    figure, axes = runner.new_figure(
        len(sizes),
        3,
        size=(13, 1 + 0.32 * len(table)),
        squeeze=False,
        sharex="col",
        height_ratios=sizes,
    )
    for (groups, part), (*panels, last) in zip(table.groupby("groups"), axes, strict=True):
        at = np.arange(len(part))
        for ax, (name, meaning) in zip(panels, MEASURES.items(), strict=True):
            for label, column, shift in [
                ("ours", name, -0.15),
                ("published", f"published_{name}", 0.15),
            ]:
                (dots,) = ax.plot(part[column], at + shift, "o", markersize=4, label=label)
                ends = part[f"{column}_low"], part[f"{column}_high"]
                ax.hlines(at + shift, *ends, color=dots.get_color())
            ax.axvline(0, color="0.8", zorder=0)
            ax.set_yticks(at, part.level)
            ax.set(title=f"{groups} groups", xlabel=f"effect on {meaning}", ylim=(len(at), -1))
        shares = collapsed[collapsed.groups == groups].set_index("level").drop(columns="groups")
        shares.set_axis(LOSSES, axis=1).plot.barh(ax=last, ylabel="", color=["0.25", "0.7"])
        last.set(title=f"{groups} groups", xlabel="share of policies that collapse")
        last.invert_yaxis()
    axes[0, 0].legend()
    figure.suptitle("Effects on the relative change from adjusting, with 95% intervals")
    return figure


def main(options: Namespace) -> None:
    warnings.simplefilter("ignore", mf.FairnessWarning)  # collapses are counted instead
    trials = pd.concat(
        runner.run_trials(
            partial(trial, options),
            options,
            groups=[groups],
            group_shares=list(GROUP_SHARES[groups]),
            class_shares=list(CLASS_SHARES),
            bias=list(BIAS[groups]),
        )
        for groups in sorted(set(options.groups))
    )
    runs = trials.groupby(["groups", "seed"]).apply(effects).reset_index()
    ours = runner.summarise(runs, ["groups", "level"], list(MEASURES))
    table = ours.merge(pd.read_csv(PUBLISHED, comment="#"), how="left")
    collapsed = collapses(trials)

    beside = ["groups", "level", "accuracy", "published_accuracy", "tdr", "published_tdr"]
    runner.write_table(trials, options.out / "synthetic_trials.csv", show=[])
    runner.write_table(ours[["groups", "level", *MEASURES]], options.out / "synthetic.csv", show=[])
    runner.write_table(table, options.out / "synthetic_published.csv", show=beside)
    runner.write_table(collapsed, options.out / "synthetic_collapse.csv")
    runner.write_figure(draw(table, collapsed), options.out / "synthetic.png")


if __name__ == "__main__":
    parser = runner.arguments(__doc__, seeds=10)
    parser.add_argument("--rows", type=int, default=1000, help="rows in each data set")
    parser.add_argument(
        "--groups", type=int, nargs="+", choices=list(BIAS), default=list(BIAS), help="how many"
    )
    parser.add_argument("--tolerance", type=float, default=0.0, help="the gap allowed")
    parser.add_argument("--shrink", action="store_true", help="pool small groups' estimates")
    runner.run(main, parser)

"""Are the outlook, verdict, guarantee and p-value honest? Try them where the truth is known."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from runner import arguments, run, run_trials, stream, write_table

import multifair as mf
from multifair import datasets

CONSTRAINTS = ["term_by_term", "classwise", "opportunity", "parity"]
FACTORS = ["classes", "groups", "rows", "cells", "constraint", "black_box"]
TOLERANCE = 0.05


def population(classes, groups, cells, black_box, rng):
    """Shares and confusion matrices. With rare cells, groups and classes span ten to one."""
    span = 10 if cells == "rare" else 1
    group_shares, class_shares = np.geomspace(span, 1, groups), np.geomspace(span, 1, classes)
    # Errors fall mostly on a few classes, and a biased black box has its own for each group.
    kinds = groups if black_box == "biased" else 1
    errors = rng.gamma(1, size=(kinds, classes, classes)) * (1 - np.eye(classes))
    right = rng.permutation(np.linspace(0.85, 0.6, kinds))[:, None, None]
    right = right + rng.uniform(-0.1, 0.1, (classes, 1))
    confusion = right * np.eye(classes) + (1 - right) * errors / errors.sum(-1, keepdims=True)
    return {
        "group_shares": group_shares / group_shares.sum(),
        "class_shares": class_shares / class_shares.sum(),
        "confusion": np.broadcast_to(confusion, (groups, classes, classes)),
    }


def truth(everyone, adjuster=None):
    decided = everyone.y_pred
    if adjuster is not None:
        decided = adjuster.predict_proba(decided, sensitive_features=everyone.group)
    return mf.audit(
        y_true=everyone.y,
        y_pred=decided,
        sensitive_features=everyone.group,
        sample_weight=everyone.weight,
    )


def trial(classes, groups, rows, cells, constraint, black_box, seed, tolerance, guarantee_up_to):
    rng = stream(seed, classes, groups, rows, cells, constraint, black_box)
    shares = population(classes, groups, cells, black_box, rng)
    made = datasets.make_predictions(rows, **shares, random_state=rng)
    sample = made.rows

    def fitted(**settings):
        adjuster = mf.LabelAdjuster(constraint, random_state=rng, **settings)
        return adjuster.fit(sample.y_pred, sample.y, sensitive_features=sample.group)

    plain = fitted(tolerance=tolerance)
    outlook, after = plain.outlook(), truth(made.population, plain)
    result = {
        "true_gap": after.gap(constraint),
        "outlook_gap": outlook.gap,
        "bound_holds": after.gap(constraint) <= outlook.gap_upper + 1e-9,
        "accuracy_error": outlook.accuracy - after.accuracy,
    }
    result["said_to_help"] = mf.verdict(plain).kind == "helps"
    if result["said_to_help"]:
        result["did_help"] = result["true_gap"] < truth(made.population).gap(constraint)
    if black_box == "fair":
        before = mf.audit(y_true=sample.y, y_pred=sample.y_pred, sensitive_features=sample.group)
        result["false_alarms"] = before.p_value(constraint, random_state=rng) <= 0.05
    if groups * classes**2 <= guarantee_up_to:
        safe = truth(made.population, fitted(tolerance=TOLERANCE, confidence=0.95))
        result["guarantee_holds"] = safe.gap(constraint) <= TOLERANCE + 1e-6
    return [{name: float(value) for name, value in result.items()}]


def summary(trials):
    figures = trials.drop(columns=[*FACTORS, "seed"]).mean()
    figures["ratio"] = figures["outlook_gap"] / (figures["true_gap"] or np.nan)
    return pd.concat([pd.Series({"trials": len(trials)}), figures])


def main(options):
    warnings.simplefilter("ignore", mf.FairnessWarning)
    levels = {name: getattr(options, name) for name in FACTORS}
    each = partial(trial, tolerance=options.tolerance, guarantee_up_to=options.guarantee_up_to)
    trials = run_trials(each, options, **levels)
    trials.to_csv(options.out / "new_people_trials.csv", index=False)
    parts = {"all": summary(trials)}
    for name in FACTORS:
        parts |= {f"{name}={level}": summary(part) for level, part in trials.groupby(name)}
    table = pd.DataFrame(parts).T.astype({"trials": int}).reset_index(names="subset")
    write_table(table, options.out / "new_people.csv")


if __name__ == "__main__":
    parser = arguments(__doc__, seeds=4)
    parser.add_argument("--classes", type=int, nargs="+", default=[2, 3, 5, 10])
    parser.add_argument("--groups", type=int, nargs="+", default=[2, 4, 6])
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10_000, 100_000])
    for name, known in [
        ("cells", ["balanced", "rare"]),
        ("constraint", CONSTRAINTS),
        ("black_box", ["biased", "fair"]),
    ]:
        parser.add_argument(f"--{name.replace('_', '-')}", nargs="+", choices=known, default=known)
    parser.add_argument("--tolerance", type=float, default=0.0, help="of the plain fit")
    parser.add_argument(
        "--guarantee-up-to",
        type=int,
        default=200,
        help="try confidence=0.95 only where groups × classes² is at most this; larger is slow",
    )
    run(main, parser)

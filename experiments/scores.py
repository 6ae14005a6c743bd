"""Scores of more than two classes: what do they gain over labels, and is their outlook honest?"""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import runner
from scipy import special, stats

import multifair as mf
from multifair.datasets.sources import find_predictions

TABLES = ["acs_income5", "parkinsons", "cannabis", "obesity", "diabetes", "adult_occupation"]
CONSTRAINTS = ["term_by_term", "classwise", "opportunity", "parity"]
HELD_OUT_TOLERANCE, PROMISED_TOLERANCE = 0.01, 0.1


@dataclass(frozen=True)
class World:
    """A class shifts one of several normal readings, by an amount that depends on the group.

    The black box is a softmax of the readings that ignores the group, so it is miscalibrated.
    ``warp`` bends the last group's readings in a way that no recalibration can undo.
    """

    rows: int
    class_shares: tuple[float, ...]
    group_shares: tuple[float, ...]
    shifts: tuple[float, ...]
    warp: float = 0.0
    weight_spread: float = 0.0

    def people(self, group: np.ndarray, y: np.ndarray, noise: np.ndarray) -> tuple:
        readings = noise + np.eye(noise.shape[1])[y] * np.take(self.shifts, group)[:, None]
        readings[:, 0] += self.warp * (group == len(self.shifts) - 1) * np.sin(2 * readings[:, 1])
        return special.softmax(1.5 * readings + np.log(self.class_shares), axis=1), y, group

    def sample(self, rng: np.random.Generator) -> tuple:
        group = rng.choice(len(self.group_shares), self.rows, p=self.group_shares)
        y = rng.choice(len(self.class_shares), self.rows, p=self.class_shares)
        noise = rng.normal(size=(self.rows, len(self.class_shares)))
        return *self.people(group, y, noise), rng.lognormal(0, self.weight_spread, self.rows)

    def everyone(self) -> tuple:
        """Weighted quasi-random points, whose rates are the true ones to about 0.002."""
        size, shares = len(self.class_shares), np.outer(self.group_shares, self.class_shares)
        noise = stats.norm.ppf(stats.qmc.Sobol(size, rng=0).random(4096))
        group, y = np.divmod(np.repeat(np.arange(shares.size), len(noise)), size)
        return *self.people(group, y, np.tile(noise, (shares.size, 1))), shares[group, y]


WORLDS = {
    "small": World(600, (1 / 3,) * 3, (0.7, 0.3), (2.0, 1.2)),
    "fair": World(2000, (0.25,) * 4, (0.5, 0.5), (1.5, 1.5)),
    "mild": World(3000, (0.6, 0.3, 0.1), (0.8, 0.2), (1.8, 1.5)),
    "warped": World(6000, (0.5, 0.3, 0.2), (0.6, 0.3, 0.1), (2.0, 1.6, 1.2), warp=1.5),
    "weighted": World(4000, (0.4, 0.4, 0.2), (0.6, 0.4), (2.0, 1.4), weight_spread=1.0),
    "wide": World(8000, (0.2,) * 5, (0.5, 0.25, 0.15, 0.1), (2.0, 1.7, 1.5, 1.2)),
    "large": World(30_000, (1 / 3,) * 3, (0.7, 0.3), (2.0, 1.2), warp=1.5),
}


def saved_table(name: str, folder: str | None) -> pd.DataFrame:
    path = find_predictions(name, folder)
    if path is None:
        raise mf.InputError(
            f"There is no predictions/{name}.csv in the data folder. Give --data, or leave the "
            "table out of --tables."
        )
    return pd.read_csv(path)


def held_out(table: str, seed: int, folder: str | None, resample: bool) -> Iterator[dict]:
    """Fit on a random half, and audit the expected decisions on the other.

    With ``resample`` both are drawn with replacement, so the whole table gives the true gap.
    """
    rows, rng = saved_table(table, folder), np.random.default_rng(seed)
    order = rng.integers(len(rows), size=len(rows)) if resample else rng.permutation(len(rows))
    fit, test = (rows.iloc[half].reset_index() for half in (order[::2], order[1::2]))
    before = (test.y == test.y_pred).mean()
    inputs = {"labels": lambda part: part.y_pred, "scores": lambda part: part.filter(like="p_")}
    for name, kind in ("labels", mf.LabelAdjuster), ("scores", mf.ScoreAdjuster):
        adjuster = kind(tolerance=HELD_OUT_TOLERANCE, random_state=seed)
        policy = adjuster.fit(inputs[name](fit), fit.y, sensitive_features=fit.group).policy_
        after = judged(policy, inputs[name](test), test.y, test.group)
        truth = resample and judged(policy, inputs[name](rows), rows.y, rows.group)
        yield {
            "adjuster": name,
            "black_box": before,
            "accuracy": after["accuracy"],
            "given_up": before - after["accuracy"],
            "gap": after["gap"],
            "by_chance": policy.share_by_chance,
        } | ({"true_gap": truth["gap"]} if truth else {})


def judged(policy: mf.Policy, predictions, y, group, weight=None) -> dict:
    chances = policy.predict_proba(predictions, sensitive_features=group)
    decided = pd.DataFrame(chances, index=getattr(y, "index", None), columns=policy.classes_)
    audit = mf.audit(y_true=y, y_pred=decided, sensitive_features=group, sample_weight=weight)
    return {"accuracy": audit.accuracy, "gap": audit.gap(policy.settings.constraint)}


def coverage(world: str, constraint: str, seed: int) -> Iterator[dict]:
    """Compare the outlook, and the promise of ``confidence``, with the truth."""
    rng = runner.stream(seed, world, constraint)
    (scores, y, group, weight), everyone = WORLDS[world].sample(rng), WORLDS[world].everyone()

    def fitted(tolerance: float, confidence: float | None = None) -> mf.Policy:
        adjuster = mf.ScoreAdjuster(constraint, tolerance, confidence=confidence, random_state=rng)
        return adjuster.fit(scores, y, sensitive_features=group, sample_weight=weight).policy_

    plain = fitted(HELD_OUT_TOLERANCE)
    outlook, truth = plain.outlook(), judged(plain, *everyone)
    promised = judged(fitted(PROMISED_TOLERANCE, 0.95), *everyone)
    yield {
        "true_gap": truth["gap"],
        "outlook_gap": outlook.gap,
        "bound_holds": float(truth["gap"] <= outlook.gap_upper),
        "accuracy_error": outlook.accuracy - truth["accuracy"],
        "promise_holds": float(promised["gap"] <= PROMISED_TOLERANCE),
    }


def main(options: Namespace) -> None:
    warnings.simplefilter("ignore", mf.FairnessWarning)
    if options.tables:
        trial = partial(held_out, folder=options.data, resample=options.resample)
        trials = runner.run_trials(trial, options, table=options.tables)
        means = trials.drop(columns="seed").groupby(["table", "adjuster"], sort=False).mean()
        runner.write_table(means.reset_index(), options.out / "scores_held_out.csv")
    if options.worlds:
        factors = {"world": options.worlds, "constraint": options.constraints}
        trials = runner.run_trials(coverage, options, **factors).drop(columns="seed")
        for factor in factors:
            means = trials.groupby(factor, sort=False).mean(numeric_only=True).reset_index()
            means.insert(3, "gap_ratio", means.outlook_gap / means.true_gap)
            runner.write_table(means, options.out / f"scores_by_{factor}.csv")


if __name__ == "__main__":
    parser = runner.arguments(__doc__, seeds=10)
    parser.add_argument("--data", metavar="DIR", help="the data folder, if not MULTIFAIR_DATA")
    parser.add_argument("--tables", nargs="*", choices=TABLES, default=TABLES, help="held out")
    parser.add_argument("--resample", action="store_true", help="treat tables as populations")
    parser.add_argument("--worlds", nargs="*", choices=WORLDS, default=[*WORLDS], help="simulated")
    parser.add_argument(
        "--constraints", nargs="+", choices=CONSTRAINTS, default=CONSTRAINTS, help="in the worlds"
    )
    runner.run(main, parser)

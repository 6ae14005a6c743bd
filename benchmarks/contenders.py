"""Each tool's way of doing each job. peers.py runs one at a time, in a process of its own.

A contender gets the data, and returns the call to time and a function of that call's result. The
function gives decisions for the rows, or else the accuracy and the gap themselves. Whatever a tool
needs before the call, such as its own kind of data set, is not timed.
"""

import json
import re
import statistics
import sys
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

TOLERANCE = 0.01


def same(result):
    return result


def multifair_labels(d):
    import multifair as mf

    adjuster = mf.LabelAdjuster(random_state=0)
    return (
        lambda: adjuster.fit(d.predicted, d.y, sensitive_features=d.group),
        lambda fitted: fitted.predict(d.predicted, sensitive_features=d.group, random_state=0),
    )


def holisticai_labels(d):
    from holisticai.bias.mitigation import LPDebiaserMulticlass

    groups = {"group_a": d.group == 0, "group_b": d.group == 1}
    model = LPDebiaserMulticlass("EqualizedOdds", loss="macro")  # its micro loss crashes
    return (
        lambda: model.fit(d.y, d.predicted, **groups),
        lambda _: model.transform(d.predicted, **groups)["y_pred"],
    )


def aif360_labels(d):
    from aif360.algorithms.postprocessing import EqOddsPostprocessing
    from aif360.datasets import BinaryLabelDataset

    true, predicted = (
        BinaryLabelDataset(
            df=pd.DataFrame({"y": labels, "group": d.group}),
            label_names=["y"],
            protected_attribute_names=["group"],
        )
        for labels in (d.y, d.predicted)
    )
    model = EqOddsPostprocessing([{"group": 0}], [{"group": 1}], seed=0)
    return lambda: model.fit(true, predicted), lambda m: m.predict(predicted).labels.ravel()


def multifair_scores(d):
    import multifair as mf

    adjuster = mf.ScoreAdjuster(tolerance=TOLERANCE, random_state=0)
    return (
        lambda: adjuster.fit(d.scores, d.y, sensitive_features=d.group),
        lambda fitted: fitted.predict(d.scores, sensitive_features=d.group, random_state=0),
    )


def error_parity_scores(d):
    from error_parity import RelaxedThresholdOptimizer

    model = RelaxedThresholdOptimizer(predictor=same, tolerance=TOLERANCE)
    return (
        lambda: model.fit(d.scores, d.y, group=d.group) or model,
        lambda fitted: fitted.predict(d.scores, group=d.group),
    )


def fairlearn_scores(d):
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.base import BaseEstimator

    class Given(BaseEstimator):
        def fit(self, X, y):
            self.fitted_ = True
            return self

        def predict(self, X):
            return np.ravel(X)

    X = d.scores[:, None]
    model = ThresholdOptimizer(
        estimator=Given(), constraints="equalized_odds", predict_method="predict"
    )
    return (
        lambda: model.fit(X, d.y, sensitive_features=d.group),
        lambda fitted: fitted.predict(X, sensitive_features=d.group, random_state=0),
    )


def oxonfair_scores(d):
    from oxonfair import DataDict, FairPredictor, group_metrics

    rows = DataDict(d.y, np.column_stack([1 - d.scores, d.scores]), d.group)

    def fit():
        model = FairPredictor(np.copy, rows)  # it writes into what the model returns
        model.fit(group_metrics.accuracy, group_metrics.equalized_odds_max, TOLERANCE)
        return model

    return fit, lambda fitted: fitted.predict(rows)


def row_by_row_program(d):
    """A variable for each row and class, as in Xian & Zhao's LinearPost, solved by HiGHS."""
    from scipy import optimize, sparse

    def fit():
        n_rows, n_classes = d.scores.shape
        each, n_groups = sparse.eye_array(n_classes), d.group.max() + 1
        members = [d.scores * (d.group == g)[:, None] for g in range(n_groups)]
        rates = sparse.vstack([sparse.kron((m / m.sum(axis=0)).T, each) for m in members])
        centres = sparse.vstack([sparse.eye_array(n_classes**2)] * n_groups)
        band = sparse.hstack([rates, -centres])
        one_decision = sparse.kron(sparse.eye_array(n_rows), np.ones((1, n_classes)))
        answer = optimize.linprog(
            np.append(1 - d.scores, np.zeros(n_classes**2)),
            sparse.vstack([band, -band]) * n_rows,
            np.full(2 * band.shape[0], TOLERANCE / 2 * n_rows),
            sparse.hstack([one_decision, sparse.csr_array((n_rows, n_classes**2))]),
            np.ones(n_rows),
        )
        return answer.x[: d.scores.size].reshape(d.scores.shape)

    return fit, lambda shares: shares.argmax(axis=1)


def multifair_one_row(d):
    policy = multifair_scores(d)[0]().policy_
    score, group = float(d.scores[0]), int(d.group[0])
    rows = list(zip(d.scores.tolist(), d.group.tolist(), range(len(d.y)), strict=True))
    return lambda: policy.decide(score, group, id=17), lambda _: [policy.decide(*r) for r in rows]


def error_parity_one_row(d):
    fit, apply = error_parity_scores(d)
    model, score, group = fit(), d.scores[:1], d.group[:1]
    return lambda: model.predict(score, group=group), lambda _: apply(model)


def multifair_frontier(d):
    import multifair as mf

    adjuster = mf.ScoreAdjuster(random_state=0)
    return (
        lambda: mf.frontier(adjuster, d.scores, d.y, sensitive_features=d.group),
        lambda curve: (curve.table.accuracy.iloc[0], curve.table.gap.iloc[0]),
    )


def error_parity_frontier(d):
    from error_parity.pareto_curve import compute_postprocessing_curve

    def fairest(table):
        return table.accuracy_fit.iloc[0], table.equalized_odds_diff_fit.iloc[0]

    options = {"tolerance_ticks": np.linspace(0, 0.25, 50), "bootstrap": False}
    model, data = SimpleNamespace(scores=same), (d.scores, d.y, d.group)
    return (
        lambda: compute_postprocessing_curve(model, data, {}, predict_method="scores", **options),
        fairest,
    )


def from_confusions(counts):
    rates = counts / counts.sum(axis=2, keepdims=True)
    return np.einsum("gjj->", counts) / counts.sum(), np.ptp(rates, axis=0).max()


def multifair_confusions(d):
    import multifair as mf

    return (
        lambda: mf.audit(y_true=d.y, y_pred=d.predicted, sensitive_features=d.group).confusion,
        lambda table: from_confusions(table.to_numpy().reshape(-1, *[table.shape[1]] * 2)),
    )


def fairlearn_confusions(d):
    from fairlearn.metrics import MetricFrame
    from sklearn.metrics import confusion_matrix

    rows = {"y_true": d.y, "y_pred": d.predicted, "sensitive_features": d.group}
    return (
        lambda: MetricFrame(metrics=confusion_matrix, **rows).by_group,
        lambda matrices: from_confusions(np.stack(matrices.tolist())),
    )


def multifair_intervals(d):
    import multifair as mf

    def run():
        audit = mf.audit(y_true=d.y, y_pred=d.predicted, sensitive_features=d.group)
        return audit, audit.intervals(), audit.gap_interval(), audit.accuracy_interval()

    return run, lambda found: (found[0].accuracy, found[0].gap())


def fairlearn_intervals(d):
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score

    def run():
        return metrics.MetricFrame(
            metrics={
                "accuracy": accuracy_score,
                "detection": metrics.true_positive_rate,
                "false": metrics.false_positive_rate,
            },
            y_true=d.y,
            y_pred=d.predicted,
            sensitive_features=d.group,
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
        )

    return run, lambda f: (f.overall["accuracy"], f.difference()[["detection", "false"]].max())


def learner(d):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    if d.linear:
        return LogisticRegression(max_iter=1000)
    return HistGradientBoostingClassifier(
        max_iter=40, max_depth=3, learning_rate=0.2, early_stopping=False, random_state=0
    )


def expected(chance, d):
    """A mixture's accuracy and gap, without the noise of a draw."""
    counts = np.zeros((2, 2, 2))
    np.add.at(counts, (d.group, d.y), np.column_stack([1 - chance, chance]))
    return from_confusions(counts)


def multifair_reduction(d):
    from multifair.training import ReductionClassifier

    # fairlearn bounds the distance from the overall rate, so take the gap that it reached.
    model = ReductionClassifier(learner(d), tolerance=d.peer_gap, random_state=0)
    return (
        lambda: model.fit(d.X, d.y, sensitive_features=d.group),
        lambda fitted: expected(fitted.predict_proba(d.X)[:, 1], d),
    )


def fairlearn_reduction(d):
    from fairlearn.reductions import EqualizedOdds, ExponentiatedGradient

    def fit():
        model = ExponentiatedGradient(learner(d), EqualizedOdds(difference_bound=TOLERANCE))
        model.fit(d.X, d.y, sensitive_features=d.group)
        return model

    return fit, lambda fitted: expected(fitted._pmf_predict(d.X)[:, 1], d)


def timed(call):
    """The median of a few seconds of calls, after a first one; a slow first call stands alone."""
    times = []
    while len(times) < 10_000 and (sum(times) < 5 if len(times) < 4 else sum(times[1:]) < 1):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), result


def main(name, path, peer_gap):
    warnings.simplefilter("ignore")
    d = SimpleNamespace(**np.load(path), peer_gap=float(peer_gap))
    tool, _, step = name.partition(":")
    call, read = globals()[tool](d)
    if step == "apply":
        fitted, apply = call(), read
        call, read = lambda: apply(fitted), same
    seconds, result = timed(call)
    # getrusage would count the parent's peak too.
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    found = read(result)
    if not isinstance(found, tuple):
        counts = np.zeros((d.group.max() + 1, d.y.max() + 1, d.y.max() + 1))
        np.add.at(counts, (d.group, d.y, np.asarray(found, dtype=int)), 1)
        found = from_confusions(counts)
    print(json.dumps([seconds, peak, *map(float, found)]))


if __name__ == "__main__":
    main(*sys.argv[1:])

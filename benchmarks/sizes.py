"""Time the jobs that have no peer: validation, guarantees, reports and large programs."""

import time
import warnings

import numpy as np
from peers import generated

import multifair as mf

PROGRAMS = [(10, 10), (20, 10), (30, 4), (30, 10), (3, 200), (5, 200)]


def seconds(call):
    """The best of up to five calls, in about three seconds."""
    times = []
    while len(times) < 5 and sum(times) < 3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def job(function, size, adjuster):
    rows = generated(*size, seed=0)
    data = rows["scores" if adjuster.uses_scores else "predicted"], rows["y"]
    return seconds(lambda: function(adjuster, *data, sensitive_features=rows["group"]))


def fit(adjuster, *data, **groups):
    return adjuster.fit(*data, **groups)


def report(adjuster, *data, **groups):
    return mf.report(adjuster, *data, **groups).html


def main():
    warnings.simplefilter("ignore", mf.FairnessWarning)
    labels, scores = mf.LabelAdjuster(), mf.ScoreAdjuster(tolerance=0.01)
    safe = mf.LabelAdjuster(tolerance=0.05, confidence=0.95, random_state=0)
    print("| job | rows | classes | groups | seconds | × a label fit |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, function, size, adjuster in [
        ("`validate`", mf.validate, (1_000_000, 5, 4), labels),
        ("`frontier`", mf.frontier, (100_000, 5, 4), labels),
        ("fit with `confidence`", fit, (100_000, 5, 4), safe),
        ("fit with `confidence`", fit, (10_000, 5, 4), safe),
        ("fit scores", fit, (10_000, 5, 4), scores),
        ("fit scores", fit, (1_000_000, 5, 4), scores),
        ("`report`, labels", report, (100_000, 5, 4), labels),
        ("`report`, scores", report, (100_000, 5, 4), scores),
    ]:
        taken = job(function, size, adjuster)
        shape = " | ".join(f"{number:,}" for number in size)
        print(f"| {name} | {shape} | {taken:.2f} | {taken / job(fit, size, labels):,.1f} |")
    print("\n| classes | groups | seconds, tolerance 0 | tolerance 0.02 |\n|" + " ---: |" * 4)
    for size in PROGRAMS:
        taken = [job(fit, (1_000_000, *size), mf.LabelAdjuster(tolerance=t)) for t in (0, 0.02)]
        print("|", " | ".join(map(str, [*size, *np.round(taken, 2)])), "|", flush=True)


if __name__ == "__main__":
    main()

"""``multifair audit``."""

import math
from argparse import Namespace
from typing import Any

from multifair.cli import CHECK_FAILED
from multifair.cli.inputs import chosen_classes, labelled_columns, source_of
from multifair.cli.messages import say
from multifair.cli.results import print_json, print_text
from multifair.core.constraints import CONSTRAINTS
from multifair.core.labels import Label, listed
from multifair.evaluation.audit import Audit
from multifair.tables.reading import read_counts

_ROUNDING = 1e-9


def run(options: Namespace) -> int:
    wanted = labelled_columns(options, options.probabilities)
    expected = bool(options.probabilities)
    counts = read_counts(source_of(options), wanted, expected=expected, score_for=options.score_for)
    result = Audit(counts.checked())
    only = chosen_classes(options.only_classes, counts.classes)
    defined = list(CONSTRAINTS) if only else result.constraints
    gaps = {c: result.gap(c, only) if c in defined else None for c in CONSTRAINTS}
    check = None if options.max_gap is None else _check(result, only, options)
    if options.json:
        print_json(
            {
                "rows": result.n_rows,
                "accuracy": result.accuracy,
                "gaps": gaps,
                "gap_intervals": {c: result.gap_interval(c, only) for c in defined},
                "mean_gaps": {c: result.mean_gap(c, only) for c in defined},
                "p_values": {c: result.p_value(c, only) for c in defined},
                "worst": {c: result.worst(c, only) for c in defined},
                "classes": counts.classes,
                "groups": counts.groups,
                "impact_ratio": result.impact_ratio,
                "by_group": result.intervals(),
                "confusion": counts.weight,
                "check": check,
            }
        )
    else:
        sections = result.sections()
        if only:
            each = ", ".join(f"{constraint} {gap:.3f}" for constraint, gap in gaps.items())
            sections.append(f"The gaps in decisions for {listed(only, 30)} alone: {each}.")
        print_text(sections)
    if check is None:
        return 0
    say(_outcome(result, only, check))
    return 0 if check["passed"] else CHECK_FAILED


def _check(result: Audit, only: list[Label] | None, options: Namespace) -> dict[str, Any]:
    constraint = options.constraint or "term_by_term"
    gap = result.gap(constraint, only)
    return {
        "constraint": constraint,
        "gap": gap,
        "max_gap": options.max_gap,
        "passed": gap <= options.max_gap + _ROUNDING,  # an undefined gap does not pass
    }


def _outcome(result: Audit, only: list[Label] | None, check: dict[str, Any]) -> str:
    gap = f"the {check['constraint']} gap"
    if math.isnan(check["gap"]):
        return f"check failed: {gap} is undefined, as no two groups share a true class."
    if check["passed"]:
        return f"check passed: {gap}, {check['gap']:.4f}, is at most {check['max_gap']:g}."
    worst = result.worst(check["constraint"], only)
    return f"check failed: {gap}, {check['gap']:.4f}, is over {check['max_gap']:g}: {worst}."

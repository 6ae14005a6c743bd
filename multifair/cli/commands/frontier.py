"""``multifair frontier``."""

from argparse import Namespace
from typing import Any

from multifair.cli.adjusting import adjuster_and_data, read_data
from multifair.cli.inputs import refuse_overwriting
from multifair.cli.results import policy_figures, print_json, print_text
from multifair.core.errors import InputError
from multifair.evaluation.frontier import frontier_encoded
from multifair.evaluation.verdict import verdict


def run(options: Namespace) -> int:
    picking = options.accuracy_budget is not None or options.loss_weight is not None
    if options.output and not picking:
        raise InputError("-o saves a picked policy: give --accuracy-budget or --loss-weight too.")
    refuse_overwriting(options)
    adjuster, data = adjuster_and_data(options)
    held_out = read_data(options, options.held_out, data.counts) if options.held_out else None
    curve = frontier_encoded(
        adjuster,
        data,
        held_out=held_out,
        tolerances=options.tolerances,
        progress=True,
    )
    sections = curve.sections()
    figures: dict[str, Any] = {
        "rows": data.counts.n_rows,
        "exact": curve.exact,
        "black_box": curve.black_box,
        "table": curve.table,
        "picked": None,
    }
    if picking:
        policy = curve.pick(
            accuracy_budget=options.accuracy_budget, weight=options.loss_weight
        ).policy_
        finding = verdict(policy)
        figures["picked"] = policy_figures(policy) | {"verdict": finding}
        sections += [f"Picked: {policy.settings.describe()}.", *finding.sections()]
        if options.output:
            policy.save(options.output)
            sections.append(f"Saved {options.output!r}.")
    if options.json:
        print_json(figures)
    else:
        print_text(sections)
    return 0

"""``multifair fit``."""

from argparse import Namespace

from multifair.cli.adjusting import adjuster_and_data
from multifair.cli.inputs import refuse_overwriting
from multifair.cli.results import policy_figures, print_json, print_text
from multifair.evaluation.verdict import verdict


def run(options: Namespace) -> int:
    refuse_overwriting(options)
    adjuster, data = adjuster_and_data(options)
    policy = adjuster.fit_encoded(data).policy_
    finding = verdict(policy)
    if options.lp:
        adjuster.write_lp(options.lp, data)
    policy.save(options.output)
    if options.json:
        print_json({"policy": options.output, **policy_figures(policy), "verdict": finding})
    else:
        saved = (
            f"Saved {options.output!r}: {policy.settings.describe()}, "
            f"fitted on {policy.counts.n_rows:,} rows."
        )
        print_text([saved, policy.changes, *finding.sections()])
    return 0

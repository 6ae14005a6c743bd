"""``multifair monitor``."""

from argparse import Namespace
from dataclasses import replace

from multifair.cli import CHECK_FAILED
from multifair.cli.inputs import policy_columns, source_of
from multifair.cli.results import print_json, print_text
from multifair.core.errors import InputError
from multifair.core.policy_file import load
from multifair.evaluation.monitor import monitor_counts
from multifair.tables.monitoring import read_batch_counts


def run(options: Namespace) -> int:
    if (options.period or options.date_format) and not options.date:
        raise InputError("--period and --date-format need a column of dates. Name it with --date.")
    policy = load(options.policy)
    names = policy.counts.names
    wanted = replace(
        policy_columns(options, policy),
        true=options.true or names.true or "y",
        weight=options.weight or names.weight,
        date=options.date,
        if_present=tuple(field for field in ("true", "weight") if not getattr(options, field)),
        partly_labelled=True,
    )
    counts = read_batch_counts(policy, source_of(options), wanted, options.period or "month")
    drift = monitor_counts(policy, counts, alpha=options.alpha)
    if options.json:
        print_json(
            {
                "drifted": drift.drifted,
                "rows": drift.n_rows,
                "labelled": drift.n_labelled,
                "accuracy": drift.accuracy,
                "gap": drift.gap,
                "gap_interval": drift.gap_interval,
                "periods": drift.periods,
                "table": drift.table,
            }
        )
    else:
        print_text(drift.sections())
    return CHECK_FAILED if drift.drifted else 0

"""``multifair apply``."""

from argparse import Namespace
from dataclasses import replace

from multifair.cli.inputs import policy_columns, refuse_overwriting, source_of
from multifair.cli.messages import say
from multifair.core.policy_file import load
from multifair.tables.applying import apply_policy
from multifair.tables.selection import counted


def run(options: Namespace) -> int:
    policy = load(options.policy)
    refuse_overwriting(options)
    applied = apply_policy(
        policy,
        source_of(options),
        replace(policy_columns(options, policy), key=options.id),
        options.output,
        column=options.column,
        probabilities=options.probabilities,
        seed=options.seed,
        pass_unseen=options.pass_unseen,
    )
    if applied.passed_through:
        rows = counted(applied.passed_through, "row")
        say(f"warning: Passed through {rows} of unseen groups, without adjusting them.")
    place = "standard output" if options.output == "-" else repr(options.output)
    summary = f"Wrote {counted(applied.rows, 'row')} to {place}; {applied.changed:,} changed."
    if policy.share_by_chance and options.id is None:
        summary += " With --id, each person would get the same decision in every file and run."
    say(summary)
    return 0

"""``multifair report``."""

from argparse import Namespace
from dataclasses import replace

from multifair.adjusters.base import Encoded
from multifair.cli.adjusting import adjuster_and_data
from multifair.cli.inputs import policy_columns, refuse_overwriting, source_of
from multifair.cli.results import print_text
from multifair.core.errors import InputError
from multifair.core.policy import Policy
from multifair.core.policy_file import load
from multifair.reporting.report import report_encoded
from multifair.tables.reading import read_counts, read_rows

_SETTINGS = "constraint tolerance min_ratio min_rate only_classes loss costs confidence shrink"


def run(options: Namespace) -> int:
    refuse_overwriting(options)
    if options.policy:
        policy = load(options.policy)
        page = report_encoded(policy, _read_for(policy, options))
    else:
        page = report_encoded(*adjuster_and_data(options))
    page.save(options.output)
    saved = f"Saved {options.output!r}."
    if options.save_policy:
        page.policy.save(options.save_policy)
        saved += f" The policy that it describes is in {options.save_policy!r}."
    print_text([page.headline, saved])
    return 0


def _read_for(policy: Policy, options: Namespace) -> Encoded:
    for name in [*_SETTINGS.split(), "single_threshold", "score_for"]:
        if getattr(options, name) is not None:
            option = "--" + name.replace("_", "-")
            raise InputError(f"{option} is for a new policy, and cannot change that of --policy.")
    names = policy.counts.names
    wanted = replace(
        policy_columns(options, policy),
        true=options.true or names.true or "y",
        weight=options.weight or names.weight,
    )
    if not policy.rule.uses_scores:
        return read_counts(source_of(options), wanted, like=policy.counts)
    rows, _ = read_rows(source_of(options), wanted, like=policy.counts)
    policy.check_headings(rows.names.predictions)
    return rows

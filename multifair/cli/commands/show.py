"""``multifair show``."""

from argparse import Namespace

from multifair.cli.results import policy_figures, print_json, print_text
from multifair.core.policy_file import load


def run(options: Namespace) -> int:
    policy = load(options.policy)
    if options.json:
        rule = {"kind": policy.rule.kind, **policy.rule.to_json()}
        print_json(policy_figures(policy) | {"columns": policy.counts.names, "rule": rule})
    else:
        print_text([*policy.sections(), *policy.outlook().sections(), *map(str, policy.concerns())])
    return 0

"""What a plot compares: one audit, two audits, or a policy's before and after."""

from typing import Any

from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.labels import ordered
from multifair.core.policy import policy_of
from multifair.evaluation.audit import Audit
from multifair.reporting.effects import effects_of


def stages(first: Any, after: Any) -> dict[str, Counts]:
    """Counts on the same classes and groups, by title. A lone audit has none."""
    if after is None:
        if isinstance(first, Audit):
            return {"": first.counts}
        if not hasattr(first, "outlook") and not hasattr(first, "get_params"):
            raise InputError(
                f"Pass an audit, a policy or a fitted adjuster, not {type(first).__name__}."
            )
        effects = effects_of(policy_of(first))
        first, after = effects.before, effects.after
    if not (isinstance(first, Audit) and isinstance(after, Audit)):
        raise InputError(
            f"Before and after must both be audits, not {type(first).__name__} and "
            f"{type(after).__name__}. Pass a policy alone, and the axes as ax=."
        )
    classes = ordered(first.counts.classes + after.counts.classes)
    groups = ordered(first.counts.groups + after.counts.groups)
    return {"Before": first.counts.on(classes, groups), "After": after.counts.on(classes, groups)}

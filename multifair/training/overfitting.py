"""Does a mixture do better on its training rows than it will on new people?"""

from collections.abc import Callable

import numpy as np

from multifair.core.arrays import Codes, Floats
from multifair.training.sample import Fold, Sample

_TOO_MUCH = 2.0  # standard errors; a handful of parameters gains about one
_FEW_VALUES = 30
_TOO_MUCH_FOR_FEW = 5.0  # whole values tie at the prices, so chance alone can give four


def overfits(
    sample: Sample,
    folds: list[Fold],
    stakes: Floats,
    regret: Floats,
    retrained: Callable[[Codes], Floats],
) -> bool:
    """Whether being trained on lowers the rows' total cost by more than its sampling noise allows.

    The costs carry the constraint's prices, so a gap that closes only on seen rows counts. The gap
    itself is a poor test: rows that tie at those prices swing it from one fit to the next.

    Parameters
    ----------
    stakes, regret : ndarray
        What each row's worst decision costs above its best, and what the mixture's does.
    retrained : callable
        Each row's regret, had the mixture been trained on only these rows.
    """
    if not stakes.any():
        return False
    # The noise of guessing; or less, where there are so few errors that a few more would matter.
    noise = np.sqrt(min(stakes @ stakes / 4, 4 * (regret @ regret + np.mean(stakes**2))))
    few = sample.has_at_most(min(_FEW_VALUES, len(regret) // 10))
    limit = _TOO_MUCH_FOR_FEW if few else _TOO_MUCH
    gains, variance = [], 0.0
    for train, test in folds:
        # Taking away the full model's regret cancels the luck of which rows a fold holds.
        extra = (retrained(train) - regret) * len(regret) / noise
        gains.append(extra[test].mean() - extra[train].mean())
        variance += extra[test].var() / len(test) + extra[train].var() / len(train)
        is_clear = abs(np.mean(gains) - limit) > 2 * np.sqrt(variance) / len(gains)
        if is_clear and not sample.is_small:
            break
    return bool(np.mean(gains) > limit)

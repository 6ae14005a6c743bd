"""Reach a point of the ROC plane while leaving as few decisions to chance as possible.

The program mixes corners of the hull, often far apart: a coin is then tossed for nearly everyone.
The same rates can usually be had from a chord between two nearby thresholds that are off the hull.
"""

import numpy as np

from multifair.adjusters.roc import Roc
from multifair.core.arrays import Codes, Floats

_ROUNDING = 1e-11  # of the rarer class's weight
_MOST_TRIED = 20_000  # thresholds in a group; trying more would spare 1 person in 10,000 at most


def narrowest(roc: Roc, target: Floats) -> tuple[Codes, Floats] | None:
    """The closest thresholds, and their shares, that together refuse ``target[true]``.

    None if no mixture of thresholds does.
    """
    totals = roc.refused[:, -1]
    slack = _ROUNDING * totals[totals > 0].min() + 1e-15 * totals.sum()
    across = roc.mass - target.sum()
    after = int(np.searchsorted(across, 0).clip(1, len(roc)))
    # Measured from the target, so that every chord of interest passes over or under the origin.
    height = roc.refused[1] - target[1]
    for position in after - 1, after:
        if abs(across[position]) + abs(height[position]) <= 2 * slack:
            return np.array([position]), np.ones(1)

    def chord(left: int, right: int) -> tuple[Codes, Floats, float]:
        ends = np.array([left, right])
        shares = np.array([across[right], -across[left]]) / (across[right] - across[left])
        return ends, shares, float(shares @ height[ends])

    step, step_shares, miss = chord(after - 1, after)
    if abs(miss) <= slack:
        return step, step_shares
    height *= np.sign(miss)  # the curve now passes over the target
    ends = _closest_under(across, height - slack, after)
    if ends is None:
        return None
    left, right = ends
    wide, wide_shares, under = chord(left, right)
    if under >= -slack:
        return wide, wide_shares
    # No chord hits the target exactly, so blend in a little of one that passes over it.
    near, near_shares, over = chord(left, after) if right > after else chord(after - 1, after)
    blend = under / (under - over)
    return np.append(wide, near), np.append(wide_shares * (1 - blend), near_shares * blend)


def _closest_under(across: Floats, height: Floats, after: int) -> tuple[int, int] | None:
    """The ends of the shortest chord that passes under the origin, if there is one."""
    step = 1 + len(across) // _MOST_TRIED
    left, right = slice(after - 1, None, -step), slice(after, None, step)
    # It does so if the right end's slope is at most the left end's.
    with np.errstate(divide="ignore", invalid="ignore"):
        to_left, to_right = height[left] / across[left], -height[right] / across[right]
    lefts, rights = _records(to_left), _records(to_right)
    partner = np.searchsorted(to_right[rights], -to_left[lefts])
    found = partner < len(rights)
    if not found.any():
        return None
    lefts, rights = after - 1 - step * lefts[found], after + step * rights[partner[found]]
    best = ((across[rights] - across[lefts]) / (across[-1] - across[0])).round(9).argmin()
    return int(lefts[best]), int(rights[best])


def _records(values: Floats) -> Codes:
    """Where the values reach a new high."""
    best = np.maximum.accumulate(values)
    return np.flatnonzero(np.append(True, best[1:] > best[:-1]))

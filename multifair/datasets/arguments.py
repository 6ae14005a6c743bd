"""The sizes, rates and seeds that the generators take."""

from numbers import Integral, Real

import numpy as np

from multifair.core.errors import InputError

MAX_ROWS = 100_000_000


def check_count(name: str, value: int, lowest: int, highest: int) -> None:
    """Refuse anything but a whole number in the range."""
    if not isinstance(value, Integral) or not lowest <= value <= highest:
        raise InputError(
            f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}."
        )


def check_number(name: str, value: float, lowest: float, highest: float) -> None:
    """Refuse anything but a number in the range; NaN is in none."""
    if not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise InputError(f"{name} must be a number from {lowest:g} to {highest:g}, not {value!r}.")


def own_stream(random_state: int | np.random.Generator | None, purpose: str) -> np.random.Generator:
    """Give each purpose its own numbers, or one seed would tie a row's bias to its features."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    check_count("random_state", random_state, 0, 2**128)
    return np.random.default_rng([*purpose.encode(), int(random_state)])

"""Checks on the arrays in a policy file."""

from typing import Any

import numpy as np

from multifair.core.arrays import Floats


def stored_array(
    data: dict[str, Any], key: str, shape: tuple[int | None, ...], lowest: float = -np.inf
) -> Floats:
    """``data[key]`` as finite numbers of this shape, in which None is any length."""
    try:
        array = np.array(data[key])
    except ValueError:  # ragged
        array = np.array(None)
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in "if":
        raise ValueError(f"{key!r} must be numbers of shape {shape}")
    if not (np.isfinite(array) & (array >= lowest)).all():
        raise ValueError(f"{key!r} has a negative or non-finite number")
    return array.astype(float)


def stored_shares(data: dict[str, Any], key: str, shape: tuple[int | None, ...]) -> Floats:
    """A stored array whose last axis is a probability distribution."""
    shares = stored_array(data, key, shape, lowest=0)
    if abs(shares.sum(axis=-1) - 1).max() > 1e-9:
        raise ValueError(f"{key!r} has a row that does not sum to 1")
    return shares

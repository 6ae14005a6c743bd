"""Names for the kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Codes = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def divide(top: Floats | Codes, bottom: Floats | Codes, empty: float = np.nan) -> Floats:
    """``top / bottom``, and ``empty`` wherever there is nothing to divide by."""
    result = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), empty, dtype=float)
    return np.divide(top, bottom, out=result, where=bottom > 0)

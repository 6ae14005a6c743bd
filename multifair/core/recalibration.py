"""From a black box's probabilities to beliefs about the true class, for one group."""

import numpy as np

from multifair.core.arrays import Floats

LEAST_SCORE = 0.001  # part of the policy format: an exact 0 is not infinitely sure


def features(scores: Floats) -> Floats:
    """``scores[class, ...]`` to ``[feature, ...]``: their logarithms, themselves, and 1."""
    return np.concatenate([np.log(scores + LEAST_SCORE), scores, np.ones((1, *scores.shape[1:]))])


def beliefs(scores: Floats, coefficients: Floats) -> Floats:
    """``scores[..., class]`` to ``[true, ...]``, by a multinomial logistic regression.

    The class comes first in the result because NumPy is slow along a short last axis.
    """
    logits = coefficients.T @ features(np.ascontiguousarray(scores.T))
    odds = np.exp(logits - logits.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds

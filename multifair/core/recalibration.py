"""From a black box's probabilities to beliefs about the true class, for one group."""

import numpy as np

from multifair.core.arrays import Floats

LEAST_SCORE = 0.001  # part of the policy format: an exact 0 is not infinitely sure


def features(scores: Floats) -> Floats:
    """``[..., class]`` to ``[..., 2 * classes + 1]``: the scores' logarithms, the scores, and 1."""
    ones = np.ones((*scores.shape[:-1], 1))
    return np.concatenate([np.log(scores + LEAST_SCORE), scores, ones], axis=-1)


def beliefs(scores: Floats, coefficients: Floats) -> Floats:
    """The chance of each true class, by a multinomial logistic regression on the `features`."""
    logits = features(scores) @ coefficients
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)

"""Deal rows into folds."""

import numpy as np

from multifair.core.arrays import Codes


def deal(strata: Codes, n_folds: int, rng: np.random.Generator) -> Codes:
    """Each row's fold: shuffled, with an even share of every stratum, and of every run of them."""
    shuffled = rng.permutation(len(strata))
    keys = strata.astype(np.min_scalar_type(strata.max()))  # narrow keys sort by radix
    fold = np.empty(len(strata), dtype=np.intp)
    fold[shuffled[np.argsort(keys[shuffled], kind="stable")]] = np.arange(len(strata)) % n_folds
    return fold

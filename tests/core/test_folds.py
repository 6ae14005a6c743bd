import numpy as np
import pandas as pd

from multifair.core.folds import deal


def test_every_stratum_is_dealt_evenly_and_at_random():
    strata = np.random.default_rng(0).integers(300, size=5000)
    first, second = (deal(strata, 4, np.random.default_rng(seed)) for seed in (1, 2))
    assert np.ptp(pd.crosstab(strata, first).to_numpy(), axis=1).max() == 1
    assert np.ptp(np.bincount(first)) == 0
    assert 0.2 < (first == second).mean() < 0.3

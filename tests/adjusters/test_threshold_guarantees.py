"""The outlook and ``confidence`` for thresholds, on populations whose true rates are known."""

import numpy as np
import pytest
from scipy.special import ndtr

import multifair as mf

BASE_RATE, SEPARATION, OFFSET = np.array([0.4, 0.5]), np.array([2.0, 1.2]), np.array([0.0, 0.3])


def fitted(seed, n, **settings):
    rng = np.random.default_rng(seed)
    group = np.arange(n) % 2
    y = (rng.random(n) < BASE_RATE[group]).astype(int)
    score = rng.normal(OFFSET[group] + y * SEPARATION[group])
    adjuster = mf.ScoreAdjuster(random_state=seed, **settings)
    return adjuster.fit(score, y, sensitive_features=group).policy_


def true_rates(policy):
    """Pr(decide 1) by ``[group, true]``."""
    return np.array(
        [
            np.diff(ndtr(np.r_[-np.inf, bands.cuts, np.inf] - means[:, None])) @ bands.chances
            for bands, means in zip(
                policy.rule.bands, np.c_[OFFSET, OFFSET + SEPARATION], strict=True
            )
        ]
    )


def true_gap(policy):
    return np.ptp(true_rates(policy), axis=0).max()


def test_the_outlook_knows_the_gap_on_new_people():
    policies = [fitted(seed, 1000) for seed in range(200)]
    gaps = np.array([true_gap(policy) for policy in policies])
    expected, bounds = np.array([(p.outlook().gap, p.outlook().gap_upper) for p in policies]).T
    assert expected.mean() == pytest.approx(gaps.mean(), rel=0.2)
    assert (gaps <= bounds).mean() >= 0.93


def test_the_outlook_gives_back_the_accuracy_that_was_luck():
    figures = []
    for seed in range(150):
        policy = fitted(seed, 400, constraint=None)
        false, true = true_rates(policy).T
        accuracy = np.mean(BASE_RATE * true + (1 - BASE_RATE) * (1 - false))
        in_sample = np.einsum("gjj", policy.outcome.adjusted).sum() / 400
        figures.append([in_sample - accuracy, policy.outlook().accuracy - accuracy])
    flattery, error = np.mean(figures, axis=0)
    assert flattery > 0.015
    assert abs(error) < flattery / 2.5


def test_confidence_keeps_a_tolerance_that_a_plain_fit_breaks():
    plain, safe = (
        np.mean([true_gap(fitted(seed, 2000, tolerance=0.1, **more)) <= 0.1 for seed in range(30)])
        for more in ({}, {"confidence": 0.95})
    )
    assert plain < 0.5
    assert safe >= 0.93

"""Fit each group's recalibration: one regression for everybody, then a step towards the group."""

import numpy as np
from scipy.optimize import minimize

from multifair.adjusters.samples import Sample, joined_samples
from multifair.core.arrays import Floats
from multifair.core.recalibration import features

_MOST_ROWS = 20_000
_SHARED_RIDGE, _OWN_RIDGE = 3.0, 30.0  # in rows
_LOOSE = 0.03  # of the ridge, for the intercepts: groups do differ in their base rates
_ITERATIONS = 40
_DECIMALS = 4


def recalibrations(samples: list[Sample]) -> list[Floats]:
    """Each group's ``coefficients[feature, true]``, for `beliefs`."""
    n_classes = samples[0].scores.shape[1]
    as_given = np.eye(2 * n_classes + 1, n_classes)
    shared = _regress(joined_samples(samples), as_given, _SHARED_RIDGE)
    return [_regress(sample, shared, _OWN_RIDGE).round(_DECIMALS) for sample in samples]


def _regress(sample: Sample, prior: Floats, ridge: float) -> Floats:
    """A multinomial logistic regression whose ridge pulls towards ``prior``."""
    if not len(sample):
        return prior
    # Only distinct rows are counted, so that a weight of 3 is three copies at any scale.
    penalty = np.append(np.ones(len(prior) - 1), _LOOSE) * ridge / len(sample)
    sample = sample.thinned(_MOST_ROWS)
    inputs, weight = features(sample.scores).T, sample.weight / sample.weight.sum()
    # In these coordinates the curvature is about equal every way, so a few steps are enough.
    curvature = (inputs * weight) @ inputs.T / prior.shape[1] + np.diag(penalty)
    basis = np.linalg.inv(np.linalg.cholesky(curvature))
    start, inputs = prior.T @ inputs, basis @ inputs
    stiffness = (basis * penalty) @ basis.T
    own = sample.true * len(sample) + np.arange(len(sample))

    def objective(flat: Floats) -> tuple[float, Floats]:
        step = flat.reshape(prior.T.shape)
        logits = start + step @ inputs
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        total, pull = odds.sum(axis=0), step @ stiffness
        loss = weight @ (np.log(total) - logits.take(own)) + (pull * step).sum() / 2
        odds *= weight / total
        odds.ravel()[own] -= weight
        return loss, (odds @ inputs.T + pull).ravel()

    options = {"maxiter": _ITERATIONS, "ftol": 1e-6}
    best = minimize(objective, np.zeros(prior.size), jac=True, method="L-BFGS-B", options=options)
    return prior + (best.x.reshape(prior.T.shape) @ basis).T

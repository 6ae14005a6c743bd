"""Fit each group's recalibration: one regression for everybody, then a step towards the group."""

import numpy as np
from scipy.optimize import minimize

from multifair.adjusters.samples import Sample, joined_samples
from multifair.core.arrays import Floats
from multifair.core.recalibration import features

_MOST_ROWS = 20_000
_SHARED_RIDGE, _OWN_RIDGE, _INTERCEPT_RIDGE, _RIGID = 3.0, 5.0, 1.0, 1e9  # in rows
_ITERATIONS = 40
_DECIMALS = 4


def recalibrations(samples: list[Sample]) -> list[Floats]:
    """Each group's ``coefficients[feature, true]``, for `beliefs`."""
    n_classes = samples[0].scores.shape[1]
    as_given = np.eye(2 * n_classes + 1, n_classes)
    shared, _ = _regress(joined_samples(samples), as_given, _SHARED_RIDGE)
    return [_for_group(sample, shared).round(_DECIMALS) for sample in samples]


def _for_group(sample: Sample, shared: Floats) -> Floats:
    """The group's own base rates, and its own slopes as far as they gain more than chance would."""
    if not len(sample):
        return shared
    base, _ = _regress(sample, shared, _RIGID)
    own, signal = _regress(sample, base, _OWN_RIDGE)
    return base + signal * (own - base)


def _regress(sample: Sample, prior: Floats, ridge: float) -> tuple[Floats, float]:
    """A multinomial logistic regression whose ridge pulls towards ``prior``.

    Also the share of its gain over ``prior`` that is more than noise (James and Stein).
    """
    # Only distinct rows are counted, so that a weight of 3 is three copies at any scale.
    penalty = np.append(np.full(len(prior) - 1, ridge), _INTERCEPT_RIDGE) / len(sample)
    sample = sample.thinned(_MOST_ROWS)
    inputs, weight = features(sample.scores.T), sample.weight / sample.weight.sum()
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
    step = best.x.reshape(prior.T.shape)
    freedom = (len(prior) - np.trace(stiffness)) * (len(step) - 1)
    deviance = 2 * len(sample) * (objective(0 * best.x)[0] - best.fun)
    return prior + (step @ basis).T, 1 - freedom / max(deviance, freedom)

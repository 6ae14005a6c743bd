"""Fit each group's recalibration: one regression for everybody, then a step towards the group."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from multifair.adjusters.samples import Sample, joined_samples
from multifair.core.arrays import Floats
from multifair.core.recalibration import features

_MOST_ROWS = 20_000
_RIDGE, _INTERCEPT_RIDGE = 4.0, 1.0  # in rows
_OPTIONS = {"maxiter": 40, "ftol": 1e-5}
_DECIMALS = 4


@dataclass(frozen=True, eq=False)
class Calibration:
    """``coefficients[feature, true]``, and how far the slopes are the group's own, from 0 to 1."""

    coefficients: Floats
    own: float


def calibrations(samples: list[Sample]) -> list[Calibration]:
    """One for each group."""
    n_classes = samples[0].scores.shape[1]
    as_given = np.eye(2 * n_classes + 1, n_classes)
    shared, _ = _Regression(joined_samples(samples)).free(as_given)
    return [_for_group(sample, shared) for sample in samples]


def _for_group(sample: Sample, shared: Floats) -> Calibration:
    """Its own sharpness and base rates; its own slopes only as far as they beat chance."""
    if not len(sample):
        return Calibration(shared.round(_DECIMALS), 0.0)
    regression = _Regression(sample)
    tempered = regression.tempered(shared)
    free, own = regression.free(tempered)
    return Calibration((tempered + own * (free - tempered)).round(_DECIMALS), own)


class _Regression:
    """Multinomial logistic regressions on one sample, with a ridge that pulls towards a prior."""

    def __init__(self, sample: Sample) -> None:
        sample = sample.thinned(_MOST_ROWS)
        self.size = _rows_behind(sample)
        self.inputs, self.weight = features(sample.scores.T), sample.weight / sample.weight.sum()
        self.true = sample.true * len(sample) + np.arange(len(sample))

    def _loss(self, logits: Floats) -> tuple[float, Floats]:
        """The log loss of ``logits[class, row]``, and its gradient."""
        logits = logits - logits.max(axis=0)
        odds = np.exp(logits)
        total = odds.sum(axis=0)
        odds *= self.weight / total
        odds.ravel()[self.true] -= self.weight
        return self.weight @ (np.log(total) - logits.take(self.true)), odds

    def tempered(self, prior: Floats) -> Floats:
        """``prior`` with one factor on all its logits, and new intercepts."""
        start = prior.T @ self.inputs
        ridge = np.append(_RIDGE, np.full(len(start), _INTERCEPT_RIDGE)) / self.size

        def objective(step: Floats) -> tuple[float, Floats]:
            loss, slope = self._loss(start * (1 + step[0]) + step[1:, None])
            gradient = np.append(np.vdot(slope, start), slope.sum(axis=1))
            return loss + ridge @ step**2 / 2, gradient + ridge * step

        step = _least(objective, len(ridge))
        coefficients = prior * (1 + step[0])
        coefficients[-1] += step[1:]
        return coefficients

    def free(self, prior: Floats) -> tuple[Floats, float]:
        """Every coefficient refitted, and the share of the gain that is not noise (James-Stein)."""
        start = prior.T @ self.inputs
        ridge = np.append(np.full(len(prior) - 1, _RIDGE), _INTERCEPT_RIDGE) / self.size
        # In these coordinates the curvature is about equal every way, so a few steps are enough.
        curvature = (self.inputs * self.weight) @ self.inputs.T / len(start) + np.diag(ridge)
        basis = np.linalg.inv(np.linalg.cholesky(curvature))
        inputs, stiffness = basis @ self.inputs, (basis * ridge) @ basis.T

        def objective(flat: Floats) -> tuple[float, Floats]:
            step = flat.reshape(prior.T.shape)
            loss, slope = self._loss(start + step @ inputs)
            pull = step @ stiffness
            return loss + np.vdot(pull, step) / 2, (slope @ inputs.T + pull).ravel()

        step = _least(objective, prior.size)
        freedom = (len(prior) - np.trace(stiffness)) * (len(start) - 1)
        deviance = 2 * self.size * (objective(0 * step)[0] - objective(step)[0])
        coefficients = prior + (step.reshape(prior.T.shape) @ basis).T
        return coefficients, float(1 - freedom / max(deviance, freedom))


def _rows_behind(sample: Sample) -> float:
    """How many rows the sample is worth, judged without the weights' scale or the copies' count.

    A weight of 3 must be three copies, so rows count once. But where equal scores have several
    labels, as from a tree, the weights hold the evidence, and the lightest stands for one row.
    """
    _, score, labels = np.unique(
        (sample.scores * np.cos(np.arange(sample.scores.shape[1]))).sum(axis=1),
        return_inverse=True,
        return_counts=True,
    )
    return max(len(sample), sample.weight[labels[score] > 1].sum() / sample.weight.min())


def _least(objective: Callable[[Floats], tuple[float, Floats]], size: int) -> Floats:
    return minimize(objective, np.zeros(size), jac=True, method="L-BFGS-B", options=_OPTIONS).x

"""The figures by which decisions are judged, from a table[..., group, true, decided]."""

import numpy as np

from multifair.core.arrays import Floats
from multifair.core.constraints import Rates, detection_rates
from multifair.core.losses import Loss, accuracy, mean_loss


def measure(table: Floats, rates: Rates, loss: Loss) -> dict[str, Floats]:
    return {
        "accuracy": accuracy(table),
        "loss": mean_loss(loss, table),
        "mean_detection_rate": np.nanmean(detection_rates(rates.classes).of(table), axis=(-2, -1)),
        "gap": rates.gap(table),
        "mean_gap": rates.mean_gap(table),
    }

"""Means over random splits, with confidence intervals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from pbscm.study._blocks import MISSING


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% confidence interval, whose ends are NaN if there are too few values."""

    mean: float
    low: float
    high: float


def estimate(cells: Iterable[Sequence[float]]) -> Estimate:
    """The mean of the cells' means, where each cell holds independent draws.

    The cells, such as data sets, are fixed and not sampled, so only the spread within each
    counts. The interval is Student's, with the Welch-Satterthwaite degrees of freedom.
    """
    samples = [np.asarray(cell, float) for cell in cells]
    mean = float(np.mean([sample.mean() for sample in samples]))
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return Estimate(mean, math.nan, math.nan)
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    if not variances.any():
        return Estimate(mean, mean, mean)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    half = float(stdtrit(freedom, 0.975)) * math.sqrt(variances.sum()) / len(samples)
    return Estimate(mean, mean - half, mean + half)


def interval_text(low: float, high: float, form: str = ".2f") -> str:
    """A dash if there is none. Values that all agree give no width, which is not certainty."""
    return f"{low:{form}} to {high:{form}}" if low < high else MISSING

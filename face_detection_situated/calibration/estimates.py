"""Measured values with their 95% intervals, and the small tools that give them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from face_detection_situated.calibration.board import Floats


@dataclass(frozen=True)
class Estimate:
    """A value, and half the width of its 95% interval."""

    value: float
    margin: float

    def holds(self, truth: float) -> bool:
        """Return whether the interval contains `truth`."""
        return abs(self.value - truth) <= self.margin

    def scaled(self, factor: float) -> "Estimate":
        """Return the estimate in another unit."""
        return Estimate(self.value * factor, self.margin * abs(factor))

    def __str__(self) -> str:
        known = 0 < self.margin < math.inf
        digits = min(max(1 - math.floor(math.log10(self.margin)), 0), 6) if known else 3
        return f"{self.value:.{digits}f} +/- {self.margin:.{digits}f}"


def student(freedom: float) -> float:
    """Return how many estimated standard deviations hold 95%, for these degrees of freedom."""
    if freedom < 3:
        return 12.706 if freedom < 2 else 4.303
    return 1.96 + 2.3723 / freedom + 2.8225 / freedom**2 + 3.17 / freedom**3


def robust_spread(distances: Floats) -> float:
    """Return the standard deviation along one axis of errors in a plane, from their median."""
    return float(np.median(distances)) / 1.177


def slopes_of(function: Callable[[Floats], Floats], at: Floats) -> Floats:
    """Return a function's Jacobian, by differences. Its arguments should be of the order of 1."""
    here = function(at)
    return np.column_stack([(function(at + step) - here) / 1e-6 for step in 1e-6 * np.eye(len(at))])


def least_squares(errors: Callable[[Floats], Floats], start: Floats) -> tuple[Floats, Floats]:
    """Return the values that minimise the squared errors, and their covariance for unit errors."""
    values, here = start, errors(start)
    for _ in range(25):
        slopes = slopes_of(errors, values)
        step = np.linalg.lstsq(slopes, -here, rcond=None)[0]
        for share in (1, 0.3, 0.05):
            there = errors(values + share * step)
            if (gain := here @ here - there @ there) > 0:
                values, here = values + share * step, there
                break
        if not gain > 1e-7 * (here @ here):
            break
    inverse = np.linalg.pinv(slopes)
    return values, inverse @ inverse.T

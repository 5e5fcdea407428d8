"""Measured values with their 95% intervals, and the small tools that give them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Doubles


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


def robust_spread(distances: Doubles) -> float:
    """Return the standard deviation along one axis of errors in a plane, from their median."""
    return float(np.median(distances)) / 1.177


def jacobian_of(function: Callable[[Doubles], Doubles], at: Doubles) -> Doubles:
    """Return a function's Jacobian, by differences. Its arguments should be of the order of 1."""
    here = function(at)
    return np.column_stack([(function(at + step) - here) / 1e-6 for step in 1e-6 * np.eye(len(at))])


def least_squares(errors: Callable[[Doubles], Doubles], start: Doubles) -> tuple[Doubles, Doubles]:
    """Return the values that minimise the squared errors, and their covariance for unit errors."""
    from scipy import optimize  # noqa: PLC0415 - slow to import, and only a fit needs it

    fit = optimize.least_squares(errors, start, x_scale="jac", ftol=1e-7)
    inverse = np.linalg.pinv(np.asarray(fit.jac, float))
    return fit.x, np.asarray(inverse @ inverse.T, float)

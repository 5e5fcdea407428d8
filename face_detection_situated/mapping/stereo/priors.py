"""The unknowns of the bundle adjustment, and how large each kind is likely to be.

The sizes differ a hundredfold between a robot that stops for each frame and a hand-held camera.
So each is learned from the capture itself, by its marginal likelihood (empirical Bayes).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Doubles


@dataclass(frozen=True)
class Range:
    """The limits of a standard deviation."""

    least: float
    most: float


# The sizes that are learned.
PLAY = Range(math.radians(0.01), math.radians(1))  # each pose's error in rotation
SPIN = Range(math.radians(0.001), math.radians(2))  # the turn during a frame's readout
POSITION = Range(0.0003, 0.005)  # each pose's error in position, in metres
DRIFT = Range(math.radians(0.05), math.radians(1))  # a turn that grows along the path, at its end
INTRINSICS = Range(0.001, 0.04)  # the calibration's errors, as shares of the focal length
MOUNT = Range(0.002, 0.04)  # radians from the optical frame to the one that the poses are of
FIRST_SIZE = 1 / 3  # of the most; it holds until the fit is close enough to learn from
SIZES_TRIED = 40
AXIS_SPREAD = 1.0  # the standard deviation of the logarithm of one axis's size over all three's

# Standard deviations that are fixed.
DELAY = 0.7  # the poses' lateness, in readouts
FOCAL_ERROR = 0.02  # as a share of the focal length
LEVER = 0.01  # metres from the optical frame to the one that the poses are of
SLIP = 0.01  # the least for a position, as a share of its baseline
TURN_ERROR = 0.02  # the drift, as a share of the path's bend, which odometry had to measure
MAX_BEND = 1.5  # radians
MAX_CONDITION = 100  # of a fit to the path; beyond it, the views are too few to show a bend
NEGLIGIBLE = 1e-7  # holds an unknown at zero

# The unknowns are each frame's, the reference's first, and then those that all frames share.
TURN, SHIFT, FRAME_SPIN = slice(0, 3), slice(3, 6), slice(6, 9)
PER_FRAME = 9
SHARED_DELAY, SHARED_INTRINSICS = slice(0, 1), slice(1, 9)
SHARED_MOUNT, SHARED_LEVER = slice(9, 12), slice(12, 15)
SHARED_DRIFT, SHARED_LENS = slice(15, 18), slice(18, 21)
SHARED = 21


def split(vector: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a vector over the unknowns as a row for each frame and the shared part, uncopied."""
    return vector[:-SHARED].reshape(-1, PER_FRAME), vector[-SHARED:]


def progress(shifts: Doubles) -> Doubles:
    """Return how far along the path each view is, with 1 for the last."""
    return np.asarray(shifts @ shifts[-1] / (shifts[-1] @ shifts[-1]))


def _bend(shifts: Doubles) -> float:
    """Return the radians through which the path turns between the reference and the last view."""
    along = progress(shifts)
    basis = np.column_stack([along, along**2])
    if len(shifts) < 2 or np.linalg.cond(basis) > MAX_CONDITION:
        return 0.0
    heading, curve = np.linalg.lstsq(basis, shifts, rcond=None)[0]
    sideways = float(np.linalg.norm(np.cross(heading, curve)))
    return min(2 * sideways / (heading @ heading + 1e-12), MAX_BEND)


def _log_likelihoods(
    mean: Doubles, covariance: Doubles, sigmas: Doubles, sizes: Doubles
) -> Doubles:
    """Return how well each size suits some unknowns, given their posterior under `sigmas`."""
    precision = np.linalg.inv(covariance)
    strengths, directions = np.linalg.eigh(precision - np.diag(sigmas**-2))
    evidence, variances = (mean @ precision @ directions) ** 2, sizes[:, None] ** 2
    gains = 1 + np.maximum(strengths, 0) * variances
    return np.asarray((evidence * variances / gains - np.log(gains)).sum(axis=1) / 2)


def _expected(sizes: Doubles, log_likelihoods: Doubles) -> float:
    """Return the sizes' root mean square. The likeliest would be zero when evidence is weak."""
    weights = np.exp(log_likelihoods - log_likelihoods.max())
    return math.sqrt(np.average(sizes**2, weights=weights))


class Prior:
    """Independent Gaussians about zero.

    Attributes:
        sigmas: Each unknown's standard deviation.
    """

    def __init__(self, shifts: Doubles, *, moving: bool) -> None:
        """`shifts` are the views'. Only a `moving` camera has every kind of unknown.

        A robot's still frames, with their small turns, cannot determine the calibration or mount.
        """
        self._floors = np.full(PER_FRAME * (len(shifts) + 1) + SHARED, NEGLIGIBLE)
        frame_floors, shared_floors = split(self._floors)
        frames, shared = split(np.arange(len(self._floors)))
        frame_floors[1:, SHIFT] = POSITION.least + SLIP * np.linalg.norm(shifts, axis=1)[:, None]
        shared_floors[SHARED_LENS] = 1
        # A kind is its unknowns' indices, with a column for each axis that may have its own size.
        self._kinds = [(frames[:, TURN], PLAY), (frames[:, FRAME_SPIN], SPIN)]
        if moving:
            focal, *others = shared[SHARED_INTRINSICS]
            self._floors[focal] = FOCAL_ERROR
            shared_floors[SHARED_DELAY], shared_floors[SHARED_LEVER] = DELAY, LEVER
            self._kinds += [
                (frames[:, SHIFT], POSITION),
                (np.array(others)[:, None], INTRINSICS),
                (shared[SHARED_MOUNT, None], MOUNT),
                (shared[SHARED_DRIFT, None], DRIFT),
            ]
        else:
            shared_floors[SHARED_DRIFT] += TURN_ERROR * _bend(shifts)
        self.sigmas = self._floors.copy()
        for indices, limits in self._kinds:
            self.sigmas[indices] = np.maximum(self._floors[indices], FIRST_SIZE * limits.most)

    def posterior(self, normal: Doubles, gradient: Doubles) -> tuple[Doubles, Doubles]:
        """Return the unknowns' mean and covariance, given the tracks' normal equations."""
        scales = np.outer(self.sigmas, self.sigmas)
        covariance = np.linalg.inv(normal * scales + np.eye(len(scales))) * scales
        return covariance @ gradient, covariance

    def learn(self, normal: Doubles, gradient: Doubles) -> None:
        """Set each kind's size to what the tracks' normal equations suggest."""
        mean, covariance = self.posterior(normal, gradient)
        for indices, limits in self._kinds:
            sizes = np.geomspace(limits.least, limits.most, SIZES_TRIED)
            whole, *axes = (
                _log_likelihoods(mean[i], covariance[np.ix_(i, i)], self.sigmas[i], sizes)
                for i in (indices.ravel(), *indices.T)
            )
            common = _expected(sizes, whole)
            # One axis may be worse than the others, as a pan joint is, but none counts as better.
            near_common = -((np.log(sizes / common) / AXIS_SPREAD) ** 2) / 2
            learned = [max(common, _expected(sizes, axis + near_common)) for axis in axes]
            self.sigmas[indices] = np.maximum(self._floors[indices], learned)

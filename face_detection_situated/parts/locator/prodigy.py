"""PRODIGY: how much likelier a part's direction shares are for a real part than for a false one."""

from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Doubles, Floats

FORMS = ("standard", "vector", "compromise")
DEFAULT_FORM = "vector"
# The shares of a zone add up, so their covariance is singular until it is shrunk.
SHRINKAGE = 0.05
JOINT_DIRECTIONS = 4


@dataclass(frozen=True)
class Prodigy:
    """A log likelihood ratio of two normal distributions, multiplied out as a quadratic."""

    square: Floats
    linear: Floats
    constant: float

    @classmethod
    def of(cls, means: Doubles, covariances: Doubles, form: str) -> "Prodigy":
        """Build one form from real and false statistics: (2, zones, 8) and (2, zones, 8, 8).

        The forms differ only in which covariances they keep: none, all, or those among the four
        most correlated directions. Zones are independent in each.
        """
        size, width = means[0].size, means.shape[2]
        square, linear, constant = np.zeros((size, size)), np.zeros(size), 0.0
        for zone in range(means.shape[1]):
            kept = _kept(covariances[0, zone], form)
            block = slice(zone * width, (zone + 1) * width)
            for sign, mean, full in zip((1, -1), means[:, zone], covariances[:, zone], strict=True):
                precision = np.linalg.inv(full * kept)
                square[block, block] -= sign * precision / 2
                linear[block] += sign * precision @ mean
                constant += sign * (np.linalg.slogdet(precision)[1] - mean @ precision @ mean) / 2
        return cls(square.astype(np.float32), linear.astype(np.float32), float(constant))

    def ratios(self, shares: Floats) -> Floats:
        """Return the log likelihood ratio of each part's (zones, 8) shares."""
        rows = shares.reshape(len(shares), len(self.linear))
        ratios = np.einsum("ij,ij->i", rows @ self.square, rows) + rows @ self.linear
        return np.asarray(ratios + self.constant, np.float32)


def _kept(covariance: Doubles, form: str) -> Doubles:
    """Return what each covariance is multiplied by."""
    joint = np.full(len(covariance), form == "vector")
    if form == "compromise":
        spread = np.sqrt(np.diag(covariance))
        correlation = np.abs(covariance / np.outer(spread, spread)).sum(axis=0)
        joint[np.argsort(correlation)[-JOINT_DIRECTIONS:]] = True
    return np.asarray(np.maximum(np.outer(joint, joint) * (1 - SHRINKAGE), np.eye(len(joint))))

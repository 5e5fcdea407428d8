"""Closed-form and Newton fits of the linear models that the part locator uses."""

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats


def moments(real: NDArray, false: NDArray) -> tuple[NDArray, NDArray]:
    """Return both classes' means and covariances in each zone, given (n, zones, values) of each."""
    means = np.array([rows.mean(axis=0, dtype=float) for rows in (real, false)])
    covariances = [[np.cov(zone.T) for zone in rows.swapaxes(0, 1)] for rows in (real, false)]
    return means, np.array(covariances)


def ridge(rows: NDArray, targets: NDArray, penalty: float) -> Floats:
    """Return least-squares weights for each target, with the offsets in a last row."""
    mean, level = rows.mean(axis=0), targets.mean(axis=0)
    rows = rows - mean
    moment = rows.T @ np.float32(targets - level)
    weights = np.linalg.solve(rows.T @ rows + penalty * np.eye(len(mean)), moment)
    return np.float32(np.vstack([weights, level - mean @ weights]))


def logistic(rows: NDArray, real: NDArray, penalty: float) -> Floats:
    """Return the weights, and last the offset, whose sum is the log odds that a row is real."""
    mean = rows.mean(axis=0)
    rows = np.column_stack([rows - mean, np.ones(len(rows), np.float32)])
    penalties, weights = np.r_[np.full(len(mean), penalty), 1e-6], np.zeros(rows.shape[1])
    for _ in range(25):
        chance = (1 + np.tanh(rows @ np.float32(weights / 2))) / 2
        slope = (real - chance) @ rows - penalties * weights
        doubt = chance * (1 - chance)
        weighted = rows[doubt > 1e-4] * np.sqrt(doubt[doubt > 1e-4, None])
        step = np.linalg.solve(weighted.T @ weighted + np.diag(penalties), slope)
        weights += step
        if slope @ step < 1:
            break
    return np.float32(np.r_[weights[:-1], weights[-1] - mean @ weights[:-1]])

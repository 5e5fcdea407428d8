"""The smooth error that uncertain poses and shutters leave in all inverse depths together."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles, Floats
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.mapping.stereo.views import on_plane

TERMS = 7
RIDGE = 1e-3  # holds at zero a term that the corners do not determine
COARSENESS = 8  # pixels between the points at which the error is computed


def _terms(points: Doubles, inverse: Any) -> Doubles:
    """Return a quadratic surface's terms, and the inverse depth, which stands for the scale."""
    x, y = points[..., 0], points[..., 1]
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y, inverse], -1)


@dataclass(frozen=True)
class CommonError:
    """The covariance of the coefficients of a few smooth terms."""

    covariance: Doubles

    @classmethod
    def offset(cls, sigma: float) -> "CommonError":
        """Return an error that is the same everywhere."""
        return cls(np.diag(sigma**2 * np.eye(TERMS)[0]))

    @classmethod
    def fitted(
        cls,
        corners: Doubles,
        inverse: Doubles,
        information: Doubles,
        effects: Doubles,
        covariance: Doubles,
    ) -> "CommonError":
        """Return the error that unknowns of this `covariance` cause.

        `effects` is the Jacobian of the corners' inverse depths by those unknowns.
        """
        terms = _terms(corners, inverse)
        weighted = terms.T * np.minimum(information / np.median(information), 1)
        fit = np.linalg.solve(weighted @ terms + RIDGE * np.eye(TERMS), weighted @ effects)
        return cls(fit @ covariance @ fit.T)

    def sigma(self, inverse: Floats, lens: Camera) -> Floats:
        """Return the standard deviation of each inverse depth."""
        coarse = inverse[::COARSENESS, ::COARSENESS]
        terms = _terms(on_plane(COARSENESS * np.indices(coarse.shape[::-1]).T, lens), coarse)
        variance = np.maximum((terms @ self.covariance * terms).sum(axis=2), 0)
        return np.asarray(cv2.resize(np.sqrt(variance).astype(np.float32), inverse.shape[::-1]))

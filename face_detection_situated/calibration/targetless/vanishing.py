"""The focal length from the vanishing points of rectangles, after Kanatani (1993).

Points and lines are unit vectors from the camera's centre, each with a covariance. A rectangle's
two vanishing points are at right angles only for the true focal length.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.estimates import Estimate, student
from face_detection_situated.calibration.extrinsics.observations import square_root
from face_detection_situated.geometry.camera import Camera

MIN_VIEWS = 3
MAX_MARGIN = 0.1
MAX_BOW = 0.0012  # of the image's width: RMS distance of a side from its line
ADVICE = (
    "turn the rectangle corner first, by 30 to 50 degrees, so that both pairs of sides converge"
)

# The power of the radius that each distortion coefficient scales with.
_POWERS = np.array([2, 4, 1, 1, 6, 2, 4, 6, 1, 3, 1, 3, 0, 0])

Uncertain = tuple[Doubles, Doubles]  # a unit vector and its covariance


def refocused(camera: Camera, factor: float) -> Camera:
    """Return the camera with a focal length `factor` times as long, and the same bend in pixels."""
    distortion = np.array(camera.distortion) * factor ** _POWERS[: len(camera.distortion)]
    return replace(camera, fx=camera.fx * factor, fy=camera.fy * factor, distortion=distortion)


def _line(rays: Doubles) -> Uncertain:
    moments, axes = np.linalg.eigh(rays.T @ rays)
    noise = max(moments[0], 1e-12) / (len(rays) - 2)
    return axes[:, 0], noise * (axes[:, 1:] / moments[1:]) @ axes[:, 1:].T


def _meeting(first: Uncertain, second: Uncertain) -> Uncertain:
    point = np.cross(first[0], second[0])
    length = np.linalg.norm(point)
    across = (np.eye(3) - np.outer(point, point) / length**2) / length
    by_first, by_second = (across @ np.cross(np.eye(3), line) for line, _ in (second, first))
    return point / length, by_first @ first[1] @ by_first.T + by_second @ second[1] @ by_second.T


def _skews(rectangles: Sequence[list[Doubles]], camera: Camera) -> Doubles:
    """Return each rectangle's cosine, its variance, its slope by log focal length, and the bow."""
    rows: list[tuple[float, ...]] = []
    for sides in rectangles:
        rays = [some[np.isfinite(some[:, 0])] for some in map(camera.rays, sides)]
        if min(map(len, rays)) < 5:
            rows.append((0, 1, 0, 0))
            continue
        lines = [_line(some) for some in rays]
        (a, spread_a), (b, spread_b) = _meeting(lines[0], lines[2]), _meeting(lines[1], lines[3])
        # A vanishing point's sign is arbitrary, so each is made to follow its first side.
        a, b = (v * np.sign(v @ (r[-1] - r[0])) for v, r in zip((a, b), rays, strict=False))
        slope = 2 * a[2] * b[2] - (a @ b) * (a[2] ** 2 + b[2] ** 2)
        bow = max(float(np.std(r @ line)) for r, (line, _) in zip(rays, lines, strict=True))
        rows.append((a @ b, b @ spread_a @ b + a @ spread_b @ a, slope, bow * camera.fx))
    return np.array(rows, float).T


def focal_length(
    rectangles: Sequence[list[Doubles]], camera: Camera, covariance: Doubles
) -> tuple[Estimate, int]:
    """Return the factor on the camera's focal length, and how many views gave it.

    The views are weighted by their inverse variance, which their scatter scales. They also share
    the errors of the camera's cx, cy and first coefficients, whose `covariance` is added to it.
    """
    if np.median(_skews(rectangles, camera)[3]) > MAX_BOW * camera.width:
        raise InputError("the rectangle's sides are curved; measure the distortion on a grid first")
    others = [
        replace(
            camera,
            cx=camera.cx + dx,
            cy=camera.cy + dy,
            distortion=(
                camera.coefficients + np.pad(more, (0, len(camera.coefficients) - len(more)))
            ).tolist(),
        )
        for dx, dy, *more in 0.1 * square_root(covariance)
    ]
    factor = min(
        np.geomspace(0.2, 8, 24),
        key=lambda f: float(np.median(np.abs(_skews(rectangles, refocused(camera, f))[0]))),
    )
    inliers, scale = np.ones(len(rectangles), bool), 1.0
    for step in range(8):
        cosines, variances, jacobian, _ = _skews(rectangles, refocused(camera, factor))
        shared = 10 * np.array(
            [_skews(rectangles, refocused(o, factor))[0] - cosines for o in others]
        )
        if step < 3:  # a shape that is no rectangle is skewed by far more than the others
            scores = np.abs(cosines) / np.sqrt(variances + (shared**2).sum(axis=0) + 0.002**2)
            inliers = scores < 5 * max(1.48 * np.median(scores), 1)
        if (inliers & (np.abs(jacobian) > 0.03)).sum() < MIN_VIEWS:
            raise InputError(f"fewer than {MIN_VIEWS} views give a focal length; {ADVICE}")
        weights = np.linalg.inv(
            (np.diag(scale * variances) + shared.T @ shared)[inliers][:, inliers]
        )
        cosines, jacobian = cosines[inliers], jacobian[inliers]
        information = jacobian @ weights @ jacobian
        change = -(jacobian @ weights @ cosines) / information
        left = cosines + change * jacobian
        misfit = left @ weights @ left / (len(left) - 1)
        factor, scale = factor * math.exp(np.clip(change, -0.3, 0.3)), max(scale * misfit, 1)
    margin = student(len(left) - 1) * math.sqrt(max(misfit, 1) / information)
    if not margin < MAX_MARGIN:
        raise InputError(f"the views leave the focal length open by {margin:.0%}; {ADVICE}")
    return Estimate(float(factor), float(factor * margin)), int(inliers.sum())

"""Fitting a lens to views of a board.

OpenCV's calibration gives the start. It weighs every corner alike, so the fit is then repeated on
OpenCV's projection and derivatives with a weight for each view and without the outliers.

A lens is the vector fx, fy, cx, cy and the distortion. A pose is a rotation vector and a
translation.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.calibration.estimates import robust_spread
from face_detection_situated.calibration.targets.board import BoardObservation
from face_detection_situated.geometry.camera import Camera

COEFFICIENTS = {
    "plumb_bob": ("k1", "k2", "p1", "p2", "k3"),
    "rational_polynomial": ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"),
    "equidistant": ("k1", "k2", "k3", "k4"),
}
# Terms that few views pin down are held gently near zero, so that they stay tame in the corners.
LOOSE, PRIOR = ("k3", "k4", "k5", "k6"), 1.0

START_VIEWS = 12  # OpenCV's time grows with the cube of their number
STRAY_CORNER, STRAY_VIEW = 4.5, 4.0  # standard deviations; times the median view's
FINE = 0.12  # pixels; no corner or view is an outlier for an error as small as this


def lens_of(camera: Camera) -> Doubles:
    """Return a camera's lens."""
    count = max(len(COEFFICIENTS[camera.model]), 0 if len(camera.distortion) <= 5 else 14)
    return np.array([camera.fx, camera.fy, camera.cx, camera.cy, *camera.coefficients[:count]])


def camera_of(lens: Doubles, model: str, size: tuple[int, int]) -> Camera:
    """Return the camera that has a lens."""
    fx, fy, cx, cy, *distortion = lens.tolist()
    return Camera(*size, fx, fy, cx, cy, distortion, model=model)


def reproject(
    lens: Doubles, model: str, view: BoardObservation, pose: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Return the errors (n, 2), and their derivatives by the lens (2n, k) and by the pose."""
    matrix = np.array([[lens[0], 0, lens[2]], [0, lens[1], lens[3]], [0, 0, 1]])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels, derivatives = project(view.points[None], pose[:3], pose[3:], matrix, lens[4:])
    errors, jacobian = pixels.reshape(-1, 2) - view.pixels, np.asarray(derivatives, float)
    if model == "equidistant":
        return errors, jacobian[:, :8], jacobian[:, 8:14]
    return errors, jacobian[:, 6:], jacobian[:, :6]


def settled(lens: Doubles, model: str, view: BoardObservation, pose: Doubles) -> Doubles:
    """Return the pose near `pose` that best explains a view."""
    for _ in range(4):
        errors, _, jacobian = reproject(lens, model, view, pose)
        pose = pose - np.linalg.lstsq(jacobian, errors.ravel(), rcond=None)[0]
    return pose


def poses_of(camera: Camera, view: BoardObservation) -> list[tuple[float, Doubles]]:
    """Return the two poses that a flat board allows, the better first, each after its RMS error."""
    rays, lens = camera.rays(view.pixels), lens_of(camera)
    known = np.isfinite(rays[:, 2])
    found = []
    with suppress(cv2.error, np.linalg.LinAlgError):
        plane = rays[known, :2] / rays[known, 2:]
        _, turns, shifts, _ = cv2.solvePnPGeneric(
            view.points[known], plane, np.eye(3), np.zeros(5), flags=cv2.SOLVEPNP_IPPE
        )
        for turn, shift in zip(turns, shifts, strict=True):
            pose = settled(lens, camera.model, view, np.append(turn, shift))
            found.append((rms(reproject(lens, camera.model, view, pose)[0]), pose))
    return sorted((pair for pair in found if math.isfinite(pair[0])), key=lambda pair: pair[0])


def rms(errors: Doubles) -> float:
    """Return the root mean square length of errors (n, 2)."""
    return math.sqrt(2 * np.mean(np.square(errors)))


def _roughness(view: BoardObservation) -> float:
    """Return how far a view is from any smooth picture of a plane, whatever the lens."""
    flat = view.points[:, :2] / np.ptp(view.points[:, :2], axis=0).max()
    if (homography := cv2.findHomography(flat, view.pixels)[0]) is None:
        return math.inf
    errors = cv2.perspectiveTransform(flat[None], homography)[0] - view.pixels
    x, y = flat.T
    terms = np.column_stack([x**i * y**j for i in range(4) for j in range(4 - i)])
    return rms(errors - terms @ np.linalg.lstsq(terms, errors, rcond=None)[0])


def first_guess(views: Sequence[BoardObservation], model: str) -> Camera:
    """Return OpenCV's calibration of the soundest views, with the distortion kept simple."""
    roughness = np.array([_roughness(view) for view in views])
    smooth = np.flatnonzero(roughness <= 3 * np.median(roughness) + FINE)
    some = [views[index] for index in smooth[:: math.ceil(len(smooth) / START_VIEWS)]]
    width, height = size = views[0].size

    def misfit(camera: Camera, step: int = 1) -> float:
        return float(
            np.mean([min([1e9] + [e for e, _ in poses_of(camera, v)]) for v in some[::step]])
        )

    centre, focals = ((width - 1) / 2, (height - 1) / 2), max(size) * 0.3 * 1.6 ** np.arange(6)
    guesses = [Camera(*size, f, f, *centre, model=model) for f in focals]
    guess = min(guesses, key=lambda camera: misfit(camera, math.ceil(len(some) / 4)))
    points = [view.points[None].astype(np.float32) for view in some]
    pixels = [view.pixels[None].astype(np.float32) for view in some]
    with suppress(cv2.error, ValueError):
        if model == "equidistant":
            names = ("USE_INTRINSIC_GUESS", "RECOMPUTE_EXTRINSIC", "FIX_SKEW", "FIX_K3", "FIX_K4")
            home = cv2.fisheye if hasattr(cv2.fisheye, "CALIB_FIX_SKEW") else cv2  # moved in 5.0
            flags = sum(getattr(home, f"CALIB_{name}") for name in names)
            found = cv2.fisheye.calibrate(
                points, pixels, size, guess.matrix, np.zeros(4), flags=flags
            )
        else:
            flags = cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_K3
            found = cv2.calibrateCamera(
                points, pixels, size, guess.matrix, np.zeros(5), flags=flags
            )
        solved = camera_of(np.append(found[1][(0, 1, 0, 1), (0, 1, 2, 2)], found[2]), model, size)
        guess = min(guess, solved, key=misfit)
    return guess


@dataclass
class Fitted:
    """One view in a fit: its pose, the corners that count, and the inverse of their variance."""

    view: BoardObservation
    pose: Doubles
    inliers: BoardObservation
    weight: float = 1.0
    used: bool = True


class LensFit:
    """A lens and each view's pose, by weighted least squares."""

    def __init__(
        self, start: Camera, views: Sequence[BoardObservation], fixed: Sequence[str] = ()
    ) -> None:
        """The coefficients in `fixed` stay at zero. A view with no pose is left out of `parts`."""
        self.lens, self.model = lens_of(start), start.model
        names = ("fx", "fy", "cx", "cy", *COEFFICIENTS[self.model])
        self.prior = np.diag([1e16 * (n in fixed) + (n in LOOSE) / PRIOR**2 for n in names])
        self.parts = [Fitted(v, pose, v) for v in views for _, pose in poses_of(start, v)[:1]]
        for _ in range(5 if self.parts else 0):
            self._reweigh()
            self._descend()

    def errors(self, part: Fitted) -> Doubles:
        """Return the errors of a view's inlying corners."""
        return reproject(self.lens, self.model, part.inliers, part.pose)[0]

    def _reweigh(self) -> None:
        variances = []
        for part in self.parts:
            if not part.used:
                part.pose = settled(self.lens, self.model, part.inliers, part.pose)
            view = part.view
            misses = np.hypot(*reproject(self.lens, self.model, view, part.pose)[0].T)
            inliers = misses <= STRAY_CORNER * max(robust_spread(misses), FINE / 2)
            part.inliers = replace(view, points=view.points[inliers], pixels=view.pixels[inliers])
            part.used = bool(inliers.mean() >= 0.7)
            variances.append((misses[inliers] ** 2).sum() / max(2 * inliers.sum() - 6, 1))
        usual = max(float(np.median(variances)), 1e-8)
        for part, variance in zip(self.parts, variances, strict=True):
            part.used &= bool(variance <= max(STRAY_VIEW**2 * usual, FINE**2))
            part.weight = 1 / max(variance, usual / 2)

    def equations(self, part: Fitted, damping: float = 0) -> tuple[Doubles, Doubles]:
        """Return a view's normal equations for the lens alone, and how its pose follows the lens.

        Each has the right-hand side as its last column.
        """
        errors, by_lens, by_pose = reproject(self.lens, self.model, part.inliers, part.pose)
        jacobian = np.column_stack([by_pose, by_lens, -errors.ravel()])
        normal = part.weight * jacobian.T @ jacobian
        normal[np.diag_indices_from(normal)] *= 1 + damping
        follows = np.linalg.solve(normal[:6, :6], normal[:6, 6:])
        return normal[6:-1, 6:] - normal[6:-1, :6] @ follows, follows

    def step(self, reduced: Doubles) -> Doubles:
        """Return the change of lens that solves a sum of views' equations."""
        wanted = reduced[:, -1] - self.prior @ self.lens
        return np.asarray(np.linalg.solve(reduced[:, :-1] + self.prior, wanted))

    def _descend(self) -> None:
        if not (used := [part for part in self.parts if part.used]):
            return

        def cost(lens: Doubles, poses: list[Doubles]) -> float:
            return float(lens @ self.prior @ lens) + sum(
                part.weight * float((reproject(lens, self.model, part.inliers, pose)[0] ** 2).sum())
                for part, pose in zip(used, poses, strict=True)
            )

        damping, best = 1e-7, cost(self.lens, [part.pose for part in used])
        for _ in range(30):
            reduced, follows = zip(*(self.equations(part, damping) for part in used), strict=True)
            change = self.step(np.sum(reduced, axis=0))
            poses = [p.pose + f @ np.append(-change, 1) for p, f in zip(used, follows, strict=True)]
            gain = best - cost(self.lens + change, poses)
            if gain > 0:
                self.lens, best = self.lens + change, best - gain
                for part, pose in zip(used, poses, strict=True):
                    part.pose = pose
            if abs(gain) < 1e-6 * best + 1e-4:
                return
            damping *= 0.1 if gain > 0 else 20

"""A lens's calibration, with its intervals and its error on views that it has not seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.estimates import Estimate, student
from face_detection_situated.calibration.intrinsics.solver import (
    COEFFICIENTS,
    LensFit,
    camera_of,
    first_guess,
    reproject,
    rms,
    settled,
)
from face_detection_situated.calibration.targets.board import BoardObservation
from face_detection_situated.geometry.camera import Camera

MIN_VIEWS = 5
MIN_SPREAD = math.radians(10)  # between the two boards that face most differently
MAX_FOCAL_MARGIN = 0.05
FOCAL_BIAS = 5e-5  # what placing the corners adds in all views alike, measured on rendered ones
POOR_ERROR, MAX_ERROR = 0.0007, 0.0025  # of the image's diagonal
TILT = "tilt the board by 20 to 45 degrees to the left, to the right, up and down"


@dataclass(frozen=True, eq=False)
class LensCalibration:
    """The result of calibrating a lens.

    Attributes:
        camera: The calibration.
        estimates: fx, fy, cx, cy and each distortion coefficient, with 95% intervals.
        covariance: Of those, in that order.
        error: RMS pixels over the corners that were fitted.
        left_out_error: The same, when each view is predicted by a fit to all the others.
        views: Those that were used, without their stray corners.
        residuals: Each one's errors (n, 2).
        normals: Each one's board's z axis in the optical frame.
        dropped: The name of each image that was not used, and why.
        notes: What would make the result better.
    """

    camera: Camera
    estimates: dict[str, Estimate]
    covariance: Doubles
    error: float
    left_out_error: float
    views: list[BoardObservation]
    residuals: list[Doubles]
    normals: Doubles
    dropped: list[tuple[str, str]]
    notes: list[str]


def fit_lens(views: Sequence[BoardObservation], model: str = "plumb_bob") -> LensCalibration:
    """Return the calibration that views give, or raise an `InputError` that says what to change."""
    if model not in COEFFICIENTS:
        raise InputError(f"model must be one of {', '.join(COEFFICIENTS)}, not {model!r}")
    _need_views(len(views), len(views))
    if len({view.size for view in views}) > 1:
        raise InputError("the images differ in size; calibrate one camera at one resolution")
    limit = 1 + 1.7 * float(np.median([view.blur for view in views]))
    sharp = [view for view in views if view.blur <= limit]
    try:
        fit = _tame_fit(sharp, model)
        used = [part.view for part in fit.parts if part.used]
        _need_views(len(used), len(views))
        reasons = {True: "blurred", False: "misdetected, bent or moving"}
        dropped = [(view.name, reasons[view.blur > limit]) for view in views if view not in used]
        return _assess(fit, views[0].size, dropped)
    except np.linalg.LinAlgError as error:
        raise InputError(f"the views do not determine the lens; {TILT}") from error


def _need_views(usable: int, given: int) -> None:
    if usable < MIN_VIEWS:
        share = f"{usable}" if usable == given else f"{usable} of the {given}"
        raise InputError(
            f"too few views: {share} can be used, not counting repeats, and at least "
            f"{MIN_VIEWS} are needed; take 15 or more, moving and tilting the board between them"
        )


def _folds(lens: Doubles, model: str, size: tuple[int, int]) -> bool:
    """Return whether the model gives no ray for one of the image's corners."""
    if min(lens[:2]) <= 0:
        raise np.linalg.LinAlgError
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * np.subtract(size, 1)
    return bool(np.isnan(camera_of(lens, model, size).rays(corners)).any())


def _tame_fit(views: Sequence[BoardObservation], model: str) -> LensFit:
    """Fit every coefficient, unless the last ones fold the image over and explain nothing."""
    start, size = first_guess(views, model), views[0].size
    fit = LensFit(start, views)
    if _folds(fit.lens, model, size):
        plain = LensFit(start, views, ("k3", "k4", "k5", "k6"))
        full_error, plain_error = (
            np.mean([rms(f.errors(p)) for p in f.parts if p.used] or [0]) for f in (fit, plain)
        )
        if plain_error < 1.03 * full_error and not _folds(plain.lens, model, size):
            return plain
    return fit


def _assess(fit: LensFit, size: tuple[int, int], dropped: list[tuple[str, str]]) -> LensCalibration:
    used, model = [part for part in fit.parts if part.used], fit.model
    normals = np.array([cv2.Rodrigues(part.pose[:3])[0][:, 2] for part in used])
    if np.abs(normals @ normals.T).min() > math.cos(MIN_SPREAD):
        raise InputError(f"the board is parallel in all views, so the focal length is open; {TILT}")

    # A view's corners share errors, such as a bent board's, so the views are the samples: each is
    # left out in turn. That gives both the intervals and the error on unseen views.
    equations = [fit.equations(part)[0] for part in used]
    total = np.sum(equations, axis=0)
    changes = np.array([fit.step(total - own) for own in equations])
    left_out = [
        reproject(lens, model, part.inliers, settled(lens, model, part.inliers, part.pose))[0]
        for part, lens in zip(used, fit.lens + changes, strict=True)
    ]
    formal = np.linalg.inv(total[:, :-1] + fit.prior)
    covariance = np.cov(changes.T) * (len(used) - 1) ** 2 / len(used) + formal @ fit.prior @ formal
    covariance[:2, :2] += np.outer(fit.lens[:2], fit.lens[:2]) * FOCAL_BIAS**2
    margins = student(len(used) - 1) * np.sqrt(np.diag(covariance))

    residuals = [fit.errors(part) for part in used]
    error, diagonal = rms(np.vstack(residuals)), math.hypot(*size)
    others = " or ".join(name for name in COEFFICIENTS if name not in {model, "plumb_bob"})
    causes = f"keep the board flat and still, check its size, and for a wide lens try {others}"
    if not error < MAX_ERROR * diagonal:
        raise InputError(f"no {model} lens fits: the error is {error:.1f} px; {causes}")
    if not (doubt := max(margins[:2] / fit.lens[:2])) < MAX_FOCAL_MARGIN:
        raise InputError(
            f"the views leave the focal length open by {doubt:.0%}: the board is too small in them "
            f"or nearly parallel in all; bring it closer, and {TILT}"
        )
    notes = [f"the error is high; {causes}"] if error > POOR_ERROR * diagonal else []
    if _folds(fit.lens, model, size):
        notes.append(
            "the model gives no ray for the image's corners; unless they lie over 90 degrees off "
            "the axis, add views that fill them"
        )
    names = ("fx", "fy", "cx", "cy", *COEFFICIENTS[model])
    lens = np.where(np.diag(fit.prior) > 1e15, 0, fit.lens)
    return LensCalibration(
        camera_of(lens, model, size),
        {n: Estimate(float(v), float(m)) for n, v, m in zip(names, lens, margins, strict=True)},
        covariance,
        error,
        rms(np.vstack(left_out)),
        [part.inliers for part in used],
        residuals,
        normals,
        dropped,
        notes,
    )

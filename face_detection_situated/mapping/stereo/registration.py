"""Bringing the views into agreement with the reference: exposure, poses and rolling shutter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from face_detection_situated.mapping.stereo.alignment import Alignment, align
from face_detection_situated.mapping.stereo.common_error import CommonError
from face_detection_situated.mapping.stereo.tracks import Search, exposed_like, follow
from face_detection_situated.mapping.stereo.views import Pinhole, View
from face_detection_situated.mapping.stereo.warps import Warp

# A capture whose frames are skewed by more pixels than this, or whose tracks miss by more, was
# taken on the move or with a flawed calibration.
MAX_STILL_SKEW = 0.5
MAX_STILL_SCATTER = 0.3
MAX_STILL_TURN = math.radians(3)  # from the reference; past it, calibration errors pass for depth
QUICK = Search(grid=18, window=12, per_error=4)
THOROUGH = Search(grid=32, window=16, per_error=13)  # for blurred frames, and more unknowns


@dataclass(frozen=True)
class Registration:
    """Views that are ready to be matched.

    Attributes:
        reference: The view whose depth is wanted.
        views: The others, nearest first.
        warp: From the reference's picture here to the one given; None if they are the same.
        skew: As in `Alignment`.
        scatter: Likewise.
        common_error: Likewise.
    """

    reference: View
    views: list[View]
    warp: Warp | None
    skew: float
    scatter: float
    common_error: CommonError


def _rectified(reference: View, alignment: Alignment) -> list[View]:
    return [
        replace(view, picture=warp.rectify(view.picture))
        for view, warp in zip([reference, *alignment.views], alignment.warps, strict=True)
    ]


def register(reference: View, views: Sequence[View], pinhole: Pinhole, near: float) -> Registration:
    """Correct the views, which come nearest first, from the corners that they share."""
    lens, warp = pinhole.lens, None
    tracks = follow(reference, views, pinhole, near, QUICK)
    views = [
        exposed_like(reference, view, tracks.corners, found, lens)
        for view, found in zip(views, tracks.found, strict=True)
    ]
    fit = align(views, tracks, lens, moving=False)
    parallel = all(np.trace(view.rotation) > 1 + 2 * math.cos(MAX_STILL_TURN) for view in views)
    if parallel and fit.skew <= MAX_STILL_SKEW and fit.scatter <= MAX_STILL_SCATTER:
        views = fit.views
    else:
        # Corners are found again, and more of them, once the frames are roughly straight.
        straight, *others = _rectified(reference, fit)
        tracks = follow(straight, others, pinhole, near, THOROUGH)
        corners, *found = map(Warp.apply, fit.warps, [tracks.corners, *tracks.found])
        tracks = replace(tracks, corners=corners, found=np.array(found))
        fit = align(views, tracks, lens, moving=True)
        (reference, *views), warp = _rectified(reference, fit), fit.warps[0]
    return Registration(reference, views, warp, fit.skew, fit.scatter, fit.common_error)

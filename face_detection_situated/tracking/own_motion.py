"""Whether a face has moved by itself between two frames, or only with the camera."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.detection.face import Face
from face_detection_situated.detection.relief import face_depth
from face_detection_situated.geometry.camera import Camera, to_grey
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.poses import Pose, transform
from face_detection_situated.search.frame import Frame

# Distances in the image are in sizes of the face.
MIN_MOVE = 0.3
PATCH, PATCH_SEARCH = 0.4, 0.2  # the half side of a face's patch, and how far it is looked for
SAME_PATCH = 0.8  # the correlation at which it is found
BODY_HALF_WIDTH, ABOVE_HEAD = 2.0, 1.2  # corners within these may move with the person
_ON_PATCH = PATCH * np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1).T
_NEARBY = np.mgrid[-2.5:2.5:15j, -2.5:2.5:15j].reshape(2, -1).T

SAME_SURFACE = 0.12  # of the depth
MAX_NEW_SURFACE = 0.04  # the share of a fixed surface that noisy edges can make look new

FLOW_COLUMNS = 320  # the width at which corners are followed
CORNERS, MIN_INLIERS = 80, 10
INLIER_PIXELS = 1.0
MIN_SPREAD = 0.3  # of the width; inliers in a narrower strip may all be on one passer-by


class Motion(Enum):
    """What a face did."""

    STILL = auto()  # or it cannot be told
    WITH_SURFACE = auto()  # as a person does in true depth, or a photo that is carried
    AGAINST_SURFACE = auto()  # as a person does behind glass


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A frame's brightness and depth, copied, since a caller may reuse its arrays."""

    grey: Bytes
    depth: DepthImage
    camera: Camera
    pose: Pose | None

    @classmethod
    def of(cls, frame: Frame) -> "Snapshot":
        """Keep a frame that has a camera and depth."""
        depth = frame.depth_image
        assert frame.camera and depth
        copied = DepthImage(depth.values.copy(), depth.unit)
        return cls(to_grey(frame.image).copy(), copied, frame.camera, frame.pose)

    def shows(self, centre: Any, size: float, depth: float) -> bool:
        """Return whether a face's patch at this depth is in the image, with nothing in front."""
        (x, y), camera = centre, self.camera
        if min(x, y, camera.width - x, camera.height - y) < PATCH * size:
            return False
        return not (self.depth_at(centre + size * _ON_PATCH) < depth * (1 - SAME_SURFACE)).any()

    def depth_at(self, pixels: NDArray[Any]) -> Doubles:
        """Return the depth at each pixel, or NaN."""
        return self.depth.at(pixels, (self.camera.width, self.camera.height))

    def points_at(self, pixels: NDArray[Any]) -> Doubles:
        """Return the surface's point at each pixel, or NaN."""
        return _lifted(self.camera, pixels, self.depth_at(pixels))


def _lifted(camera: Camera, pixels: Any, depths: Any) -> Doubles:
    rays = camera.rays(pixels)
    return np.asarray(rays / rays[:, 2:] * np.reshape(depths, (-1, 1)))


def seen_before(frame: Frame, face: Face, to_earlier: Pose) -> tuple[Doubles, float]:
    """Return the centre and the size that a face had earlier, if it is painted on its surface."""
    assert frame.camera is not None
    depth = face_depth(frame, face)
    point = transform(to_earlier, _lifted(frame.camera, face.centre, depth))
    if not point[0, 2] > 0:
        return np.full(2, math.nan), math.nan
    return frame.camera.project(point)[0], face.size * depth / point.item(2)


def has_moved(earlier: Face, centre: Any, size: float) -> bool:
    """Return whether a face was clearly elsewhere, or of another size, than this."""
    return math.dist(earlier.centre, centre) + abs(earlier.size - size) > MIN_MOVE * size


def camera_motion(earlier: Snapshot, now: Snapshot, faces: list[Face]) -> Pose | None:
    """Return the pose that takes points from the present view to the earlier one.

    It comes from the images alone. A robot's own pose may be missing or late, and would then make
    every poster seem to move.
    """
    scale = min(1.0, FLOW_COLUMNS / now.camera.width)
    old, new = (
        cv2.resize(view.grey, None, None, scale, scale, cv2.INTER_AREA) for view in (earlier, now)
    )
    background = np.ones(new.shape, np.uint8)
    for face in faces:
        (x, y), size = np.multiply(face.centre, scale), face.size * scale
        left, right = max(int(x - BODY_HALF_WIDTH * size), 0), int(x + BODY_HALF_WIDTH * size)
        background[max(int(y - ABOVE_HEAD * size), 0) :, left : max(right, 0)] = 0
    corners: Any = cv2.goodFeaturesToTrack(new, CORNERS, 0.01, 12, mask=background)
    if corners is None:
        return None
    before, found, _ = cv2.calcOpticalFlowPyrLK(new, old, corners, corners.copy())
    points = now.points_at((corners[:, 0] + 0.5) / scale)
    rays = now.camera.rays((before[:, 0] + 0.5) / scale)
    usable = (found[:, 0] > 0) & np.isfinite(points + rays).all(axis=1)
    if usable.sum() < MIN_INLIERS:
        return None
    points, plane = points[usable], rays[usable, :2] / rays[usable, 2:]
    tolerance, no_distortion = INLIER_PIXELS / scale / now.camera.fx, np.zeros(4)
    inliers = cv2.solvePnPRansac(
        points,
        plane,
        np.eye(3),
        no_distortion,
        reprojectionError=tolerance,
        flags=cv2.SOLVEPNP_AP3P,
    )[3]
    if inliers is None or len(inliers) < max(MIN_INLIERS, len(points) / 3):
        return None
    kept = inliers.ravel()
    if np.ptp(plane[kept, 0]) * now.camera.fx < MIN_SPREAD * now.camera.width:
        return None
    # Starting from no motion avoids the mirrored solution that points on one wall also have.
    start = np.zeros((3, 1)), np.zeros((3, 1))
    turn, shift = cv2.solvePnPRefineLM(points[kept], plane[kept], np.eye(3), no_distortion, *start)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    return pose


def _patch(grey: Bytes, centre: Any, size: float, half_side: float) -> NDArray[Any]:
    """Return a square about a face, at 20 pixels to its size."""
    side = max(round(2 * half_side * size), 1)
    square = cv2.getRectSubPix(grey, (side, side), tuple(np.subtract(centre, 0.5)))
    return cv2.resize(square, (round(40 * half_side),) * 2, interpolation=cv2.INTER_AREA)


def _surface_is_new(earlier: Snapshot, now: Snapshot, face: Face, depth: float, move: Pose) -> bool:
    """Return whether the face's surface now covers places where the depth was farther before."""
    points = now.points_at(face.centre + face.size * _NEARBY)
    points = transform(move, points[np.abs(points[:, 2] / depth - 1) < SAME_SURFACE])
    was_farther = earlier.depth_at(now.camera.project(points)) > points[:, 2] * (1 + SAME_SURFACE)
    return bool(was_farther.sum() > MAX_NEW_SURFACE * len(points))


def own_motion(
    frame: Frame, now: Snapshot, face: Face, earlier: Snapshot, earlier_face: Face, move: Pose
) -> Motion:
    """Return how a face has moved since an earlier view. `move` is from `camera_motion`."""
    centre, size = seen_before(frame, face, move)
    if not has_moved(earlier_face, centre, size):
        return Motion.STILL
    # A box can slip over a picture or to the next one, so the pixels must confirm the move.
    depth = face_depth(frame, face)
    depth_then = depth * face.size / size
    if not (earlier.shows(centre, size, depth_then) and now.shows(face.centre, face.size, depth)):
        return Motion.STILL
    place = _patch(earlier.grey, centre, size, PATCH + PATCH_SEARCH)
    patch = _patch(now.grey, face.centre, face.size, PATCH)
    if cv2.matchTemplate(place, patch, cv2.TM_CCOEFF_NORMED).max() > SAME_PATCH:
        return Motion.STILL
    if _surface_is_new(earlier, now, face, depth, move):
        return Motion.WITH_SURFACE
    return Motion.AGAINST_SURFACE

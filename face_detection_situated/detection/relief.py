"""The shape of the depth around a face: a picture is flat, and a head stands out."""

import math

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.space import SearchSpace

# Places are in sizes from the box's centre. A size is the square root of the box's area.
GRID = 17
_AROUND = np.mgrid[-1 : 1 : GRID * 1j, -1 : 1 : GRID * 1j].reshape(2, -1).T
_ON_FACE = np.mgrid[-0.25:0.25:4j, -0.25:0.25:4j].reshape(2, -1).T
_BEARINGS = np.linspace(0, math.tau, 16, endpoint=False)
_RING = 0.95 * np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
_CHEST = np.array([(-0.6, 2.4), (0.0, 2.4), (0.6, 2.4)])  # across and down the face

MEDIAN_SECOND_DIFFERENCE = 1.65  # of white noise, in its standard deviations
MAX_BULGE = 0.015  # metres by which a picture may depart from its plane
NOISE_ALLOWANCE = 2.2  # standard deviations over which noise spreads the means of nine readings
MIN_READINGS, MIN_AROUND = 3, 20  # on the face, and in all
OTHER_OBJECT = 0.6  # metres before or behind the face
MAX_MISSING = 0.08  # holes and readings past a picture's edge, for each one on it
TALLEST_FACE = 1.05  # of the widest box: taller than nearly any face
SAME_SURFACE = 0.06  # metres
MIN_OUTLINE = 0.55  # the share of a head's outline that is free; the rest is neck and shoulders
CHEST_BEFORE, CHEST_BEHIND = 1.25, 2.5  # sizes by which a chest may be off its face's depth
MIN_STEP = 0.4  # sizes by which a head is in front of what is beside it


def _readings(frame: Frame, face: Face, places: Doubles) -> Doubles:
    """Return the depth at `places`; NaN at holes and outside the image. Any unit is believed."""
    assert frame.depth_image is not None
    return frame.depth_image.at(face.centre + face.size * places, frame.image.shape[1::-1])


def face_depth(frame: Frame, face: Face) -> float:
    """Return the median depth on the middle of a face, or NaN if there is too little."""
    readings = _readings(frame, face, _ON_FACE)
    readings = np.sort(readings[np.isfinite(readings)])
    return float(readings[len(readings) // 2]) if len(readings) >= MIN_READINGS else math.nan


def is_flat(frame: Frame, face: Face, reach: float = 1.5) -> bool:
    """Return whether a face lies in one plane with what is seen within `reach` sizes of it.

    Passers-by in front are left out. A head by a wall or on a pillow leaves a bulge.
    """
    readings, depth = _readings(frame, face, reach * _AROUND), face_depth(frame, face)
    pixels = face.centre + face.size * reach * _AROUND
    in_view = ((pixels >= 0) & (pixels < frame.image.shape[1::-1])).all(axis=1)
    used = np.abs(readings - depth) < OTHER_OBJECT
    missing = in_view & ~used & ~(readings < depth)
    if used.sum() < MIN_AROUND or missing.sum() > MAX_MISSING * used.sum():
        return False
    # A plane is linear in inverse depth. This is inverse depth, scaled to be metres at the face.
    nearness = depth**2 / readings[used]
    terms = np.column_stack([_AROUND, np.ones(len(_AROUND))])[used]
    bumps = np.zeros(len(_AROUND))
    bumps[used] = nearness - terms @ np.linalg.lstsq(terms, nearness, rcond=None)[0]
    noise = np.median(np.abs(np.diff(bumps[used], 2))) / MEDIAN_SECOND_DIFFERENCE
    smooth = cv2.blur(bumps.reshape(GRID, GRID), (3, 3))
    return bool(np.ptp(smooth) < MAX_BULGE + NOISE_ALLOWANCE * noise)


def edge_margin(face: Face, camera: Camera) -> float:
    """Return the sizes between a box and the image's nearest edge; negative if that cuts it."""
    left, top, width, height = face.box
    return min(left, top, camera.width - left - width, camera.height - top - height) / face.size


def is_piece_of_picture(space: SearchSpace, face: Face) -> bool:
    """Return whether a face is a part of a giant one, whose width happens to fit the depth.

    Such a box is too tall for a face, or the image's edge hides its size, and it is flat.
    """
    frame = space.frame
    if not space.uses_depth or frame.camera is None or face.position is None:
        return False
    depth = face.position.item(2)
    tall = max(face.box[2:]) * depth / frame.camera.fy > TALLEST_FACE * space.widest_box
    if not (tall or edge_margin(face, frame.camera) < 0):
        return False
    # Where the depth lies beside the image, most readings on a real face are of the wall.
    return abs(face_depth(frame, face) - depth) < SAME_SURFACE and is_flat(frame, face)


def stands_out(frame: Frame, face: Face) -> bool:
    """Return whether the depth falls away round most of a face and not under it, as on a person."""
    assert frame.camera is not None
    depth = face_depth(frame, face)
    size = depth * face.size / frame.camera.fx
    outline = _readings(frame, face, _RING * face.box[2:] / face.size)
    behind = outline > depth + MIN_STEP * size
    one_side, other_side = np.split(behind, 2)
    if behind.sum() < MIN_OUTLINE * np.isfinite(outline).sum() or not (one_side & other_side).any():
        return False
    down = face.landmarks[3:].mean(axis=0) - face.landmarks[:2].mean(axis=0)
    chest = _readings(frame, face, _CHEST @ [down[::-1] * (1, -1), down] / math.hypot(*down))
    offsets = (chest[np.isfinite(chest)] - depth) / size
    return not len(offsets) or bool(((offsets > -CHEST_BEFORE) & (offsets < CHEST_BEHIND)).any())

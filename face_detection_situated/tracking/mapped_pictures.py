"""Faces that the room map shows too, at a depth that is too great for their size: posters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.base.periodic import Periodic
from face_detection_situated.detection.face import Face
from face_detection_situated.detection.relief import edge_margin
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import frozen
from face_detection_situated.geometry.poses import Pose, inverse, transform
from face_detection_situated.mapping.room_map import DEPTH, INTENSITY, PLANE_X, PLANE_Y, SIGMA
from face_detection_situated.search.constraints import (
    FAR,
    RAY_X,
    RAY_Y,
    RAY_Z,
    Packed,
    describe_windows,
)
from face_detection_situated.search.space import SearchSpace

POSE_ERROR = 0.02  # radians by which the map may lie beside the image
STEPS = 24  # shifts of the map that are tried across one face's width
MIN_POINTS = 40  # on the face. With fewer, a patterned wall can match it by chance
MIN_CORRELATION = 0.92
STILL_ALIKE = 0.8  # the correlation that is enough where a picture is known to hang
WITH_CHEST = 2.0  # heights of a face, from its top
MAX_GAIN = 2.0  # by which the light or the exposure may have changed, either way
SIGMAS = 2  # by which a point's depth must be too great
NO_EVIDENCE = -2.0  # in place of a correlation

ROUTINE_PERIOD, MEMORY = 0.5, 60.0  # seconds: between looks at tracked faces; of a picture's place
SAME_PLACE, SAME_SIZE = 0.6, 1.7  # in sizes of the picture's face; a ratio
AT_EDGE = 0.25  # sizes


@inlined
def _correlation(
    spots: Floats, image: Bytes, box: tuple[float, ...], dx: float, dy: float
) -> float:
    """Return how well the spots (x, y, intensity) that a shift puts in the box match the image."""
    left, top = max(box[0], 0.0), max(box[1], 0.0)
    right, bottom = min(box[0] + box[2], image.shape[1]), min(box[1] + box[3], image.shape[0])
    count = a = b = aa = bb = ab = 0.0
    for spot in range(len(spots)):
        x, y, was = spots[spot, 0] + dx, spots[spot, 1] + dy, spots[spot, 2]
        if left <= x < right and top <= y < bottom:
            row, column, last = int(y), int(x), image.shape[2] - 1
            now = 0.114 * image[row, column, 0] + 0.299 * image[row, column, last]
            now += 0.587 * image[row, column, last // 2]
            count, a, b = count + 1, a + was, b + now
            aa, bb, ab = aa + was * was, bb + now * now, ab + was * now
    if count < MIN_POINTS:
        return NO_EVIDENCE
    before, after = math.sqrt(count * aa - a * a), math.sqrt(count * bb - b * b)
    alike = 1 / MAX_GAIN < after / before < MAX_GAIN and 1 / MAX_GAIN < b / a < MAX_GAIN
    return (count * ab - a * b) / (before * after) if alike else 0.0


@kernel
def best_match(
    view: Floats, image: Bytes, box: tuple[float, ...], enough: float, situation: Packed
) -> tuple[float, float]:
    """Hold a box against the map's points that are too far to be a face of its size.

    Return the best correlation, or the first to reach `enough`, and the points' mean depth.
    """
    left, top, width, height = box
    corners = np.empty((2, 3), np.float32)
    corners[:, 2] = min(width, height)
    corners[0, 0], corners[0, 1], corners[1, 0], corners[1, 1] = (
        left,
        top,
        left + width,
        top + height,
    )
    windows = describe_windows(corners, 1.0, situation)
    x0, y0 = windows[RAY_X, 0] / windows[RAY_Z, 0], windows[RAY_Y, 0] / windows[RAY_Z, 0]
    x1, y1 = windows[RAY_X, 1] / windows[RAY_Z, 1], windows[RAY_Y, 1] / windows[RAY_Z, 1]
    y2 = y0 + (y1 - y0) * WITH_CHEST
    farthest = max(windows[FAR, 0] * windows[RAY_Z, 0], windows[FAR, 1] * windows[RAY_Z, 1])
    spots, count = np.empty((len(view), 3), np.float32), 0
    depths = 0.0
    for point in range(len(view)):
        x, y = view[point, PLANE_X], view[point, PLANE_Y]
        across, down = abs(2 * x - x0 - x1) - (x1 - x0), abs(2 * y - y0 - y2) - (y2 - y0)
        too_far = view[point, DEPTH] - SIGMAS * view[point, SIGMA] > farthest
        if (max(across, down) < 2 * POSE_ERROR) & too_far:
            spots[count, 0] = left + (x - x0) / (x1 - x0) * width
            spots[count, 1] = top + (y - y0) / (y1 - y0) * height
            spots[count, 2] = view[point, INTENSITY]
            count, depths = count + 1, depths + view[point, DEPTH]
    best, step = NO_EVIDENCE, width / STEPS
    for ring in range(int(POSE_ERROR / (x1 - x0) * STEPS) + 1 if count >= MIN_POINTS else 0):
        for row in range(-ring, ring + 1):
            for column in range(-ring, ring + 1, 1 if abs(row) == ring else 2 * ring):
                match = _correlation(spots[:count], image, box, column * step, row * step)
                if match >= enough:  # someone who looks like the poster still hides its chest
                    longer = left, top, width, WITH_CHEST * height
                    match = _correlation(spots[:count], image, longer, column * step, row * step)
                best = max(best, match)
        if best >= enough:
            break
    return best, depths / max(count, 1)


@dataclass(eq=False)
class _Picture:
    point: Doubles  # the middle of its face, in the fixed frame
    size: float  # metres
    stamp: float

    def is_at(self, face: Face, camera: Camera, to_camera: Pose) -> bool:
        point = transform(to_camera, self.point)
        size = self.size * camera.fx / point[2]
        alike = 1 / SAME_SIZE < face.size / size < SAME_SIZE
        return bool(alike and math.dist(camera.project(point)[0], face.centre) < SAME_PLACE * size)


class MappedPictures:
    """Tells posters from people, for a camera that has a room map in place of live depth.

    Someone who stood there during the capture is mapped at a depth that fits, and someone in front
    of a poster does not look like it.
    """

    def __init__(self) -> None:
        self._known: list[_Picture] = []
        self._routine = Periodic(ROUTINE_PERIOD)

    def among(
        self, faces: Sequence[Face], new: Sequence[bool], space: SearchSpace, now: float
    ) -> list[Face]:
        """Return the faces that are pictures. One that is not `new` is looked at now and then."""
        if space.uses_depth or not space.uses_room:
            return []
        self._known = [picture for picture in self._known if now - picture.stamp < MEMORY]
        due = self._routine.due(now)
        chosen = (face for face, is_new in zip(faces, new, strict=True) if is_new or due)
        return [face for face in chosen if self._is_picture(face, space, now)]

    def _is_picture(self, face: Face, space: SearchSpace, now: float) -> bool:
        frame = space.frame
        camera, pose = frame.camera, frame.pose
        assert frame.room and camera and pose is not None
        known = [each for each in self._known if each.is_at(face, camera, inverse(pose))]
        view, image = frame.room.points_in_view(camera, pose), frozen(np.atleast_3d(frame.image))
        enough = STILL_ALIKE if known else MIN_CORRELATION
        match, depth = best_match(view, image, face.box, enough, space.situation)
        if match < enough:
            # The image's edge may leave too little of a known picture to compare.
            return bool(known) and match == NO_EVIDENCE and edge_margin(face, camera) < AT_EDGE
        ray = camera.rays(face.centre)[0]
        point = transform(pose, ray * depth / ray[2])
        self._known = [each for each in self._known if each not in known]
        self._known.append(_Picture(point, face.size * depth / camera.fx, now))
        return True

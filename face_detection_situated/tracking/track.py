"""One face followed over time."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.poses import Point, Rows, transform_point
from face_detection_situated.search.frame import Frame

Pixel = tuple[float, float]

VELOCITY_MEMORY = 0.12  # seconds over which a velocity is averaged
MIN_DEPTH = 0.05  # metres; a point that is nearer, or behind the camera, has no pixel

# The gate: how far from its prediction a face may be. It widens while the face is unseen.
SWERVE_SPEED, MAX_SWERVE = 8.0, 3.0  # a person's change of course: face sizes a second, and sizes
POSE_ERROR = 0.12  # radians by which a late pose may be off. Half is allowed at once,
POSE_ERROR_GROWTH = 5.0  # and the rest at this share a second

# A match's cost adds up squared errors, each over what is allowed. Above 1 it is somebody else.
IMAGE_MOTION_PENALTY = 0.1  # a second unseen, for believing the image's motion over the pose
SIZE_CHANGE, SIZE_CHANGE_RATE = 0.8, 1.0  # the logarithm of the sizes' ratio; and more a second
LOST_COST = 0.2  # so that a track which the last frame showed comes first
RANGE_SIGMAS = 6
RANGE_CHANGE, WALKING_SPEED = 0.8, 3.0  # metres; and more a second
MAX_RANGE_COST = 0.5  # depth can jump to the background, so the range alone never parts a match
NEIGHBOURS = 5  # in a crowd a face is held against only so many tracks, the nearest


class Track:
    """A face's last detection, and two predictions of where it is now.

    One prediction moves the face by the camera's pose and then by its own velocity. The other
    continues its motion in the image, and holds when the pose is missing, late or has jumped.

    Attributes:
        predictions: The face's centre in this frame, the more trusted one first.
        missed: Whether the frame before this one did not show the face.
    """

    def __init__(self, face: Face, pose: Rows | None, stamp: float) -> None:
        self._image_velocity: Pixel | None = None  # pixels a second
        self._own_velocity: Pixel | None = None  # the same, less the camera's part
        self._gate, self._predicted, self.missed = face.size, stamp, False
        self._remember(face, pose, stamp)

    def _remember(self, face: Face, pose: Rows | None, stamp: float) -> None:
        self.face, self.stamp = face, stamp
        self.predictions = [face.centre]
        self._if_still: Pixel | None = None  # where the face is now if only the camera has moved
        self._point = None
        if pose and face.position is not None:
            self._point = transform_point(pose, face.position.tolist())

    def predict(self, frame: Frame, pose: Rows | None, stamp: float) -> None:
        """Set `predictions` for this frame."""
        elapsed, camera = stamp - self.stamp, frame.camera
        self.missed, self._predicted = self.is_lost, stamp
        swerve = self.face.size * (1 + min(SWERVE_SPEED * elapsed, MAX_SWERVE))
        turn = POSE_ERROR * (camera.fx if camera else frame.image.shape[1])
        self._gate = swerve + turn * min(0.5 + POSE_ERROR_GROWTH * elapsed, 1)
        self.predictions = [_moved(self.face.centre, self._image_velocity, elapsed)]
        self._if_still = None
        if self._point and pose and camera:
            self._if_still = _pixel_of(self._point, pose, camera)
        if self._if_still:
            self.predictions.insert(0, _moved(self._if_still, self._own_velocity, elapsed))

    @property
    def is_lost(self) -> bool:
        """Whether the face has not been found since the last `predict`."""
        return self.stamp < self._predicted

    @property
    def is_expected(self) -> bool:
        """Whether the face is worth a search nearby, if it is not where it should be."""
        return not self.missed

    def hints(self) -> list[tuple[float, ...]]:
        """Return the centre and the box's size at each place where the face should be."""
        first, last, size = self.predictions[0], self.predictions[-1], self.face.box[2:]
        apart = math.dist(first, last) > size[0] / 4
        return [(*first, *size), (*last, *size)] if apart else [(*first, *size)]

    def cost(self, face: Face, stamp: float) -> float:
        """Return how unlike this track `face` is. Above 1 it is somebody else."""
        old, centre, elapsed = self.face, face.centre, stamp - self.stamp
        by_pose = math.dist(centre, self.predictions[0]) / self._gate
        by_image = math.dist(centre, self.predictions[-1]) / self._gate
        if by_pose > 1 and by_image > 1:
            return math.inf
        cost = min(by_pose**2, by_image**2 + IMAGE_MOTION_PENALTY * elapsed)
        growth = math.log(face.size / old.size) / (SIZE_CHANGE + SIZE_CHANGE_RATE * elapsed)
        cost += growth**2 + LOST_COST * self.missed
        if face.position is not None and old.position is not None:
            assert face.covariance is not None and old.covariance is not None
            variance = face.covariance.item(2, 2) + old.covariance.item(2, 2)
            allowed = RANGE_SIGMAS**2 * variance + (RANGE_CHANGE + WALKING_SPEED * elapsed) ** 2
            change = face.position.item(2) - old.position.item(2)
            cost += min(MAX_RANGE_COST, change**2 / allowed)
        return cost

    def correct(self, face: Face, pose: Rows | None, stamp: float) -> None:
        """Take `face` as this track's new detection."""
        elapsed, centre = stamp - self.stamp, face.centre
        self._image_velocity = _blend(self._image_velocity, self.face.centre, centre, elapsed)
        if self._if_still is not None:
            by_pose, by_image = (math.dist(centre, place) for place in self.predictions)
            if by_pose < by_image + face.box[2] / 2:  # otherwise the pose is late or has jumped
                self._own_velocity = _blend(self._own_velocity, self._if_still, centre, elapsed)
        self._remember(face, pose, stamp)


def motion_costs(
    faces: Sequence[Face], tracks: Sequence[Track], stamp: float
) -> list[dict[int, float]]:
    """Return, for each face, the cost of every track that it may belong to, by index."""
    near: list[Iterable[int]] = [range(len(tracks))] * len(faces)
    if faces and len(tracks) > NEIGHBOURS:
        near = [{row // 2 for row in rows} for rows in _nearest(faces, tracks)]
    return [
        {index: cost for index in indices if (cost := tracks[index].cost(face, stamp)) < 1}
        for face, indices in zip(faces, near, strict=True)
    ]


def _nearest(faces: Sequence[Face], tracks: Sequence[Track]) -> list[list[int]]:
    """Return the predictions nearest to each face, counting two for each track."""
    centres = np.array([face.centre for face in faces], np.float32)
    places = np.array([track.predictions[end] for track in tracks for end in (0, -1)], np.float32)
    rows = cv2.batchDistance(centres, places, cv2.CV_32F, normType=cv2.NORM_L1, K=2 * NEIGHBOURS)[1]
    return list(rows.tolist())


def _pixel_of(point: Point, pose: Rows, camera: Camera) -> Pixel | None:
    """Return where a point in the fixed frame shows, counted from the image's corner."""
    (a, b, c, x), (d, e, f, y), (g, h, i, z), _ = pose
    u, v, w = point[0] - x, point[1] - y, point[2] - z
    x, y, z = a * u + d * v + g * w, b * u + e * v + h * w, c * u + f * v + i * w
    if z <= MIN_DEPTH:
        return None
    if camera.is_pinhole:
        x, y = camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy
    else:
        x, y = camera.project((x, y, z))[0].tolist()
    return x + 0.5, y + 0.5


def _moved(pixel: Pixel, velocity: Pixel | None, seconds: float) -> Pixel:
    x, y = velocity or (0, 0)
    return pixel[0] + x * seconds, pixel[1] + y * seconds


def _blend(velocity: Pixel | None, start: Pixel, end: Pixel, seconds: float) -> Pixel:
    """Return `velocity` drawn towards that of a move from `start` to `end`."""
    share = 1 - math.exp(-seconds / (VELOCITY_MEMORY if velocity else VELOCITY_MEMORY / 4))
    x, y = velocity or (0, 0)
    return (
        x + share * ((end[0] - start[0]) / seconds - x),
        y + share * ((end[1] - start[1]) / seconds - y),
    )

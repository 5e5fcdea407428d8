"""The places round the head at which a face can be, and how likely each is."""

import math
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.poses import camera_pose, inverse, transform
from face_detection_situated.geometry.reprojection import Canvas
from face_detection_situated.mapping.room_map import VOXEL, RoomMap
from face_detection_situated.motion.following.settings import FollowerSettings
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.subject import height_density

BEARINGS, RANGES, HEIGHTS = 120, 10, 6  # samples
NEAREST = 1.0  # metres; a view for a tall person any nearer would be mostly ceiling
HEAD_DEPTH = 0.1  # metres that a face needs before a wall
PRIOR_SHARE = 0.8  # of people, who are expected where somebody has been before
MAX_PRIOR_PLACES = 2000
SIDES = 4  # views of the room map, all round
_SIDE_VIEW = Canvas((64, 64), (30.0, 32.0, 32.0))  # a little over a quarter turn wide


@dataclass(frozen=True)
class FaceSpace:
    """Samples of where a face can be.

    Attributes:
        points: In the fixed frame.
        space: The share of the room's free space that each stands for.
        chance: That a person is there, by people's heights and the place prior.
    """

    points: Doubles
    space: Doubles
    chance: Doubles


def _unhidden(points: Doubles, eye: Doubles, room: RoomMap | None) -> Doubles:
    """Return 1 for each point that the map does not put behind a surface, and 0 for the rest."""
    shown = np.ones(len(points))
    if room is None:
        return shown
    bearings = np.arctan2(points[:, 1] - eye[1], points[:, 0] - eye[0])
    focal, *centre = _SIDE_VIEW.lens
    sides = np.rint(bearings * SIDES / math.tau) % SIDES
    for side in range(SIDES):
        pose, rows = camera_pose(eye, side * math.tau / SIDES), np.flatnonzero(sides == side)
        in_map = pose if room.anchor is None else room.anchor @ pose
        # Points are drawn wide enough to meet, or a near wall would seem full of gaps.
        limit = _SIDE_VIEW.draw(room.points, inverse(in_map), metres=VOXEL)
        seen = transform(inverse(pose), points[rows])
        pixels = np.clip(seen[:, :2] / seen[:, 2:] * focal + centre, 0, min(limit.shape) - 1)
        x, y = pixels.astype(int).T
        shown[rows] = seen[:, 2] + HEAD_DEPTH < limit[y, x]
    return shown


def _shares(weights: Doubles) -> Doubles:
    return np.asarray(weights / (weights.sum() or 1))


def face_space(
    eye: Doubles, floor: float, settings: FollowerSettings, room: RoomMap | None, prior: PlacePrior
) -> FaceSpace:
    """Return the space round a camera at `eye`, over a level floor whose z is `floor`.

    Each range counts alike, not by its area, since the people who matter to a robot are near it.
    """
    low, high = settings.min_face_height, settings.max_face_height
    layer = (high - low) / HEIGHTS
    bearing, distance, height = (
        grid.ravel()
        for grid in np.meshgrid(
            np.arange(BEARINGS) * math.tau / BEARINGS,
            np.linspace(NEAREST, settings.max_range, RANGES),
            low + (np.arange(HEIGHTS) + 0.5) * layer,
        )
    )
    x, y = eye[0] + distance * np.cos(bearing), eye[1] + distance * np.sin(bearing)
    density = height_density(height, layer / 2, Settings(min_face_height=low, max_face_height=high))

    places, counts = prior.places()
    away, over = np.hypot(*(places[:, :2] - eye[:2]).T), places[:, 2] - floor
    near = np.flatnonzero(
        (away > NEAREST / 2) & (away < settings.max_range) & (over > low) & (over < high)
    )
    near = near[np.argsort(-counts[near], kind="stable")[:MAX_PRIOR_PLACES]]

    points = np.vstack([np.column_stack([x, y, floor + height]), places[near]])
    shown = _unhidden(points, eye, room)
    density = shown * np.pad(density, (0, len(near)))
    habit = _shares(shown * np.pad(counts[near], (len(height), 0)))
    kept = shown > 0
    chance = _shares((1 - PRIOR_SHARE) * _shares(density) + PRIOR_SHARE * habit)
    return FaceSpace(points[kept], _shares(1.0 * (density > 0))[kept], chance[kept])


def warm_up() -> None:
    """Compile what draws the room map. That holds up a node, so it must precede any motion."""
    _unhidden(np.ones((1, 3)), np.zeros(3), RoomMap(np.ones((1, 5))))

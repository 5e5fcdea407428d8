"""Random rooms, each with its map, its habits, and somebody to find."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.following.model import PIVOT, RISE
from face_detection_situated import PlacePrior, RoomMap
from face_detection_situated.base.arrays import Doubles
from face_detection_situated.mapping.room_map import VOXEL

PAN_LIMIT = 2.57  # radians
STRAYS = 0.2  # of people, who are anywhere and not at one of the room's usual spots
SPREAD = 0.3  # metres round a spot
VISITS = 60  # from which the prior has been learnt
NEAREST, FARTHEST, WALL_GAP = 0.8, 5.5, 0.3  # metres from the camera, and from a wall
# A face's mean height and its spread: somebody standing, somebody seated, and a child.
POSTURES, POSTURE_SHARES = ((1.56, 0.1), (1.18, 0.06), (1.0, 0.12)), (0.6, 0.3, 0.1)
EYE = np.array([*PIVOT[:2], PIVOT[2] + RISE])


@dataclass(frozen=True)
class Placement:
    """The robot is at the origin, and faces along x."""

    room: RoomMap
    visits: Doubles
    person: Doubles
    pan: float

    def prior(self) -> PlacePrior:
        """Return what earlier visits have taught."""
        prior = PlacePrior()
        prior.add(self.visits)
        return prior


def walls(corners: Doubles) -> RoomMap:
    """Return the map of the upright walls between some corners, in turn."""
    rows = []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        along = np.linspace(start, end, math.ceil(math.dist(start, end) / VOXEL) + 1)
        rows += [np.insert(along, [2] * 3, (z, 0.03, 0), axis=1) for z in np.arange(0, 2.6, VOXEL)]
    return RoomMap(np.vstack(rows), "odom")


@cache
def placement(seed: int) -> Placement:
    """Return a room of 4 to 8 m a side with two to four usual spots, and a person in sight."""
    random = np.random.default_rng(seed)
    size = random.uniform(4, 8, 2)
    robot, yaw = random.uniform(0.5, size - 0.5), random.uniform(0, math.tau)
    turn = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])

    def anywhere() -> tuple[Doubles, int]:
        return random.uniform(WALL_GAP, size - WALL_GAP), random.choice(3, p=POSTURE_SHARES)

    spots = [anywhere() for _ in range(random.integers(2, 5))]
    popularity = random.dirichlet([2] * len(spots))

    def visit() -> Doubles:
        place, posture = spots[random.choice(len(spots), p=popularity)]
        place = np.clip(random.normal(place, SPREAD), WALL_GAP, size - WALL_GAP)
        if random.random() < STRAYS:
            place, posture = anywhere()
        return np.array(
            [*(place - robot) @ turn, np.clip(random.normal(*POSTURES[posture]), 0.75, 2)]
        )

    def in_sight(face: Doubles) -> bool:
        x, y = face[:2] - EYE[:2]
        return NEAREST < math.hypot(x, y) < FARTHEST and abs(math.atan2(y, x)) < PAN_LIMIT + 0.4

    corners = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size - robot) @ turn
    visits = np.array([visit() for _ in range(VISITS)])
    person = next(filter(in_sight, (visit() for _ in range(10_000))))
    return Placement(walls(corners), visits, person, random.uniform(-PAN_LIMIT, PAN_LIMIT))

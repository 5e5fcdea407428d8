"""All that the tracker works out about one face over time."""

import math

from face_detection_situated.base.arrays import Floats
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Rows
from face_detection_situated.tracking.persons import Person
from face_detection_situated.tracking.position_filter import PositionFilter
from face_detection_situated.tracking.track import Track

# Confirming a doubtful face. Its sightings add up their log odds, each less those of the lowest
# score and this margin, until they are worth one sure sighting.
MARGIN = 0.6

# Degrees of head turn from the camera, and by how many it must be passed for `looking` to change.
LOOKING_TURN, HYSTERESIS = 30.0, 4.0
TURN_MEMORY = 0.08  # seconds over which the turn is averaged

DESCRIBE_PERIOD = 0.2  # seconds between looks at the appearance of a face that is not in doubt
APPEARANCE_SHARE = 0.5  # of each new look, in the running mean
# A match costs nothing down to the first of these similarities, and is refused from the second.
ALIKE, UNLIKE = 0.85, 0.3
REFRAMED = 0.7  # a box whose log size has changed by this frames another picture of one person


def _log_odds(score: float) -> float:
    return math.log(max(score, 1e-6) / max(1 - score, 1e-6))


class TrackedFace(Track):
    """A track with its evidence, its filters and its appearance.

    Attributes:
        confirmed: Whether there is enough evidence that it is a face.
        id: Given once it is confirmed.
        person: Likewise.
        born: When it was first seen.
        appearance: The running mean of its looks: a unit vector.
        described: When it last had a look.
    """

    def __init__(self, face: Face, pose: Rows | None, stamp: float, appearance: Floats) -> None:
        super().__init__(face, pose, stamp)
        self.confirmed, self.id, self.born = False, "", stamp
        self.person: Person | None = None
        self.appearance, self.described = appearance, stamp
        self._evidence = 0.0
        self._filter = PositionFilter()
        self._filter.update(face, pose, stamp)
        self._turn = face.head_pose.turn if face.head_pose else 0.0
        face.looking = self._turn < LOOKING_TURN

    @property
    def is_expected(self) -> bool:
        """Whether the face is worth a search nearby, if it is not where it should be."""
        return bool(self.id) and not self.missed

    @property
    def is_promising(self) -> bool:
        """Whether more sightings like those so far would confirm the face."""
        return self._evidence > 0

    def weigh(self, score: float, min_score: float, sure_score: float) -> None:
        """Count a sighting towards `confirmed`."""
        neutral = _log_odds(min_score) + MARGIN
        self._evidence = max(self._evidence, 0) + _log_odds(score) - neutral
        self.confirmed |= score >= sure_score or self._evidence >= _log_odds(sure_score) - neutral

    def correct(self, face: Face, pose: Rows | None, stamp: float) -> None:
        """Take `face` as the new detection, and filter its position and its `looking`."""
        self._filter.update(face, pose, stamp)
        if face.head_pose:
            share = 1 - math.exp((self.stamp - stamp) / TURN_MEMORY)
            self._turn += share * (face.head_pose.turn - self._turn)
        face.looking = self._turn < LOOKING_TURN + (
            HYSTERESIS if self.face.looking else -HYSTERESIS
        )
        super().correct(face, pose, stamp)

    def needs_a_look(self, stamp: float) -> bool:
        """Return whether motion alone should not be trusted to tell this face."""
        return self.missed or stamp - self.described >= DESCRIBE_PERIOD

    def appearance_cost(self, face: Face, appearance: Floats) -> float:
        """Return what a face's appearance adds to `cost`, which has counted a change of size."""
        trust = max(1 - abs(math.log(face.size / self.face.size)) / REFRAMED, 0)
        return trust * (max(ALIKE - float(self.appearance @ appearance), 0) / (ALIKE - UNLIKE)) ** 2

    def describe(self, appearance: Floats, stamp: float) -> None:
        """Take a new look."""
        mean = self.appearance + APPEARANCE_SHARE * (appearance - self.appearance)
        self.appearance, self.described = mean / math.sqrt(mean @ mean + 1e-12), stamp

"""One detected face."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.poses import Pose

SURE = 0.9  # a face with this score is seldom a false alarm
LANDMARK_NAMES = ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")


class HeadPose(NamedTuple):
    """Degrees, all zero when the face points at the camera. The signs are those of AFLW2000."""

    yaw: float  # the face points to the image's left
    pitch: float  # up
    roll: float  # clockwise in the image

    @property
    def turn(self) -> float:
        """Degrees between where the face points and the camera."""
        facing = math.cos(math.radians(self.yaw)) * math.cos(math.radians(self.pitch))
        return math.degrees(math.acos(facing))


@dataclass(eq=False, slots=True)
class Face:
    """A face in one frame.

    Attributes:
        box: x, y, width, height in pixels.
        score: From 0 to 1.
        landmarks: 5 x 2 pixels: eyes, nose and mouth corners, the image's left first.
        position: Metres in the optical frame; None without a camera.
        covariance: 3 x 3, of the position.
        id: Set by a `Tracker`. It starts with a letter and is unique between cameras.
        unexpected: Whether the floor, the room map or live depth said that no face could be here.
        contradicted: Whether it was live depth that said so. The range is then from the size.
        name: Set by a `Namer`: a person in its gallery, or "unknown".
        similarity: With `name`: the cosine to the nearest person in the gallery.
        head_pose: Yaw, pitch and roll in degrees.
        orientation: With `position`, 3 x 3: the axes out of the face, to its left, and up.
        looking: Set by a `Tracker`: whether the person faces the camera.
        velocity: Set by a `Tracker`, with `position`: metres a second, less the camera's motion.
        person: Set by a `Tracker`: an id that outlasts the face's track.
    """

    box: tuple[float, float, float, float]
    score: float
    landmarks: Doubles
    position: Doubles | None = None
    covariance: Doubles | None = None
    id: str | None = None
    unexpected: bool = False
    name: str | None = None
    similarity: float = 0.0
    contradicted: bool = False
    head_pose: HeadPose | None = None
    orientation: Doubles | None = None
    looking: bool | None = None
    velocity: Doubles | None = None
    person: str | None = None

    @property
    def centre(self) -> tuple[float, float]:
        """The middle of the box."""
        x, y, width, height = self.box
        return x + width / 2, y + height / 2

    @property
    def size(self) -> float:
        """The square root of the box's area, which changes little when the head turns."""
        return math.sqrt(self.box[2] * self.box[3])

    @property
    def label(self) -> str:
        """What to write beside the face: its person and its name, or else its score."""
        return " ".join(filter(None, (self.person or self.id, self.name))) or f"{self.score:.2f}"

    def moved(self, pose: Pose) -> "Face":
        """Return this face with all its vectors in the frame that `pose` leads to."""
        if self.position is None or self.covariance is None:
            return self
        turn = pose[:3, :3]
        # `replace` takes longer than the arithmetic.
        return Face(
            self.box,
            self.score,
            self.landmarks,
            turn @ self.position + pose[:3, 3],
            turn @ self.covariance @ turn.T,
            self.id,
            self.unexpected,
            self.name,
            self.similarity,
            self.contradicted,
            self.head_pose,
            None if self.orientation is None else turn @ self.orientation,
            self.looking,
            None if self.velocity is None else turn @ self.velocity,
            self.person,
        )

    def enlarged(self, factor: int) -> "Face":
        """Return this face in the pixels of an image that is so many times larger."""
        x, y, width, height = (factor * value for value in self.box)
        return replace(self, box=(x, y, width, height), landmarks=factor * self.landmarks)


def person_id(face_id: str) -> str:
    """Return the id for a person who was first seen with this face."""
    return f"p{face_id}"

"""One detected face."""

import math
from dataclasses import dataclass, replace
from operator import attrgetter

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.poses import Pose

SURE = 0.9  # a face with this score is seldom a false alarm
LANDMARK_NAMES = ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")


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
        similarity: With `name`: the correlation with the nearest person in the gallery.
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
        """What to write beside the face: its id and its name, or else its score."""
        return " ".join(filter(None, (self.id, self.name))) or f"{self.score:.2f}"

    def moved(self, pose: Pose) -> "Face":
        """Return this face with its position and covariance in the frame that `pose` leads to."""
        if self.position is None or self.covariance is None:
            return self
        turn = pose[:3, :3]
        position, covariance = turn @ self.position + pose[:3, 3], turn @ self.covariance @ turn.T
        # `replace` takes longer than the arithmetic.
        return Face(
            self.box, self.score, self.landmarks, position, covariance, *_after_covariance(self)
        )

    def enlarged(self, factor: int) -> "Face":
        """Return this face in the pixels of an image that is so many times larger."""
        x, y, width, height = (factor * value for value in self.box)
        return replace(self, box=(x, y, width, height), landmarks=factor * self.landmarks)


_after_covariance = attrgetter(*Face.__match_args__[Face.__match_args__.index("covariance") + 1 :])

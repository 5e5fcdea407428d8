"""Matching detections to labels, and adding up the results."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from face_detection_situated.base.arrays import Doubles, Indices
from face_detection_situated.detection.face import Face
from face_detection_situated.evaluation.labelled import Box, Label


def matches(face: Face, box: Box) -> bool:
    """Return whether a face's centre lies in the box, and its width is within a factor of two."""
    (x, y), (left, top, width, height) = face.centre, box
    inside = left <= x <= left + width and top <= y <= top + height
    return inside and width / 2 <= face.box[2] <= 2 * width


@dataclass
class Tally:
    """The scores of the hits and of the false alarms over a set of frames.

    Attributes:
        min_false_width: A narrower box is no false alarm, for labels that leave such faces out.
    """

    min_false_width: float = 0
    frames: int = 0
    faces: int = 0
    hits: list[float] = field(default_factory=list)
    false_alarms: list[float] = field(default_factory=list)

    def add(self, found: Sequence[Face], labels: Sequence[Label]) -> list[Face | None]:
        """Count one frame, and return the face that each label got. A repeat is a false alarm."""
        given: list[Face | None] = [None] * len(labels)
        for face in sorted(found, key=lambda face: -face.score):
            fits = [index for index, label in enumerate(labels) if matches(face, label.box)]
            free = [index for index in fits if not labels[index].ignore and given[index] is None]
            if free:
                given[free[0]] = face
                self.hits.append(face.score)
            elif face.box[2] >= self.min_false_width and not any(labels[i].ignore for i in fits):
                self.false_alarms.append(face.score)
        self.frames += 1
        self.faces += sum(not label.ignore for label in labels)
        return given

    def at(self, threshold: float) -> tuple[int, int]:
        """Return how many hits and false alarms reach a score."""
        return sum(s >= threshold for s in self.hits), sum(
            s >= threshold for s in self.false_alarms
        )

    def curve(self) -> tuple[Indices, Doubles]:
        """Return the false alarms and the recall as the lowest score accepted falls."""
        scores = np.array(self.hits + self.false_alarms)
        is_hit = (np.arange(len(scores)) < len(self.hits))[np.argsort(-scores, kind="stable")]
        return np.cumsum(~is_hit), np.cumsum(is_hit) / max(self.faces, 1)

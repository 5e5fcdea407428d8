"""Annotated images."""

import math
import unicodedata
from collections.abc import Sequence

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.face import Face
from face_detection_situated.detection.head_pose import rotation_of
from face_detection_situated.search.coverage import coverage
from face_detection_situated.search.space import SearchSpace

EXPECTED_COLOUR, UNEXPECTED_COLOUR, LANDMARK_COLOUR = (80, 230, 80), (0, 170, 255), (255, 220, 0)
REJECTED_COLOUR, LOOKING_COLOUR = (60, 60, 255), (255, 90, 255)
ARROW_LENGTH = 1.2  # box widths, for a face in profile


def _in_ascii(text: str) -> str:
    """OpenCV's fonts have no other letters."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return plain.encode("ascii", "replace").decode()


def annotate(
    image: Bytes,
    faces: Sequence[Face],
    space: SearchSpace | None = None,
    rejected: Sequence[Face] = (),
) -> Bytes:
    """Return a BGR copy with the faces drawn, each with an arrow for where it points.

    With `space`, what it rules out is darker. The faces that depth has `rejected` are crossed out.
    """
    canvas = image.copy() if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    height, width = canvas.shape[:2]
    if space is not None:
        light = (75 + 180 * coverage(space, width, height)).astype(np.uint8)
        shade = cv2.cvtColor(cv2.resize(light, (width, height)), cv2.COLOR_GRAY2BGR)
        canvas = cv2.multiply(canvas, shade, scale=1 / 255)
    weight = max(1, round(width / 800))
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.42 * weight
    for face in rejected:
        x, y, w, h = map(round, face.box)
        outline = [(x, y), (x + w, y + h), (x + w, y), (x, y + h)]
        cv2.polylines(canvas, [np.array(outline)], True, REJECTED_COLOUR, weight, cv2.LINE_AA)
        cv2.rectangle(canvas, (x, y), (x + w, y + h), REJECTED_COLOUR, weight)
    for face in faces:
        colour = UNEXPECTED_COLOUR if face.unexpected else EXPECTED_COLOUR
        x, y, w, h = map(round, face.box)
        cv2.rectangle(canvas, (x, y), (x + w, y + h), colour, weight + (w > 40))
        for point in face.landmarks.astype(int).tolist() if w > 24 else []:
            cv2.circle(canvas, point, weight, LANDMARK_COLOUR, -1)
        if face.head_pose:
            nose = face.landmarks[2] if len(face.landmarks) else np.array(face.centre)
            tip = nose - ARROW_LENGTH * w * rotation_of(face.head_pose)[:2, 2]
            start, end = (point.round().astype(int).tolist() for point in (nose, tip))
            tint = LOOKING_COLOUR if face.looking else colour
            cv2.arrowedLine(
                canvas, start, end, tint, weight + (w > 40), cv2.LINE_AA, tipLength=0.25
            )
        label = _in_ascii(face.label)
        if face.position is not None:
            label += f" {math.hypot(*face.position):.1f} m"
        label += " looking" * bool(face.looking)
        (length, tall), _ = cv2.getTextSize(label, *font, weight)
        left, base = max(0, min(x, width - length - 4)), max(y - 2, tall + 6)
        cv2.rectangle(canvas, (left, base - tall - 5), (left + length + 3, base), (20, 20, 20), -1)
        cv2.putText(canvas, label, (left + 2, base - 3), *font, colour, weight, cv2.LINE_AA)
    return np.asarray(canvas, np.uint8)

"""Faces as REP-155 describes them: hri_msgs, the cropped image, and the TF frames."""

import math
import re
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import (
    OPTICAL_TO_BODY,
    Pose,
    facing_origin,
    to_quaternion,
)
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.definitions import LANDMARK_SLOTS, SLOT_COUNT
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.search.subject import FACE_SIZE

IDS = "hri_msgs/msg/IdsList"
REGION = "hri_msgs/msg/NormalizedRegionOfInterest2D"
FACIAL_LANDMARKS = "hri_msgs/msg/FacialLandmarks"
MATCH = "hri_msgs/msg/IdsMatch"

MATCH_CONFIDENCE = 0.9
_PERSON, _FACE = 1, 2  # the kinds of id in an `IdsMatch`
_GAZE = (0.0, 0.0, 0.0, *to_quaternion(OPTICAL_TO_BODY))  # in the face's frame

Size = tuple[int, int]  # width, height


def is_topic_segment(text: str | None) -> bool:
    """Return whether ROS takes an id as a part of a topic's name."""
    return bool(text and len(text) <= 64 and re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", text))


def _share(pixels: float, side: int) -> float:
    return min(max(pixels / side, 0.0), 1.0)


def ids_message(header: Message, ids: Collection[str]) -> bytes:
    """Return an `IdsList`."""
    out = Writer().header(header).count(len(ids))
    for name in ids:
        out.text(name)
    return out.done()


def region_message(header: Message, face: Face, size: Size) -> bytes:
    """Return the part of a face's box that is in the image, as shares of the image."""
    x, y, width, height = face.box
    corners = map(_share, (x, y, x + width, y + height), size * 2)
    return Writer().header(header).numbers("f", *corners, face.score).done()


def facial_landmarks_message(header: Message, face: Face, size: Size) -> bytes:
    """Return the five landmarks in their slots. The other slots have no confidence."""
    (width, height), points = size, [0.0] * (3 * SLOT_COUNT)
    for slot, (x, y) in zip(LANDMARK_SLOTS.values(), face.landmarks.tolist(), strict=True):
        points[3 * slot : 3 * slot + 3] = _share(x, width), _share(y, height), face.score
    return Writer().header(header).numbers("f", *points).numbers("I", height, width).done()


def cropped(image: Bytes, face: Face, size: Size) -> Bytes:
    """Return a face's box scaled to fit, centred, and padded with zeros."""
    x, y, width, height = face.box
    left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + width, y + height))
    patch, result = (
        image[top:bottom, left:right],
        np.zeros((*size[::-1], *image.shape[2:]), np.uint8),
    )
    if patch.size:
        scale = min(size[0] / patch.shape[1], size[1] / patch.shape[0])
        rows, columns = (max(round(side * scale), 1) for side in patch.shape[:2])
        top, left = (size[1] - rows) // 2, (size[0] - columns) // 2
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        scaled = cv2.resize(patch, (columns, rows), interpolation=how)
        result[top : top + rows, left : left + columns] = scaled
    return result


def _towards_eyes(face: Face, *, optical: bool) -> tuple[float, float, float]:
    """Return the step in metres from the middle of a face's box to between its eyes."""
    if len(face.landmarks) != 5 or not face.size:
        return 0, 0, 0
    (left, right), centre = face.landmarks[:2].tolist(), face.centre
    x, y = (((left[i] + right[i]) / 2 - centre[i]) * FACE_SIZE / face.size for i in range(2))
    if not math.isfinite(x + y):
        return 0, 0, 0
    return (x, y, 0) if optical else (0, -x, -y)


def frames_message(
    header: Message, faces: Sequence[Face], to_fixed: Pose | None, *, optical: bool, persons: bool
) -> bytes:
    """Return a `TFMessage` with `face_<id>` and `gaze_<id>` for each face that has a position.

    `optical` says whether the header's frame has z forward. A face without an orientation stands
    upright and looks at the camera. With `persons`, `person_<id>` lies on each face too.
    """
    placed = [(face, face.position) for face in faces if face.position is not None]
    out = Writer().count(sum(2 + bool(persons and face.person) for face, _ in placed))
    for face, position in placed:
        if (axes := face.orientation) is None:
            level = OPTICAL_TO_BODY if optical else np.eye(4)
            axes = facing_origin(position, (level if to_fixed is None else to_fixed)[2, :3])
        origin = position + _towards_eyes(face, optical=optical)
        name, pose = f"face_{face.id}", (*origin.tolist(), *to_quaternion(axes))
        out.header(header).text(name).numbers("d", *pose)
        out.header(header, name).text(f"gaze_{face.id}").numbers("d", *_GAZE)
        if persons and face.person:
            out.header(header).text(f"person_{face.person}").numbers("d", *pose)
    return out.done()


def match_message(face: Face) -> bytes:
    """Return an `IdsMatch` that offers a face's person to a person manager."""
    out = Writer().text(face.id or "").numbers("b", _FACE).text(face.person or "")
    return out.numbers("b", _PERSON).numbers("f", MATCH_CONFIDENCE).done()

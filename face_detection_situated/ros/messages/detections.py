"""Faces as vision_msgs arrays, and back."""

import math
from collections.abc import Sequence

import numpy as np

from face_detection_situated.detection.face import LANDMARK_NAMES, Face
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.headers import Message

DETECTIONS_2D = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = "vision_msgs/msg/Detection3DArray"
BOXES_TOPIC, POSITIONS_TOPIC = "faces/detections", "faces/detections_3d"
LANDMARKS_TOPIC, REJECTED_TOPIC = "faces/landmarks", "faces/rejected"
HEAD_SIZE = (0.16, 0.22, 0.19)  # metres: across, tall, deep

UNTURNED = (0.0, 0.0, 0.0, 1.0)
_POSE_LENGTH = 7
_NOWHERE = (0.0, 0.0, 0.0, *UNTURNED, *[0.0] * 36)
# The last three rows of a pose's covariance: the orientation is not measured.
_ANY_ORIENTATION = (math.pi**2 * np.eye(6)[3:]).ravel().tolist()


def _placed(face: Face) -> Sequence[float]:
    """Return the numbers of a `PoseWithCovariance`; zeros for a face with no position."""
    if face.position is None or face.covariance is None:
        return _NOWHERE
    (x, y, z), gap = face.covariance.tolist(), (0.0, 0.0, 0.0)
    return *face.position.tolist(), *UNTURNED, *x, *gap, *y, *gap, *z, *gap, *_ANY_ORIENTATION


def _write_results(out: Writer, face: Face, placed: Sequence[float]) -> None:
    """Write "face" with its score, and then the face's name if it has one."""
    out.count(2 if face.name else 1).text("face").numbers("d", face.score, *placed)
    if face.name:
        out.text(face.name).numbers("d", max(face.similarity, 0.0), *placed)


def boxes_message(header: Message, faces: Sequence[Face]) -> bytes:
    """Return each face's box, with its position where that is known."""
    out = Writer().header(header).count(len(faces))
    for face in faces:
        _write_results(out.header(header), face, _placed(face))
        out.numbers("d", *face.centre, 0.0, *face.box[2:]).text(face.id or "")
    return out.done()


def landmarks_message(header: Message, faces: Sequence[Face]) -> bytes:
    """Return five boxes of no size for each face, named by `class_id`."""
    out = Writer().header(header).count(len(LANDMARK_NAMES) * len(faces))
    for face in faces:
        for name, (x, y) in zip(LANDMARK_NAMES, face.landmarks.tolist(), strict=True):
            out.header(header).count(1).text(name)
            out.numbers("d", face.score, *_NOWHERE, x, y, 0.0, 0.0, 0.0).text(face.id or "")
    return out.done()


def positions_message(header: Message, faces: Sequence[Face]) -> bytes:
    """Return the faces that have a position, each in a head-sized box."""
    faces = [face for face in faces if face.position is not None]
    out = Writer().header(header).count(len(faces))
    for face in faces:
        _write_results(out.header(header), face, placed := _placed(face))
        out.numbers("d", *placed[:_POSE_LENGTH], *HEAD_SIZE).text(face.id or "")
    return out.done()


# The detector's topics, each with its type and what builds its message.
OUTPUTS = {
    BOXES_TOPIC: (DETECTIONS_2D, boxes_message),
    POSITIONS_TOPIC: (DETECTIONS_3D, positions_message),
    LANDMARKS_TOPIC: (DETECTIONS_2D, landmarks_message),
}


def faces_from_messages(boxes: Message, landmarks: Message | None = None) -> list[Face]:
    """Undo `boxes_message`, and `landmarks_message` if it is given."""
    points: dict[str, list[tuple[float, float]]] = {}
    for detection in landmarks.detections if landmarks else ():
        centre = detection.bbox.center.position
        points.setdefault(detection.id, []).append((centre.x, centre.y))
    faces = []
    for detection in boxes.detections:
        centre, width, height = (
            detection.bbox.center.position,
            detection.bbox.size_x,
            detection.bbox.size_y,
        )
        box = centre.x - width / 2, centre.y - height / 2, width, height
        face = Face(box, 0.0, np.reshape(points.get(detection.id, []), (-1, 2)), id=detection.id)
        for result in detection.results[:1]:
            face.score, point = result.hypothesis.score, result.pose.pose.position
            if result.pose.covariance[0] > 0:
                face.position = np.array([point.x, point.y, point.z])
                face.covariance = np.reshape(result.pose.covariance, (6, 6))[:3, :3]
        faces.append(face)
    return faces

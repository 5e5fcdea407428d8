"""Faces as vision_msgs arrays, and back."""

import math
from collections.abc import Sequence

import numpy as np

from face_detection_situated.detection.face import LANDMARK_NAMES, Face
from face_detection_situated.geometry.poses import from_quaternion, to_quaternion
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.headers import Message

DETECTIONS_2D = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = "vision_msgs/msg/Detection3DArray"
BOXES_TOPIC, POSITIONS_TOPIC = "faces/detections", "faces/detections_3d"
LANDMARKS_TOPIC, REJECTED_TOPIC = "faces/landmarks", "faces/rejected"
HEAD_SIZE = (0.19, 0.16, 0.22)  # metres along the head's axes: deep, across, tall

UNTURNED = (0.0, 0.0, 0.0, 1.0)
_POSE_LENGTH = 7
NOWHERE = (math.nan, math.nan, math.nan, *UNTURNED, *[0.0] * 36)
# The last three rows of a pose's covariance, with a measured orientation and without.
_MEASURED, _ANY_ORIENTATION = (
    (spread**2 * np.eye(6)[3:]).ravel().tolist() for spread in (math.radians(10), math.pi)
)


def pose_numbers(face: Face) -> Sequence[float]:
    """Return the numbers of a `PoseWithCovariance`. An unknown position is NaN."""
    if face.position is None or face.covariance is None:
        return NOWHERE
    (x, y, z), gap = face.covariance.tolist(), (0.0, 0.0, 0.0)
    turn, spread = UNTURNED, _ANY_ORIENTATION
    if face.orientation is not None:
        turn, spread = to_quaternion(face.orientation), _MEASURED
    return *face.position.tolist(), *turn, *x, *gap, *y, *gap, *z, *gap, *spread


def read_pose(face: Face, result: Message) -> None:
    """Give a face the score and the pose of an `ObjectHypothesisWithPose`."""
    face.score, pose = result.hypothesis.score, result.pose.pose
    if result.pose.covariance[0] > 0:
        point, turn = pose.position, pose.orientation
        face.position = np.array([point.x, point.y, point.z])
        face.covariance = np.reshape(result.pose.covariance, (6, 6))[:3, :3]
        if 0 < result.pose.covariance[-1] < 1:
            face.orientation = from_quaternion((0, 0, 0), (turn.x, turn.y, turn.z, turn.w))[:3, :3]


def write_head_box(out: Writer, placed: Sequence[float]) -> Writer:
    """Write a head-sized `BoundingBox3D` at the pose in `pose_numbers`."""
    return out.numbers("d", *placed[:_POSE_LENGTH], *HEAD_SIZE)


def _write_results(out: Writer, face: Face, placed: Sequence[float]) -> None:
    """Write "face" with its score, and then the face's name if it has one."""
    out.count(2 if face.name else 1).text("face").numbers("d", face.score, *placed)
    if face.name:
        out.text(face.name).numbers("d", max(face.similarity, 0.0), *placed)


def boxes_message(header: Message, faces: Sequence[Face]) -> bytes:
    """Return each face's box, with its position where that is known."""
    out = Writer().header(header).count(len(faces))
    for face in faces:
        _write_results(out.header(header), face, pose_numbers(face))
        out.numbers("d", *face.centre, 0.0, *face.box[2:]).text(face.id or "")
    return out.done()


def landmarks_message(header: Message, faces: Sequence[Face]) -> bytes:
    """Return five boxes of no size for each face, named by `class_id`."""
    out = Writer().header(header).count(len(LANDMARK_NAMES) * len(faces))
    for face in faces:
        for name, (x, y) in zip(LANDMARK_NAMES, face.landmarks.tolist(), strict=True):
            out.header(header).count(1).text(name)
            out.numbers("d", face.score, *NOWHERE, x, y, 0.0, 0.0, 0.0).text(face.id or "")
    return out.done()


def positions_message(header: Message, faces: Sequence[Face]) -> bytes:
    """Return the faces that have a position, each in a head-sized box."""
    faces = [face for face in faces if face.position is not None]
    out = Writer().header(header).count(len(faces))
    for face in faces:
        _write_results(out.header(header), face, placed := pose_numbers(face))
        write_head_box(out, placed).text(face.id or "")
    return out.done()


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
            read_pose(face, result)
        faces.append(face)
    return faces

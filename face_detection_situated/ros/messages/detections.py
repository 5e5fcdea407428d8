"""Faces as vision_msgs arrays, and back."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from face_detection_situated.detection.face import LANDMARK_NAMES, Face
from face_detection_situated.ros.messages.headers import Message

# Makes a message from its type, such as "geometry_msgs/msg/Point", and all of its fields.
Maker = Callable[..., Message]

DETECTIONS_2D = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = "vision_msgs/msg/Detection3DArray"
BOXES_TOPIC, POSITIONS_TOPIC = "faces/detections", "faces/detections_3d"
LANDMARKS_TOPIC, REJECTED_TOPIC = "faces/landmarks", "faces/rejected"
HEAD_SIZE = (0.16, 0.22, 0.19)  # metres: across, tall, deep


def xyz(make: Maker, kind: str, values: Any) -> Message:
    """Return a geometry_msgs `Point` or `Vector3`."""
    x, y, z = map(float, values)
    return make(f"geometry_msgs/msg/{kind}", x=x, y=y, z=z)


def quaternion(make: Maker, values: Any = (0, 0, 0, 1)) -> Message:
    """Return a geometry_msgs `Quaternion`."""
    x, y, z, w = map(float, values)
    return make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)


def _pose(make: Maker, position: Any) -> Message:
    point = xyz(make, "Point", position)
    return make("geometry_msgs/msg/Pose", position=point, orientation=quaternion(make))


def _placed(make: Maker, face: Face | None) -> Message:
    """Return a face's position with its covariance; all zeros when it has none."""
    covariance, position = np.zeros((6, 6)), np.zeros(3)
    if face is not None and face.position is not None:
        position, covariance[:3, :3] = face.position, face.covariance
        covariance[3:, 3:] = np.eye(3) * np.pi**2  # the orientation is not measured
    return make(
        "geometry_msgs/msg/PoseWithCovariance",
        pose=_pose(make, position),
        covariance=covariance.ravel(),
    )


def _results(make: Maker, name: str, score: float, placed: Message) -> list[Message]:
    hypothesis = make("vision_msgs/msg/ObjectHypothesis", class_id=name, score=score)
    return [make("vision_msgs/msg/ObjectHypothesisWithPose", hypothesis=hypothesis, pose=placed)]


def _face_results(make: Maker, face: Face, placed: Message) -> list[Message]:
    """Return "face" with its score, and then the face's name if it has one."""
    named = _results(make, face.name, max(face.similarity, 0.0), placed) if face.name else []
    return _results(make, "face", face.score, placed) + named


def _box(
    make: Maker, header: Message, face: Face, results: list[Message], box: Sequence[float]
) -> Message:
    x, y, width, height = box
    point = make("vision_msgs/msg/Point2D", x=x, y=y)
    centre = make("vision_msgs/msg/Pose2D", position=point, theta=0.0)
    bbox = make("vision_msgs/msg/BoundingBox2D", center=centre, size_x=width, size_y=height)
    return make(
        "vision_msgs/msg/Detection2D", header=header, results=results, bbox=bbox, id=face.id or ""
    )


def boxes_message(make: Maker, header: Message, faces: Sequence[Face]) -> Message:
    """Return each face's box, with its position where that is known."""
    detections = []
    for face in faces:
        results = _face_results(make, face, _placed(make, face))
        detections.append(_box(make, header, face, results, (*face.centre, *face.box[2:])))
    return make(DETECTIONS_2D, header=header, detections=detections)


def landmarks_message(make: Maker, header: Message, faces: Sequence[Face]) -> Message:
    """Return five boxes of no size for each face, named by `class_id`."""
    nowhere = _placed(make, None)
    detections = [
        _box(make, header, face, _results(make, name, face.score, nowhere), (x, y, 0.0, 0.0))
        for face in faces
        for name, (x, y) in zip(LANDMARK_NAMES, face.landmarks.tolist(), strict=True)
    ]
    return make(DETECTIONS_2D, header=header, detections=detections)


def positions_message(make: Maker, header: Message, faces: Sequence[Face]) -> Message:
    """Return the faces that have a position, each in a head-sized box."""
    detections = []
    for face in faces:
        if face.position is not None:
            placed, size = _placed(make, face), xyz(make, "Vector3", HEAD_SIZE)
            detections.append(
                make(
                    "vision_msgs/msg/Detection3D",
                    header=header,
                    results=_face_results(make, face, placed),
                    bbox=make("vision_msgs/msg/BoundingBox3D", center=placed.pose, size=size),
                    id=face.id or "",
                )
            )
    return make(DETECTIONS_3D, header=header, detections=detections)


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

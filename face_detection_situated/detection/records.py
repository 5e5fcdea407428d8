"""Faces as JSON."""

from typing import Any

import numpy as np

from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Pose


def _rounded(values: Any, digits: int) -> Any:
    return None if values is None else np.round(values, digits).tolist()


def face_record(face: Face, frame_name: str = "", pose: Pose | None = None) -> dict[str, Any]:
    """Return a face as plain data. With `frame_name`, add its position in the frame of `pose`."""
    record = {
        "id": face.id,
        "box": _rounded(face.box, 2),
        "score": round(face.score, 3),
        "landmarks": _rounded(face.landmarks, 2),
        "position": _rounded(face.position, 4),
        "covariance": _rounded(face.covariance, 7),
        "unexpected": face.unexpected,
        "head_pose": _rounded(face.head_pose, 1),
        "looking": face.looking,
        "velocity": _rounded(face.velocity, 3),
        "person": face.person,
    }
    if face.name:
        record |= {"name": face.name, "similarity": round(face.similarity, 3)}
    if frame_name:
        placed = None if pose is None else face.moved(pose).position
        record |= {"frame": frame_name, "frame_position": _rounded(placed, 4)}
    return record

"""People as a `Detection3DArray`: all that the tracker and the namer know of each."""

import math
from collections.abc import Sequence

import numpy as np

from face_detection_situated.detection.face import Face, HeadPose
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.detections import (
    NOWHERE,
    pose_numbers,
    read_pose,
    write_head_box,
)
from face_detection_situated.ros.messages.headers import Message, nanoseconds

TRACKS_TOPIC, PEOPLE_TOPIC, ATTENDED_TOPIC = "faces/tracks", "faces/people", "faces/attended"
FACE, NAME, LOOKING, VELOCITY, HEAD_POSE, FACE_ID = RESULTS = range(6)  # of each detection

_NO_VECTOR, _AFTER_VECTOR = NOWHERE[:3], NOWHERE[3:]


def people_message(header: Message, faces: Sequence[Face], seen: Message = None) -> bytes:
    """Return a detection for each face, under its person's id, with the results `RESULTS`.

    Faces from an earlier image keep the header with which they were `seen`.
    """
    out = Writer().header(header).count(len(faces))
    for face in faces:
        placed = pose_numbers(face)
        velocity = _NO_VECTOR if face.velocity is None else face.velocity.tolist()
        out.header(seen or header).count(len(RESULTS))
        out.text("face").numbers("d", face.score, *placed)
        out.text(face.name or "").numbers("d", max(face.similarity, 0.0), *placed)
        out.text("looking").numbers("d", bool(face.looking), *NOWHERE)
        out.text("velocity").numbers("d", 1, *velocity, *_AFTER_VECTOR)
        out.text("head_pose").numbers("d", 1, *(face.head_pose or _NO_VECTOR), *_AFTER_VECTOR)
        out.text(face.id or "").numbers("d", 1, *NOWHERE)
        write_head_box(out, placed).text(face.person or face.id or "")
    return out.done()


def _vector(result: Message) -> tuple[float, float, float] | None:
    point = result.pose.pose.position
    return None if math.isnan(point.x) else (point.x, point.y, point.z)


def people_from_message(message: Message) -> list[Face]:
    """Return the faces that the message's own image shows. They have no box and no landmarks."""
    faces = []
    for detection in message.detections:
        if nanoseconds(detection) != nanoseconds(message):
            continue
        results = detection.results
        face = Face((0, 0, 0, 0), 0, np.empty((0, 2)), id=results[FACE_ID].hypothesis.class_id)
        read_pose(face, results[FACE])
        face.person, face.looking = detection.id, bool(results[LOOKING].hypothesis.score)
        face.name = results[NAME].hypothesis.class_id or None
        face.similarity = results[NAME].hypothesis.score
        if velocity := _vector(results[VELOCITY]):
            face.velocity = np.array(velocity)
        if angles := _vector(results[HEAD_POSE]):
            face.head_pose = HeadPose(*angles)
        faces.append(face)
    return faces

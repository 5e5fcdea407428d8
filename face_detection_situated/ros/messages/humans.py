"""Faces as REP-155 describes them: hri_msgs, the cropped image, and the two TF frames."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, facing_origin
from face_detection_situated.parts.head_pose import head_pose
from face_detection_situated.ros.messages.definitions import LANDMARK_SLOTS, SLOT_COUNT
from face_detection_situated.ros.messages.detections import Maker
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.sensors import transform_message

IDS = "hri_msgs/msg/IdsList"
REGION = "hri_msgs/msg/NormalizedRegionOfInterest2D"
FACIAL_LANDMARKS = "hri_msgs/msg/FacialLandmarks"
POINT = "hri_msgs/msg/NormalizedPointOfInterest2D"

Size = tuple[int, int]  # width, height


def is_topic_segment(text: str | None) -> bool:
    """Return whether ROS takes an id as a part of a topic's name."""
    return bool(text and len(text) <= 64 and re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", text))


def region_message(make: Maker, header: Message, face: Face, size: Size) -> Message:
    """Return the part of a face's box that is in the image, as shares of the image."""
    x, y, width, height = face.box
    corners = np.clip(np.divide([(x, y), (x + width, y + height)], size), 0, 1)
    xmin, ymin, xmax, ymax = corners.ravel().tolist()
    return make(REGION, header=header, xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax, c=face.score)


def facial_landmarks_message(make: Maker, header: Message, face: Face, size: Size) -> Message:
    """Return the five landmarks in their slots. The other slots have no confidence."""
    points = [make(POINT, x=0.0, y=0.0, c=0.0)] * SLOT_COUNT
    shares = np.clip(face.landmarks / size, 0, 1).tolist()
    for slot, (x, y) in zip(LANDMARK_SLOTS.values(), shares, strict=True):
        points[slot] = make(POINT, x=x, y=y, c=face.score)
    return make(FACIAL_LANDMARKS, header=header, landmarks=points, width=size[0], height=size[1])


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


def face_frames(
    make: Maker, header: Message, faces: Sequence[Face], to_fixed: Pose | None, *, optical: bool
) -> list[Message]:
    """Return `face_<id>` and `gaze_<id>` for each face that has a position.

    `optical` says whether the header's frame has z forward. A face without landmarks stands
    upright and looks at the camera.
    """
    from_optical = np.eye(4) if optical else OPTICAL_TO_BODY
    up = from_optical[:3, :3] @ OPTICAL_TO_BODY[2, :3] if to_fixed is None else to_fixed[2, :3]
    frames = []
    for face in faces:
        if face.position is not None:
            seen = head_pose(face.moved(from_optical.T))
            pose = facing_origin(face.position, up) if seen is None else from_optical @ seen
            parent = make("std_msgs/msg/Header", stamp=header.stamp, frame_id=f"face_{face.id}")
            frames += [
                transform_message(make, header, parent.frame_id, pose),
                transform_message(make, parent, f"gaze_{face.id}", OPTICAL_TO_BODY),
            ]
    return frames

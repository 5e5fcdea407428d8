"""Which way a head points, from its five landmarks."""

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Pose

# The landmarks from between the eyes, in metres: out of the face, to the person's left, and up.
# The last two columns are the detector's median on frontal portraits, for eyes 63 mm apart.
HEAD = 0.063 * np.array(
    [(0, -0.5, 0), (0, 0.5, 0), (0.5, 0, -0.57), (0.1, -0.41, -1.04), (0.1, 0.41, -1.04)]
)


def head_rotation(landmarks: Doubles) -> tuple[Doubles, float] | None:
    """Return the head's axes as a camera that looks straight at it sees them, and pixels a metre.

    A head is small beside its range, so its image is a scaled parallel projection. There is no
    answer when the landmarks are missing or lie on a line.
    """
    if landmarks.shape != (5, 2) or not np.isfinite(landmarks).all():
        return None
    projection = np.linalg.lstsq(HEAD - HEAD.mean(axis=0), landmarks, rcond=None)[0].T
    left, scales, right = np.linalg.svd(projection, full_matrices=False)
    if scales[1] <= 0.1 * scales[0] + 1e-6:
        return None
    across, down = left @ right
    return np.array([across, down, np.cross(across, down)]), float(scales.mean())


def head_pose(face: Face) -> Pose | None:
    """Return REP-155's face frame in the optical frame, if the face has a position and landmarks.

    Its origin is between the eyes, x points out of the face, and z to the top of the head.
    """
    if face.position is None or (seen := head_rotation(face.landmarks)) is None:
        return None
    axes, pixels_a_metre = seen
    x, y, z = face.position
    turn = np.array([-y, x, 0]) * np.arctan2(np.hypot(x, y), z) / max(np.hypot(x, y), 1e-12)
    along_ray = cv2.Rodrigues(turn)[0]
    offset = (face.landmarks[:2].mean(axis=0) - face.centre) / pixels_a_metre
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = along_ray @ axes, face.position + along_ray[:, :2] @ offset
    return pose

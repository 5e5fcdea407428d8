"""Which way a head points, from its five landmarks."""

import math

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Pose

# The landmarks from between the eyes, in metres: out of the face, to the person's left, and up.
# The last two columns are the detector's median on frontal portraits, for eyes 63 mm apart.
HEAD = 0.063 * np.array(
    [(0, -0.5, 0), (0, 0.5, 0), (0.5, 0, -0.57), (0.1, -0.41, -1.04), (0.1, 0.41, -1.04)]
)
_FIT = np.linalg.pinv(HEAD - HEAD.mean(axis=0))
MIN_FLATNESS = 0.1  # the smaller scale over the larger; under it the landmarks lie on a line


def head_rotation(landmarks: Doubles) -> tuple[Doubles, float] | None:
    """Return the head's axes as a camera that looks straight at it sees them, and pixels a metre.

    A head is small beside its range, so its image is a scaled parallel projection. There is no
    answer when the landmarks are missing or lie on a line.
    """
    if landmarks.shape != (5, 2):
        return None
    # The projection's two rows, made orthonormal by the inverse square root of their Gram matrix.
    (a, d), (b, e), (c, f) = (_FIT @ landmarks).tolist()
    xx, xy, yy = a * a + b * b + c * c, a * d + b * e + c * f, d * d + e * e + f * f
    product = math.sqrt(max(xx * yy - xy * xy, 0))  # of the two scales
    total = math.sqrt(xx + yy + 2 * product)  # and their sum
    if not product > (MIN_FLATNESS * total**2) / (1 + MIN_FLATNESS) ** 2 + 1e-6:
        return None
    p, q, r = (
        (yy + product) / product / total,
        -xy / product / total,
        (xx + product) / product / total,
    )
    a, b, c, d, e, f = (
        p * a + q * d,
        p * b + q * e,
        p * c + q * f,
        q * a + r * d,
        q * b + r * e,
        q * c + r * f,
    )
    return np.array(
        [(a, b, c), (d, e, f), (b * f - c * e, c * d - a * f, a * e - b * d)]
    ), total / 2


def head_pose(face: Face) -> Pose | None:
    """Return REP-155's face frame in the optical frame, if the face has a position and landmarks.

    Its origin is between the eyes, x points out of the face, and z to the top of the head.
    """
    if (
        face.position is None
        or not face.position.any()
        or (seen := head_rotation(face.landmarks)) is None
    ):
        return None
    axes, pixels_a_metre = seen
    ray = face.position.tolist()
    x, y, z = (part / math.hypot(*ray) for part in ray)
    # The least turn that takes the optical axis to the face's ray.
    k = 1 / max(1 + z, 1e-9)
    turn = np.array([(1 - k * x * x, -k * x * y, x), (-k * x * y, 1 - k * y * y, y), (-x, -y, z)])
    (left, right), centre = face.landmarks[:2].tolist(), face.centre
    eyes = [((left[i] + right[i]) / 2 - centre[i]) / pixels_a_metre for i in range(2)]
    pose = np.zeros((4, 4))
    pose[:3, :3], pose[:3, 3], pose[3, 3] = turn @ axes, face.position + turn[:, :2] @ eyes, 1
    return pose

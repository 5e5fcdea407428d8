"""Which way a head points, from a small network on its tile.

A head's rotation R holds its axes as columns: to the image's right, down and into the head when the
face points at the camera. They are given as a camera that looked straight at the head would see
them, wherever it is in the image. R = Rx(-pitch) Ry(yaw) Rz(roll) in the optical frame.
"""

import math

import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.detection.candidates import HEIGHT, WIDTH, Candidates, landmark_roll
from face_detection_situated.detection.cascade.tile_networks import Packed, upright_outputs
from face_detection_situated.detection.face import HeadPose

ZOOM = 1.2  # the network's tile is so much tighter than the cascade's
AXIS_OUTPUTS, OUTPUT_GAIN = 6, 3.0  # it gives R's first and last columns, times this
MAX_ROLL = 58 / 90  # quarter turns. It has seen no more, so a tile is first stood upright


@inlined
def _quarter_turns(row: Candidates) -> int:
    """Return the clockwise quarter turns by which a head's tile must be turned back."""
    roll = landmark_roll(row) / (math.pi / 2)
    return round(roll) % 4 if abs(roll) > MAX_ROLL else 0


@inlined
def _normalise(vector: Doubles) -> None:
    length = math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2) + 1e-12
    for axis in range(3):
        vector[axis] /= length


@kernel
def head_rotations(image: Bytes, rows: Candidates, network: Packed) -> Doubles:
    """Return the R (n, 3, 3) of each row's head."""
    boxes, turns = rows.copy(), np.empty(len(rows), np.int64)
    for row in range(len(rows)):
        boxes[row, WIDTH], boxes[row, HEIGHT] = rows[row, WIDTH] / ZOOM, rows[row, HEIGHT] / ZOOM
        turns[row] = _quarter_turns(rows[row])
    outputs = np.empty((len(rows), AXIS_OUTPUTS), np.float32)
    upright_outputs(image, boxes, turns, True, network, outputs)
    rotations = np.empty((len(rows), 3, 3))
    for row in range(len(rows)):
        right, down, back = rotations[row, :, 0], rotations[row, :, 1], rotations[row, :, 2]
        for axis in range(3):
            back[axis] = outputs[row, 3 + axis]
        _normalise(back)
        for axis in range(3):  # two cross products make the axes perpendicular
            a, b = (axis + 1) % 3, (axis + 2) % 3
            down[axis] = back[a] * outputs[row, b] - back[b] * outputs[row, a]
        _normalise(down)
        for axis in range(3):
            a, b = (axis + 1) % 3, (axis + 2) % 3
            right[axis] = down[a] * back[b] - down[b] * back[a]
        for _ in range(turns[row]):
            for column in range(3):
                x, y = rotations[row, 0, column], rotations[row, 1, column]
                rotations[row, 0, column], rotations[row, 1, column] = -y, x
    return rotations


@kernel
def angles_of(rotation: Doubles) -> tuple[float, float, float]:
    """Return the yaw, pitch and roll of R, in degrees."""
    return (
        math.degrees(math.asin(min(max(rotation[0, 2], -1.0), 1.0))),
        math.degrees(math.atan2(rotation[1, 2], rotation[2, 2])),
        math.degrees(math.atan2(-rotation[0, 1], rotation[0, 0])),
    )


def rotation_of(pose: HeadPose) -> Doubles:
    """Undo `angles_of`."""
    (cy, cp, cr), (sy, sp, sr) = (map(of, map(math.radians, pose)) for of in (math.cos, math.sin))
    return np.array(
        [
            (cy * cr, -cy * sr, sy),
            (cp * sr - sp * sy * cr, cp * cr + sp * sy * sr, sp * cy),
            (-sp * sr - cp * sy * cr, cp * sy * sr - sp * cr, cp * cy),
        ]
    )


@inlined
def orient(rotation: Doubles, position: Doubles, orientation: Doubles) -> None:
    """Fill in REP-155's axes in the optical frame: out of the face, to its left, and up."""
    length = math.sqrt(position[0] ** 2 + position[1] ** 2 + position[2] ** 2)
    x, y, z = position[0] / length, position[1] / length, position[2] / length
    for axis, column, sign in ((0, 2, -1.0), (1, 0, 1.0), (2, 1, -1.0)):
        # The least turn that takes the optical axis to the face's ray.
        u, v, w = rotation[0, column], rotation[1, column], rotation[2, column]
        along = x * u + y * v
        share = w - along / max(1 + z, 1e-9)
        orientation[0, axis] = sign * (u + x * share)
        orientation[1, axis] = sign * (v + y * share)
        orientation[2, axis] = sign * (z * w - along)


@inlined
def turn_terms(rotation: Doubles, width: float, height: float) -> tuple[float, ...]:
    """Return what tells how much a head's turn has shrunk its box. `BoxFit` weighs them."""
    # In the head's own plane, so that its roll does not count.
    aside, up = rotation[2, 0], rotation[2, 1]
    return 1.0, aside * aside, up, up * up, abs(math.log(np.float64(height) / width))

"""What somebody's hair, face and clothes look like, as a short vector from a small network."""

import math
from collections.abc import Sequence

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.detection.candidates import COLUMNS, HEIGHT, WIDTH, X, Y
from face_detection_situated.detection.cascade import tiles
from face_detection_situated.detection.cascade.tile_networks import (
    Packed,
    TileNetwork,
    upright_outputs,
)
from face_detection_situated.detection.face import Face
from face_detection_situated.detection.upright import roll_of
from face_detection_situated.search.frame import BLANK, Frame

LENGTH = 32
SPAN, BELOW_FACE = 3.75, 0.85  # the tile's side, and how far down its middle is, in face sizes


@kernel
def _describe(image: Bytes, heads: Floats, network: Packed, vectors: Floats) -> None:
    """Fill `vectors` for rows of x, y, size and clockwise quarter turns."""
    rows, turns = np.zeros((len(heads), COLUMNS), np.float32), np.empty(len(heads), np.int64)
    for head in range(len(heads)):
        size, turns[head] = heads[head, 2], heads[head, 3]
        rows[head, X] = heads[head, 0] - BELOW_FACE * size * math.sin(turns[head] * math.pi / 2)
        rows[head, Y] = heads[head, 1] + BELOW_FACE * size * math.cos(turns[head] * math.pi / 2)
        rows[head, WIDTH] = rows[head, HEIGHT] = size * SPAN / tiles.SPAN
    upright_outputs(image, rows, turns, False, network, vectors)
    for vector in vectors:
        squares = 1e-12
        for value in vector:
            squares += value * value
        for index in range(LENGTH):
            vector[index] /= math.sqrt(squares)


class AppearanceNetwork:
    """The network with its buffers. One thread may use it at a time."""

    def __init__(self) -> None:
        self._network = TileNetwork("appearance").packed
        self.describe(BLANK, [])

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()  # a copy of the buffers would not be aligned

    def describe(self, frame: Frame, faces: Sequence[Face]) -> Floats:
        """Return a unit vector for each face. Those of one person have a dot product near 1."""
        heads = [(*face.centre, face.size, round(roll_of(face))) for face in faces]
        vectors = np.empty((len(faces), LENGTH), np.float32)
        _describe(frame.colour, np.array(heads, np.float32).reshape(-1, 4), self._network, vectors)
        return vectors

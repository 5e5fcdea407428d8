"""Following faces between two scans by their pixels, which costs far less than the networks.

Each face's template is aligned with the new image by shift and scale (Lucas and Kanade's method).
A face that no longer matches closely is left to the networks.
"""

import math
from collections.abc import Sequence

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    NONE,
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
    as_faces,
)
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.face import Face, HeadPose
from face_detection_situated.detection.head_pose import rotation_of
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.search.frame import BLANK, Frame
from face_detection_situated.tracking.tracked_face import TrackedFace

SIDE = 16  # samples across a face's box
GREEN = 1
MIN_CORRELATION = 0.9
MIN_CONTRAST = 2.0  # grey levels, as a standard deviation. A flatter patch matches nothing
STEPS, SETTLED = 6, 0.04  # at most; and the step, in samples, that ends them
MAX_GROWTH = 1.15  # either way


@inlined
def _sample(image: Bytes, x: float, y: float, width: float, height: float, patch: Floats) -> None:
    """Fill `patch` from a box's green, with a mean of 0 and a length of 1, or else with zeros."""
    last_row, last_column = image.shape[0] - 1, image.shape[1] - 1
    total = squares = 0.0
    for row in range(SIDE):
        v = min(max(y + ((row + 0.5) / SIDE - 0.5) * height - 0.5, 0.0), last_row)
        top, down = int(v), v - int(v)
        bottom = min(top + 1, last_row)
        for column in range(SIDE):
            u = min(max(x + ((column + 0.5) / SIDE - 0.5) * width - 0.5, 0.0), last_column)
            left, across = int(u), u - int(u)
            right = min(left + 1, last_column)
            upper = (1 - across) * image[top, left, GREEN] + across * image[top, right, GREEN]
            lower = (1 - across) * image[bottom, left, GREEN] + across * image[bottom, right, GREEN]
            patch[row, column] = value = (1 - down) * upper + down * lower
            total, squares = total + value, squares + value * value
    length = math.sqrt(max(squares - total * total / SIDE**2, 0.0))
    gain = 1 / length if length > MIN_CONTRAST * SIDE else 0.0
    for row in range(SIDE):
        for column in range(SIDE):
            patch[row, column] = (patch[row, column] - total / SIDE**2) * gain


@inlined
def _step(template: Floats, patch: Floats) -> tuple[float, float, float, float]:
    """Return the correlation, and the shift in samples and the growth that would raise it most."""
    xx = xy = xs = yy = ys = ss = ex = ey = es = correlation = 0.0
    for row in range(SIDE):
        for column in range(SIDE):
            correlation += template[row, column] * patch[row, column]
    for row in range(1, SIDE - 1):
        for column in range(1, SIDE - 1):
            gx = (template[row, column + 1] - template[row, column - 1]) / 4
            gx += (patch[row, column + 1] - patch[row, column - 1]) / 4
            gy = (template[row + 1, column] - template[row - 1, column]) / 4
            gy += (patch[row + 1, column] - patch[row - 1, column]) / 4
            gs = gx * (column + 0.5 - SIDE / 2) + gy * (row + 0.5 - SIDE / 2)
            error = template[row, column] - patch[row, column]
            xx, xy, xs = xx + gx * gx, xy + gx * gy, xs + gx * gs
            yy, ys, ss = yy + gy * gy, ys + gy * gs, ss + gs * gs
            ex, ey, es = ex + gx * error, ey + gy * error, es + gs * error
    a, b, c = yy * ss - ys * ys, xs * ys - xy * ss, xy * ys - xs * yy  # Cramer's rule
    d, e, f = xx * ss - xs * xs, xy * xs - xx * ys, xx * yy - xy * xy
    determinant = xx * a + xy * b + xs * c + 1e-12
    dx, dy, growth = a * ex + b * ey + c * es, b * ex + d * ey + e * es, c * ex + e * ey + f * es
    return correlation, dx / determinant, dy / determinant, growth / determinant


@kernel
def _cut(image: Bytes, rows: Candidates, templates: Floats) -> None:
    for face in range(len(rows)):
        x, y, width, height = rows[face, X], rows[face, Y], rows[face, WIDTH], rows[face, HEIGHT]
        _sample(image, x, y, width, height, templates[face])


@kernel
def _align(image: Bytes, rows: Candidates, templates: Floats, starts: Floats) -> Candidates:
    """Return the rows where their templates lie now. A score of zero means nowhere near."""
    moved, patch = rows.copy(), np.empty((SIDE, SIDE), np.float32)
    for face in range(len(rows)):
        x, y, scale = 1.0 * starts[face, 0], 1.0 * starts[face, 1], 1.0
        width, height, correlation = rows[face, WIDTH], rows[face, HEIGHT], 0.0
        for step in range(STEPS):
            inside = 0 <= x < image.shape[1] and 0 <= y < image.shape[0]
            if not (inside and 1 / MAX_GROWTH < scale < MAX_GROWTH):
                correlation = 0.0
                break
            _sample(image, x, y, scale * width, scale * height, patch)
            correlation, dx, dy, growth = _step(templates[face], patch)
            if step == STEPS - 1 or max(abs(dx), abs(dy), abs(growth) * SIDE / 2) < SETTLED:
                break
            x, y = x + dx * scale * width / SIDE, y + dy * scale * height / SIDE
            scale *= 1 + growth
        moved[face, SCORE] = 0
        if correlation >= MIN_CORRELATION:
            moved[face, SCORE], moved[face, X], moved[face, Y] = rows[face, SCORE], x, y
            moved[face, WIDTH], moved[face, HEIGHT] = scale * width, scale * height
            for column in range(LANDMARKS, COLUMNS, 2):
                moved[face, column] = x + scale * (rows[face, column] - rows[face, X])
                moved[face, column + 1] = y + scale * (rows[face, column + 1] - rows[face, Y])
    return moved


class Templates:
    """The faces of the last scan, as the networks found them."""

    def __init__(self) -> None:
        self._tracks: Sequence[TrackedFace] = []
        self._rows, self._rotations = NONE, np.empty((0, 3, 3))
        self._head_poses: list[HeadPose] = []
        self._camera: Camera | None = None
        self._patches = np.empty((0, SIDE, SIDE), np.float32)
        _cut(BLANK.colour, NONE, self._patches)  # these load the machine code
        _align(BLANK.colour, NONE, self._patches, np.empty((0, 2), np.float32))

    def cut(self, frame: Frame, tracks: Sequence[TrackedFace]) -> None:
        """Replace the templates by those of these tracks' faces, which are in this frame."""
        self._tracks, self._camera = tracks, frame.camera
        if faces := [track.face for track in tracks]:
            rows = [(f.score, *f.centre, *f.box[2:], *f.landmarks.ravel().tolist()) for f in faces]
            self._rows = np.array(rows, np.float32)
            self._head_poses = [face.head_pose for face in faces if face.head_pose]
            if frame.camera:
                self._rotations = np.array([*map(rotation_of, self._head_poses)])
            self._patches = np.empty((len(faces), SIDE, SIDE), np.float32)
            _cut(frame.colour, self._rows, self._patches)

    def follow(self, frame: Frame, detector: Detector) -> dict[Face, TrackedFace]:
        """Return the faces that still match near their tracks' predictions."""
        if not self._tracks or frame.camera != self._camera:
            return {}
        starts = np.array([track.predictions[-1] for track in self._tracks], np.float32)
        rows = _align(frame.colour, self._rows, self._patches, starts)
        if not any(rows[:, SCORE].tolist()):
            return {}
        if frame.camera:
            faces = detector.place(frame, rows, self._rotations)
        else:  # nothing to work out, and this is most of a frame's cost
            faces = {index: face for index, face in enumerate(as_faces(rows)) if face.score}
            for index, face in faces.items():
                face.head_pose = self._head_poses[index]
        return {face: self._tracks[index] for index, face in faces.items()}

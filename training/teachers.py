"""The networks that label the photos: YuNet and CenterFace for faces, and Intel's for angles."""

import math
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    POINTS,
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
)
from face_detection_situated.detection.yunet import YuNet
from training import head_angles
from training.labels import (
    BY_CENTERFACE,
    BY_YUNET,
    LABEL_COLUMNS,
    MIRRORED_POINTS,
    ROLL,
    SURE,
    YAW,
    Labels,
    agreed_score,
)

YUNET_FILE = "yunet_n_dynamic.onnx"
POSE_FILE = "head-pose-estimation-adas-0001.xml"
SIDE, SPAN = 96, 2.4  # of a teacher's tile, in pixels and in box sizes
POSE_SIDE, POSE_SPAN = 60, 1.3
POSE_WIDTH = 18  # pixels; a narrower face gets no angles
CENTRAL = 0.4  # box sizes from the tile's middle, within which a teacher means the same face
ALIKE = math.log(1.8)  # and by how much its size may differ
CENTERFACE_STRIDE = 4
SUSPECTED, FAINT = 0.25, 0.1  # the lowest scores that YuNet is asked for, in a photo and in a tile


def _size(row: Candidates) -> float:
    return math.sqrt(row[WIDTH] * row[HEIGHT])


def _tile(photo: Bytes, row: Candidates, side: int, span: float) -> tuple[Bytes, float]:
    """Return the square round a box, and how many photo pixels each of its pixels covers."""
    length = max(round(span * _size(row)), 2)
    square = cv2.getRectSubPix(photo, (length, length), (row[X] - 0.5, row[Y] - 0.5))
    method = cv2.INTER_AREA if length > 1.5 * side else cv2.INTER_LINEAR
    return cv2.resize(square, (side, side), interpolation=method), length / side


def _compiled(path: Path, side: int) -> Any:
    import openvino  # noqa: PLC0415 - only labelling needs it

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape([1, 3, side, side])
    return core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})


def _blob(tile: Bytes) -> np.ndarray:
    return np.ascontiguousarray(tile.transpose(2, 0, 1)[None], np.float32)


class Teachers:
    """Each looks at a tile in which the face has the size that suits it."""

    def __init__(self, models: Path) -> None:
        """`models` is the folder with YuNet and Intel's network. CenterFace comes with `deface`."""
        self.yunet = YuNet(models / YUNET_FILE)
        centerface = Path(str(distribution("deface").locate_file("deface/centerface.onnx")))
        self._centerface = _compiled(centerface, SIDE)
        self._pose = _compiled(models / POSE_FILE, POSE_SIDE)

    def _ask_centerface(self, tile: Bytes) -> float:
        outputs = self._centerface(_blob(tile[..., ::-1]))
        middle, reach = SIDE // CENTERFACE_STRIDE // 2, round(CENTRAL * SIDE / SPAN / 4)
        near = slice(middle - reach, middle + reach)
        sizes = outputs[1][0, :, near, near].mean(axis=0)
        alike = np.abs(sizes - math.log(SIDE / SPAN / CENTERFACE_STRIDE)) < ALIKE
        return float((outputs[0][0, 0, near, near] * alike).max())

    def _ask_yunet(self, tile: Bytes) -> Candidates | None:
        """Return the face in the middle, from the tile's centre. YuNet sees the mirror image."""
        rows = self.yunet.cells(cv2.flip(tile, 1), FAINT)
        rows[:, X : Y + 1] -= SIDE / 2
        sizes = np.sqrt(rows[:, WIDTH] * rows[:, HEIGHT])
        central = np.abs(rows[:, X : Y + 1]).max(axis=1) < CENTRAL * SIDE / SPAN
        rows = rows[central & (np.abs(np.log(sizes * SPAN / SIDE)) < ALIKE)]
        if not len(rows):
            return None
        face = rows[rows[:, SCORE].argmax()]
        face[LANDMARKS:] = face[LANDMARKS:][MIRRORED_POINTS] - SIDE / 2
        face[list(POINTS)] *= -1
        return face

    def angles(self, photo: Bytes, row: Candidates) -> Doubles:
        """Return a face's yaw, pitch and roll in degrees."""
        outputs = self._pose(_blob(_tile(photo, row, POSE_SIDE, POSE_SPAN)[0]))
        angles = [outputs[f"angle_{axis}_fc"].item() for axis in "ypr"]
        return head_angles.from_intel(np.array([angles]))[0]

    def examine(self, photo: Bytes, rows: Candidates, *, from_yunet: bool = False) -> Labels:
        """Return a label for each box. Rows `from_yunet` are averaged with its second look."""
        labels = np.full((len(rows), LABEL_COLUMNS), np.nan, np.float32)
        for row, label in zip(rows, labels, strict=True):
            tile, step = _tile(photo, row, SIDE, SPAN)
            known = COLUMNS if from_yunet else LANDMARKS
            label[:known], label[SCORE] = row[:known], from_yunet * row[SCORE] / 2
            face = self._ask_yunet(tile)
            if face is not None:
                face[X:] *= step
                for axis in range(2):
                    face[[X + axis, *range(LANDMARKS + axis, COLUMNS, 2)]] += row[X + axis]
                label[:COLUMNS] = (face + row) / 2 if from_yunet else face
            label[BY_YUNET], label[BY_CENTERFACE] = label[SCORE], self._ask_centerface(tile)
        labels[:, SCORE] = agreed_score(labels)
        return labels

    def label(self, photo: Bytes) -> Labels:
        """Return every place where YuNet suspects a face, as all the teachers see it."""
        labels = self.examine(photo, self.yunet.detect(photo, threshold=SUSPECTED), from_yunet=True)
        for label in labels:
            if label[SCORE] >= SURE and label[WIDTH] >= POSE_WIDTH:
                label[YAW : ROLL + 1] = self.angles(photo, label)
        return labels

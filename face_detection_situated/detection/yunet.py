"""YuNet (Wu, Peng and Yu, 2023) on ONNX Runtime, over whole images or a batch of tiles."""

import math
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.inference import onnx_session
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    OVERLAP,
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
    non_maximum_suppression,
)

STRIDES = (8, 16, 32)
USUAL_THRESHOLD = 0.6
MAX_FILE_BYTES = 16 << 20
OUTPUTS = [f"{name}_{stride}" for stride in STRIDES for name in ("cls", "obj", "bbox", "kps")]


@kernel
def _decode(
    classes: Floats,
    objects: Floats,
    boxes: Floats,
    points: Floats,
    stride: int,
    columns: int,
    threshold: float,
    rows: Candidates,
    count: int,
) -> int:
    """Append the cells of one stride that reach `threshold` to `rows`; return the new count."""
    for cell in range(classes.shape[1]):
        product = classes[0, cell, 0] * objects[0, cell, 0]
        if product >= threshold * threshold:
            rows[count, SCORE] = math.sqrt(product)
            for axis in range(2):
                corner = cell // columns if axis else cell % columns
                rows[count, X + axis] = (corner + boxes[0, cell, axis]) * stride
                rows[count, WIDTH + axis] = math.exp(boxes[0, cell, 2 + axis]) * stride
                for point in range(axis, 10, 2):
                    rows[count, LANDMARKS + point] = (corner + points[0, cell, point]) * stride
            count += 1
    return count


@kernel
def best_in_tiles(rows: Candidates, side: int, results: Candidates) -> None:
    """Keep the best row at the middle of each tile of a mosaic two across, in the tile's units."""
    for row in range(len(rows)):
        across, down = math.floor(rows[row, X] / side), math.floor(rows[row, Y] / side)
        tile = 2 * down + across
        x, y = rows[row, X] / side - across - 0.5, rows[row, Y] / side - down - 0.5
        central = 0 <= across < 2 and 0 <= tile < len(results) and max(abs(x), abs(y)) < 0.2
        if central and rows[row, SCORE] > results[tile, SCORE]:
            results[tile, SCORE], results[tile, X], results[tile, Y] = rows[row, SCORE], x, y
            for column in range(WIDTH, HEIGHT + 1):
                results[tile, column] = rows[row, column] / side
            for column in range(LANDMARKS, COLUMNS, 2):
                results[tile, column] = rows[row, column] / side - across - 0.5
                results[tile, column + 1] = rows[row, column + 1] / side - down - 0.5


class YuNet:
    """One YuNet file with a free input size, run on one thread that never spins."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"the model file {path} does not exist")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is too large to be a YuNet file, which is under 1 MB")
        try:
            self._session = onnx_session(path.read_bytes())
            for shape in ((32, 64, 3), (96, 32, 3)):
                self.cells(np.zeros(shape, np.uint8), USUAL_THRESHOLD)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(
                f"{path} is not a YuNet ONNX file with a free input size; "
                "`fds models fetch` downloads one"
            ) from error

    def infer(self, image: Bytes, shape: tuple[int, int]) -> list[Floats]:
        """Return the `OUTPUTS` for a BGR image that is padded to `shape`."""
        blob = np.zeros((1, 3, *shape), np.float32)
        for channel, plane in enumerate(cv2.split(image)):
            blob[0, channel, : image.shape[0], : image.shape[1]] = plane
        return list(self._session.run(OUTPUTS, {"input": blob}))

    def cells(self, image: Bytes, threshold: float) -> Candidates:
        """Return every cell that reaches `threshold` in a BGR image, unmerged."""
        height, width = (length + -length % STRIDES[-1] for length in image.shape[:2])
        outputs = self.infer(image, (height, width))
        rows = np.empty((3 * height * width // 128, COLUMNS), np.float32)
        count = 0
        for index, stride in enumerate(STRIDES):
            classes, objects, boxes, points = outputs[4 * index : 4 * index + 4]
            columns = width // stride
            count = _decode(
                classes, objects, boxes, points, stride, columns, threshold, rows, count
            )
        return rows[:count]

    def detect(
        self, image: Bytes, scale: float = 1.0, threshold: float = USUAL_THRESHOLD
    ) -> Candidates:
        """Return the faces in a whole image that is first scaled by `scale`."""
        small = image if scale == 1 else cv2.resize(image, None, fx=scale, fy=scale)
        if small.ndim == 2:
            small = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)
        faces = non_maximum_suppression(
            self.cells(np.asarray(small, np.uint8), threshold), threshold, OVERLAP
        )
        faces[:, SCORE + 1 :] /= scale
        return faces

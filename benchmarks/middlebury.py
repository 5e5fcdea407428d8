"""The Middlebury sequences as a robot's captures, and OpenCV's two-view matcher as the peer."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from face_detection_situated import Camera
from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.geometry.poses import Pose, from_angles

FOCAL, STEP = 480.0, 0.025


@dataclass(frozen=True)
class Sequence:
    """Views at equal steps. Disparities are pixels between the reference and its partner."""

    name: str
    images: list[Bytes]
    reference: int
    steps: int  # to the partner
    truth: Floats  # NaN where unknown

    @property
    def camera(self) -> Camera:
        """The camera that the views are taken to come from."""
        height, width = self.truth.shape
        return Camera(width, height, FOCAL, FOCAL, (width - 1) / 2, (height - 1) / 2)

    @property
    def poses(self) -> list[Pose]:
        """The views' exact poses."""
        return [from_angles((STEP * index, 0, 0)) for index in range(len(self.images))]

    @property
    def range(self) -> int:
        """The disparities that both methods search."""
        return 16 * math.ceil((np.nanmax(self.truth) + 1) / 16)

    def convert(self, values: Floats | float) -> Floats:
        """Turn depth into disparity, or disparity into depth."""
        return np.asarray(FOCAL * STEP * self.steps / values)

    def wrong(self, disparity: Floats) -> float:
        """Return the share of pixels that are unknown or more than 1 px out."""
        return float(1 - (np.abs(disparity - self.truth) <= 1)[np.isfinite(self.truth)].mean())

    def peer(self) -> Floats:
        """Return SGBM's disparities with its usual settings, NaN in its holes."""
        matcher = cv2.StereoSGBM.create(
            0, self.range, 5, 600, 2400, 1, 0, 10, 100, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY
        )
        found = matcher.compute(
            self.images[self.reference], self.images[self.reference + self.steps]
        )
        return np.where(found < 0, np.nan, found / 16).astype(np.float32)


def filled(disparity: Floats) -> Floats:
    """Fill each hole with the farther of its two neighbours along the row."""
    sides = []
    for way in (1, -1):
        row = disparity[:, ::way]
        last = np.maximum.accumulate(np.isfinite(row) * np.arange(row.shape[1]), axis=1)
        sides.append(np.take_along_axis(row, last, axis=1)[:, ::way])
    return np.asarray(np.fmin(*sides))


def sequences() -> Iterator[Sequence]:
    """Yield the six scenes, each with its first view that has truth as the reference."""
    folder = DATA / "middlebury"
    for record in json.loads((folder / "annotations.json").read_text()):
        view, name = next(iter(record["disparity"].items()))
        truth = cv2.imread(str(folder / name), cv2.IMREAD_GRAYSCALE) / record["disparity_scale"]
        truth = np.where(truth > 0, truth, np.nan).astype(np.float32)
        images = [cv2.imread(str(folder / name)) for name in record["views"]]
        yield Sequence(record["scene"], images, int(view), record["disparity_steps"], truth)

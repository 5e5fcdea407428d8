"""Telling from the images that the camera has come to rest."""

from typing import Any

import cv2
import numpy as np

from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.search.frame import Frame

CALM = 0.2  # seconds without motion
WIDTH = 320  # pixels, at which images are compared
MAX_SHIFT = 0.15  # pixels
STILL_SHARE = 0.3  # of the corners, which must have shifted less than that
CORNERS, CORNER_QUALITY, CORNER_SPACING = 60, 0.05, 20
MIN_CONTRAST = 3  # grey levels; the corners of a blanker image are noise
MAX_STILLS = 30


class Stillness:
    """The frames since the image last moved. Things that move within it do not count.

    Attributes:
        stills: Those frames, oldest first.
    """

    def __init__(self) -> None:
        self.stills: list[Frame] = []
        self._anchor: Any = None
        self._corners: Any = None

    def add(self, frame: Frame, count: int) -> bool:
        """Return whether, with this one, at least `count` frames over `CALM` seconds were still."""
        scale = min(1, WIDTH / frame.image.shape[1])
        small = cv2.resize(to_grey(frame.image), None, None, scale, scale, cv2.INTER_AREA)
        if self._anchor is None or small.shape != self._anchor.shape or self._moved(small):
            self.stills, self._anchor = [], small
            corners = cv2.goodFeaturesToTrack(small, CORNERS, CORNER_QUALITY, CORNER_SPACING)
            self._corners = corners if cv2.meanStdDev(small)[1][0, 0] > MIN_CONTRAST else None
        self.stills[min(len(self.stills), MAX_STILLS - 1) :] = [frame]
        return (
            len(self.stills) >= count and (frame.stamp or 0) - (self.stills[0].stamp or 0) >= CALM
        )

    def _moved(self, small: Any) -> bool:
        if self._corners is None:
            return False
        corners = self._corners
        found, _, _ = cv2.calcOpticalFlowPyrLK(self._anchor, small, corners, corners.copy())
        return bool(np.quantile(np.linalg.norm(found - corners, axis=-1), STILL_SHARE) > MAX_SHIFT)

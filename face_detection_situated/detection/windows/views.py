"""What a window shows of a face from the front and from the side."""

from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Doubles, Indices

SIDE = 20  # a window's pixels each way


@dataclass(frozen=True, eq=False)
class FaceView:
    """The pixels of a window that count, and where a face's landmarks lie in it.

    Attributes:
        rows: Of each pixel that the mask keeps, in the order of a pattern's values.
        columns: Of the same pixels.
        landmarks: 5 x 2, from the window's outer corner.
    """

    rows: Indices
    columns: Indices
    landmarks: Doubles

    def mirrored(self) -> "FaceView":
        """Return the view in which the same classifier finds the face's mirror image."""
        landmarks = self.landmarks[[1, 0, 2, 4, 3]] * np.array([-1.0, 1.0]) + (SIDE, 0)
        return FaceView(self.rows, SIDE - 1 - self.columns, landmarks)


def _view(left: list[int], right: list[int], landmarks: list[tuple[float, float]]) -> FaceView:
    """`left` and `right` are the pixels that the mask hides at each end of each row."""
    columns = np.arange(SIDE)
    rows, kept = np.nonzero((columns >= np.c_[left]) & (columns < SIDE - np.c_[right]))
    return FaceView(rows, kept, np.array(landmarks))


_OVAL = [4, 2, 2, *[1] * 12, 2, 3, 4, 5, 6]
FRONT = _view(_OVAL, _OVAL, [(5.4, 5.6), (14.6, 5.6), (10, 11.1), (6.2, 15.2), (13.8, 15.2)])
# A face that points to the image's right, without the background beyond its far cheek.
PROFILE = _view(
    [7, 6, 5, *[4] * 13, 5, 6, 7, 8],
    [5, 4, 4, *[3] * 14, 4, 5, 6],
    [(8.9, 5.6), (14.7, 5.6), (13.9, 10.9), (9.3, 15.2), (13.9, 15.2)],
)
VIEWS = {"front": FRONT, "side": PROFILE}

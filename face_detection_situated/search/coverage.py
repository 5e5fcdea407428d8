"""How much of an image a search space leaves."""

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.search.constraints import EXPECTED
from face_detection_situated.search.space import SearchSpace

STEP = 2**0.5  # between sizes


def coverage(space: SearchSpace, width: int, height: int, columns: int = 80) -> Doubles:
    """Return, on a coarse grid, the share of windows at each place that may hold a face.

    Small faces count for more, as an exhaustive search spends most of its windows on them.
    """
    scale = min(1, columns / max(width, height))
    rows, columns = max(1, round(height * scale)), max(1, round(width * scale))
    boxes = np.empty((rows, columns, 3), np.float32)
    boxes[..., 0] = (np.arange(columns) + 0.5) * width / columns
    boxes[..., 1] = (np.arange(rows)[:, None] + 0.5) * height / rows
    sizes = space.narrowest * STEP ** (np.arange(10) + 0.5)
    allowed = np.zeros((rows, columns))
    for size in sizes:
        boxes[..., 2] = size
        windows = space.windows(boxes.reshape(-1, 3), STEP**0.5)
        allowed += (space.judge(windows, EXPECTED) > 0).reshape(rows, columns) / size**2
    return np.asarray(allowed / (sizes**-2).sum())

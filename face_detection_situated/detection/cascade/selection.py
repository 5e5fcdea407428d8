"""Choosing the windows that the proposal network sees, and the proposals that go on."""

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats, Indices
from face_detection_situated.base.compiled import kernel
from face_detection_situated.detection.candidates import HEIGHT, SCORE, WIDTH, Candidates, X, Y
from face_detection_situated.search.constraints import (
    EXPECTED,
    NEVER,
    Packed,
    Verdicts,
    describe_windows,
    judge,
)

ALL_PENDING = np.ones((0, 0), np.uint8)
PROPOSAL_SLACK = 1.2  # how wrong the width of a proposal may be


@kernel
def choose_windows(
    windows: Floats,
    cells: Indices,
    demands: Verdicts,
    pending: Bytes,
    constrains: bool,
    situation: Packed,
) -> Indices:
    """Return the indices of the windows that meet their demands, and take them off `pending`.

    A window that only the scan asks for must be pending. One that a constraint excludes stays so.
    """
    waiting, gated = pending.reshape(-1), pending.size > 0
    asked, count = np.empty(len(demands), np.int64), 0
    for index in range(len(demands)):
        if demands[index] != NEVER:
            asked[np.uint64(count)] = index
            count += not gated or demands[index] != EXPECTED or waiting[np.uint64(cells[index])] > 0
    if constrains:
        own_windows, own_demands = windows, demands
        if count < len(demands):
            own_windows = np.empty((len(windows), count), np.float32)
            own_demands = np.empty(count, np.uint8)
            for index in range(count):
                own_demands[index] = demands[np.uint64(asked[index])]
            for row in range(len(windows)):
                for index in range(count):
                    own_windows[row, index] = windows[row, np.uint64(asked[index])]
        verdicts, count = judge(own_windows, own_demands, situation), 0
        for index in range(len(verdicts)):
            asked[np.uint64(count)] = asked[index]
            count += verdicts[index] > 0
    for index in range(count if gated else 0):
        waiting[np.uint64(cells[np.uint64(asked[index])])] = 0
    return asked[:count]


@kernel
def veto(
    rows: Candidates, sources: Indices, demands: Verdicts, most: int, situation: Packed
) -> None:
    """Zero the score of each proposal whose own box falls short of its window's demand.

    `sources` are the proposals' windows. No more than the verdict `most` is demanded.
    """
    boxes, own = np.empty((len(rows), 3), np.float32), np.empty(len(rows), np.uint8)
    for row in range(len(rows)):
        boxes[row, 0], boxes[row, 1] = rows[row, X], rows[row, Y]
        boxes[row, 2] = min(rows[row, WIDTH], rows[row, HEIGHT])
        own[row] = min(demands[sources[row]], most)
    verdicts = judge(describe_windows(boxes, PROPOSAL_SLACK, situation), own, situation)
    for row in range(len(rows)):
        rows[row, SCORE] *= verdicts[row] > 0

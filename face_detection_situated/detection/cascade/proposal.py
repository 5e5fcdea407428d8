"""The proposal network, which proposes faces in the cells that the search space leaves."""

import math

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats, Indices
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.simd.floats import aligned
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
)
from face_detection_situated.detection.cascade.convolution import (
    BAND,
    LAG,
    OUTPUTS,
    run_cells,
    scratch_size,
)
from face_detection_situated.detection.cascade.network import (
    FITTED,
    Network,
    read_weights,
    rolled_weights,
)
from face_detection_situated.detection.cascade.pyramid import CELL, NARROWEST, WIDTH_SLACK, Pyramid
from face_detection_situated.search.constraints import WINDOW_WIDTH, WINDOW_X, WINDOW_Y

# The network gives a size as 4 log(size / SIZE_UNIT), in level pixels.
SIZE_UNIT = 9.0
GATE_THRESHOLD = float(FITTED["gate_threshold"])


@kernel
def _mark_needs(cells: Indices, chosen: Indices, needs: Bytes) -> None:
    """Mark chosen cells with 4, and with 3, 2 and 1 those that each earlier layer must supply."""
    flat = needs.reshape(-1)
    spread = np.zeros((2, len(flat) + 2 * needs.shape[1] + 2), np.uint8)
    columns, pad = needs.shape[1], 2 * needs.shape[1] + 2
    now, wide = spread[0], spread[1]
    for window in chosen:
        now[np.uint64(pad + cells[np.uint64(window)])] = 1
    for at in range(len(flat)):
        flat[at] = now[np.uint64(pad + at)]
    for _ in range(3):
        for at in range(pad, len(now)):
            wide[np.uint64(at)] = (
                now[np.uint64(at)] | now[np.uint64(at - 1)] | now[np.uint64(at - 2)]
            )
        for at in range(pad, len(now)):
            above = wide[np.uint64(at - columns)] | wide[np.uint64(at - 2 * columns)]
            now[np.uint64(at)] = wide[np.uint64(at)] | above
        for at in range(len(flat)):
            flat[at] += now[np.uint64(pad + at)]


@kernel
def _proposals(
    outputs: Floats,
    passed: Indices,
    chosen: Indices,
    cells: Indices,
    windows: Floats,
    threshold: float,
) -> tuple[Candidates, Indices]:
    """Return the boxes of the cells past the gate that reach `threshold`, and each one's window."""
    sources = np.empty(len(passed), np.int64)
    rows = np.zeros((len(passed), COLUMNS), np.float32)
    count = choice = 0
    for index in range(len(passed)):
        score = 1 / (1 + math.exp(-outputs[index, SCORE]))
        if score >= threshold:
            while cells[chosen[choice]] < passed[index]:
                choice += 1
            window = chosen[choice]
            pixel = windows[WINDOW_WIDTH, window] / (NARROWEST * WIDTH_SLACK)
            rows[count, SCORE] = score
            rows[count, X] = windows[WINDOW_X, window] + outputs[index, X] * CELL * pixel
            rows[count, Y] = windows[WINDOW_Y, window] + outputs[index, Y] * CELL * pixel
            for column in range(WIDTH, HEIGHT + 1):
                rows[count, column] = SIZE_UNIT * pixel * math.exp(outputs[index, column] / 4)
            sources[count] = window
            count += 1
    return rows[:count], sources[:count]


class ProposalNetwork:
    """The proposal network's weights and buffers. One thread may use it at a time."""

    def __init__(self, turns: int = 0) -> None:
        """It finds heads that are rolled clockwise by so many quarter `turns`."""
        arrays = rolled_weights(read_weights("scanner"), turns)
        self._network = Network.pack(arrays)
        self._gate, self._gate_bias = arrays["gate"], float(arrays["gate_bias"][0])
        self._channels = int(self._network.layers[0, OUTPUTS])
        self._scratch = aligned(scratch_size(self._network.layers))
        self._features, self._places = aligned(0), np.empty((2, 0), np.int64)

    def propose(
        self, pyramid: Pyramid, chosen: Indices, threshold: float
    ) -> tuple[Candidates, Indices]:
        """Return a box for each chosen window whose score reaches `threshold`, and its index."""
        needs = np.empty(pyramid.grid, np.uint8)
        held = (BAND + LAG) * needs.shape[1]
        if self._places.shape[1] < held:
            self._features = aligned(held * self._channels)
            self._places = np.empty((2, held), np.int64)
        passed = np.empty(len(chosen), np.int64)
        outputs = np.empty((len(passed), HEIGHT + 1), np.float32)
        _mark_needs(pyramid.cells, chosen, needs)
        count = run_cells(
            self._network.layers,
            self._network.weights,
            self._gate,
            GATE_THRESHOLD - self._gate_bias,
            pyramid.pixels,
            needs,
            self._features,
            self._places,
            self._scratch,
            passed,
            outputs,
        )
        return _proposals(
            outputs, passed[:count], chosen, pyramid.cells, pyramid.windows, threshold
        )

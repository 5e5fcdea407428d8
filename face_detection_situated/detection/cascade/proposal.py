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
from face_detection_situated.detection.cascade.network import Network, read_weights
from face_detection_situated.detection.cascade.pyramid import CELL, NARROWEST, WIDTH_SLACK, Pyramid
from face_detection_situated.search.constraints import WINDOW_WIDTH, WINDOW_X, WINDOW_Y, Verdicts

# The network gives a size as 4 log(size / SIZE_UNIT), in level pixels.
SIZE_UNIT = 9.0
GATE_THRESHOLD = float(read_weights("thresholds")["gate_threshold"])


@kernel
def _mark_needs(cells: Indices, verdicts: Verdicts, needs: Bytes) -> None:
    """Mark allowed cells with 4, and with 3, 2 and 1 those that each earlier layer must supply."""
    flat = needs.reshape(-1)
    spread = np.zeros((2, len(flat) + 2 * needs.shape[1] + 2), np.uint8)
    columns, pad = needs.shape[1], 2 * needs.shape[1] + 2
    now, wide = spread[0], spread[1]
    for index in range(len(cells)):
        now[np.uint64(pad + cells[index])] = verdicts[index] > 0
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
    outputs: Floats, passed: Indices, cells: Indices, windows: Floats, threshold: float
) -> tuple[Candidates, Indices]:
    """Return the boxes of the cells past the gate that reach `threshold`, and each one's window."""
    sources = np.empty(len(passed), np.int64)
    rows = np.zeros((len(passed), COLUMNS), np.float32)
    count = window = 0
    for index in range(len(passed)):
        score = 1 / (1 + math.exp(-outputs[index, SCORE]))
        if score >= threshold:
            while cells[np.uint64(window)] < passed[index]:
                window += 1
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

    def __init__(self) -> None:
        arrays = read_weights("scanner")
        self._network = Network.pack(arrays)
        self._gate, self._gate_bias = arrays["gate"], float(arrays["gate_bias"][0])
        self._channels = int(self._network.layers[0, OUTPUTS])
        self._scratch = aligned(scratch_size(self._network.layers))
        self._features, self._places = aligned(0), np.empty((2, 0), np.int64)

    def propose(
        self, pyramid: Pyramid, verdicts: Verdicts, threshold: float
    ) -> tuple[Candidates, Indices]:
        """Return a box for each allowed cell whose score reaches `threshold`, and its window."""
        needs = np.empty((pyramid.atlas.shape[0] // CELL, pyramid.atlas.shape[1] // CELL), np.uint8)
        held = (BAND + LAG) * needs.shape[1]
        if self._places.shape[1] < held:
            self._features = aligned(held * self._channels)
            self._places = np.empty((2, held), np.int64)
        passed = np.empty(len(pyramid.cells), np.int64)
        outputs = np.empty((len(passed), HEIGHT + 1), np.float32)
        _mark_needs(pyramid.cells, verdicts, needs)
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
        return _proposals(outputs, passed[:count], pyramid.cells, pyramid.windows, threshold)

"""A shipped network's weights, laid out for the convolution kernels."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats, Indices
from face_detection_situated.base.simd.floats import LANES, ONE, aligned, paired
from face_detection_situated.detection.candidates import HEIGHT, POINTS, WIDTH

WEIGHTS = Path(__file__).parents[1] / "weights"
MAX_GAIN = 2**13  # on weights before rounding; a sum then overflows only for outputs above 1000


def read_weights(name: str) -> dict[str, Floats]:
    """Return the arrays of one shipped weight file."""
    with np.load(WEIGHTS / f"{name}.npz") as arrays:
        return {key: arrays[key].astype(np.float32) for key in arrays.files}


# Every stage's evidence weights and threshold, as `python -m training.thresholds` wrote them.
FITTED = read_weights("thresholds")


def rolled_rows(rows: Floats, turns: int) -> Floats:
    """Return outputs in the order of `Candidates`, turned clockwise by quarters about (0, 0)."""
    rows = rows.copy()
    for _ in range(turns % 4):
        rows[..., [WIDTH, HEIGHT]] = rows[..., [HEIGHT, WIDTH]]
        for x in POINTS:
            rows[..., [x, x + 1]] = rows[..., [x + 1, x]] * (-1, 1)
    return rows


def rolled_weights(arrays: Mapping[str, Floats], turns: int) -> dict[str, Floats]:
    """Return a network for heads that are rolled clockwise by so many quarter turns.

    Turning every filter does what turning the image would, and costs nothing for each frame.
    """
    rolled = dict(arrays)
    for key, array in arrays.items():
        if key.startswith(("matrix", "depthwise")):
            rolled[key] = np.ascontiguousarray(np.rot90(array, -turns))
    for key in ("matrix", "bias"):
        head = f"{key}{len(arrays['strides']) - 1}"
        rolled[head] = rolled_rows(rolled[head], turns)
    return rolled


@dataclass(frozen=True)
class Network:
    """A table with one row a layer, and the flat weights that it points into."""

    layers: Indices
    weights: Floats

    @classmethod
    def pack(cls, arrays: Mapping[str, Floats]) -> "Network":
        """Lay out a weight file's arrays.

        Layer i has `strides[i]`, `matrix{i}` (size, size, inputs, outputs) and `bias{i}`. A
        separable layer has a 1 x 1 matrix behind `depthwise{i}` (3, 3, inputs). All but the last
        layer end in a ReLU.
        """
        blocks: list[NDArray[np.int32]] = []

        def place(block: NDArray[Any]) -> int:
            columns = block.view(np.int32).reshape(-1, block.shape[-1] // LANES, LANES)
            blocks.append(columns.transpose(1, 0, 2).ravel())
            return sum(map(len, blocks[:-1]))

        rows = []
        for index, stride in enumerate(arrays["strides"]):
            matrix, depthwise = arrays[f"matrix{index}"], arrays.get(f"depthwise{index}")
            size, _, inputs, outputs = matrix.shape
            if depthwise is not None:  # even out the channels, to round them equally finely
                norms = np.sqrt((depthwise**2).sum(axis=(0, 1))) + np.float32(1e-6)
                size, depthwise, matrix = 3, depthwise / norms, matrix * norms[:, None]
            gain = min(MAX_GAIN, 32_000 / float(np.abs(matrix).max()))
            pairs = paired(np.rint(matrix * gain).astype(np.int16).reshape(-1, outputs))
            bias = np.rint(arrays[f"bias{index}"] * gain * ONE).astype(np.int32)
            last = index + 1 == len(arrays["strides"])
            offsets = [
                -1 if depthwise is None else place(depthwise),
                place(pairs),
                place(bias),
                place(np.full(LANES, 1 / gain / (ONE if last else 1), np.float32)),
                place(np.full(LANES, -np.inf if last else 0, np.float32)),
            ]
            rows.append([size, stride, inputs, outputs, *offsets])
        weights = aligned(sum(map(len, blocks)))
        np.concatenate(blocks, out=weights.view(np.int32))
        return cls(np.array(rows, np.int64), weights)

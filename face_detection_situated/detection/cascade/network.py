"""A shipped network's weights, laid out for the convolution kernels."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats, Indices
from face_detection_situated.base.simd.floats import LANES, ONE, aligned, paired

WEIGHTS = Path(__file__).parents[1] / "weights"
MAX_GAIN = 2**13  # on weights before rounding; a sum then overflows only for outputs above 1000


def read_weights(name: str) -> dict[str, Floats]:
    """Return the arrays of one shipped weight file."""
    with np.load(WEIGHTS / f"{name}.npz") as arrays:
        return {key: arrays[key].astype(np.float32) for key in arrays.files}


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

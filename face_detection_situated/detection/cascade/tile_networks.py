"""Networks that look at one tile for each candidate, and give a better score and box."""

from pathlib import Path
from typing import Protocol

import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.simd.floats import BYTE_LANES, aligned
from face_detection_situated.detection.candidates import COLUMNS, Candidates
from face_detection_situated.detection.cascade import tiles
from face_detection_situated.detection.cascade.convolution import (
    OUTPUTS,
    SIZE,
    STRIDE,
    TILE_BATCH,
    run_tiles,
    scratch_size,
)
from face_detection_situated.detection.cascade.network import Network, read_weights
from face_detection_situated.detection.cascade.pyramid import Pyramid
from face_detection_situated.detection.yunet import YuNet, best_in_tiles


class TileStage(Protocol):
    """A refinement or an output network."""

    def verify(self, image: Bytes, pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row."""


class TileNetwork:
    """A shipped tile network with its buffers. One thread may use it at a time."""

    def __init__(self, name: str, *, mirrored: bool = False) -> None:
        """A `mirrored` network looks at each tile's mirror image: a second, different opinion."""
        self._mirrored = mirrored
        self._network = Network.pack(read_weights(name))
        self.side, cells, floats = 1, 0, 0
        for layer in self._network.layers[::-1].tolist():
            cells = TILE_BATCH * self.side**2
            floats = max(floats, cells * layer[OUTPUTS])
            self.side = (self.side - 1) * layer[STRIDE] + layer[SIZE]
        self._features = aligned(2 * floats).reshape(2, -1)
        self._places = np.empty((2, cells), np.int64)
        self._scratch = aligned(scratch_size(self._network.layers))

    def verify(self, image: Bytes, pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row."""
        pixels = np.empty(len(rows) * self.side**2 * 3 + BYTE_LANES, np.uint8)
        patches = pixels[:-BYTE_LANES].reshape(len(rows), self.side, self.side, 3)
        tiles.cut_tiles(image, pyramid.atlas, pyramid.levels, rows, self._mirrored, patches)
        tiles.level_contrast(patches)
        results = self.run(pixels, len(rows))
        tiles.activate(results, self._mirrored)
        tiles.place_results(results, rows)
        return results

    def run(self, pixels: Bytes, count: int) -> Candidates:
        """Return the raw outputs for `count` flat tiles, followed by `BYTE_LANES` spare bytes."""
        results = np.empty((count, COLUMNS), np.float32)
        run_tiles(
            self._network.layers,
            self._network.weights,
            pixels,
            self.side,
            self._features,
            self._places,
            self._scratch,
            results,
        )
        return results


class YuNetTiles:
    """YuNet on a mosaic of tiles, two across, which costs less than a batch of them."""

    SIDE = 48

    def __init__(self, path: Path) -> None:
        self._yunet = YuNet(path)

    def verify(self, image: Bytes, pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row."""
        side = self.SIDE
        patches = np.zeros((len(rows) + len(rows) % 2, side, side, 3), np.uint8)
        tiles.cut_tiles(image, pyramid.atlas, pyramid.levels, rows, False, patches)
        mosaic = patches.reshape(-1, 2, side, side * 3).swapaxes(1, 2).reshape(-1, 2 * side, 3)
        results = np.zeros_like(rows)
        best_in_tiles(self._yunet.cells(mosaic, 0.1), side, results)
        tiles.place_results(results, rows)
        return results

"""Networks that look at one tile for each candidate, and give a better score and box."""

import copy
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from face_detection_situated.base.arrays import Bytes, Indices
from face_detection_situated.base.compiled import kernel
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
from face_detection_situated.detection.cascade.network import (
    Network,
    read_weights,
    rolled_rows,
    rolled_weights,
)
from face_detection_situated.detection.cascade.pyramid import Pyramid
from face_detection_situated.detection.yunet import YuNet, best_in_tiles


class TileStage(Protocol):
    """A refinement or an output network."""

    def verify(self, image: Bytes, pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row."""

    def rolled(self, turns: int) -> "TileStage":
        """Return this network for heads that are rolled clockwise by so many quarter turns."""


@kernel
def _verify(
    image: Bytes,
    atlas: Bytes,
    levels: Indices,
    rows: Candidates,
    mirrored: bool,
    network: tuple[Any, ...],
    results: Candidates,
) -> None:
    layers, weights, side, features, places, scratch = network
    size = len(rows) * side * side * 3
    pixels = np.empty(size + BYTE_LANES, np.uint8)
    patches = pixels[:size].reshape(len(rows), side, side, 3)
    tiles.cut_tiles(image, atlas, levels, rows, mirrored, patches)
    tiles.level_contrast(patches)
    run_tiles(layers, weights, pixels, side, features, places, scratch, results)
    tiles.activate(results, mirrored)
    tiles.place_results(results, rows)


class TileNetwork:
    """A shipped tile network with its buffers. One thread may use it at a time."""

    def __init__(self, name: str, *, mirrored: bool = False) -> None:
        """A `mirrored` network looks at each tile's mirror image: a second, different opinion."""
        self._name, self._mirrored = name, mirrored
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
        results, own = np.empty((len(rows), COLUMNS), np.float32), self._network
        network = own.layers, own.weights, self.side, self._features, self._places, self._scratch
        _verify(image, pyramid.atlas, pyramid.drawn, rows, self._mirrored, network, results)
        return results

    def rolled(self, turns: int) -> "TileNetwork":
        """Return this network for heads that are rolled clockwise by so many quarter turns."""
        rolled = copy.copy(self)  # they share their buffers
        arrays = rolled_weights(read_weights(self._name), -turns if self._mirrored else turns)
        rolled._network = Network.pack(arrays)
        return rolled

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
        self._yunet, self._turns = YuNet(path), 0

    def rolled(self, turns: int) -> "YuNetTiles":
        """Return this network for heads that are rolled clockwise by so many quarter turns."""
        rolled = copy.copy(self)
        rolled._turns = turns
        return rolled

    def verify(self, image: Bytes, pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row."""
        side = self.SIDE
        patches = np.zeros((len(rows) + len(rows) % 2, side, side, 3), np.uint8)
        tiles.cut_tiles(image, pyramid.atlas, pyramid.drawn, rows, False, patches)
        patches = np.rot90(patches, self._turns, (1, 2))
        mosaic = patches.reshape(-1, 2, side, side * 3).swapaxes(1, 2).reshape(-1, 2 * side, 3)
        results = np.zeros_like(rows)
        best_in_tiles(self._yunet.cells(mosaic, 0.1), side, results)
        results = rolled_rows(results, self._turns)
        tiles.place_results(results, rows)
        return results

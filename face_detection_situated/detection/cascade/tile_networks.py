"""Networks that look at one tile for each candidate, and give a better score and box."""

import copy
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats, Indices
from face_detection_situated.base.compiled import inlined, kernel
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

Packed = tuple[Any, ...]


class TileStage(Protocol):
    """A refinement or an output network."""

    def verify(self, image: Bytes, pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row."""

    def rolled(self, turns: int) -> "TileStage":
        """Return this network for heads that are rolled clockwise by so many quarter turns."""


@inlined
def _blank_tiles(count: int, network: Packed) -> tuple[Bytes, Bytes]:
    """Return flat pixels with the spare bytes that `_run` needs, and the same as tiles."""
    side = network[2]
    pixels = np.empty(count * side * side * 3 + BYTE_LANES, np.uint8)
    return pixels, pixels[:-BYTE_LANES].reshape(count, side, side, 3)


@inlined
def _run(network: Packed, pixels: Bytes, results: Floats) -> None:
    """Fill each row of `results` with a tile's first raw outputs."""
    layers, weights, side, features, places, scratch = network
    run_tiles(layers, weights, pixels, side, features, places, scratch, results)


@kernel
def _verify(
    image: Bytes,
    atlas: Bytes,
    levels: Indices,
    rows: Candidates,
    turns: int,
    mirrored: bool,
    network: Packed,
    results: Candidates,
) -> None:
    pixels, patches = _blank_tiles(len(rows), network)
    leans = tiles.leans_of(rows, turns)
    tiles.cut_tiles(image, atlas, levels, rows, leans, mirrored, patches)
    tiles.level_contrast(patches)
    _run(network, pixels, results)
    tiles.activate(results, mirrored)
    tiles.place_results(results, rows, leans)


@kernel
def upright_outputs(
    image: Bytes, rows: Candidates, turns: Indices, levelled: bool, network: Packed, results: Floats
) -> None:
    """Fill `results` with the raw outputs for heads that are rolled by so many quarter `turns`."""
    pixels, patches = _blank_tiles(len(rows), network)
    no_atlas, no_levels = np.empty((0, 0, 3), np.uint8), np.empty((0, 4), np.int64)
    leans = np.empty(len(rows))
    for row in range(len(rows)):
        leans[row] = turns[row] * np.pi / 2
    tiles.cut_tiles(image, no_atlas, no_levels, rows, leans, False, patches)
    if levelled:
        tiles.level_contrast(patches)
    _run(network, pixels, results)


@cache
def _shipped(name: str, turns: int) -> Network:
    """Return a network's weights, which all who use it share."""
    return Network.pack(rolled_weights(read_weights(name), turns))


class TileNetwork:
    """A shipped tile network with its buffers. One thread may use it at a time.

    Attributes:
        side: Of its tiles, in pixels.
        packed: Its layers, weights, side and buffers, as the kernels read them.
    """

    def __init__(self, name: str, *, mirrored: bool = False) -> None:
        """A `mirrored` network looks at each tile's mirror image: a second, different opinion."""
        self._name, self._mirrored, self._turns = name, mirrored, 0
        network = _shipped(name, 0)
        self.side, cells, floats = 1, 0, 0
        for layer in network.layers[::-1].tolist():
            cells = TILE_BATCH * self.side**2
            floats = max(floats, cells * layer[OUTPUTS])
            self.side = (self.side - 1) * layer[STRIDE] + layer[SIZE]
        self.packed: Packed = (
            network.layers,
            network.weights,
            self.side,
            aligned(2 * floats).reshape(2, -1),
            np.empty((2, cells), np.int64),
            aligned(scratch_size(network.layers)),
        )

    def verify(self, image: Bytes, pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row."""
        results = np.empty((len(rows), COLUMNS), np.float32)
        _verify(
            image,
            pyramid.atlas,
            pyramid.drawn,
            rows,
            self._turns,
            self._mirrored,
            self.packed,
            results,
        )
        return results

    def rolled(self, turns: int) -> "TileNetwork":
        """Return this network for heads that are rolled clockwise by so many quarter turns."""
        rolled = copy.copy(self)
        rolled._turns = turns
        network = _shipped(self._name, (-turns if self._mirrored else turns) % 4)
        rolled.packed = network.layers, network.weights, *self.packed[2:]  # the same buffers
        return rolled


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
        leans = np.zeros(len(rows))  # on leaning tiles YuNet gives more false alarms
        tiles.cut_tiles(image, pyramid.atlas, pyramid.drawn, rows, leans, False, patches)
        patches = np.rot90(patches, self._turns, (1, 2))
        mosaic = patches.reshape(-1, 2, side, side * 3).swapaxes(1, 2).reshape(-1, 2 * side, 3)
        results = np.zeros_like(rows)
        best_in_tiles(self._yunet.cells(mosaic, 0.1), side, results)
        results = rolled_rows(results, self._turns)
        tiles.place_results(results, rows, leans)
        return results

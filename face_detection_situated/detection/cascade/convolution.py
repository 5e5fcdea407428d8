"""Unpadded convolutions over chosen cells of an image, or over a batch of tiles.

A general runtime evaluates whole rectangles. These kernels visit only the cells that the search
space leaves, and have no per-call overhead to speak of. Features are stored channels last.
"""

from typing import Any

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats, Indices
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.base.simd.floats import (
    BYTE_LANES,
    LANES,
    ONE,
    add_pair_products,
    larger,
    load,
    multiply_add,
    scaled,
    spread,
    store,
    store_logs,
    store_shorts,
    total,
    zeros,
)

# The columns of a network's layer table. The last five are offsets into its weights.
SIZE, STRIDE, INPUTS, OUTPUTS, DEPTHWISE, MATRIX, BIAS, SCALE, FLOOR = range(9)
CHUNK = 24  # cells gathered at a time: a multiple of the six multiplied together
TILE_BATCH = 6
BAND, LAG = 12, 6  # rows of cells
WORD = 8  # cells that are skipped together. A row of cells is a whole number of words


@inlined
def _column(array: Floats, at: int, pitch: int) -> Any:
    return load(array, at), load(array, at + pitch), load(array, at + 2 * pitch)


@inlined
def _add_dot(first: Any, second: Any, sums: Any) -> Any:
    sums = multiply_add(first[0], second[0], sums)
    return multiply_add(first[2], second[2], multiply_add(first[1], second[1], sums))


@kernel
def _layer(
    layer: Indices,
    weights: Floats,
    pixels: Bytes,
    source: Floats,
    pitch: int,
    starts: Indices,
    target: Floats,
    ends: Indices,
    count: "int | np.int64",
    scratch: Floats,
) -> None:
    """Convolve the windows whose corners are at `starts`, and write the results at `ends`.

    A layer with three inputs reads `pixels`, any other reads `source`; `pitch` is their row length.
    """
    size, inputs, depthwise = layer[SIZE], layer[INPUTS], layer[DEPTHWISE]
    run = size * inputs
    length = (inputs if depthwise >= 0 else size * run) // 2  # pairs of values in a window
    for first in range(0, count, CHUNK):
        cells = min(CHUNK, int(count) - first)
        if inputs == 3:
            for cell in range(cells):
                start = starts[np.uint64(first + cell)]
                for y in range(4):
                    store_logs(scratch, cell * 24 + y * 6, pixels, start + y * pitch)
        elif depthwise >= 0:
            for lane in range(0, inputs, LANES):
                left = _column(weights, depthwise + lane * 9, 3 * LANES)
                middle = _column(weights, depthwise + lane * 9 + LANES, 3 * LANES)
                right = _column(weights, depthwise + lane * 9 + 2 * LANES, 3 * LANES)
                # Neighbours share two columns, so the next two cells' sums are carried along.
                following, begun, two_thirds = -1, zeros(), zeros()
                for cell in range(cells):
                    at = starts[np.uint64(first + cell)] + lane
                    if at != following:
                        values = _column(source, at + inputs, pitch)
                        two_thirds = _add_dot(_column(source, at, pitch), left, zeros())
                        two_thirds = _add_dot(values, middle, two_thirds)
                        begun = _add_dot(values, left, zeros())
                    values = _column(source, at + 2 * inputs, pitch)
                    sums = _add_dot(values, right, two_thirds)
                    store_shorts(scratch, cell * length + lane // 2, sums)
                    two_thirds = _add_dot(values, middle, begun)
                    begun, following = _add_dot(values, left, zeros()), at + inputs
        else:
            for cell in range(cells):
                start = starts[np.uint64(first + cell)]
                for y in range(size):
                    for x in range(0, run, LANES):
                        vector = load(source, start + y * pitch + x)
                        store_shorts(scratch, cell * length + (y * run + x) // 2, vector)

        # Loaded here, these two leave their registers to the depthwise filter.
        floor, scale = spread(weights, layer[FLOOR]), spread(weights, layer[SCALE])
        last = first + cells - 1
        for lane in range(0, layer[OUTPUTS], LANES):
            matrix = layer[MATRIX] + lane * length
            for cell in range(0, cells, 6):
                a = b = c = d = e = f = load(weights, layer[BIAS] + lane)
                row = cell * length
                for k in range(length):
                    column = load(weights, matrix + k * LANES)
                    a = add_pair_products(spread(scratch, row + k), column, a)
                    b = add_pair_products(spread(scratch, row + length + k), column, b)
                    c = add_pair_products(spread(scratch, row + 2 * length + k), column, c)
                    d = add_pair_products(spread(scratch, row + 3 * length + k), column, d)
                    e = add_pair_products(spread(scratch, row + 4 * length + k), column, e)
                    f = add_pair_products(spread(scratch, row + 5 * length + k), column, f)
                a, b, c = scaled(a, scale), scaled(b, scale), scaled(c, scale)
                d, e, f = scaled(d, scale), scaled(e, scale), scaled(f, scale)
                # Spare rows land on the last cell, which its own row then overwrites.
                at = first + cell
                store(target, ends[np.uint64(min(at + 5, last))] + lane, larger(f, floor))
                store(target, ends[np.uint64(min(at + 4, last))] + lane, larger(e, floor))
                store(target, ends[np.uint64(min(at + 3, last))] + lane, larger(d, floor))
                store(target, ends[np.uint64(min(at + 2, last))] + lane, larger(c, floor))
                store(target, ends[np.uint64(min(at + 1, last))] + lane, larger(b, floor))
                store(target, ends[np.uint64(at)] + lane, larger(a, floor))


@kernel
def run_tiles(
    layers: Indices,
    weights: Floats,
    pixels: Bytes,
    side: int,
    features: Floats,
    places: Indices,
    scratch: Floats,
    results: Floats,
) -> None:
    """Reduce each square tile in `pixels` to one row of `results`.

    `features` and `places` have two rows each; `pixels` needs `BYTE_LANES` spare bytes at its end.
    """
    starts, ends = places[0], places[1]
    for first in range(0, len(results), TILE_BATCH):
        tiles = min(TILE_BATCH, len(results) - first)
        width = side
        for index in range(len(layers)):
            layer = layers[index]
            narrower = (width - layer[SIZE]) // layer[STRIDE] + 1
            pitch, step = width * layer[INPUTS], layer[STRIDE] * layer[INPUTS]
            count = np.int64(0)
            for tile in range(tiles):
                corner = (tile + (first if index == 0 else 0)) * width * pitch
                for y in range(narrower):
                    for x in range(narrower):
                        starts[np.uint64(count)] = corner + (y * width + x) * step
                        ends[np.uint64(count)] = count * layer[OUTPUTS]
                        count += 1
            source, target = features[index % 2], features[1 - index % 2]
            _layer(layer, weights, pixels, source, pitch, starts, target, ends, count, scratch)
            width = narrower
        for tile in range(tiles):
            for output in range(results.shape[1]):
                value = features[len(layers) % 2, tile * layers[-1, OUTPUTS] + output]
                results[first + tile, output] = value


@kernel
def run_cells(
    layers: Indices,
    weights: Floats,
    gate: Floats,
    gate_threshold: float,
    pixels: Bytes,
    needs: Bytes,
    features: Floats,
    places: Indices,
    scratch: Floats,
    passed: Indices,
    results: Floats,
) -> int:
    """Run the proposal network on the cells that `needs` asks for; return how many pass.

    The first layer turns each 4 x 4 block of pixels into a cell. Every later layer keeps the number
    of channels and writes its result over its window's top left cell, which no later window reads.
    Layer i runs where `needs` exceeds i. The layers from the fourth on run only on cells that pass
    the gate; their flat indices go to `passed` and their outputs to `results`.

    Rows are taken `BAND` at a time, each 3 x 3 layer two rows behind the last, so that `features`
    holds only `BAND + LAG` rows and stays in the cache.
    """
    rows, columns = needs.shape
    channels = layers[0, OUTPUTS]
    pitch = columns * channels
    starts, ends = places[0], places[1]
    words, found = needs.view(np.uint64), 0
    for band in range(0, rows, BAND):
        count = np.int64(0)
        for index in range(len(layers)):
            if index <= 3:
                count = np.int64(0)
                for y in range(max(band - 2 * index, 0), min(band + BAND, rows) - 2 * index):
                    for word in range(words.shape[1]):
                        for x in range(WORD * word, WORD * (word + (words[y, word] != 0))):
                            starts[np.uint64(count)] = (y * 4 * columns + x) * 12
                            ends[np.uint64(count)] = (y - band + LAG) * pitch + x * channels
                            count += needs[np.uint64(y), np.uint64(x)] > index
            if index == 3:
                asked, count = count, np.int64(0)
                for cell in range(asked):
                    at = ends[np.uint64(cell)]
                    sums = zeros()
                    for lane in range(0, channels, LANES):
                        centre = load(features, at + pitch + channels + lane)
                        sums = multiply_add(centre, load(gate, lane), sums)
                    ends[np.uint64(count)] = at
                    count += total(sums) > ONE * gate_threshold
            reads, row = (starts, columns * 12) if index == 0 else (ends, pitch)
            layer = layers[index]
            _layer(layer, weights, pixels, features, row, reads, features, ends, count, scratch)
        for cell in range(count):
            passed[found] = ends[cell] // channels + (band - LAG) * columns
            for output in range(results.shape[1]):
                results[found, output] = features[ends[cell] + output]
            found += 1
        for y in range(band + BAND - LAG, band + BAND if band + BAND < rows else 0):
            for word in range(words.shape[1]):
                first = (y - band - BAND + LAG) * pitch + WORD * word * channels
                for at in range(first, first + WORD * channels * (words[y, word] != 0), LANES):
                    store(features, at, load(features, at + BAND * pitch))
    return found


def scratch_size(layers: Indices) -> int:
    """Return how many floats of scratch space a network needs."""
    return CHUNK * int((layers[:, SIZE] ** 2 * layers[:, INPUTS]).max()) + BYTE_LANES

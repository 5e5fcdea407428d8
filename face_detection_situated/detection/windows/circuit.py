"""Any sparse feed-forward network, run on many windows at once.

Values lie on a tape: first a pattern's, then each unit's. Units come in pairs that read the same
values, which halves the loads.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from face_detection_situated.base.arrays import Floats, Indices
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.simd.arithmetic import add, multiply, tanh
from face_detection_situated.base.simd.floats import (
    LANES,
    aligned,
    load,
    multiply_add,
    spread,
    store,
    zeros,
)

Slots = Indices  # places on the tape

LINEAR, TANH, SQUARE = range(3)


@kernel
def _run(
    patterns: Floats,
    pairs: Indices,
    taps: NDArray[np.uint32],
    weights: Floats,
    biases: Floats,
    tape: Floats,
    outputs: Floats,
) -> None:
    """Rows of `pairs` are the end of their taps and their activation. The last gives the output."""
    for block in range(len(patterns)):
        pattern, start = patterns[block], 0
        for at in range(0, len(pattern), LANES):
            store(tape, at, load(pattern, at))
        for pair in range(len(pairs)):
            first, second = spread(biases, 2 * pair), spread(biases, 2 * pair + 1)
            first_odd, second_odd = zeros(), zeros()
            for tap in range(start, pairs[pair, 0], 2):
                even = load(tape, taps[np.uint64(tap)])
                odd = load(tape, taps[np.uint64(tap + 1)])
                first = multiply_add(even, spread(weights, 2 * tap), first)
                second = multiply_add(even, spread(weights, 2 * tap + 1), second)
                first_odd = multiply_add(odd, spread(weights, 2 * tap + 2), first_odd)
                second_odd = multiply_add(odd, spread(weights, 2 * tap + 3), second_odd)
            first, second, start = add(first, first_odd), add(second, second_odd), pairs[pair, 0]
            if pairs[pair, 1] == TANH:
                first, second = tanh(first), tanh(second)
            elif pairs[pair, 1] == SQUARE:
                first, second = multiply(first, first), multiply(second, second)
            store(tape, len(pattern) + 2 * pair * LANES, first)
            store(tape, len(pattern) + (2 * pair + 1) * LANES, second)
        store(outputs, block * LANES, load(tape, len(tape) - 2 * LANES))


@dataclass(frozen=True)
class Circuit:
    """A network laid out for its kernel. One thread may use it at a time."""

    pairs: Indices
    taps: NDArray[np.uint32]
    weights: Floats
    biases: Floats
    tape: Floats

    def run(self, blocks: Floats) -> Floats:
        """Return the last unit's value for each pattern of `Preprocessor.blocks`."""
        outputs = np.empty(len(blocks) * LANES, np.float32)
        _run(blocks, self.pairs, self.taps, self.weights, self.biases, self.tape, outputs)
        return outputs


class Wiring:
    """A circuit under construction.

    Attributes:
        inputs: The slots of a pattern's values.
    """

    def __init__(self, size: int) -> None:
        self.inputs = np.arange(size)
        self._pairs: list[tuple[Slots, Floats, Floats, int]] = []

    def units(self, slots: Slots, weights: ArrayLike, biases: ArrayLike, activation: int) -> Slots:
        """Add a unit for each row of `weights`, which has a column a slot. Return their slots."""
        matrix = np.asarray(weights, np.float32).reshape(-1, len(slots))
        count, width = matrix.shape
        padded = np.zeros((count + count % 2, width + width % 2 + 1), np.float32)
        padded[:count, :width], padded[:count, -1] = matrix, biases
        taps = np.append(slots, slots[: width % 2])
        first = len(self.inputs) + 2 * len(self._pairs)
        for pair in padded.reshape(-1, 2, padded.shape[1]):
            self._pairs.append((taps, pair[:, :-1].T.ravel(), pair[:, -1], activation))
        return first + np.arange(count)

    def circuit(self) -> Circuit:
        """Return the circuit whose output is the unit added last, which was added alone."""
        taps, weights, biases, activations = zip(*self._pairs, strict=True)
        return Circuit(
            np.column_stack([np.cumsum([len(slots) for slots in taps]), activations]),
            (np.concatenate(taps) * LANES).astype(np.uint32),
            np.concatenate(weights),
            np.concatenate(biases),
            aligned((len(self.inputs) + 2 * len(taps)) * LANES),
        )

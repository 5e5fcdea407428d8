"""The classifiers' structure: from a weight file's arrays to a circuit.

Each circuit stops short of its output unit's tanh, which changes no decision. A face is above 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Floats, Indices
from face_detection_situated.detection.windows.circuit import (
    LINEAR,
    SQUARE,
    TANH,
    Circuit,
    Slots,
    Wiring,
)
from face_detection_situated.detection.windows.views import SIDE, FaceView

Arrays = Mapping[str, Floats]

GROUPS = 2  # of feature maps, in one network
STRIDE = 2


@dataclass(frozen=True)
class FeatureMap:
    """A grid of units that each see a rectangle of the window's middle 18 columns."""

    name: str
    width: int
    height: int

    def fields(self, view: FaceView) -> Indices:
        """Return, in a row for each unit, the pattern's values that it sees; -1 where masked."""
        index = np.full((SIDE, SIDE), -1)
        index[view.rows, view.columns] = np.arange(len(view.rows))
        every = np.lib.stride_tricks.sliding_window_view(index[:, 1:-1], (self.height, self.width))
        return every[::STRIDE, ::STRIDE].reshape(-1, self.height * self.width)


MAPS = (FeatureMap("rows", 18, 6), FeatureMap("columns", 6, 20), FeatureMap("squares", 6, 6))


def _network(wiring: Wiring, view: FaceView, arrays: Arrays, prefix: str, activation: int) -> Slots:
    """Add one network, and return its output.

    A map has `_kernels` (groups, units or 1 if shared, pixels) and `_biases` (groups, units). The
    one unit that reads it has `_weights` (groups, units) and a `_bias` (groups).
    """
    summaries = []
    for feature_map in MAPS:
        kernels, biases, weights, bias = (
            arrays[f"{prefix}{feature_map.name}_{part}"]
            for part in ("kernels", "biases", "weights", "bias")
        )
        fields = feature_map.fields(view)
        kernels = np.broadcast_to(kernels, (GROUPS, *fields.shape))
        units = [
            wiring.units(field[field >= 0], kernels[:, unit, field >= 0], biases[:, unit], TANH)
            for unit, field in enumerate(fields)
        ]
        for group, slots in enumerate(np.transpose(units)):
            summaries.append(wiring.units(slots, weights[group], bias[group], TANH))
    weights, bias = arrays[f"{prefix}output_weights"], arrays[f"{prefix}output_bias"]
    return wiring.units(np.concatenate(summaries), weights, bias, activation)


def _perceptron(wiring: Wiring, slots: Slots, arrays: Arrays) -> None:
    hidden = wiring.units(slots, arrays["hidden_weights"], arrays["hidden_biases"], TANH)
    wiring.units(hidden, arrays["output_weights"], arrays["output_bias"], LINEAR)


def _distances(wiring: Wiring, arrays: Arrays) -> Slots:
    """Add, for each cluster, the distance in its leading eigenspace and the distance from it.

    The first is the normalised Mahalanobis distance. The second is the squared residual.
    """
    pixels = wiring.inputs
    squares = [wiring.units(two, np.eye(2), 0, SQUARE) for two in pixels.reshape(-1, 2)]
    energy = wiring.units(np.concatenate(squares), np.ones(len(pixels)), 0, LINEAR)
    distances = []
    for mean, axes, variances in zip(
        arrays["means"], arrays["axes"], arrays["variances"], strict=True
    ):
        along = wiring.units(pixels, axes, -axes @ mean, SQUARE)
        whole = wiring.units(np.append(pixels, energy), [*(-2 * mean), 1], mean @ mean, LINEAR)
        weights = [[*(0.5 / variances), 0], [*[-1] * len(variances), 1]]
        biases = [0.5 * np.log(2 * np.pi * variances).sum(), 0]
        distances.append(wiring.units(np.append(along, whole), weights, biases, LINEAR))
    return np.concatenate(distances)


def build(view: FaceView, arrays: Arrays) -> Circuit:
    """Return the network, the mixture of two or the distance classifier that `arrays` hold."""
    wiring = Wiring(len(view.rows))
    if "means" in arrays:
        _perceptron(wiring, _distances(wiring, arrays), arrays)
    elif "hidden_weights" in arrays:
        experts = [_network(wiring, view, arrays, name, TANH) for name in ("first.", "second.")]
        _perceptron(wiring, np.concatenate(experts), arrays)
    else:
        _network(wiring, view, arrays, "", LINEAR)
    return wiring.circuit()

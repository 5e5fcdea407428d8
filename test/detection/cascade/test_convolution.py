"""The compiled kernels against a plain NumPy statement of the same networks."""

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scenes import raw_outputs

from face_detection_situated import Frame, SearchSpace, Settings
from face_detection_situated.base.simd.floats import BYTE_LANES, DARK_OFFSET
from face_detection_situated.detection.candidates import SCORE
from face_detection_situated.detection.cascade import proposal as scanner
from face_detection_situated.detection.cascade.cascade import Cascade
from face_detection_situated.detection.cascade.network import WEIGHTS, read_weights, rolled_rows
from face_detection_situated.detection.cascade.pyramid import Pyramid
from face_detection_situated.detection.cascade.tile_networks import TileNetwork
from face_detection_situated.detection.models import checksums
from face_detection_situated.simulation.rendering.people import stock_portrait


def layer_outputs(name, pixels):
    arrays = read_weights(name)
    mantissa, exponent = np.frexp(pixels.astype(float) + DARK_OFFSET)
    features, outputs = exponent + 2 * mantissa - 8.5, []
    for index, stride in enumerate(arrays["strides"].astype(int)):
        matrix, depthwise = arrays[f"matrix{index}"], arrays.get(f"depthwise{index}")
        size = len(matrix if depthwise is None else depthwise)
        windows = sliding_window_view(features, (size, size), (0, 1))[::stride, ::stride]
        if depthwise is None:
            sums = np.einsum("yxcij,ijco->yxo", windows, matrix, optimize=True)
        else:
            sums = np.einsum("yxcij,ijc->yxc", windows, depthwise) @ matrix[0, 0]
        outputs.append(sums + arrays[f"bias{index}"])
        features = np.maximum(outputs[-1], 0)
    return outputs


@pytest.mark.parametrize("name", ["sieve", "verifier", "head_pose", "appearance"])
@pytest.mark.parametrize("count", [1, 6, 13])
def test_tile_networks(name, count):
    network = TileNetwork(name)
    tiles = np.random.default_rng(count).integers(0, 256, (count, network.side, network.side, 3))
    results = raw_outputs(name, np.append(tiles, np.zeros(BYTE_LANES)).astype(np.uint8), count)
    expected = np.array([layer_outputs(name, tile)[-1][0, 0, :15] for tile in tiles])
    assert results == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("share", [1, 0.3, 0.03])
def test_the_scanner_gives_the_same_scores_on_any_set_of_cells(share):
    image = np.ascontiguousarray(stock_portrait()[0][::3, ::3])
    pyramid = Pyramid(*image.shape[1::-1], SearchSpace(Frame(image), Settings(), Cascade.fit))
    pyramid.fill(image)
    allowed = np.random.default_rng(0).random(len(pyramid.cells)) < share
    outputs, arrays = layer_outputs("scanner", pyramid.atlas), read_weights("scanner")
    rows, columns = np.divmod(pyramid.cells, pyramid.atlas.shape[1] // 4)
    gate = np.maximum(outputs[2], 0)[rows + 1, columns + 1] @ arrays["gate"] + arrays["gate_bias"]
    allowed &= np.abs(gate - scanner.GATE_THRESHOLD) > 0.1  # rounding may put these on either side
    logits = outputs[-1][rows, columns, 0][allowed & (gate > scanner.GATE_THRESHOLD)]
    proposals, _ = scanner.ProposalNetwork().propose(pyramid, np.flatnonzero(allowed), 0.0)
    assert len(logits) > 0
    assert proposals[:, SCORE] == pytest.approx(1 / (1 + np.exp(-logits)), abs=0.02)


@pytest.mark.parametrize("size", [(128, 96), (203, 151), (30, 40)])
def test_each_pyramid_level_is_the_mean_of_the_one_before(size):
    image = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    pyramid = Pyramid(*size, SearchSpace(Frame(image), Settings(), Cascade.fit))
    pyramid.fill(image)
    expected, total = cv2.resize(image, pyramid.levels[0, 2:].tolist()), 0
    for x, y, w, h in pyramid.levels.tolist():
        assert (pyramid.atlas[y : y + h, x : x + w] == expected).all()
        total += int(expected.sum())
        expected = cv2.resize(expected[: h // 2 * 2, : w // 2 * 2], (w // 2, h // 2))
    assert pyramid.atlas.sum() == total


def test_the_shipped_weights_are_small():
    assert 0 < sum((WEIGHTS / name).stat().st_size for name in checksums("builtin")) < 1e6


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_rolled_network_sees_a_rolled_image_as_the_upright_one_sees_the_original(turns, mirrored):
    portrait, (x, y, width, height) = stock_portrait()
    image = cv2.resize(portrait[:400, 50:450], (100, 100), interpolation=cv2.INTER_AREA)
    row = np.zeros((1, 15), np.float32)
    row[0, 1:5] = np.array([x - 50 + width / 2, y + height / 2, width, height]) / 4
    middle = np.array([0, 50, 50, 0, 0, *[50] * 10], np.float32)
    network, pyramid = (
        TileNetwork("verifier", mirrored=mirrored),
        Pyramid(100, 100, SearchSpace(Frame(image), Settings(), Cascade.fit)),
    )
    upright = network.verify(image, pyramid, row)
    turned = np.ascontiguousarray(np.rot90(image, -turns))
    found = network.rolled(turns).verify(turned, pyramid, rolled_rows(row - middle, turns) + middle)
    assert upright[0, SCORE] > 0.9
    assert found == pytest.approx(rolled_rows(upright - middle, turns) + middle, abs=0.3)

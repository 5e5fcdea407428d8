import math

import cv2
import numpy as np
import pytest

from face_detection_situated import Detector, Frame
from face_detection_situated.detection.candidates import COLUMNS, HEIGHT, LANDMARKS, X
from face_detection_situated.detection.cascade import tiles
from face_detection_situated.simulation.rendering.people import stock_portrait

NO_PYRAMID = np.empty((0, 0, 3), np.uint8), np.empty((0, 4), np.int64)
NOISE = np.random.default_rng(0).integers(0, 255, (90, 120, 3), np.uint8)
UPRIGHT = np.array([(-1, -1), (1, -1), (0, 0), (-1, 1), (1, 1)])


def box(x, y, size):
    row = np.zeros((1, COLUMNS), np.float32)
    row[0, X : HEIGHT + 1] = x, y, size, size
    return row


def cut(row, lean, mirrored=False):
    tile = np.zeros((1, 24, 24, 3), np.uint8)
    tiles.cut_tiles(NOISE, *NO_PYRAMID, row, np.array([lean]), mirrored, tile)
    return tile[0].astype(int)


def clockwise(degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([(cos, -sin), (sin, cos)])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("row", [box(60.3, 40.6, 11), box(3.3, 88.1, 20), box(50.3, 40.6, 41)])
def test_a_tile_that_leans_by_a_quarter_turn_is_the_straight_one_turned_back(row, mirrored):
    expected = np.rot90(cut(row, 0.0))[:, :: -1 if mirrored else 1]
    assert np.abs(cut(row, math.pi / 2, mirrored) - expected).max() <= 1


@pytest.mark.parametrize(
    ("roll", "turns", "lean"), [(5, 0, 0), (-30, 0, -30), (60, 1, -30), (-160, 2, 20), (90, 0, 0)]
)
def test_a_tile_leans_as_the_landmarks_do_beyond_its_networks_own_roll(roll, turns, lean):
    row = box(50, 50, 20)
    assert tiles.leans_of(row, turns) == [0], "a proposal has no landmarks"
    row[0, LANDMARKS:] = (50 + 5 * UPRIGHT @ clockwise(roll).T).ravel()
    assert np.degrees(tiles.leans_of(row, turns)) == pytest.approx([tiles.LEAN_GAIN * lean], 1e-4)


@pytest.mark.parametrize("degrees", [-45, -30, 30, 45])
def test_a_rolled_heads_landmarks_are_the_upright_ones_rolled(degrees):
    image = cv2.resize(stock_portrait()[0], (200, 200), interpolation=cv2.INTER_AREA)
    image = cv2.copyMakeBorder(image, 60, 60, 60, 60, cv2.BORDER_REPLICATE)
    turn = cv2.getRotationMatrix2D((159.5, 159.5), -degrees, 1)
    (upright,) = Detector().detect(Frame(image))
    (rolled,) = Detector().detect(Frame(cv2.warpAffine(image, turn, (320, 320))))
    expected = (upright.landmarks - 160) @ clockwise(degrees).T + 160
    assert np.linalg.norm(rolled.landmarks - expected, axis=1).mean() < 0.07 * upright.size

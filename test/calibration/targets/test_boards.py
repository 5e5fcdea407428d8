import re

import cv2
import numpy as np
import pytest

from benchmarks.calibration_scenes import CAMERA
from face_detection_situated import InputError
from face_detection_situated.calibration import Board, find_board
from face_detection_situated.calibration.targets.finding import other_board
from face_detection_situated.geometry.poses import from_angles, transform
from face_detection_situated.simulation.rendering.boards import degraded, photograph

if not hasattr(cv2, "aruco"):
    pytest.skip("before 4.7, only OpenCV's contrib build has ArUco", allow_module_level=True)

BOARDS = [
    Board(),
    Board(pattern="charuco"),
    Board(pattern="circles", size="7x5"),
    Board(pattern="acircles", size="4x9", square=0.02),
]
POSE = from_angles((0.02, -0.01, 0.42), 0.4, -0.45, 0.2)


def picture(board, pose=POSE):
    return degraded(photograph(board, CAMERA, pose), np.random.default_rng(0))


def misses(view, board, pose=POSE):
    points = np.insert(board.grid * board.square, 2, 0, axis=1)
    truth = CAMERA.project(transform(pose, points))
    return np.linalg.norm(view.pixels[:, None] - truth, axis=2).min(axis=1)


@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_points_are_placed_within_a_twentieth_of_a_pixel(board):
    view = find_board(picture(board), board)
    assert len(view.points) == len(board.grid)
    assert misses(view, board).max() < 0.05
    assert view.blur == pytest.approx(0.85, abs=0.3)


def test_a_charuco_board_may_leave_the_image():
    board, pose = BOARDS[1], from_angles((0.17, 0, 0.3), 0.2, 0.2)
    view = find_board(picture(board, pose), board)
    assert 8 <= len(view.points) < len(board.grid)
    assert misses(view, board, pose).max() < 0.1


@pytest.mark.parametrize("older", [False, True])
def test_opencvs_own_charuco_boards_are_found_in_both_layouts(older):
    aruco = cv2.aruco
    dictionary = aruco.getPredefinedDictionary(aruco.DICT_5X5_100)
    if hasattr(aruco, "ArucoDetector"):
        theirs = aruco.CharucoBoard((7, 6), 0.04, 0.03, dictionary)
        theirs.setLegacyPattern(older)
        image = theirs.generateImage((500, 440), marginSize=40)
    else:
        image = aruco.CharucoBoard_create(7, 6, 0.04, 0.03, dictionary).draw((500, 440), None, 40)
    board = Board(
        pattern="charuco", size="7x6", square=0.04, marker=0.03, dictionary="DICT_5X5_100"
    )
    view = find_board(image, board)
    assert len(view.points) == 30
    assert view.pixels == pytest.approx(view.points[:, :2] * 1500 + (249.5, 219.5), abs=0.1)


@pytest.mark.parametrize(
    ("board", "change", "advice"),
    [
        (BOARDS[0], {"size": "10x7"}, "set size to 9x6"),
        (BOARDS[0], {"size": "8x6"}, "set size to 9x6"),
        (BOARDS[0], {"size": "5x4"}, "set size to 9x6"),
        (BOARDS[1], {"size": "6x9"}, "set size to 9x6"),
        (BOARDS[1], {"dictionary": "6x6_250"}, "set dictionary to 4x4"),
        (BOARDS[2], {"size": "6x5"}, "set size to 7x5"),
    ],
)
@pytest.mark.slow
def test_a_board_that_is_described_wrongly_is_not_taken_but_named(board, change, advice):
    wrong = Board.pick(vars(board) | change)
    assert find_board(picture(board), wrong) is None
    assert advice in other_board(picture(board), wrong)


@pytest.mark.parametrize("board", BOARDS[:3], ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (40, 700), (240, 320)])
def test_noise_holds_no_board(board, shape):
    assert find_board(np.random.default_rng(0).integers(0, 256, shape, np.uint8), board) is None


@pytest.mark.parametrize("size", ["9x6", "9X6", " 9 x 6", "9\u00d76", "9,6"])
def test_a_size_may_be_typed_in_many_ways(size):
    assert Board(size=size).shape == (9, 6)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"size": "9"}, "two counts"),
        ({"size": "2x6"}, "3 to 40"),
        ({"square": 25}, "square must be"),
        ({"pattern": "charuco", "marker": 0.03}, "marker must be"),
        ({"pattern": "charuco", "dictionary": "9x9"}, "dictionary must be"),
        ({"pattern": "charuco", "size": "12x12", "dictionary": "4x4_50"}, "needs 72 markers"),
    ],
)
def test_an_impossible_board_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        Board(**values)


@pytest.mark.parametrize("board", BOARDS, ids=str)
@pytest.mark.slow
def test_a_printed_board_has_its_true_size(fds, tmp_path, board):
    options = ["--pattern", board.pattern, "--size", board.size, "--square", board.square]
    assert fds("board", *options, "--out", tmp_path / "board.png")[0] == 0
    image = cv2.imread(str(tmp_path / "board.png"))
    assert sorted(image.shape[:2]) == [2100, 2970]  # A4 at 10 dots a millimetre
    view = find_board(image, board)
    assert np.ptp(view.pixels, axis=0) == pytest.approx(
        np.ptp(view.points, axis=0)[:2] * 1e4, abs=1
    )


def test_a_pdf_is_on_the_smallest_paper_that_fits(fds, refused, tmp_path):
    path = tmp_path / "board.pdf"
    assert "on a3" in fds("board", "--square", 0.035, "--out", path)[1]
    page = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", path.read_bytes())
    assert [float(side) / 72 * 25.4 for side in page.groups()] == pytest.approx([420, 297])
    assert "or a3" in refused("board", "--square", 0.035, "--paper", "A4", "--out", path)
    assert ".pdf" in refused("board", "--out", tmp_path / "board.txt")

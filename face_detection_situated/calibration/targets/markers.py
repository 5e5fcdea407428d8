"""ChArUco boards, on every OpenCV.

OpenCV changed its ArUco calls in 4.7 and its board's layout in 4.6, so it is asked only for the
markers, and the corners between them are placed here.
"""

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.calibration.targets.dictionaries import aruco

_AROUND = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
MAX_MISFIT = 0.12  # squares, between two neighbouring markers and the place that the board gives


def marker_cells(board: Board, index: int) -> Bytes:
    """Return a marker with its border, at one pixel a cell."""
    draw = getattr(aruco(), "generateImageMarker", None) or aruco().drawMarker
    dictionary = board.markers
    return np.asarray(draw(dictionary, index, dictionary.markerSize + 2), np.uint8)


def find_markers(grey: Bytes, board: Board) -> dict[int, Doubles]:
    """Return the four corners of each marker, by its number."""
    if hasattr(aruco(), "ArucoDetector"):
        corners, ids, _ = aruco().ArucoDetector(board.markers).detectMarkers(grey)
    else:
        corners, ids, _ = aruco().detectMarkers(grey, board.markers)
    numbers = [] if ids is None else ids.ravel().tolist()
    return {i: quad.reshape(4, 2).astype(float) for i, quad in zip(numbers, corners, strict=True)}


def corners_between(markers: dict[int, Doubles], board: Board) -> tuple[Doubles, Doubles]:
    """Return the grid points that lie between two markers, and roughly their pixels.

    Both are empty unless most neighbours lie as the board says, which a wrong size does not.
    """
    # Before 4.6, OpenCV began a board of an even number of rows with a white square.
    layouts = [False, True] if board.shape[1] % 2 == 0 else [False]
    found = [_corners(markers, board, board.squares(black=older)) for older in layouts]
    rows = np.array(max(found, key=len)).reshape(-1, 4)
    return rows[:, :2], rows[:, 2:]


def _corners(markers: dict[int, Doubles], board: Board, centres: Doubles) -> list[Doubles]:
    rows, pairs = [], 0
    for point in board.grid:
        beside = np.flatnonzero(np.abs(centres - point).max(axis=1) < 0.6)
        if not all(index in markers for index in beside):
            continue
        pairs += 1
        printed = np.vstack([centres[i] - point + _AROUND * board.marker_share for i in beside])
        seen = np.vstack([markers[index] for index in beside])
        back = cv2.findHomography(seen, printed)[0]
        if back is None or not np.linalg.det(back):
            continue
        if np.abs(cv2.perspectiveTransform(seen[None], back)[0] - printed).max() < MAX_MISFIT:
            pixel = np.linalg.inv(back)[:, 2]
            rows.append(np.append(point, pixel[:2] / pixel[2]))
    known = sum(index < len(centres) for index in markers)
    return rows if len(rows) > 0.7 * pairs and known > 0.9 * len(markers) else []

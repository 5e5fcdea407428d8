"""Finding a board in an image, and explaining why it is not there."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles, Mask
from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.targets import markers
from face_detection_situated.calibration.targets.board import Board, BoardObservation
from face_detection_situated.calibration.targets.refining import (
    CROSSED,
    QUADRANTS,
    Patches,
    centre_circles,
    centre_corners,
)
from face_detection_situated.geometry.camera import as_image, to_grey

SEARCH_SIDES = (640, 1280, 2048)  # pixels; the cost of a search is bounded by the last one tried
MIN_POINTS = 8
MAX_STRAY_BLOBS = 120  # OpenCV's search for a grid takes minutes among thousands

Rough = tuple[Doubles, Doubles]  # points in squares, and their pixels


def as_grey(image: NDArray[Any]) -> Bytes:
    """Return a uint8 BGR or grey image as grey."""
    return to_grey(as_image(image))


def shrunk(grey: Bytes, side: int) -> Bytes:
    """Return an image that is at most `side` pixels long."""
    if (scale := side / max(grey.shape)) >= 1:
        return grey
    size = [max(1, round(length * scale)) for length in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


def enlarged(pixels: Doubles, small: Bytes, grey: Bytes) -> Doubles:
    """Return pixels of a shrunk image as pixels of the whole one."""
    return np.asarray((pixels + 0.5) * np.divide(grey.shape, small.shape)[::-1] - 0.5)


def _levels(grey: Bytes) -> Iterator[Bytes]:
    for side in SEARCH_SIDES if min(grey.shape) >= 32 else ():
        if 1.3 * side > max(grey.shape):
            yield grey
            return
        yield shrunk(grey, side)


def find_board(image: NDArray[Any], board: Board, name: str = "") -> BoardObservation | None:
    """Return the board's points in an image, or None. Only a ChArUco board may be partly hidden."""
    grey = as_grey(image)
    search = {"chessboard": _chessboard, "charuco": _charuco}.get(board.pattern, _circles)
    # A small copy is quick, but it would show only the largest of a ChArUco board's markers.
    for small in reversed([*_levels(grey)]) if board.pattern == "charuco" else _levels(grey):
        for grid, pixels in search(small, board):
            if view := _refined(grey, board, grid, enlarged(pixels, small, grey)):
                return replace(view, name=name)
    return None


def _chessboard(grey: Bytes, board: Board) -> Iterator[Rough]:
    # The older finder is quick on a board, but on a noisy image without one it can take a minute.
    if max(grey.shape) < SEARCH_SIDES[1]:
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
        smooth = cv2.GaussianBlur(grey, (0, 0), 0.7)
        found, corners = cv2.findChessboardCorners(smooth, board.shape, flags=flags)
        if found:
            yield board.grid, corners.reshape(-1, 2).astype(float)
    found, corners = cv2.findChessboardCornersSB(grey, board.shape, flags=cv2.CALIB_CB_EXHAUSTIVE)
    if found:
        yield board.grid, corners.reshape(-1, 2).astype(float)


def _charuco(grey: Bytes, board: Board) -> Iterator[Rough]:
    yield markers.corners_between(markers.find_markers(grey, board), board)


def _circles(grey: Bytes, board: Board) -> Iterator[Rough]:
    api: Any = cv2  # its stubs lack the factory
    limits = api.SimpleBlobDetector_Params()
    limits.minArea, limits.maxArea = 12, grey.size / len(board.grid)
    limits.minDistBetweenBlobs, limits.minConvexity, limits.thresholdStep = 4, 0.87, 20
    blobs = api.SimpleBlobDetector_create(limits)
    grey = np.asarray(
        cv2.normalize(cv2.GaussianBlur(grey, (0, 0), 0.7), grey * 0, 0, 255, cv2.NORM_MINMAX)
    )
    if not 0 <= len(blobs.detect(grey)) - len(board.grid) <= MAX_STRAY_BLOBS:
        return
    staggered = board.pattern == "acircles"
    kind = cv2.CALIB_CB_ASYMMETRIC_GRID if staggered else cv2.CALIB_CB_SYMMETRIC_GRID
    for flags in (kind, kind | cv2.CALIB_CB_CLUSTERING):
        with suppress(cv2.error):
            found, centres = api.findCirclesGrid(grey, board.shape, None, flags, blobs)
            if found:
                yield board.grid, centres.reshape(-1, 2).astype(float)


def _spans_a_plane(grid: Doubles) -> bool:
    return len(grid) >= MIN_POINTS and np.linalg.eigvalsh(np.cov(grid.T))[0] > 0.2


def _refined(grey: Bytes, board: Board, grid: Doubles, pixels: Doubles) -> BoardObservation | None:
    if not _spans_a_plane(grid):
        return None
    patches = Patches(grey, grid, pixels)
    if not patches.spacing().min() > 2:
        return None
    if board.has_circles:
        inliers = centre_circles(patches, board)
    else:
        inliers = centre_corners(patches, board, patches.blur(board))
    if inliers.mean() < 0.75 or not _spans_a_plane(grid[inliers]):
        return None
    if not patches.in_order() or _goes_on(patches, board):
        return None
    if board.pattern == "chessboard" and not _is_chequered(patches, board, inliers):
        return None
    # OpenCV may list the points as seen from behind.
    grid = grid * (1, np.sign(np.linalg.det(patches.axes).sum()))
    points = np.column_stack([grid * board.square, np.zeros(len(grid))])
    size = grey.shape[1], grey.shape[0]
    return BoardObservation(points[inliers], patches.pixels[inliers], size, patches.blur(board))


def _is_chequered(patches: Patches, board: Board, inliers: Mask) -> bool:
    """Return whether the corners bound squares.

    Asked for the wrong size, OpenCV joins corners askew, skips some, or adds the board's edge.
    """
    rows = inliers.reshape(board.shape[::-1])
    if min(rows.mean(axis=0).min(), rows.mean(axis=1).min()) < 0.3:
        return False
    colours = (-1) ** np.round((board.grid - board.grid[0]).sum(axis=1))
    spots = ((0.15, 0.4), (0.4, 0.15), (0.4, 0.4))
    contrasts = [patches.sample(QUADRANTS * at)[..., 0] @ CROSSED * colours for at in spots]
    signs = np.sign(contrasts)[np.isfinite(contrasts)]
    return bool(abs(signs.sum()) > 0.8 * len(signs))


def _goes_on(patches: Patches, board: Board) -> bool:
    """Return whether the pattern repeats past one of its sides: it is part of a larger one."""
    if board.pattern not in {"chessboard", "circles"}:
        return False
    around, sign = 0.3 * QUADRANTS, -1
    if board.has_circles:
        around, sign = np.array([(0, 0), (0, 0), (0.5, 0.4), (-0.4, -0.5)]), 1
    here = patches.sample(around)[..., 0] @ CROSSED
    for outward in np.vstack([np.eye(2), -np.eye(2)]):
        side = board.grid @ outward == (board.grid @ outward).max()
        beyond = patches.sample(around + outward)[..., 0] @ CROSSED
        if (sign * beyond * here > 0.7 * here**2)[side].mean() > 0.7:
            return True
    return False


class Misses:
    """A few of the images in which a board was not found, from which to tell the user why."""

    def __init__(self, board: Board) -> None:
        self._board, self.count = board, 0
        self._samples: list[Bytes] = []

    def add(self, image: NDArray[Any]) -> None:
        """Count an image. The samples are ever farther apart, so they span any number of them."""
        self.count += 1
        if self.count & (self.count - 1) == 0 or self.count == 3:
            self._samples = [*self._samples[-3:], shrunk(as_grey(image), SEARCH_SIDES[1]).copy()]

    def explain(self, found: int = 0) -> str:
        """Return what is wrong and what to change, given in how many images it was found."""
        board, total = self._board, self.count + found
        share = f"only {found}" if found else "none"
        counted = {"chessboard": "inner corners, not squares", "charuco": "squares across by down"}
        advice = next(filter(None, (other_board(grey, board) for grey in self._samples)), None) or (
            "check the pattern and the size, "
            f"which counts {counted.get(board.pattern, 'circles')}, "
            "and show the whole board, sharp and with a white margin"
        )
        return f"the {board} is in {share} of the {total} images; {advice}"


def other_board(image: NDArray[Any], board: Board) -> str:
    """Return which setting to change, if an image shows a board that is nearly `board`."""
    for other in _alternatives(shrunk(as_grey(image), SEARCH_SIDES[1]), board):
        if other.shape != board.shape:
            return f"it looks like {other.size}: set size to {other.size}"
        return f"its markers are of another dictionary: set dictionary to {other.dictionary}"
    return ""


def _alternatives(grey: Bytes, board: Board) -> Iterator[Board]:
    """Yield the boards like `board` that an image shows."""
    columns, rows = board.shape
    sizes = [(columns + a, rows + b) for a in (0, -1, 1) for b in (0, -1, 1) if a or b]
    changes: list[dict[str, Any]] = []
    if board.pattern == "chessboard":
        sizes = []
        with suppress(cv2.error):
            flags = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_EXHAUSTIVE
            found, _, meta = cv2.findChessboardCornersSBWithMeta(grey, (3, 3), flags)
            long, short = sorted(meta.shape, reverse=True) if found else (0, 0)
            sizes = [(long - a, short - b) for a in range(3) for b in range(3 - a)]
            sizes = [size for size in sizes if size != (rows, columns)]
    elif board.pattern != "circles":
        sizes = [(rows, columns), *sizes, (columns, rows + 2), (columns, rows - 2)]
    if board.pattern == "charuco" and len(markers.find_markers(grey, board)) < 4:
        sizes, changes = [], [{"dictionary": f"{n}x{n}_1000"} for n in range(4, 8)]
    for change in changes + [{"size": f"{a}x{b}"} for a, b in sizes if (a, b) != board.shape]:
        with suppress(InputError):
            if find_board(grey, other := replace(board, **change)):
                yield other

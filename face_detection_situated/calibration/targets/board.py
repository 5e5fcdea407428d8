"""Calibration boards: where their points and their ink are.

A board's frame has its origin amid the points, x to the right, y down and z into the paper.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option
from face_detection_situated.calibration.targets.dictionaries import dictionary_named

PATTERNS = ("chessboard", "charuco", "circles", "acircles")
MAX_SIDE = 40  # points
MARKER_SHARE = 0.7  # of a square, unless the marker's size is given


@dataclass(frozen=True, kw_only=True)
class Board(Options):
    """A flat printed pattern. Sizes are counted as OpenCV and ROS's calibrator count them."""

    pattern: str = option(
        "chessboard", "chessboard, charuco, circles or acircles (staggered).", choices=PATTERNS
    )
    size: str = option(
        "9x6", "Across x down: a chessboard's inner corners, ChArUco's squares, or circles."
    )
    square: float = option(
        0.025, "Metres along a square's side, or from one row of circles to the next.", (0.001, 1)
    )
    marker: float = option(0.0, "Metres along a ChArUco marker. 0 is 0.7 of a square.", (0, 1))
    dictionary: str = option("4x4_250", "The ArUco dictionary of a ChArUco board.")

    def __post_init__(self) -> None:
        super().__post_init__()
        least = 4 if self.pattern == "charuco" else 3
        if not all(least <= count <= MAX_SIDE for count in self.shape):
            raise InputError(f"size must be {least} to {MAX_SIDE} each way, not {self.size}")
        if self.pattern == "charuco" and not 0.3 <= self.marker_share <= 0.9:
            raise InputError(
                f"marker must be 0.3 to 0.9 of the square's {self.square:g} m, not {self.marker:g}"
            )
        if self.pattern == "charuco":
            _ = self.markers

    def __str__(self) -> str:
        name = {"chessboard": "chessboard", "charuco": "ChArUco board"}.get(self.pattern)
        return "{}x{} {}".format(*self.shape, name or "grid of circles")

    @cached_property
    def shape(self) -> tuple[int, int]:
        """`size` as two numbers."""
        if not (match := re.fullmatch(r"\s*(\d{1,4})\s*[xX\u00d7*, ]\s*(\d{1,4})\s*", self.size)):
            raise InputError(f"size must be two counts such as 9x6, not {self.size!r}")
        return int(match[1]), int(match[2])

    @property
    def has_circles(self) -> bool:
        """Whether the points are the centres of circles, and not corners."""
        return self.pattern.endswith("circles")

    @property
    def marker_share(self) -> float:
        """A marker's side in squares."""
        return self.marker / self.square or MARKER_SHARE

    @cached_property
    def markers(self) -> Any:
        """A ChArUco board's dictionary, as OpenCV holds it."""
        return dictionary_named(self.dictionary, len(self.squares(black=False)))

    @property
    def radius(self) -> float:
        """A circle's radius in squares, as printed here. Other radii are found too."""
        return 0.4 if self.pattern == "acircles" else 0.3

    @cached_property
    def grid(self) -> Doubles:
        """The points (n, 2) in squares, row by row."""
        columns, rows = (count - (self.pattern == "charuco") for count in self.shape)
        y, x = np.mgrid[:rows, :columns]
        if self.pattern == "acircles":
            x = 2 * x + y % 2
        return np.column_stack([x.ravel() - x.max() / 2, y.ravel() - y.max() / 2])

    @property
    def extent(self) -> Doubles:
        """The pattern's width and height in squares, without its margin."""
        return np.asarray(np.ptp(self.grid, axis=0) + 2 * (self.radius if self.has_circles else 1))

    def squares(self, *, black: bool) -> Doubles:
        """Return the centres of the squares of one colour, row by row. The top left is black."""
        columns, rows = self.extent.astype(int)
        y, x = np.mgrid[:rows, :columns]
        centres = np.stack([x - (columns - 1) / 2, y - (rows - 1) / 2], axis=-1)
        return np.asarray(centres[(x + y) % 2 != black])


@dataclass(frozen=True, eq=False)
class BoardObservation:
    """A board's points in one image.

    Attributes:
        points: (n, 3), in metres in the board's frame.
        pixels: (n, 2).
        size: The image's width and height.
        blur: The standard deviation of an edge's spread, in pixels.
        name: What reports call the image.
    """

    points: Doubles
    pixels: Doubles
    size: tuple[int, int]
    blur: float = 0.0
    name: str = ""

    @cached_property
    def outline(self) -> Doubles:
        """The pixels (4, 2) of the rectangle around the points, as a pinhole would show it."""
        flat = self.points[:, :2]
        (left, top), (right, bottom) = flat.min(axis=0), flat.max(axis=0)
        corners = np.array([[(left, top), (right, top), (right, bottom), (left, bottom)]])
        homography = cv2.findHomography(flat, self.pixels)[0]
        return np.asarray(cv2.perspectiveTransform(corners, homography)[0], float)

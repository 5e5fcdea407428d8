"""Collecting observations of the floor, and saying what size of board they need."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.extrinsics.model import attitude
from face_detection_situated.calibration.extrinsics.mount import Mount, fit_mount
from face_detection_situated.calibration.extrinsics.observations import (
    FloorObservation,
    Placement,
    angle_between,
    observe_board,
    observe_ground,
)
from face_detection_situated.calibration.intrinsics.lens import LensCalibration
from face_detection_situated.calibration.intrinsics.views import (
    KEPT,
    MIN_NOVELTY,
    NO_BOARD,
    NOT_NEW,
    difference,
)
from face_detection_situated.calibration.targets.board import Board, BoardObservation
from face_detection_situated.calibration.targets.finding import Misses, find_board
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.fit_ground import fit_ground
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.search.frame import Frame

MAX_SIGHTINGS = 40  # past this, the one nearest to the one before it makes room
STILL_DEPTHS = 5  # from one place
NEW_DISTANCE, NEW_ANGLE = 0.05, math.radians(3)
GOALS = {"height": 0.01, "pitch": math.radians(0.3), "roll": math.radians(0.3)}
USELESS = 6  # times the goals
SQUARE_PIXELS = {"chessboard": 10, "charuco": 24, "circles": 14, "acircles": 10}
NO_TF = "no TF"


def square_needed(camera: Camera, ground: Ground, board: Board) -> float | None:
    """Return the smallest square that can be found on the nearest floor, or None if none shows."""
    ray = camera.rays([(camera.cx, camera.height * share) for share in (0.2, 0.8)])
    if not (slope := float(np.nan_to_num(-ray @ ground.up).max())) > 0.05:
        return None
    return SQUARE_PIXELS[board.pattern] * ground.height / (camera.fy * slope**2)


def _distance(first: FloorObservation, second: FloorObservation) -> float:
    """Return how unlike two observations are. From 1 they count as different."""
    apart = 0.0
    if first.view and second.view:
        apart = difference(first.view, second.view) / MIN_NOVELTY
    if first.placement and second.placement:
        for a, b in (
            (first.placement.camera, second.placement.camera),
            (first.placement.in_world, second.placement.in_world),
        ):
            shift = math.dist(a[:3, 3], b[:3, 3])
            apart = max(apart, shift / NEW_DISTANCE, angle_between(a, b) / NEW_ANGLE)
    return apart


class MountViews:
    """The observations for one mount, an image at a time. Depth serves until a board is seen.

    Attributes:
        seen: The board in the latest image, if it was there.
    """

    def __init__(self, board: Board, lens: Camera | LensCalibration, thickness: float = 0) -> None:
        """Given a `LensCalibration`, the mount's intervals include the lens's."""
        self.board, self._thickness = board, thickness
        self.camera = lens if isinstance(lens, Camera) else lens.camera
        self._covariance = None if isinstance(lens, Camera) else lens.covariance
        self._boards: list[FloorObservation] = []
        self._depths: list[FloorObservation] = []
        self._placement: Placement | None = None
        self.seen: BoardObservation | None = None
        self.misses = Misses(board)

    @property
    def observations(self) -> list[FloorObservation]:
        """Those kept so far."""
        return self._boards or self._depths

    def offer(
        self,
        image: NDArray[Any],
        placement: Placement | None = None,
        depth: NDArray[Any] | DepthImage | None = None,
        name: str = "",
    ) -> str:
        """Look at an image and its depth in metres; return `KEPT`, or why it was not kept."""
        frame = Frame(image, self.camera, depth)
        if placement is None and self._placement is not None:
            return NO_TF
        if placement is not None and self._placement is None:  # TF has come at last
            self._boards, self._depths = [], []
        self._placement, self.seen = placement, find_board(image, self.board, name)
        if self.seen and (
            new := observe_board(self.seen, self.camera, placement, self._covariance)
        ):
            return self._keep(self._boards, new, 1)
        self.misses.add(image)
        if not self._boards and frame.depth_image is not None:
            if ground := fit_ground(frame.depth_image, self.camera):
                return self._keep(
                    self._depths, observe_ground(ground, placement, name), STILL_DEPTHS
                )
            return "no board, and no floor in the depth"
        return NO_BOARD

    def _keep(self, kept: list[FloorObservation], new: FloorObservation, repeats: int) -> str:
        alike = [old for old in kept if _distance(old, new) < 1]
        if len(alike) >= repeats:
            old = alike[-1]
            steadier = (
                old.placement
                and new.placement
                and (old.placement.turning > max(2 * new.placement.turning, 0.01))
            )
            if not (steadier or np.linalg.norm(new.own) < 0.5 * np.linalg.norm(old.own)):
                return NOT_NEW
            kept.remove(old)
        kept.append(new)
        if len(kept) > MAX_SIGHTINGS:
            kept.pop(min(range(1, len(kept) - 1), key=lambda i: _distance(kept[i - 1], kept[i])))
        return KEPT

    def board_needed(self, ground: Ground | None = None) -> str:
        """Return what size of board suits this floor, by default TF's; nothing if it is unknown."""
        if ground is None and self._placement is not None and self._placement.camera[2, 3] > 0.02:
            ground = Ground.from_pose(self._placement.camera)
        if ground is None:
            return ""
        if (square := square_needed(self.camera, ground, self.board)) is None:
            return "the floor is hardly in view; tilt the camera down"
        width, height = self.board.extent * square
        return (
            f"from {ground.height:.2f} m at a pitch of {math.degrees(attitude(ground.up)[0]):.0f} "
            f"degrees, the squares should be at least {square:.3f} m, which makes a {self.board} "
            f"{width:.2f} x {height:.2f} m"
        )

    def solve(self) -> Mount:
        """Return the mount, or raise an `InputError` that says what to change."""
        if not self.observations:
            advice = filter(None, [self.misses.explain(), self.board_needed()])
            raise InputError("no board or depth shows the floor: " + "; ".join(advice))
        mount = fit_mount(self.observations, self.board, self._thickness if self._boards else 0)
        notes = [self.board_needed(mount.ground)]
        short = max(mount.estimates[name].margin / goal for name, goal in GOALS.items())
        if not self._boards:
            notes.insert(0, "the floor is from depth, which a board on the floor would better")
        elif short > 1:
            # An angle's error falls with the square of the board's size.
            width = self.board.extent.max() * self.board.square * math.sqrt(short)
            notes[0] = f"for 1 cm and 0.3 degrees, use a board {width:.2f} m long, or more views"
            if short > USELESS:
                raise InputError(f"the board is too small or too far to show the floor; {notes[0]}")
        if self._boards and self._covariance is None:
            notes.append(
                "the intervals take the lens as exact: each pixel that cy is wrong adds "
                f"{math.degrees(1 / self.camera.fy):.2f} degrees of pitch"
            )
        if mount.tf_error and mount.tf_error[1] > math.radians(15):
            notes.append("TF is far off: check that the board lies on the floor, and optical_frame")
        return replace(mount, notes=notes)


def calibrate_mount(
    images: Iterable[NDArray[Any]],
    board: Board,
    lens: Camera | LensCalibration,
    placements: Sequence[Placement] | None = None,
    *,
    depths: Sequence[NDArray[Any]] | None = None,
    thickness: float = 0,
) -> Mount:
    """Return the mount of the camera that took these images, in order, of a board on the floor.

    Args:
        images: uint8 BGR or grey.
        board: It stays where it lies while the head or the base moves.
        lens: The camera's calibration.
        placements: TF's account of each image. Without them the camera must stay still.
        depths: Registered depth in metres for each image, used if no image shows the board.
        thickness: Metres from the floor up to the board's face.
    """
    views = MountViews(board, lens, thickness)
    for index, image in enumerate(images):
        if any(given is not None and index >= len(given) for given in (placements, depths)):
            raise InputError(f"image {index} has no placement or no depth")
        placement = None if placements is None else placements[index]
        views.offer(image, placement, None if depths is None else depths[index], f"image {index}")
    return views.solve()

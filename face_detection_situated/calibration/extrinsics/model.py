"""How errors in a robot's TF show in its observations of the floor.

The true pose of the camera is `head @ (its pose by TF) @ correction`. Seen from there, the board
lies flat on the floor (three errors an observation), and has not moved since the one before
(three more, through odometry).
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.calibration.extrinsics.observations import (
    FloorObservation,
    angle_between,
    turns,
)
from face_detection_situated.geometry.poses import Pose, camera_pose, from_angles, inverse

# The unknowns, as changes to TF. Of two that the views cannot tell apart, the earlier is fitted.
NAMES = (
    *("height", "pitch", "roll", "pan_zero", "forward", "left", "yaw"),
    *("head_height", "head_pitch", "head_roll"),
)
PAN_ZERO, YAW = NAMES.index("pan_zero"), NAMES.index("yaw")
LENGTHS = ("height", "forward", "left", "above", "head_height")

# Standard deviations.
JOINT_PLAY = math.radians(0.05)  # and a base's rocking
LATENCY = 0.03  # seconds between an image and its stamp
ODOMETRY_SCALE, ODOMETRY_CURVE, ODOMETRY_SLIP = 0.02, math.radians(0.5), 0.002  # a metre
STILL = 1e-3  # metres or radians


def attitude(up: Doubles) -> tuple[float, float]:
    """Return a camera's pitch below level and its clockwise roll, from up in its optical frame."""
    return math.atan2(-up[2], math.hypot(up[0], up[1])), math.atan2(-up[0], -up[1])


def heading(pose: Pose) -> float:
    """Return how far to the left an optical frame looks, even when it looks straight down."""
    level = pose @ inverse(camera_pose((0, 0, 0), 0, *attitude(pose[2, :3])))
    return math.atan2(level[1, 0], level[0, 0])


def moved(first: Pose, second: Pose) -> bool:
    """Return whether two poses differ."""
    return angle_between(first, second) + math.dist(first[:3, 3], second[:3, 3]) > STILL


class MountModel:
    """The errors of a series of observations, as a function of the unknowns.

    Attributes:
        reference: The observation in which the camera looks most nearly ahead.
        has_head: Whether the camera can move on the base.
        pairs: The observations, by index, between which the board should have stayed in place.
    """

    def __init__(
        self, observations: Sequence[FloorObservation], thickness: float, period: float
    ) -> None:
        """`period` is the turn after which the board looks the same."""
        self.observations, self._thickness, self._period = observations, thickness, period
        self._cameras = np.array([observation.camera for observation in observations])
        self._boards = np.array([observation.pose for observation in observations])
        self.reference = min(observations, key=lambda s: round(abs(heading(s.camera)), 2))
        self._pose, placement = self.reference.camera, self.reference.placement
        self._angles = np.array([heading(self._pose), *attitude(self._pose[2, :3])])
        head_moved = any(moved(self._pose, camera) for camera in self._cameras)
        pan = None if placement is None else placement.pan
        self.has_head = head_moved or pan is not None
        # The offsets are measured from the pan axis, along the camera's heading.
        self._axes = from_angles(
            (0, 0, 0) if pan is None else pan[:3, 3], yaw=self._angles[0] * self.has_head
        )
        bases = [
            np.eye(4) if s.placement is None or s.placement.base is None else s.placement.base
            for s in observations
        ]
        # If by TF nothing moved between two different views, somebody moved the board.
        worlds = bases @ self._cameras
        boards = [index for index, observation in enumerate(observations) if observation.view]
        pairs = [(i, j) for i, j in pairwise(boards) if moved(worlds[i], worlds[j])]
        self._robot_moved = any(moved(worlds[0], world) for world in worlds)
        self.pairs = np.array(pairs, int).reshape(-1, 2)
        self._drives = np.reshape([inverse(bases[i]) @ bases[j] for i, j in pairs], (-1, 4, 4))

    def corrections(self, values: Doubles) -> tuple[Pose, Pose]:
        """Return `head`, in the floor frame, and `correction`, in the optical frame."""
        height, pitch, roll, pan_zero, forward, left, yaw, head_height, lean, tip = values
        position = self._pose[:3, 3] + self._axes[:3, :3] @ (forward, left, height)
        camera = camera_pose(position, *(self._angles + np.array([yaw, pitch, roll])))
        pivot = from_angles(self._axes[:3, 3])
        head = pivot @ from_angles((0, 0, head_height), tip, lean, pan_zero) @ inverse(pivot)
        return head, inverse(self._pose) @ camera

    def quantities(self, values: Doubles) -> Doubles:
        """Return what is reported for each of `NAMES`, then the height over the tilt axis."""
        head, correction = self.corrections(values)
        camera, placement = self._pose @ correction, self.reference.placement
        true, found = head @ camera, np.append(values, camera[2, 3])
        found[:3] = true[2, 3], *attitude(true[2, :3])
        found[6] += self._angles[0]
        found[4:6] = (inverse(self._axes) @ camera)[:2, 3]
        found[-1] -= 0 if placement is None or placement.tilt is None else placement.tilt[2, 3]
        return found

    def start(self, observation: FloorObservation) -> Doubles:
        """Return the values that put one observation's floor in its place."""
        ground, values = observation.ground, np.zeros(len(NAMES))
        values[0] = ground.height + self._thickness - observation.camera[2, 3]
        values[1:3] = np.subtract(attitude(ground.up), attitude(observation.camera[2, :3]))
        return values

    def errors(self, values: Doubles) -> Doubles:
        """Return three errors for each observation, then three for each pair."""
        head, correction = self.corrections(values)
        return self._errors(head @ self._cameras @ correction @ self._boards, self._drives, values)

    def _errors(self, boards: Doubles, drives: Doubles, values: Doubles) -> Doubles:
        floor = np.column_stack([boards[:, 2, 3] - self._thickness, boards[:, :2, 2]])
        before, after = boards[self.pairs[:, 0]], drives @ boards[self.pairs[:, 1]]
        turn = np.angle((after[:, :2, 0] @ (1, 1j)) / (before[:, :2, 0] @ (1, 1j)))
        turn = (turn + self._period / 2) % self._period - self._period / 2
        shift = (after - before)[:, :2, 3]
        # The errors turn with the camera. Else a heading that nothing shows could lower them, by
        # turning them to where the noise is greatest.
        axes = from_angles((0, 0, 0), yaw=values[PAN_ZERO] + values[YAW])[:2, :2]
        floor[:, 1:] = floor[:, 1:] @ axes
        return np.vstack([floor, np.column_stack([shift @ axes, turn])]).ravel()

    def covariance(self, values: Doubles) -> Doubles:
        """Return the errors' covariance, from the images, the lens, the joints and odometry."""
        head, correction = self.corrections(values)
        cameras = head @ self._cameras @ correction
        boards, here, effects = cameras @ self._boards, self.errors(values), []

        def add(board_change: Doubles | float, drive_change: Doubles | float) -> None:
            drives = self._drives + 1e-4 * drive_change
            there = self._errors(boards + 1e-4 * board_change, drives, values)
            effects.append((there - here) * 1e4)

        for index, observation in enumerate(self.observations):
            turning = 0 if observation.placement is None else observation.placement.turning
            play = math.hypot(JOINT_PLAY * self._robot_moved, LATENCY * turning)
            for change in (*observation.own, *(turns(observation.pose, play) if play else ())):
                add(_only(index, len(boards)) * (cameras[index] @ change), 0)
        for change in np.stack([observation.shared for observation in self.observations], axis=1):
            add(cameras @ change, 0)
        for change in _odometry_errors(self._drives):
            add(0, change)
            for index in np.flatnonzero(np.abs(change).max(axis=(1, 2)) > 1e-9):
                add(0, _only(int(index), len(change)) * change / 2)
        return np.asarray(np.transpose(effects) @ effects + 1e-10 * np.eye(len(here)))


def _only(index: int, count: int) -> Doubles:
    return np.asarray(np.arange(count) == index, float)[:, None, None]


def _odometry_errors(drives: Doubles) -> list[Doubles]:
    """Return how drives change with a wrong wheel size, wheel base and balance, and with slip."""
    x, y = drives[:, :2, 3].T
    turn, none = np.arctan2(drives[:, 1, 0], drives[:, 0, 0]), 0 * x
    kinds = [
        ODOMETRY_SCALE * np.array([x, y, none]),
        ODOMETRY_SCALE * np.array([-y * turn / 2, x * turn / 2, turn]),
        ODOMETRY_CURVE * np.array([none, x * x / 2, x]),
        ODOMETRY_SLIP * np.array([turn, none, none]),
        ODOMETRY_SLIP * np.array([none, np.hypot(x, y) + np.abs(turn), none]),
    ]
    changes = np.zeros((len(kinds), *drives.shape))
    for change, (forward, left, more) in zip(changes, kinds, strict=True):
        change[:, 0, 3], change[:, 1, 3] = forward, left
        change[:, 0, :3], change[:, 1, :3] = -drives[:, 1, :3], drives[:, 0, :3]
        change[:, :2, :3] *= more[:, None, None]
    return list(changes) if len(drives) else []

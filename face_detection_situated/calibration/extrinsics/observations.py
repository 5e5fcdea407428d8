"""What one image says about the floor, and what TF said at that moment."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.calibration.intrinsics.solver import lens_of, poses_of, reproject
from face_detection_situated.calibration.targets.board import BoardObservation
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import Pose, camera_pose, from_angles

LEVEL = camera_pose((0, 0, 0))
MIN_NOISE = 0.02  # pixels

# Standard deviations of a floor fitted to depth: in one image, and in all images of one sensor.
DEPTH_TURN, DEPTH_SCALE = math.radians(0.1), 0.003
DEPTH_BIAS_TURN, DEPTH_BIAS_SCALE = math.radians(0.2), 0.007


@dataclass(frozen=True, eq=False)
class Link:
    """The fixed joint that a calibration corrects.

    Attributes:
        origin: The child's pose in the parent.
        optical: The optical frame's pose in the child.
    """

    parent: str
    child: str
    origin: Pose
    optical: Pose


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the robot believes that its camera is. The floor frame's plane z = 0 is the floor.

    Attributes:
        camera: The optical frame's pose in the floor frame.
        base: The floor frame's pose by odometry. Without it the base is taken to stand still.
        pan: The pose in the floor frame of the link that the pan joint turns, if there is one.
        tilt: The same for the last link that moves.
        turning: How fast the camera turns, in radians a second.
        link: The joint to print.
    """

    camera: Pose
    base: Pose | None = None
    pan: Pose | None = None
    tilt: Pose | None = None
    turning: float = 0.0
    link: Link | None = None

    @property
    def in_world(self) -> Pose:
        """The optical frame's pose by odometry."""
        return self.camera if self.base is None else self.base @ self.camera


@dataclass(frozen=True, eq=False)
class FloorObservation:
    """The floor in one image.

    Attributes:
        pose: In the optical frame: a frame on the floor whose z points down.
        own: (n, 4, 4): how `pose` changes with each independent error of one standard deviation.
        shared: The same for the errors that all images share, in the same order in each.
        view: The board, or None for depth, which does not say where on the floor the camera is.
    """

    pose: Pose
    own: Doubles
    shared: Doubles
    placement: Placement | None
    view: BoardObservation | None = None
    name: str = ""

    @property
    def camera(self) -> Pose:
        """The optical frame's pose by TF, or a level one on the floor."""
        return LEVEL if self.placement is None else self.placement.camera

    @property
    def ground(self) -> Ground:
        """The floor."""
        return Ground(-self.pose[:3, 2], abs(float(self.pose[:3, 2] @ self.pose[:3, 3])))


def angle_between(first: Pose, second: Pose) -> float:
    """Return the radians by which two poses are turned from each other."""
    gap = float(np.linalg.norm(first[:3, :3] - second[:3, :3]))
    return 2 * math.asin(min(gap / math.sqrt(8), 1))


def turns(pose: Pose, angle: float) -> Doubles:
    """Return how a pose changes when the camera turns by a small angle about each of its axes."""
    changes = np.zeros((3, 4, 4))
    changes[:, :3] = np.cross(angle * np.eye(3)[:, None], pose[:3].T[None]).transpose(0, 2, 1)
    return changes


def square_root(covariance: Doubles) -> Doubles:
    """Return independent errors, as rows, that add up to a covariance."""
    variances, directions = np.linalg.eigh(covariance)
    return np.asarray((directions * np.sqrt(np.maximum(variances, 0))).T)


def _matrix(vector: Doubles) -> Pose:
    pose = from_angles(vector[3:])
    pose[:3, :3] = cv2.Rodrigues(vector[:3])[0]
    return pose


def observe_board(
    view: BoardObservation,
    camera: Camera,
    placement: Placement | None,
    lens_covariance: Doubles | None,
) -> FloorObservation | None:
    """Return the floor that a board lies on, or None if it has no pose."""
    if not (poses := poses_of(camera, view)):
        return None
    # A small, far board also fits when it is tipped the other way, which is seldom the floor.
    down = -(LEVEL if placement is None else placement.camera)[2, :3]
    likely = [pair for pair in poses if pair[0] <= 1.2 * poses[0][0]]
    error, vector = max(likely, key=lambda pair: float(_matrix(pair[1])[:3, 2] @ down))
    _, by_lens, by_pose = reproject(lens_of(camera), camera.model, view, vector)
    solver, pose = np.linalg.pinv(by_pose), _matrix(vector)
    noise = max(error / math.sqrt(2 - 6 / len(view.points)), MIN_NOISE)

    def changes(steps: Doubles) -> Doubles:
        moved = [(_matrix(vector + 1e-3 * step) - pose) * 1e3 for step in steps]
        return np.reshape(moved, (-1, 4, 4))

    shared = np.zeros((0, 6))
    if lens_covariance is not None:
        shared = square_root(lens_covariance) @ (solver @ by_lens[:, : len(lens_covariance)]).T
    own = changes(noise * square_root(solver @ solver.T))
    return FloorObservation(pose, own, changes(shared), placement, view, view.name)


def observe_ground(ground: Ground, placement: Placement | None, name: str = "") -> FloorObservation:
    """Return the floor that was fitted to depth."""
    pose, scale = from_angles(-ground.height * ground.up), np.zeros((1, 4, 4))
    across = np.linalg.svd(ground.up[None])[2][1]
    pose[:3, :3] = np.column_stack([across, np.cross(across, ground.up), -ground.up])
    scale[0, :3, 3] = pose[:3, 3]
    own = np.vstack([turns(pose, DEPTH_TURN), DEPTH_SCALE * scale])
    shared = np.vstack([turns(pose, DEPTH_BIAS_TURN), DEPTH_BIAS_SCALE * scale])
    return FloorObservation(pose, own, shared, placement, name=name)

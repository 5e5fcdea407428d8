"""The floor, as the camera sees it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose


@dataclass(frozen=True, init=False, eq=False)
class Ground:
    """The floor.

    Attributes:
        up: Its unit normal in the optical frame.
        height: The camera's height over it, in metres.
        fitted: Whether it was found in the depth, so that it cannot vouch for the depth's unit.
    """

    up: Doubles
    height: float
    fitted: bool

    def __init__(self, up: ArrayLike, height: float, *, fitted: bool = False) -> None:
        normal = np.asarray(up, float)
        length = math.hypot(*normal.tolist()) if normal.shape == (3,) else 0
        if not 0 < length < math.inf:
            raise InputError(
                f"`up` must be a non-zero vector of three numbers, not {normal.tolist()}"
            )
        if not 0 <= height < math.inf:
            raise InputError(f"the camera's height over the floor cannot be {height:g} m")
        object.__setattr__(self, "up", normal / length)
        object.__setattr__(self, "height", float(height))
        object.__setattr__(self, "fitted", fitted)

    @classmethod
    def from_pose(cls, pose: Pose) -> "Ground":
        """Return the floor of a camera posed in a frame whose plane z = 0 is the floor."""
        return cls(pose[2, :3], pose[2, 3])

    def height_of(self, points: ArrayLike) -> Doubles:
        """Return how far points in the optical frame are above the floor."""
        return np.asarray(np.asarray(points) @ self.up + self.height)

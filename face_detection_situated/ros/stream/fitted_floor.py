"""The floor of a camera that neither TF nor the settings place."""

import math

from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.fit_ground import fit_ground
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import Pose, inverse

REFIT = 2.0  # seconds between fits


class FittedFloor:
    """Fits the floor to depth now and then, and carries it along by the pose in between."""

    def __init__(self) -> None:
        self._ground: Ground | None = None
        self._pose: Pose | None = None
        self._stamp = -math.inf

    def update(
        self, depth: DepthImage, camera: Camera, stamp: float, pose: Pose | None
    ) -> Ground | None:
        """Return the floor at this frame, if one has been seen."""
        if abs(stamp - self._stamp) >= REFIT:
            self._ground, self._pose, self._stamp = fit_ground(depth, camera), pose, stamp
        if self._ground is None or pose is None or self._pose is None:
            return self._ground
        since = inverse(self._pose) @ pose
        height = float(self._ground.height_of(since[:3, 3]))
        return Ground(self._ground.up @ since[:3, :3], height, fitted=True) if height > 0 else None

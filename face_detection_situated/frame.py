"""Everything known at the moment of one image."""

import copy
import math
from typing import Any

from numpy.typing import ArrayLike, NDArray

from face_detection_situated.depth.room_map import RoomMap
from face_detection_situated.errors import InputError
from face_detection_situated.geometry.camera import Camera, as_image
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import as_pose


class Frame:
    """An image with whatever else is known. A missing input only removes its constraint.

    Args:
        image: uint8, BGR or grey.
        camera: The image's calibration. Without it nothing else constrains the search.
        depth: Live depth in metres, registered to the image, NaN or 0 where unknown.
        ground: The floor.
        stamp: Seconds. A `Tracker` assumes 30 Hz without it.
        pose: 4 x 4, from the optical frame to a fixed frame.
        room: The room's static depth in that fixed frame. It needs `pose`.
        up: Which way is up in the optical frame, for a turned camera. `ground` implies it.
    """

    __slots__ = ("camera", "depth", "depth_image", "ground", "image", "pose", "room", "stamp", "up")

    def __init__(
        self,
        image: NDArray[Any],
        camera: Camera | None = None,
        depth: NDArray[Any] | DepthImage | None = None,
        ground: Ground | None = None,
        stamp: float | None = None,
        *,
        pose: ArrayLike | None = None,
        room: RoomMap | None = None,
        up: ArrayLike | None = None,
    ) -> None:
        self.image = as_image(image, camera)
        height, width = image.shape[:2]
        if stamp is not None and not math.isfinite(stamp):
            raise InputError(f"the stamp must be a finite number of seconds, not {stamp}")
        self.camera = camera
        self.depth = depth
        self.depth_image = None if depth is None else DepthImage.of(depth, width, height)
        self.ground = ground
        self.stamp = stamp
        self.pose = None if pose is None else as_pose(pose)
        self.room = room
        self.up = ground.up if ground else None if up is None else Ground(up, 0).up

    def without(self, *inputs: str) -> "Frame":
        """Return a copy in which these attributes are None."""
        frame = copy.copy(self)
        for name in inputs:
            setattr(frame, name, None)
        return frame

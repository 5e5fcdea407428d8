"""Everything known at the moment of one image."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera, as_image
from face_detection_situated.geometry.depth_image import DepthImage, frozen
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import Pose, as_pose
from face_detection_situated.mapping.room_map import RoomMap

DEFAULT_INTERVAL = 1 / 30  # seconds between frames that have no stamp


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Frame:
    """An image with whatever else is known. A missing input only removes its constraint.

    A frame is immutable. `dataclasses.replace(frame, depth=None)` gives a changed copy.

    Attributes:
        image: uint8, BGR or grey.
        camera: The image's calibration. Without it nothing else constrains the search.
        depth: Live depth in metres, registered to the image, NaN or 0 where unknown.
        ground: The floor.
        stamp: Seconds. A `Tracker` assumes 30 Hz without it.
        pose: 4 x 4, from the optical frame to a fixed frame.
        room: The room's static depth in that fixed frame. It needs `pose`.
        up: Which way is up in the optical frame, for a turned camera. `ground` implies it.
        depth_image: `depth`, in the form that the search reads.
    """

    image: Bytes
    camera: Camera | None
    depth: NDArray[Any] | DepthImage | None
    ground: Ground | None
    stamp: float | None
    pose: Pose | None
    room: RoomMap | None
    up: Doubles | None
    depth_image: DepthImage | None = field(init=False)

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
        image = as_image(image, camera)
        if stamp is not None and not math.isfinite(stamp):
            raise InputError(f"the stamp must be a finite number of seconds, not {stamp}")
        height, width = image.shape[:2]
        vars(self).update(
            image=image,
            camera=camera,
            depth=depth,
            depth_image=None if depth is None else DepthImage.of(depth, width, height),
            ground=ground,
            stamp=stamp,
            pose=None if pose is None else as_pose(pose),
            room=room,
            up=ground.up if ground else None if up is None else Ground(up, 0).up,
        )

    @cached_property
    def colour(self) -> Bytes:
        """The image as the networks read it: BGR, contiguous and read-only."""
        image = self.image
        return frozen(image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))


BLANK = Frame(np.zeros((1, 1), np.uint8))  # for loading a kernel ahead of the first real frame

"""Turning a bundle of messages into a `Frame`, and saying what was wrong with it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from face_detection_situated.depth.room_map import RoomMap
from face_detection_situated.errors import InputError
from face_detection_situated.frame import Frame
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.fit_ground import fit_ground
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, inverse
from face_detection_situated.geometry.reprojection import register
from face_detection_situated.messages.camera_info import (
    camera_from_info,
    is_rectified,
    is_registered,
)
from face_detection_situated.messages.headers import frame_of, seconds
from face_detection_situated.messages.images import decode_colour, decode_depth
from face_detection_situated.messages.pairing import Bundle, Pairing
from face_detection_situated.messages.transforms import LOCALISER_HOLD, MissingTransformError

STALE_DEPTH = 0.07  # seconds; a walking head has left its place by then
REFIT = 2.0  # seconds between fits of the floor to depth


@dataclass(frozen=True)
class Built:
    """A frame, and why each missing input is missing, by the input's name."""

    frame: Frame
    problems: dict[str, str]


@contextmanager
def _noting(problems: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems[name] = str(error)


class FrameBuilder:
    """Decodes bundles. Only a bad image is an error: any other bad input is left out."""

    def __init__(self, pairing: Pairing, image_topic: str, depth_topic: str | None) -> None:
        self._pairing = pairing
        self._rectified = is_rectified(image_topic)
        self._depth_rectified = is_rectified(depth_topic or "")
        self._named_aligned = is_registered(depth_topic or "")
        self._fitted: Ground | None = None
        self._fitted_at = -math.inf
        self._fitted_pose: Pose | None = None

    def build(self, bundle: Bundle) -> Built:
        """Return the frame for one image."""
        settings, problems = self._pairing.settings, dict[str, str]()
        image, stamp = decode_colour(bundle.image), seconds(bundle.image)
        camera = depth = ground = pose = room = None
        with _noting(problems, "camera"):
            camera = self._camera(bundle, image.shape[1], image.shape[0])
        if camera is None:
            with suppress(InputError):
                ground = self._stated_ground(bundle)
            return Built(Frame(image, stamp=stamp, up=ground.up if ground else None), problems)
        if bundle.depth is not None:
            with _noting(problems, "depth"):
                depth = self._depth(bundle, camera)
        with _noting(problems, "pose"):
            pose = self._pose(settings.fixed_frame, bundle)
        with _noting(problems, "floor"):
            ground = self._stated_ground(bundle)
        if ground is None and depth is not None:
            ground = self._fitted_ground(depth, camera, stamp, pose)
        if pose is not None:
            with _noting(problems, "room"):
                room = self._room(stamp)
        up = None if pose is None else pose[2, :3]  # by REP 103, z is up in a fixed frame
        frame = Frame(image, camera, depth, ground, stamp, pose=pose, room=room, up=up)
        return Built(frame, problems)

    def _room(self, stamp: float) -> RoomMap | None:
        room, fixed = self._pairing.room, self._pairing.settings.fixed_frame
        if room:
            room.anchor = self._pairing.transforms.lookup(room.frame, fixed, stamp, LOCALISER_HOLD)
        return room

    def _camera(self, bundle: Bundle, width: int, height: int) -> Camera:
        if bundle.info is None:
            raise InputError("no CameraInfo has arrived")
        camera = camera_from_info(bundle.info, rectified=self._rectified)
        if (camera.width, camera.height) != (width, height):
            raise InputError(
                f"CameraInfo describes {camera.width}x{camera.height} images, "
                f"but they are {width}x{height}"
            )
        return camera

    def _pose(self, target: str, bundle: Bundle) -> Pose | None:
        if not target:
            return None
        pose = self._pairing.transforms.lookup(
            target, frame_of(bundle.image), seconds(bundle.image)
        )
        return pose if self._pairing.settings.optical_frame else pose @ OPTICAL_TO_BODY

    def _depth(self, bundle: Bundle, camera: Camera) -> DepthImage:
        settings, stamp = self._pairing.settings, seconds(bundle.image)
        depth = decode_depth(bundle.depth, settings.depth_unit)
        if abs(seconds(bundle.depth) - stamp) > STALE_DEPTH:
            depth = replace(depth, stale=True)
        height, width = depth.values.shape
        source, target = frame_of(bundle.depth), frame_of(bundle.image)
        pose, own = np.eye(4), None
        if not settings.depth_registered:
            # A CameraInfo in another frame than the depth describes some other image.
            if bundle.depth_info is not None and frame_of(bundle.depth_info) in {
                "",
                source or target,
            }:
                own = camera_from_info(bundle.depth_info, rectified=self._depth_rectified)
            try:
                pose = self._depth_to_image(source, target, stamp)
            except MissingTransformError:
                # The topic's name counts only where neither TF nor a CameraInfo contradicts it.
                if not self._named_aligned or (own and not _same_view(own, camera)):
                    raise
        moved = np.abs(pose - np.eye(4)).max() > 1e-3
        if own is None and moved:
            raise InputError(f"depth is in the frame {source!r}, and needs its own CameraInfo")
        described = own or camera
        if abs(width * described.height / (height * described.width) - 1) > 0.02:
            raise InputError(
                f"the depth is {width}x{height}, another shape than its CameraInfo's "
                f"{described.width}x{described.height}"
            )
        if own is not None and (moved or not _same_view(own, camera)):
            return register(depth, own, camera, pose)
        return depth

    def _depth_to_image(self, source: str, target: str, stamp: float) -> Pose:
        if not source or source == target:
            return np.eye(4)
        pose = self._pairing.transforms.lookup(target, source, stamp)
        if self._pairing.settings.optical_frame:
            return pose
        return np.asarray(inverse(OPTICAL_TO_BODY) @ pose @ OPTICAL_TO_BODY)

    def _stated_ground(self, bundle: Bundle) -> Ground | None:
        settings = self._pairing.settings
        if settings.ground is not None:
            return settings.ground
        pose = self._pose(settings.floor_frame, bundle)
        return None if pose is None else Ground.from_pose(pose)

    def _fitted_ground(
        self, depth: DepthImage, camera: Camera, stamp: float, pose: Pose | None
    ) -> Ground | None:
        if abs(stamp - self._fitted_at) >= REFIT:
            self._fitted, self._fitted_at, self._fitted_pose = (
                fit_ground(depth, camera),
                stamp,
                pose,
            )
        if self._fitted is None or pose is None or self._fitted_pose is None:
            return self._fitted
        since = inverse(self._fitted_pose) @ pose
        height = float(self._fitted.height_of(since[:3, 3]))
        return Ground(self._fitted.up @ since[:3, :3], height, fitted=True) if height > 0 else None


def _same_view(first: Camera, second: Camera) -> bool:
    """Return whether two cameras differ by no more than their resolution."""
    x, y = second.width / first.width, second.height / first.height
    scaled = first.fx * x, first.fy * y, (first.cx + 0.5) * x - 0.5, (first.cy + 0.5) * y - 0.5
    close = math.dist(scaled, (second.fx, second.fy, second.cx, second.cy)) < 2 * max(x, 1)
    return close and np.allclose(first.coefficients[:4], second.coefficients[:4], atol=0.02)

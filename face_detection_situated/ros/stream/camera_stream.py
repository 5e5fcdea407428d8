"""One camera's messages, live or recorded, as `Frame`s."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, inverse
from face_detection_situated.geometry.reprojection import register
from face_detection_situated.ros.messages.camera_info import (
    camera_from_info,
    is_rectified,
    is_registered,
)
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.messages.images import decode_colour, decode_depth
from face_detection_situated.ros.stream.fitted_floor import FittedFloor
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.synchroniser import SynchronisedMessages, Synchroniser
from face_detection_situated.ros.stream.transforms import (
    LOCALISER_HOLD,
    MissingTransformError,
    TransformBuffer,
)
from face_detection_situated.search.frame import Frame

STALE_DEPTH = 0.07  # seconds; a walking head has left its place by then


@dataclass(frozen=True)
class Decoded:
    """A frame, and why each missing input is missing, by the input's name."""

    frame: Frame
    problems: dict[str, str]


@contextmanager
def _noting(problems: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems[name] = str(error)


class CameraStream:
    """Synchronises a camera's topics with TF, decodes them, and finds the floor.

    Give it each message with `add`, take what is `ready`, and `decode` the frames that are wanted.
    `now` is any steady clock: the machine's, or a bag's.

    Args:
        settings: Frames, units and timing.
        image_topic: Its name says whether the images are rectified.
        depth_topic: The same for depth.
        recorded: For a bag, the inputs ("depth", "tf") that it is known to hold.
    """

    def __init__(
        self,
        settings: StreamSettings,
        image_topic: str = "",
        depth_topic: str = "",
        *,
        recorded: frozenset[str] | None = None,
    ) -> None:
        self._settings, self._transforms = settings, TransformBuffer()
        self._synchroniser = Synchroniser(self._transforms, recorded)
        self._rectified, self._depth_rectified = (
            is_rectified(image_topic),
            is_rectified(depth_topic),
        )
        self._named_aligned = is_registered(depth_topic)
        self._fitted_floor = FittedFloor()

    @property
    def settings(self) -> StreamSettings:
        """Those in force."""
        return self._settings

    @property
    def transforms(self) -> TransformBuffer:
        """The TF that has arrived."""
        return self._transforms

    @property
    def waiting(self) -> int:
        """How many images are held for their depth or their pose."""
        return len(self._synchroniser)

    @property
    def calibrated(self) -> bool:
        """Whether a CameraInfo has arrived."""
        return self._synchroniser.has("info")

    def configure(self, settings: StreamSettings) -> None:
        """Use other settings from now on."""
        self._settings = settings

    def add(self, role: str, message: Message, now: float) -> None:
        """Take an "image", "depth", "info", "depth_info", "tf" or "tf_static"."""
        self._synchroniser.add(role, message, now)
        if role in {"tf", "tf_static"}:
            self._transforms.add(message, static=role == "tf_static")

    def ready(self, now: float) -> Iterator[SynchronisedMessages]:
        """Yield, oldest first, the images that have all they can get or have waited long enough."""
        return self._synchroniser.ready(now, self._settings)

    def decode(self, messages: SynchronisedMessages) -> Decoded:
        """Return an image's frame. A bad image is an error, and any other bad input is left out."""
        problems: dict[str, str] = {}
        image, stamp = decode_colour(messages.image), seconds(messages.image)
        camera = depth = ground = pose = None
        with _noting(problems, "camera"):
            camera = self._camera(messages, image.shape[1], image.shape[0])
        if camera is None:
            with suppress(InputError):
                ground = self._stated_ground(messages)
            return Decoded(Frame(image, stamp=stamp, up=ground.up if ground else None), problems)
        if messages.depth is not None:
            with _noting(problems, "depth"):
                depth = self._depth(messages, camera)
        with _noting(problems, "pose"):
            pose = self._pose(self._settings.fixed_frame, messages)
        with _noting(problems, "floor"):
            ground = self._stated_ground(messages)
        if ground is None and depth is not None:
            ground = self._fitted_floor.update(depth, camera, stamp, pose)
        up = None if pose is None else pose[2, :3]  # by REP 103, z is up in a fixed frame
        return Decoded(Frame(image, camera, depth, ground, stamp, pose=pose, up=up), problems)

    def fixed_frame_in(self, target: str, stamp: float) -> Pose:
        """Return the pose of `fixed_frame` in another frame, such as a room map's."""
        return self._transforms.lookup(target, self._settings.fixed_frame, stamp, LOCALISER_HOLD)

    def _camera(self, messages: SynchronisedMessages, width: int, height: int) -> Camera:
        if messages.info is None:
            raise InputError("no CameraInfo has arrived")
        camera = camera_from_info(messages.info, rectified=self._rectified)
        if (camera.width, camera.height) != (width, height):
            raise InputError(
                f"CameraInfo describes {camera.width}x{camera.height} images, "
                f"but they are {width}x{height}"
            )
        return camera

    def _pose(self, target: str, messages: SynchronisedMessages) -> Pose | None:
        if not target:
            return None
        pose = self._transforms.lookup(target, frame_of(messages.image), seconds(messages.image))
        return pose if self._settings.optical_frame else pose @ OPTICAL_TO_BODY

    def _depth(self, messages: SynchronisedMessages, camera: Camera) -> DepthImage:
        settings, stamp = self._settings, seconds(messages.image)
        depth = decode_depth(messages.depth, settings.depth_unit)
        if abs(seconds(messages.depth) - stamp) > STALE_DEPTH:
            depth = replace(depth, stale=True)
        height, width = depth.values.shape
        source, target = frame_of(messages.depth), frame_of(messages.image)
        pose, own = np.eye(4), None
        if not settings.depth_registered:
            # A CameraInfo in another frame than the depth describes some other image.
            if messages.depth_info is not None and frame_of(messages.depth_info) in {
                "",
                source or target,
            }:
                own = camera_from_info(messages.depth_info, rectified=self._depth_rectified)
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
        pose = self._transforms.lookup(target, source, stamp)
        if self._settings.optical_frame:
            return pose
        return np.asarray(inverse(OPTICAL_TO_BODY) @ pose @ OPTICAL_TO_BODY)

    def _stated_ground(self, messages: SynchronisedMessages) -> Ground | None:
        settings = self._settings
        if settings.ground is not None:
            return settings.ground
        pose = self._pose(settings.floor_frame, messages)
        return None if pose is None else Ground.from_pose(pose)


def _same_view(first: Camera, second: Camera) -> bool:
    """Return whether two cameras differ by no more than their resolution."""
    x, y = second.width / first.width, second.height / first.height
    scaled = first.fx * x, first.fy * y, (first.cx + 0.5) * x - 0.5, (first.cy + 0.5) * y - 0.5
    close = math.dist(scaled, (second.fx, second.fy, second.cx, second.cy)) < 2 * max(x, 1)
    return close and np.allclose(first.coefficients[:4], second.coefficients[:4], atol=0.02)

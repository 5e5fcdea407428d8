"""One camera's messages, live or recorded, as `Frame`s."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.formats.camera_file import read_camera
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.camera_checks import NotCalibratedError, for_fov, for_images
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose
from face_detection_situated.ros.messages.camera_info import (
    Intrinsics,
    is_rectified,
)
from face_detection_situated.ros.messages.depth_cloud import is_cloud
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.messages.images import decode_colour, decode_depth, jpeg_size
from face_detection_situated.ros.stream.fitted_floor import FittedFloor
from face_detection_situated.ros.stream.registration import Registration
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.synchroniser import SynchronisedMessages, Synchroniser
from face_detection_situated.ros.stream.transforms import (
    LOCALISER_HOLD,
    TransformBuffer,
)
from face_detection_situated.search.frame import Frame

STAMP_JITTER = 0.002  # seconds
REMEMBERED = 150  # stamps of each topic
JPEG_REDUCTIONS = (8, 4, 2)
STALE_DEPTH = 0.07  # seconds; a walking head has left its place by then


@dataclass(frozen=True)
class Decoded:
    """A frame, and why each missing input is missing, by the input's name.

    Under "calibration" and "stamps" is what had to be made good. The frame's
    image is `reduction` times smaller than the message's.
    """

    frame: Frame
    problems: dict[str, str]
    reduction: int = 1


@contextmanager
def _noting(problems: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems[name] = str(error)


def read_calibration(file: str | Path | None, image_topic: str) -> Camera | None:
    """Return the camera of a topic's images from a calibration file, if one is named."""
    if not file:
        return None
    path = Path(file).expanduser()
    return read_camera(path, rectified=is_rectified(image_topic), topic=image_topic)


class Decoder:
    """Turns image messages into pixels, when they are asked for."""

    def colour(self, message: Message, reduction: int = 1) -> Bytes:
        """Return an image, as `decode_colour` does."""
        return decode_colour(message, reduction)

    def depth(self, message: Message, unit: float) -> DepthImage:
        """Return a depth image, as `decode_depth` does."""
        return decode_depth(message, unit)


class CameraStream:
    """Synchronises a camera's topics with TF, decodes them, and finds the floor.

    Give it each message with `add`, take what is `ready`, and `decode` the frames that are wanted.
    `now` is any steady clock: the machine's, or a bag's.

    Args:
        settings: Frames, units and timing.
        image_topic: Its name says whether the images are rectified.
        depth_topic: The same for depth.
        recorded: For a bag, the inputs ("depth", "tf") that it is known to hold.
        decoder: One that works ahead, in place of the plain one.
        calibration: It stands in for the CameraInfo, and may be replaced at any time.

    Attributes:
        stamps: The recent ones of "image" and of "depth".
    """

    def __init__(
        self,
        settings: StreamSettings,
        image_topic: str = "",
        depth_topic: str = "",
        *,
        recorded: frozenset[str] | None = None,
        decoder: Decoder | None = None,
        calibration: Camera | None = None,
    ) -> None:
        self.calibration = calibration
        self.stamps = {role: deque[float](maxlen=REMEMBERED) for role in ("image", "depth")}
        self._settings, self._transforms = settings, TransformBuffer()
        self._synchroniser = Synchroniser(self._transforms, recorded)
        self._lens, self._decoder = Intrinsics(image_topic), decoder or Decoder()
        self._registration = Registration(depth_topic, self._transforms)
        self._fitted_floor = FittedFloor()
        self._next_due = -math.inf
        self._to_tf_clock = 0.0  # seconds, from the stamp of the frame that was decoded last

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
        """Whether a CameraInfo has arrived, or the settings stand in for it."""
        return bool(self.calibration or self._settings.fov or self._synchroniser.has("info"))

    @property
    def tf_lags(self) -> Sequence[float]:
        """Of late, the seconds by which TF came after the image of its stamp."""
        return self._synchroniser.tf_lags

    def configure(self, settings: StreamSettings) -> None:
        """Use other settings from now on."""
        self._settings = settings

    def add(self, role: str, message: Message, now: float) -> None:
        """Take an "image", "depth", "info", "depth_info", "tf" or "tf_static"."""
        if role in self.stamps:
            self.stamps[role].append(stamp := seconds(message))
            if role == "image" and not self._is_due(stamp or now):
                return
        self._synchroniser.add(role, message, now)
        if role in {"tf", "tf_static"}:
            self._transforms.add(message, static=role == "tf_static")

    def _is_due(self, stamp: float) -> bool:
        """Return whether `max_rate` lets an image through."""
        if not self._settings.max_rate:
            return True
        period = 1 / self._settings.max_rate
        early = self._next_due - stamp
        if STAMP_JITTER < early <= period + STAMP_JITTER:
            return False
        # Keeping to the schedule holds the mean rate. After a gap or a rewind it starts anew.
        self._next_due = (self._next_due if abs(early) < period else stamp) + period
        return True

    def ready(self, now: float) -> Iterator[SynchronisedMessages]:
        """Yield, oldest first, the images that have all they can get or have waited long enough."""
        return self._synchroniser.ready(now, self._settings)

    def decode(self, messages: SynchronisedMessages, least_focal: float = math.inf) -> Decoded:
        """Return an image's frame. A bad image is an error, and any other bad input is left out.

        A JPEG is decoded at a fraction of its size, while its focal length stays `least_focal`.
        """
        problems = {"stamps": messages.stamp_problem} if messages.stamp_problem else {}
        reduction = self._reduction(messages, least_focal)
        image, stamp = self._decoder.colour(messages.image, reduction), messages.stamp
        self._to_tf_clock = messages.tf_stamp - stamp
        camera = depth = ground = pose = None
        with _noting(problems, "camera"):
            size = reduction * image.shape[1], reduction * image.shape[0]
            camera, note = self._camera(messages, *size)
            problems |= {"calibration": note} if note else {}
        if camera is None:
            with suppress(InputError):
                ground = self._stated_ground(messages)
            return Decoded(Frame(image, stamp=stamp, up=ground.up if ground else None), problems)
        if messages.depth is not None:
            with _noting(problems, "depth"):
                depth = self._depth(messages, camera)
        with _noting(problems, "pose"):
            if not self._stands_alone():
                pose = self._pose(self._settings.fixed_frame, messages)
        with _noting(problems, "floor"):
            ground = self._stated_ground(messages)
        if ground is None and depth is not None:
            ground = self._fitted_floor.update(depth, camera, stamp, pose)
        up = None if pose is None else pose[2, :3]  # by REP 103, z is up in a fixed frame
        if reduction > 1:
            camera = camera.resized(image.shape[1], image.shape[0])
        frame = Frame(image, camera, depth, ground, stamp, pose=pose, up=up)
        return Decoded(frame, problems, reduction)

    def _reduction(self, messages: SynchronisedMessages, least_focal: float) -> int:
        if least_focal < math.inf and (size := jpeg_size(messages.image)):
            with suppress(InputError):
                focal = self._camera(messages, *size)[0].fx
                even = (k for k in JPEG_REDUCTIONS if size[0] % k == size[1] % k == 0)
                return next((k for k in even if focal / k >= least_focal), 1)
        return 1

    def fixed_frame_in(self, target: str, stamp: float) -> Pose:
        """Return the pose of `fixed_frame` in another frame, such as a room map's."""
        stamp += self._to_tf_clock
        return self._transforms.lookup(target, self._settings.fixed_frame, stamp, LOCALISER_HOLD)

    def _camera(
        self, messages: SynchronisedMessages, width: int, height: int
    ) -> tuple[Camera, str]:
        if self.calibration:
            return for_images(self.calibration, width, height)
        try:
            if messages.info is None:
                raise NotCalibratedError("no CameraInfo has arrived")
            return for_images(self._lens.camera(messages.info, (width, height)), width, height)
        except NotCalibratedError:
            if not self._settings.fov:
                raise
            return for_fov(self._settings.fov, width, height), ""

    def _stands_alone(self) -> bool:
        """Return whether `camera_height` places a camera that is on no robot with odometry."""
        settings = self._settings
        if not settings.camera_height or settings.fixed_frame != StreamSettings.fixed_frame:
            return False
        return not self._transforms.knows(settings.fixed_frame)

    def _pose(self, target: str, messages: SynchronisedMessages) -> Pose | None:
        if not target:
            return None
        pose = self._transforms.lookup(target, frame_of(messages.image), messages.tf_stamp)
        return pose if self._settings.optical_frame else pose @ OPTICAL_TO_BODY

    def _depth(self, messages: SynchronisedMessages, camera: Camera) -> DepthImage:
        settings = self._settings
        if is_cloud(messages.depth):
            depth = self._registration.of_cloud(messages, camera, settings)
        else:
            depth = self._decoder.depth(messages.depth, settings.depth_unit)
            depth = self._registration.of_image(depth, messages, camera, settings)
        return replace(depth, stale=True) if messages.depth_skew > STALE_DEPTH else depth

    def _stated_ground(self, messages: SynchronisedMessages) -> Ground | None:
        settings = self._settings
        if settings.ground is not None:
            return settings.ground
        pose = self._pose(settings.floor_frame, messages)
        return None if pose is None else Ground.from_pose(pose)

"""All that the follower has been told of the robot, the room and the people in it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.periodic import Periodic
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Point, Pose, transform
from face_detection_situated.mapping.room_map import RoomMap
from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.following.neck import Neck
from face_detection_situated.motion.following.settings import FollowerSettings
from face_detection_situated.motion.head_state import Clocks, HeadState
from face_detection_situated.motion.joints import Joint
from face_detection_situated.parts.gallery import UNKNOWN, read_gallery
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.stream.transforms import (
    LOCALISER_HOLD,
    MissingTransformError,
    TransformBuffer,
)
from face_detection_situated.search.place_prior import PlacePrior

FACES = "message of people"  # the input's name, as a refusal gives it
LEARN_PERIOD = 0.9  # seconds, at least, between the sightings that the place prior counts
PERIOD_SMOOTHING = 0.2
MAX_KNOWN = 1000  # ids and names
MAX_DISTANCE = 1e7  # metres from the frame's origin; a place beyond is nonsense
MAX_WALKING_SPEED = 3.0  # metres a second; a faster face is taken to stand
STILL: Point = (0.0, 0.0, 0.0)


class Target(NamedTuple):
    """A place in the fixed frame at some time, how it moves, and who is there."""

    position: Point
    velocity: Point = STILL
    stamp: float = 0.0
    person: str = ""


def _target(face: Face, stamp: float) -> Target | None:
    if face.position is None:
        return None
    x, y, z = face.position.tolist()
    u, v, w = STILL if face.velocity is None else face.velocity.tolist()
    if not math.hypot(x, y, z) < MAX_DISTANCE:
        return None
    velocity = (u, v, w) if math.hypot(u, v, w) < MAX_WALKING_SPEED else STILL
    return Target((x, y, z), velocity, stamp, face.person or face.id or "")


def _labels(face: Face) -> list[str]:
    names = face.person, face.id, None if face.name == UNKNOWN else face.name
    return [name.casefold() for name in names if name]


class Surroundings(HeadState[FollowerSettings]):
    """The head, the camera, the room and the people.

    Attributes:
        camera: The lens, once it is known, and `camera_frame` its frame.
        room: The room map, if there is one.
        prior: Where people have been.
        person: The last sight of whom to follow.
        faces_stamp: That of the last image that was searched for people.
        faces_period: The usual seconds between those that are heard of.
        point: Where to look in the mode `look`.
    """

    def __init__(self, settings: FollowerSettings) -> None:
        super().__init__(settings, TransformBuffer())
        self.camera: Camera | None = None
        self.camera_frame = ""
        self.room: RoomMap | None = None
        self.prior = PlacePrior()
        self.person: Target | None = None
        self.point: Target | None = None
        self.faces_stamp, self.faces_period = -math.inf, 0.0
        self._faces_frame = settings.fixed_frame
        self._known: dict[str, None] = {}  # the oldest first
        self._learning = Periodic(LEARN_PERIOD)

    def add_people(self, stamp: float, frame: str, faces: Sequence[Face], now: Clocks) -> None:
        """Take the people of one image: everybody if a `person` is set, or else the attended."""
        self._faces_frame = frame
        if self._faces_frame != self.settings.fixed_frame:
            return
        self._hear(FACES, stamp, now)
        if 0 < (gap := stamp - self.faces_stamp) < self.settings.input_timeout:
            self.faces_period += PERIOD_SMOOTHING * (gap - self.faces_period)
        self.faces_stamp, wanted = stamp, self.settings.person.casefold()
        chosen = (face for face in faces if not wanted or wanted in _labels(face))
        target = next(filter(None, (_target(face, stamp) for face in chosen)), None)
        self.person = target or self.person

    def meet(self, frame: str, faces: Sequence[Face], now: Clocks) -> None:
        """Take everybody in one image: remember that they exist, and where they were."""
        for label in (label for face in faces for label in _labels(face)):
            self._known.pop(label, None)
            self._known[label] = None
        while len(self._known) > MAX_KNOWN:
            del self._known[next(iter(self._known))]
        placed = faces and frame == self.settings.fixed_frame
        if placed and self._learning.due(now.steady):
            self.prior.add([face.position for face in faces if face.position is not None])

    def demand_known(self, settings: FollowerSettings) -> None:
        """Refuse a `person` who has not been seen and is not in the gallery."""
        wanted, path = settings.person.casefold(), GallerySettings(gallery=settings.gallery).path
        if not wanted or wanted in self._known:
            return
        if path is None or wanted not in map(str.casefold, read_gallery(path)):
            where = f"is not in {path}" if path else "no gallery is set"
            raise InputError(f"the person {settings.person!r} has not been seen, and {where}")

    def add_point(self, message: Message, now: Clocks) -> None:
        """Take a `geometry_msgs/PointStamped`, and fix it in the world. A bad one leaves none."""
        self.point, point, frame = None, message.point, frame_of(message)
        if not math.hypot(point.x, point.y, point.z) < MAX_DISTANCE:
            raise InputError("the point is not a finite place")
        pose = self.pose(self.settings.fixed_frame, frame, seconds(message) or now.ros)
        x, y, z = transform(pose, (point.x, point.y, point.z)).tolist()
        self.point = Target((x, y, z))

    def demand_faces(self, now: Clocks) -> None:
        """Raise an error unless people are being looked for, and placed in `fixed_frame`."""
        fixed = self.settings.fixed_frame
        if problem := self.staleness(FACES, now):
            if self._faces_frame != fixed:
                problem = f"the people are in {self._faces_frame!r}, but fixed_frame is {fixed!r}"
            raise MotionError(problem)

    def pose(self, target: str, source: str, stamp: float) -> Pose:
        """Return what takes `source` to `target`, from TF that is not stale."""
        try:
            return self.transforms.lookup(target, source, stamp, self.settings.input_timeout)
        except MissingTransformError as error:
            raise InputError(str(error).replace(" at the image's stamp", "")) from None

    def placed_room(self, stamp: float) -> RoomMap | None:
        """Return the room map, ready for poses in `fixed_frame`, unless TF cannot relate them."""
        if not self.room:
            return None
        try:
            frames = self.room.frame, self.settings.fixed_frame
            self.room.anchor = self.transforms.lookup(*frames, stamp, LOCALISER_HOLD)
        except MissingTransformError:
            return None
        return self.room

    def measure_neck(self, now: Clocks) -> tuple[Neck, str]:
        """Return the kinematics of a head at rest, and the frame that it is mounted on."""
        joints = self.settings.find_joints(self.description)
        if self.camera is None:
            raise InputError("no valid CameraInfo has arrived")
        self.pose(self.settings.fixed_frame, self.camera_frame, now.ros)
        mount, angles = self._mount(joints), [self.joints[joint.name] for joint in joints]
        for joint, angle in zip(joints, angles, strict=True):
            joint.demand_within(angle)
        frames = [*(joint.frame for joint in joints), self.camera_frame]
        poses = [self.pose(mount, frame, now.ros) for frame in frames]
        if not self.settings.optical_frame:
            poses[-1] = poses[-1] @ OPTICAL_TO_BODY
        middle = (self.camera.width - 1) / 2, (self.camera.height - 1) / 2
        if not np.isfinite(centre := self.camera.rays(middle)[0]).all():
            raise InputError("the CameraInfo gives no ray through the middle of the image")
        return Neck(joints, angles, poses, centre), mount

    def _mount(self, joints: Sequence[Joint]) -> str:
        """Return the frame below the pan joint, having checked that each joint carries the next."""
        tf, fixed = self.transforms, self.settings.fixed_frame
        carriers = tf.links_above(self.camera_frame, fixed)
        for joint in reversed(joints):
            moving = [name for name in tf.links_above(joint.frame, fixed) if not tf.is_static(name)]
            if not moving or moving[0] not in carriers:
                what = "the camera" if joint is joints[-1] else joints[-1].name
                raise InputError(f"by TF, {joint.name} does not carry {what}")
            carriers = carriers[carriers.index(moving[0]) + 1 :]
        return tf.parent_of(moving[0])

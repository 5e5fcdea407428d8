"""The follower's subscriptions. Of a fast topic, only the newest message is decoded."""

from collections.abc import Callable
from functools import partial

from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.face import Face
from face_detection_situated.motion.following.surroundings import FACES, Surroundings
from face_detection_situated.ros.messages.camera_info import (
    CAMERA_INFO,
    camera_from_info,
    info_topic,
)
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.messages.detections import DETECTIONS_3D
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.messages.people import (
    ATTENDED_TOPIC,
    PEOPLE_TOPIC,
    people_from_message,
)
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD, ROOM_TOPIC, room_from_cloud
from face_detection_situated.ros.nodes.detections import Detections
from face_detection_situated.ros.nodes.endpoints import read_clock
from face_detection_situated.ros.nodes.head.waiting import clocks
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import Input, is_remapped, tf_inputs
from face_detection_situated.ros.nodes.ros_messages import STRING
from face_detection_situated.ros.stream.transforms import MissingTransformError, TransformBuffer

JOINT_STATE = "sensor_msgs/msg/JointState"
JOINTS_QUEUE = 20  # messages; several publishers may share joint_states


class FollowerTopics:
    """Keeps `Surroundings` up to date.

    Args:
        subscribe: Whether people and TF come on topics. Otherwise they are given to `share`.

    Attributes:
        point_problem: Why the last point was refused, if it was.
    """

    def __init__(self, health: Health, world: Surroundings, *, subscribe: bool) -> None:
        self._health, self._node, self._world = health, health.node, world
        self.point_problem = ""
        self._joint_states: list[bytes] = []
        self._joints = Input(
            health,
            "joint_states",
            "joint_states",
            [JOINT_STATE],
            self._joint_states.append,
            JOINTS_QUEUE,
            raw=True,
        )
        self._shared: Detections | None = None
        self._steered_by: Detections | None = None
        self._tf = tf_inputs(health, self._receive_tf) if subscribe else {}
        self._people = {
            topic: Input(health, "people", topic, [DETECTIONS_3D], partial(self._receive, topic), 1)
            for topic in (PEOPLE_TOPIC, ATTENDED_TOPIC)
            if subscribe
        }
        self._point = self._latest("~/point", "geometry_msgs/msg/PointStamped", self._receive_point)
        info = "camera_info"
        if not is_remapped(self._node, info):
            info = info_topic(self._node.resolve_topic_name("image"))
        self._seldom = [
            self._latest(info, CAMERA_INFO, self._receive_info),
            self._latest("robot_description", STRING, self._receive_description),
            self._latest(ROOM_TOPIC, POINT_CLOUD, self._receive_room),
        ]
        self._info = self._seldom[0]

    def _latest(self, topic: str, kind: str, callback: Callable[[Message], None]) -> Input:
        return Input(self._health, topic.rpartition("/")[2], topic, [kind], callback, 1)

    @property
    def _steering(self) -> str:
        return PEOPLE_TOPIC if self._world.settings.person else ATTENDED_TOPIC

    def share(self, detections: Detections, transforms: TransformBuffer) -> None:
        """Take a frame from a detector in this process."""
        self._shared, self._world.transforms = detections, transforms

    def read(self, *, point: bool) -> None:
        """Take what a step needs. The `point` is needed only while it is looked at."""
        read_clock(self._node)
        if self._people:
            self._tf["tf"].poll()
            self._people[self._steering].poll()
        elif (shared := self._shared) and shared is not self._steered_by:
            faces, self._steered_by = shared.faces, shared
            if not self._world.settings.person:
                faces = [face for face in faces if face is shared.attended]
            frame, faces = self._placed(shared, faces)
            self._world.add_people(seconds(shared), frame, faces, clocks(self._node))
        self._joints.poll()
        with self._health.surviving("joint_states"):
            self._take_joints()
        if point:
            self._point.poll()

    def read_all(self) -> None:
        """Take everything, and adapt to the publishers."""
        for source in (*self._tf.values(), *self._seldom, *self._people.values()):
            source.poll()
        self.read(point=True)
        if self._shared and self._world.staleness(FACES, clocks(self._node)) is None:
            self._world.meet(*self._placed(self._shared, self._shared.faces), clocks(self._node))
        if self._world.camera and self._info in self._seldom:
            self._seldom.remove(self._info)
            self._info.close()
        for source in (*self._seldom, self._joints, *self._people.values(), self._point):
            source.follow()

    def silences(self) -> dict[str, str | None]:
        """Return why each input that is needed is not arriving, by its name."""
        return {
            "joint_states_topic": self._joints.silence(),
            "people_topic": self._people[self._steering].silence() if self._people else None,
            "info_topic": None if self._world.camera else self._info.silence(),
        }

    def _placed(self, detections: Detections, faces: list[Face]) -> tuple[str, list[Face]]:
        """Return some faces of a frame in `fixed_frame` if TF allows, and the frame they are in."""
        fixed, own = self._world.settings.fixed_frame, frame_of(detections)
        try:
            pose = self._world.transforms.lookup(fixed, own, seconds(detections))
        except MissingTransformError:
            return own, faces
        return fixed, [face.moved(pose) for face in faces]

    def _take_joints(self) -> None:
        """Decode, for each of the head's joints, the newest message that names it."""
        newest, self._joint_states[:] = self._joint_states[::-1], []
        names = [b"\0%s\0" % name.encode() for name in self._world.settings.joints]
        wanted = {next((i for i, d in enumerate(newest) if name in d), -1) for name in names}
        for index in sorted(wanted - {-1}, reverse=True):
            self._world.add_joints(deserialise(newest[index], JOINT_STATE), clocks(self._node))

    def _receive(self, topic: str, message: Message) -> None:
        faces, now = people_from_message(message), clocks(self._node)
        if topic == PEOPLE_TOPIC:
            self._world.meet(frame_of(message), faces, now)
        if topic == self._steering:
            self._world.add_people(seconds(message), frame_of(message), faces, now)

    def _receive_tf(self, role: str, data: bytes) -> None:
        self._world.transforms.add(data, static=role == "tf_static")

    def _receive_point(self, message: Message) -> None:
        try:
            self._world.add_point(message, clocks(self._node))
        except InputError as error:
            self.point_problem = f"the point is refused: {error}"
            raise
        self.point_problem = ""

    def _receive_info(self, info: Message) -> None:
        self._world.camera, self._world.camera_frame = camera_from_info(info), frame_of(info)

    def _receive_description(self, message: Message) -> None:
        self._world.description = message.data

    def _receive_room(self, cloud: Message) -> None:
        self._world.room = room_from_cloud(cloud)

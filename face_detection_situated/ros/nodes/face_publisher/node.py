"""The `face_publisher` node: detections in; a fixed frame, TF, REP-155, names and images out."""

import time
from collections import deque
from dataclasses import dataclass
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import option
from face_detection_situated.detection.drawing import annotate
from face_detection_situated.parts.gallery import GallerySettings
from face_detection_situated.parts.normalisation import Layout
from face_detection_situated.ros.messages.detections import (
    DETECTIONS_2D,
    DETECTIONS_3D,
    boxes_message,
    positions_message,
)
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.messages.humans import face_frames, is_topic_segment
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.ros.messages.sensors import image_message
from face_detection_situated.ros.nodes.face_publisher import humans
from face_detection_situated.ros.nodes.face_publisher.detections import (
    DetectionImages,
    DetectionInputs,
    Detections,
    RejectedFaces,
)
from face_detection_situated.ros.nodes.face_publisher.markers import markers_message
from face_detection_situated.ros.nodes.face_publisher.names import LiveGallery
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import subscribe_to_tf
from face_detection_situated.ros.nodes.parameters import Values, bind_parameters
from face_detection_situated.ros.nodes.ros_messages import make, message_type
from face_detection_situated.ros.nodes.spin import spin, steady_timer
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.transforms import (
    TF_MESSAGE,
    MissingTransformError,
    TransformBuffer,
)
from face_detection_situated.search.settings import Settings


@dataclass(frozen=True, kw_only=True)
class PublisherSettings(GallerySettings):
    """What `face_publisher` sends."""

    fixed_frame: str = option(StreamSettings.fixed_frame, "The frame in which faces are published.")
    max_wait: float = option(
        StreamSettings.max_wait, "Seconds for which faces wait for TF.", (0, 2)
    )
    publish_tf: bool = option(True, "Broadcast the frames face_<id> and gaze_<id> for each face.")
    optical_frame: bool = option(StreamSettings.optical_frame, "As for face_detector.")
    track_timeout: float = option(
        Settings.track_timeout, "Seconds for which an unseen face keeps its topics.", (0, 60)
    )
    humans_prefix: str = option("humans", "Where REP-155's topics go. Empty turns them off.")
    crop_width: int = option(Layout.width, "Of the cropped and the aligned face.", (8, 1024))
    crop_height: int = option(Layout.height, "Of the cropped and the aligned face.", (8, 1024))

    def __post_init__(self) -> None:
        super().__post_init__()
        prefix = self.humans_prefix
        valid = len(prefix) <= 100 and all(
            map(is_topic_segment, prefix.removeprefix("/").split("/"))
        )
        if prefix and not valid:
            raise InputError(f"humans_prefix must be a topic's name, not {prefix!r}")


class FacePublisher(Node):  # type: ignore[misc]
    """Shares the detector's faces with the rest of the robot."""

    def __init__(self) -> None:
        super().__init__("face_publisher")
        self._health = Health(self)
        self._settings = PublisherSettings(humans_prefix="")
        self._gallery = LiveGallery(GallerySettings())
        self._humans: humans.Humans | None = None
        bind_parameters(self, [PublisherSettings], self._apply)
        self._transforms = TransformBuffer()
        self._waiting: deque[tuple[Detections, float]] = deque(maxlen=100)
        self._fixed = self.create_publisher(message_type(DETECTIONS_3D), "faces/fixed", 10)
        self._named = self.create_publisher(message_type(DETECTIONS_2D), "faces/named", 10)
        self._markers = self.create_publisher(MarkerArray, "faces/markers", 10)
        self._annotated = self.create_publisher(message_type(IMAGE), "faces/image", 2)
        self._frames = self.create_publisher(message_type(TF_MESSAGE), "/tf", 100)
        self._images = DetectionImages(self, self._health, self._receive_image)
        self._detections = DetectionInputs(self, self._health, self._receive_faces)
        self._rejected = RejectedFaces(self)
        subscribe_to_tf(self, self._receive_tf)
        steady_timer(self, 0.25, self._follow)
        steady_timer(self, 1.0, self._report)

    def _apply(self, values: Values) -> None:
        settings = PublisherSettings.pick(values)
        if (naming := GallerySettings.pick(values)) != self._gallery.settings:
            self._gallery = LiveGallery(naming)
        if humans.AVAILABLE and (prefix := settings.humans_prefix) != self._settings.humans_prefix:
            if self._humans:
                self._humans.close()
            self._humans = humans.Humans(self, prefix) if prefix else None
        self._settings = settings

    def _receive_faces(self, detections: Detections) -> None:
        if self._gallery.namer:  # the image may be late or lost; earlier ones gave the names
            self._gallery.namer.name(None, detections.faces)
        if self._humans:
            with self._health.surviving("detections"):
                self._humans.update(detections, self._settings.track_timeout)
            with self._health.surviving("image"):
                self._humans.send_points(detections, self._images.size)
        self._images.add(detections)
        self._waiting.append((detections, time.monotonic()))
        self._drain()

    def _receive_image(self, detections: Detections, image: Message) -> None:
        pixels, faces = partial(self._images.pixels, image), detections.faces
        if self._humans:
            size = self._settings.crop_width, self._settings.crop_height
            self._humans.send_pictures(detections, pixels, size)
        if self._gallery.namer:
            self._gallery.namer.name(pixels() if faces else None, faces)
            self._named.publish(boxes_message(make, detections.header, faces))
        if self._annotated.get_subscription_count():
            picture = annotate(pixels(), faces, rejected=self._rejected.near(seconds(image)))
            self._annotated.publish(image_message(make, image.header, picture, "bgr8"))

    def _receive_tf(self, role: str, message: Message) -> None:
        with self._health.surviving(role):
            self._transforms.add(message, static=role == "tf_static")
        self._drain()

    def _drain(self) -> None:
        while self._waiting:
            detections, received = self._waiting[0]
            late = self._transforms.awaits(
                self._settings.fixed_frame, frame_of(detections), seconds(detections)
            )
            if late and time.monotonic() - received < self._settings.max_wait:
                return
            with self._health.surviving("detections"):
                self._place(self._waiting.popleft()[0])

    def _place(self, detections: Detections) -> None:
        settings = self._settings
        faces = [face for face in detections.faces if face.position is not None]
        try:
            pose = self._transforms.lookup(
                settings.fixed_frame, frame_of(detections), seconds(detections)
            )
        except MissingTransformError as error:
            self._health.note("pose", str(error))
            pose = None
        if settings.publish_tf and faces:
            frames = face_frames(
                make, detections.header, faces, pose, optical=settings.optical_frame
            )
            self._frames.publish(make(TF_MESSAGE, transforms=frames))
        if pose is None:
            return
        placed = [face.moved(pose) for face in faces]
        header = Header(stamp=detections.header.stamp, frame_id=settings.fixed_frame)
        if self._fixed.get_subscription_count():
            self._fixed.publish(positions_message(make, header, placed))
        if self._markers.get_subscription_count():
            self._markers.publish(markers_message(header, placed))

    def _follow(self) -> None:
        self._detections.follow()
        self._rejected.follow(wanted=bool(self._annotated.get_subscription_count()))
        self._drain()
        self._gallery.follow()
        if self._humans:
            self._humans.expire(self._settings.track_timeout)
        clients = self._annotated.get_subscription_count() or self._gallery.namer
        self._images.follow(wanted=bool(clients or (self._humans and self._humans.has_clients)))

    def _report(self) -> None:
        boxes = self._detections.boxes
        self._health.note("gallery", self._gallery.problem)
        self._health.note("detections_topic", silence := boxes.silence())
        self._health.publish(
            {"dropped": boxes.lost, "rep_155": bool(self._humans)}, working=not silence
        )


def main() -> None:
    """Run the node."""
    spin(FacePublisher)

"""REP-155's topics: the list of tracked faces, and four topics for each while it lasts."""

import importlib.util
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import cv2
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.node import Node

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.face import Face
from face_detection_situated.parts.normalisation import Layout, normalise
from face_detection_situated.ros.messages import humans
from face_detection_situated.ros.messages.headers import Message, seconds
from face_detection_situated.ros.messages.humans import Size
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.ros.messages.sensors import image_message
from face_detection_situated.ros.nodes.face_publisher.detections import Detections
from face_detection_situated.ros.nodes.inputs import SILENCE
from face_detection_situated.ros.nodes.ros_messages import make, message_type

AVAILABLE = importlib.util.find_spec("hri_msgs") is not None
TOPICS = {
    "roi": humans.REGION,
    "landmarks": humans.FACIAL_LANDMARKS,
    "cropped": IMAGE,
    "aligned": IMAGE,
}
MAX_FACES = 100


@dataclass
class _Tracked:
    publishers: dict[str, Any]
    stamp: float


class Humans:
    """Publishes under `<prefix>/faces`, building each message only if it has a subscriber."""

    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self._prefix = node, f"{prefix}/faces"
        self._list = node.create_publisher(message_type(humans.IDS), f"{self._prefix}/tracked", 1)
        self._faces: dict[str, _Tracked] = {}
        self._header: Message = None
        self._heard = 0.0

    @property
    def has_clients(self) -> bool:
        """Whether anybody listens. Images are needed then, if only for their size."""
        publishers = [p for face in self._faces.values() for p in face.publishers.values()]
        return any(p.get_subscription_count() for p in [self._list, *publishers])

    def update(self, detections: Detections, timeout: float) -> None:
        """Open topics for new faces, release those unseen for `timeout`, and list the rest."""
        stamp, seen = seconds(detections), {face.id or "" for face in detections.faces}
        self._header, self._heard = detections.header, time.monotonic()
        missing = (i for i in self._faces if i not in seen)
        self._release(i for i in missing if abs(stamp - self._faces[i].stamp) > timeout)
        for name in sorted(filter(humans.is_topic_segment, seen)):
            if name in self._faces:
                self._faces[name].stamp = stamp
            elif len(self._faces) < MAX_FACES:
                self._faces[name] = _Tracked({t: self._advertise(name, t) for t in TOPICS}, stamp)
        self._send_list()
        if left_out := seen - self._faces.keys():
            raise InputError(
                f"the face {min(left_out)!r} has no REP-155 topics: an id must be a letter, "
                f"then letters or digits, and there are at most {MAX_FACES}"
            )

    def expire(self, timeout: float) -> None:
        """Release every face if the detector has fallen silent."""
        if self._faces and time.monotonic() - self._heard > max(timeout, SILENCE):
            self._release(self._faces)
            self._send_list()

    def close(self) -> None:
        """Tell clients that no face is left, and release everything."""
        if self._faces:
            self._release(self._faces)
            self._send_list()
        self._node.destroy_publisher(self._list)

    def send_points(self, detections: Detections, image_size: Callable[[], Size | None]) -> None:
        """Publish the boxes and the landmarks, once the image's size is known."""
        for topic, build in (
            ("roi", humans.region_message),
            ("landmarks", humans.facial_landmarks_message),
        ):
            for face, publisher in self._wanted(detections, topic):
                if size := image_size():
                    publisher.publish(build(make, detections.header, face, size))

    def send_pictures(
        self, detections: Detections, pixels: Callable[[], Bytes], size: Size
    ) -> None:
        """Publish the cropped and the aligned faces."""
        for topic in ("cropped", "aligned"):
            for face, publisher in self._wanted(detections, topic):
                picture: Any = (
                    humans.cropped(pixels(), face, size)
                    if topic == "cropped"
                    else normalise(pixels(), face.landmarks, Layout(*size))
                )
                if picture.ndim == 2:
                    picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
                publisher.publish(image_message(make, detections.header, picture, "bgr8"))

    def _advertise(self, name: str, topic: str) -> Any:
        # rclpy's default event handlers would lengthen every wait of the executor.
        return self._node.create_publisher(
            message_type(TOPICS[topic]),
            f"{self._prefix}/{name}/{topic}",
            1,
            event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
        )

    def _wanted(self, detections: Detections, topic: str) -> Iterable[tuple[Face, Any]]:
        for face in detections.faces:
            tracked = self._faces.get(face.id or "")
            possible = topic in {"roi", "cropped"} or len(face.landmarks) == 5
            if tracked and possible and tracked.publishers[topic].get_subscription_count():
                yield face, tracked.publishers[topic]

    def _release(self, ids: Iterable[str]) -> None:
        for name in list(ids):
            for publisher in self._faces.pop(name).publishers.values():
                self._node.destroy_publisher(publisher)

    def _send_list(self) -> None:
        self._list.publish(make(humans.IDS, header=self._header, ids=list(self._faces)))

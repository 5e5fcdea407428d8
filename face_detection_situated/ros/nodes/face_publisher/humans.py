"""REP-155's topics: the list of tracked faces, and four topics for each while it lasts."""

import importlib.util
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import cv2
from rclpy.node import Node

from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.face import Face
from face_detection_situated.parts.normalisation import Layout, normalise
from face_detection_situated.ros.messages import humans
from face_detection_situated.ros.messages.headers import Message, seconds
from face_detection_situated.ros.messages.humans import Size
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.ros.messages.sensors import picture_message
from face_detection_situated.ros.nodes.detections import Detections, Picture
from face_detection_situated.ros.nodes.endpoints import publisher
from face_detection_situated.ros.nodes.inputs import SILENCE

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
    stamp: float
    publishers: dict[str, Any] = field(default_factory=dict)


class Humans:
    """Publishes under `<prefix>/faces`, building each message only if it has a subscriber.

    Each new publisher is announced to every process on the robot, so a face gets its topics only
    once somebody listens to the list of faces, or to one of those topics.
    """

    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self._prefix = node, f"{prefix}/faces"
        self._list = publisher(node, humans.IDS, f"{self._prefix}/tracked", 1)
        self._faces: dict[str, _Tracked] = {}
        self._header: Message = None
        self._heard = 0.0

    @property
    def has_clients(self) -> bool:
        """Whether anybody listens. Images are needed then, if only for their size."""
        publishers = [p for face in self._faces.values() for p in face.publishers.values()]
        return any(p.get_subscription_count() for p in [self._list, *publishers])

    @property
    def has_topics(self) -> bool:
        """Whether any face's topics are open."""
        return any(face.publishers for face in self._faces.values())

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
                self._faces[name] = _Tracked(stamp)
        if self._list.get_subscription_count():
            for name in self._faces:
                self._advertise(name)
            self._send_list()
        if left_out := seen - self._faces.keys():
            raise InputError(
                f"the face {min(left_out)!r} has no REP-155 topics: an id must be a letter, "
                f"then letters or digits, and there are at most {MAX_FACES}"
            )

    def follow(self, timeout: float) -> None:
        """Open the topics that have a subscriber, and release all if the detector is silent."""
        for name in [name for name, face in self._faces.items() if not face.publishers]:
            topics = (self._node.resolve_topic_name(f"{self._prefix}/{name}/{t}") for t in TOPICS)
            if any(map(self._node.count_subscribers, topics)):
                self._advertise(name)
        if self._faces and time.monotonic() - self._heard > max(timeout, SILENCE):
            self._release(self._faces)
            self._send_list()

    def close(self) -> None:
        """Tell clients that no face is left, and release everything."""
        if self._faces:
            self._release(self._faces)
            self._send_list()
        self._node.destroy_publisher(self._list)

    def send_points(self, detections: Detections, sample: Picture) -> None:
        """Publish the boxes and the landmarks, once the image's size is known."""
        for topic, build in (
            ("roi", humans.region_message),
            ("landmarks", humans.facial_landmarks_message),
        ):
            for face, output in self._wanted(detections, topic):
                if size := sample.size():
                    output.publish(build(detections.header, face, size))

    def send_pictures(self, detections: Detections, source: Picture, size: Size) -> None:
        """Publish the cropped and the aligned faces."""
        for topic in ("cropped", "aligned"):
            for face, output in self._wanted(detections, topic):
                picture: Any = (
                    humans.cropped(source.pixels(), face, size)
                    if topic == "cropped"
                    else normalise(source.pixels(), face.landmarks, Layout(*size))
                )
                if picture.ndim == 2:
                    picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
                output.publish(picture_message(detections.header, picture))

    def _advertise(self, name: str) -> None:
        face = self._faces[name]
        face.publishers = face.publishers or {
            topic: publisher(self._node, kind, f"{self._prefix}/{name}/{topic}", 1)
            for topic, kind in TOPICS.items()
        }

    def _wanted(self, detections: Detections, topic: str) -> Iterable[tuple[Face, Any]]:
        for face in detections.faces:
            tracked = self._faces.get(face.id or "")
            output = tracked and tracked.publishers.get(topic)
            possible = topic in {"roi", "cropped"} or len(face.landmarks) == 5
            if output and possible and output.get_subscription_count():
                yield face, output

    def _release(self, ids: Iterable[str]) -> None:
        for name in list(ids):
            for output in self._faces.pop(name).publishers.values():
                self._node.destroy_publisher(output)

    def _send_list(self) -> None:
        self._list.publish(humans.ids_message(self._header, self._faces))

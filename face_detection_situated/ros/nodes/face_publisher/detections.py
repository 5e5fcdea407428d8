"""Joining the detector's boxes with their landmarks, and then with their image."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from rclpy.node import Node

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.face import Face
from face_detection_situated.ros.messages.detections import (
    BOXES_TOPIC,
    DETECTIONS_2D,
    LANDMARKS_TOPIC,
    REJECTED_TOPIC,
    faces_from_messages,
)
from face_detection_situated.ros.messages.headers import Message, nanoseconds, seconds
from face_detection_situated.ros.messages.images import decode_colour
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import Input

KEPT = 10  # messages of each kind; an image may be the detector's `max_wait` ahead of its faces
LANDMARK_WAIT = 0.2  # seconds


@dataclass(frozen=True, eq=False)
class Detections:
    """The faces of one image."""

    header: Message
    faces: list[Face]


class DetectionInputs:
    """Passes on the faces of each image. Boxes whose landmarks do not come go on without them."""

    def __init__(self, node: Node, health: Health, callback: Callable[[Detections], None]) -> None:
        self._health, self._callback = health, callback
        self._waiting: deque[tuple[Message, float]] = deque(maxlen=100)
        self._points: deque[Message] = deque(maxlen=2 * KEPT)
        self.boxes = Input(node, BOXES_TOPIC, [DETECTIONS_2D], self._receive_boxes, KEPT)
        self._landmarks = Input(node, LANDMARKS_TOPIC, [DETECTIONS_2D], self._receive_points, KEPT)

    def follow(self) -> None:
        """Adapt to the publishers, and give up on late landmarks."""
        self._drain()
        self.boxes.follow()
        self._landmarks.follow()

    def _receive_boxes(self, boxes: Message) -> None:
        self._waiting.append((boxes, time.monotonic()))
        self._drain()

    def _receive_points(self, points: Message) -> None:
        self._points.append(points)
        self._drain()

    def _drain(self) -> None:
        while self._waiting:
            boxes, received = self._waiting[0]
            stamp = nanoseconds(boxes)
            points = next((m for m in reversed(self._points) if nanoseconds(m) == stamp), None)
            awaited = points is None and boxes.detections and self._landmarks.expected
            if awaited and time.monotonic() - received < LANDMARK_WAIT:
                return
            self._waiting.popleft()
            with self._health.surviving("detections"):
                self._callback(Detections(boxes.header, faces_from_messages(boxes, points)))


class DetectionImages:
    """Finds each sighting's image. It receives images only while somebody wants what they give."""

    def __init__(
        self, node: Node, health: Health, callback: Callable[[Detections, Message], None]
    ) -> None:
        self._node, self._health, self._callback = node, health, callback
        self._input: Input | None = None
        self._images: deque[Message] = deque(maxlen=KEPT)
        self._detections: deque[Detections] = deque(maxlen=KEPT)
        self._decoded: tuple[Message, Bytes] | None = None
        self._decoded_at = -math.inf

    def follow(self, *, wanted: bool) -> None:
        """Subscribe or unsubscribe."""
        if wanted and self._input:
            self._input.follow()
            self._health.note("image_topic", self._input.silence())
        elif wanted:
            self._input = Input.of_images(self._node, "image", self._receive)
        elif self._input:
            self._input.close()
            self._input = self._decoded = None
            self._images.clear()
            self._detections.clear()

    def pixels(self, image: Message) -> Bytes:
        """Return an image as BGR or grey, decoding it once however many ask."""
        if self._decoded is None or self._decoded[0] is not image:
            self._decoded, self._decoded_at = (image, decode_colour(image)), time.monotonic()
        return self._decoded[1]

    def size(self) -> tuple[int, int] | None:
        """Return the camera's width and height. A compressed image is decoded once a second."""
        if not self._images:
            return None
        newest = self._images[-1]
        if hasattr(newest, "width"):
            return (newest.width, newest.height) if newest.width and newest.height else None
        recent = self._decoded if time.monotonic() - self._decoded_at < 1 else None
        height, width = self.pixels(recent[0] if recent else newest).shape[:2]
        return width, height

    def add(self, detections: Detections) -> None:
        """Call back with a sighting's image, now or when it comes."""
        if self._input:
            self._detections.append(detections)
            self._join(nanoseconds(detections))

    def _receive(self, image: Message) -> None:
        self._images.append(image)
        self._join(nanoseconds(image))

    def _join(self, stamp: int) -> None:
        image = next((m for m in reversed(self._images) if nanoseconds(m) == stamp), None)
        detections = next((s for s in self._detections if nanoseconds(s) == stamp), None)
        if image and detections:
            self._detections.remove(detections)
            with self._health.surviving("image"):
                self._callback(detections, image)


class RejectedFaces:
    """The faces that depth rejects, received only while somebody looks at the annotated image."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._input: Input | None = None
        self._recent: deque[Message] = deque(maxlen=KEPT)

    def follow(self, *, wanted: bool) -> None:
        """Subscribe or unsubscribe."""
        if wanted and not self._input:
            self._input = Input(self._node, REJECTED_TOPIC, [DETECTIONS_2D], self._recent.append)
        elif self._input and not wanted:
            self._input.close()
            self._input = None

    def near(self, stamp: float) -> list[Face]:
        """Return those of the image with this stamp, or of one just before it."""
        close = [each for each in self._recent if 0 <= stamp - seconds(each) < LANDMARK_WAIT]
        return faces_from_messages(close[-1]) if close else []

"""Enrolling and forgetting by a name on a topic, with the outcome on another."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.face import Face
from face_detection_situated.ros.messages.cdr import Writer, deserialise
from face_detection_situated.ros.nodes.endpoints import polled_subscription, publisher
from face_detection_situated.ros.nodes.face_publisher.names import LiveGallery
from face_detection_situated.ros.nodes.rclpy_internals import take
from face_detection_situated.ros.nodes.ros_messages import STRING

QUEUE = 10


class GalleryTopics:
    """The subscriptions are volatile, so a restart never repeats a request."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._enroll, self._forget = (
            polled_subscription(node, STRING, f"faces/{topic}", QUEUE)
            for topic in ("enroll", "forget")
        )
        self._outcomes = publisher(node, STRING, "faces/gallery", QUEUE)

    def serve(self, gallery: LiveGallery, attended: Face | None) -> None:
        """Carry out the requests that have come, and finish an enrolment that is complete."""

        def enroll(data: bytes) -> None:
            gallery.begin_enrolment(deserialise(data, STRING).data, attended)

        def forget(data: bytes) -> str:
            return gallery.forget(deserialise(data, STRING).data)

        for subscription, action in ((self._enroll, enroll), (self._forget, forget)):
            for data, _ in take(subscription, QUEUE):
                self._attempt(partial(action, data))
        self._attempt(gallery.finish_enrolment)

    def _attempt(self, action: Callable[[], str | None]) -> None:
        try:
            outcome = action()
        except (InputError, OSError) as error:
            outcome = f"error: {error}"
        if outcome:
            self._node.get_logger().info(outcome)
            self._outcomes.publish(Writer().text(outcome).done())

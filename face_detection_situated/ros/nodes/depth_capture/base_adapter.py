"""Velocity commands, in the type that the base takes."""

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node

from face_detection_situated.base.errors import InputError
from face_detection_situated.motion.controller import Velocity

_TYPES = {"geometry_msgs/msg/Twist": "twist", "geometry_msgs/msg/TwistStamped": "twist_stamped"}


class BaseAdapter:
    """Advertises the topic once its type is known, and sends nothing until it is told to."""

    def __init__(self, node: Node, topic: str, kind: str) -> None:
        self._node, self._topic, self._kind = node, topic, kind
        self._publisher = None
        self.follow()

    def follow(self) -> None:
        """Look for the topic's subscriber."""
        if self._publisher is None and self._topic:
            kinds = {self._kind}
            if self._kind == "auto":
                topic = self._node.resolve_topic_name(self._topic)
                listeners = self._node.get_subscriptions_info_by_topic(topic)
                kinds = {_TYPES[each.topic_type] for each in listeners if each.topic_type in _TYPES}
            if len(kinds) == 1:
                self._kind = kinds.pop()
                kind = Twist if self._kind == "twist" else TwistStamped
                self._publisher = self._node.create_publisher(kind, self._topic, 1)

    def demand_ready(self) -> None:
        """Say why a command would not be heard, if it would not."""
        if not self._topic:
            raise InputError("velocity_topic is not set")
        if self._publisher is None or not self._publisher.get_subscription_count():
            raise InputError(f"nothing takes {self._topic} as velocity_type {self._kind}")

    def send(self, velocity: Velocity, frame: str) -> None:
        """Command the base, whose frame this is."""
        message = TwistStamped()
        message.header.stamp, message.header.frame_id = self._node.get_clock().now().to_msg(), frame
        message.twist.linear.x, message.twist.angular.z = velocity.drive, velocity.turn
        if self._publisher is not None:
            self._publisher.publish(message.twist if self._kind == "twist" else message)

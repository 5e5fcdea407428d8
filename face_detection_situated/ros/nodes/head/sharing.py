"""Sharing a head: claiming it, and noticing that somebody else commands it."""

import math
import time
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from face_detection_situated.motion.errors import HeadLostError, MotionError
from face_detection_situated.motion.settings import HeadSettings
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.nodes.endpoints import polled_subscription, publisher
from face_detection_situated.ros.nodes.head.adapters import (
    CLAIM,
    ActionHead,
    AnyHead,
    TrajectoryHead,
    claim_topic,
)
from face_detection_situated.ros.nodes.rclpy_internals import take

QUIET = 1.0  # seconds for which a claim, or somebody's command, keeps the head
NOTICE = 0.2  # seconds that the others get to hear a claim
QUEUE = 50
GOALS = "action_msgs/msg/GoalStatusArray"

# Best effort matches every publisher. An action's status is always latched.
_ANY = QoSProfile(depth=QUEUE, reliability=ReliabilityPolicy.BEST_EFFORT)
_STATUS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_TOPIC, _ACTION = "joint_trajectory", "follow_joint_trajectory"  # of one controller
_RUNNING = {GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING}


class Claim:
    """Asks whoever watches the head to leave it alone, for as long as this is renewed."""

    def __init__(self, node: Node, settings: HeadSettings) -> None:
        self._publisher = publisher(node, CLAIM, claim_topic(settings), 1)
        self._name = String(data=node.get_name())

    @property
    def notice(self) -> float:
        """Seconds to wait between the first claim and taking the head."""
        return NOTICE if self._publisher.get_subscription_count() else 0.0

    def renew(self) -> None:
        """Claim the head for another `QUIET` seconds."""
        self._publisher.publish(self._name)


def _entrances(settings: HeadSettings) -> tuple[str | None, str | None]:
    """Return the controller's topic and its action. `joint_trajectory_controller` has both."""
    controller, slash, last = settings.head_topic.rpartition("/")
    if settings.head_interface == "action":
        return f"{controller}{slash}{_TOPIC}" if last == _ACTION else None, settings.head_topic
    return settings.head_topic, f"{controller}{slash}{_ACTION}" if last == _TOPIC else None


class Rivals:
    """Watches for claims, and for commands that did not come from `head`."""

    def __init__(self, node: Node, settings: HeadSettings, head: AnyHead) -> None:
        self._node, self._head = node, head
        # This comes first: a subscriber of claims is not mistaken for the head's controller.
        self._claims = polled_subscription(node, CLAIM, claim_topic(settings), _ANY)
        topic, action = _entrances(settings)
        kind = TrajectoryHead.kind if isinstance(head, ActionHead) else head.kind
        self._commands = polled_subscription(node, kind, topic, _ANY) if topic else None
        self._status: Any = None
        if action:
            status = f"{node.resolve_topic_name(action)}/_action/status"
            self._status = polled_subscription(node, GOALS, status, _STATUS)
        self._goals: set[bytes] | None = None  # of others, as last listed
        self._goal_running = False
        self._claimant, self._claimed, self._commanded = "", -math.inf, -math.inf

    def poll(self) -> None:
        """Read what has arrived."""
        now = time.monotonic()
        for data, _ in take(self._commands, QUEUE) if self._commands else ():
            if not self._head.has_sent(data):
                self._commanded = now
        for data, _ in take(self._status, 1) if self._status else ():
            self._read_goals(data, now)
        if self._goal_running and self._node.count_publishers(self._status.topic_name):
            self._commanded = now
        for data, _ in take(self._claims, QUEUE)[-1:]:
            self._claimed = now
            self._claimant = deserialise(data, CLAIM).data

    def _read_goals(self, data: bytes, now: float) -> None:
        """Note a goal of somebody else's that is running, or has come and gone unseen."""
        listed = deserialise(data, GOALS).status_list
        goals = {bytes(each.goal_info.goal_id.uuid): each.status for each in listed}
        goals = {goal: status for goal, status in goals.items() if not self._head.has_sent(goal)}
        if self._goals is not None and not goals.keys() <= self._goals:
            self._commanded = now
        self._goals, self._goal_running = set(goals), not _RUNNING.isdisjoint(goals.values())

    def demand_none(self) -> None:
        """Raise an error unless the head is free. Only a claim leaves time to brake."""
        now = time.monotonic()
        claimed = now - self._claimed < QUIET
        reason = f"{self._claimant or 'something else'} has claimed the head"
        if now - self._commanded < QUIET:
            raise HeadLostError(reason if claimed else "something else commands the head")
        if claimed:
            raise MotionError(reason)

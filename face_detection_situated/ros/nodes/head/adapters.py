"""The three ways of commanding a head. Each is a `HeadAdapter`."""

import os
from collections import deque
from typing import Any, NamedTuple

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import JointTrajectory
from unique_identifier_msgs.msg import UUID

from face_detection_situated.base.errors import InputError
from face_detection_situated.motion.errors import HeadLostError
from face_detection_situated.motion.settings import HeadSettings
from face_detection_situated.ros.messages.cdr import LITTLE_ENDIAN, Writer
from face_detection_situated.ros.nodes.endpoints import publisher
from face_detection_situated.ros.nodes.ros_messages import STRING

HOLD_SECONDS = 0.2  # for the head to return to where it was last measured
STREAM_PERIOD = 0.05  # seconds
GOAL_PERIOD = 0.2  # a server lists every recent goal in each status, so goals are sent seldom
OVERLAP = 0.05  # seconds by which a streamed point outlasts its period, lest the next be late
MAX_REFUSALS = 3  # goals in a row; Stretch's driver refuses one that comes just after another
REMEMBERED = 100  # commands, to know them when they are heard again
CLAIM = STRING


def claim_topic(settings: HeadSettings) -> str:
    """Return where a node names itself to ask others to leave the head alone."""
    return f"{settings.head_topic}/claim"


def _content(data: bytes) -> bytes:
    """Return a serialised message without what the middleware may add."""
    return data[len(LITTLE_ENDIAN) :].rstrip(b"\0")


def _unheard(settings: HeadSettings) -> InputError:
    return InputError(f"nothing takes {settings.head_topic} as {settings.head_interface}")


def _with_numbers(out: Writer, numbers: list[float]) -> Writer:
    out.count(len(numbers))
    return out.numbers("d", *numbers) if numbers else out


def trajectory_to(end: list[float], seconds: float, settings: HeadSettings) -> bytes:
    """Return a `JointTrajectory` of one point, with a zero stamp, which means now on any clock."""
    out = Writer().numbers("i", 0, 0).text("").count(len(settings.joints))
    for name in settings.joints:
        out.text(name)
    out.count(1)
    speeds = [settings.max_turn_speed] * len(end) if settings.head_takes_speed_limit else []
    for numbers in (end, speeds, [], []):  # then the accelerations and the efforts
        _with_numbers(out, numbers)
    return out.numbers("i", *divmod(round(seconds * 1e9), 10**9)).done()


class _TopicHead:
    """A controller that gives no answers."""

    kind: str
    busy, period = False, STREAM_PERIOD

    def __init__(self, node: Node, settings: HeadSettings) -> None:
        self._node, self._settings = node, settings
        self._publisher = publisher(node, self.kind, settings.head_topic, 1)
        self._sent: deque[bytes] = deque(maxlen=REMEMBERED)

    def demand_ready(self) -> None:
        """Raise an error unless the topic has a subscriber that does more than watch for rivals."""
        claims = self._node.resolve_topic_name(claim_topic(self._settings))
        if self._publisher.get_subscription_count() <= self._node.count_subscribers(claims):
            raise _unheard(self._settings)

    def has_sent(self, data: bytes) -> bool:
        """Return whether a serialised command is a recent one from here."""
        return _content(data) in self._sent

    def begin(self, positions: list[float], settings: HeadSettings) -> None:
        """Take the settings that now hold."""
        self._settings = settings

    def _publish(self, data: bytes) -> None:
        self._sent.appendleft(_content(data))
        self._publisher.publish(data)


class TrajectoryHead(_TopicHead):
    """`JointTrajectory` on a topic."""

    kind, lag = "trajectory_msgs/msg/JointTrajectory", STREAM_PERIOD + OVERLAP

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Begin a move."""
        self._publish(trajectory_to(end, seconds, self._settings))

    def stream(self, positions: list[float]) -> None:
        """Send a short move, which the next one replaces before it ends."""
        self._publish(trajectory_to(positions, self.lag, self._settings))

    def tick(self, now: float) -> None:
        """Do nothing: the controller interpolates."""

    def hold(self, positions: list[float]) -> bool:
        """Replace the move by one to where the head is."""
        self._publish(trajectory_to(positions, HOLD_SECONDS, self._settings))
        return True


class _Ramp(NamedTuple):
    start: list[float]
    end: list[float]
    seconds: float
    began: float


class PositionsHead(_TopicHead):
    """`Float64MultiArray`. It carries no timing, so a move is sent as a ramp of small steps."""

    kind, lag = "std_msgs/msg/Float64MultiArray", STREAM_PERIOD / 2
    _ramp: _Ramp | None = None

    def begin(self, positions: list[float], settings: HeadSettings) -> None:
        """Drop what is left of an earlier ramp."""
        self._ramp = None

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Begin a move."""
        self._ramp = _Ramp(start, end, seconds, now)

    def stream(self, positions: list[float]) -> None:
        """Send one step."""
        layout = Writer().count(0).numbers("I", 0)  # no dimensions, and no offset
        self._publish(_with_numbers(layout, positions).done())

    def tick(self, now: float) -> None:
        """Send the next step."""
        if ramp := self._ramp:
            share = min(max((now - ramp.began) / ramp.seconds, 0), 1)
            self._ramp = ramp if share < 1 else None
            positions = [a + share * (b - a) for a, b in zip(ramp.start, ramp.end, strict=True)]
            self.stream(positions)

    def hold(self, positions: list[float]) -> bool:
        """End the ramp where the head is."""
        self._ramp = None
        self.stream(positions)
        return True


class ActionHead:
    """The `FollowJointTrajectory` action.

    A goal's success is not taken as arrival: Stretch's driver reports it 0.15 rad early.
    """

    period, lag = GOAL_PERIOD, GOAL_PERIOD + OVERLAP

    def __init__(self, node: Node, settings: HeadSettings) -> None:
        try:
            from control_msgs.action import FollowJointTrajectory  # noqa: PLC0415 - optional
        except ImportError as error:
            raise InputError("head_interface action needs the package control_msgs") from error
        self._goal_type, self._settings = FollowJointTrajectory.Goal, settings
        self._client = ActionClient(node, FollowJointTrajectory, settings.head_topic)
        # Futures: the answer to the running goal, its result, and the answer to a hold goal.
        self._answer: Any = None
        self._result: Any = None
        self._hold_answer: Any = None
        self._goal: tuple[list[float], float] = [], 0.0
        self._refusals = 0
        self._mark = os.urandom(8)  # the first half of each goal's id

    @property
    def busy(self) -> bool:
        """Whether the last goal has yet to end."""
        return self._answer is not None

    def demand_ready(self) -> None:
        """Raise an error unless the action is served."""
        if not self._client.server_is_ready():
            raise _unheard(self._settings)

    def has_sent(self, data: bytes) -> bool:
        """Return whether a goal's id is one from here."""
        return data.startswith(self._mark)

    def begin(self, positions: list[float], settings: HeadSettings) -> None:
        """Send a goal that moves nothing, to learn whether goals are obeyed."""
        self._settings, self._hold_answer, self._refusals = settings, None, 0
        self._pursue(positions, HOLD_SECONDS)

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Send a goal."""
        self._pursue(end, seconds)

    def stream(self, positions: list[float]) -> None:
        """Send a short goal, which the next one replaces before it ends."""
        self._pursue(positions, self.lag)

    def _pursue(self, end: list[float], seconds: float) -> None:
        self._goal, self._answer, self._result = (end, seconds), self._send(end, seconds), None

    def tick(self, now: float) -> None:
        """Raise an error if the goal has failed, or is refused again and again."""
        if self._answer is None or not self._answer.done():
            return
        goal = self._answer.result()
        self._refusals = 0 if goal.accepted else self._refusals + 1
        if self._refusals > MAX_REFUSALS:
            raise HeadLostError("the head's controller refused the goal")
        if not goal.accepted:
            self._pursue(*self._goal)
            return
        if self._result is None:
            self._result = goal.get_result_async()
        if self._result.done():
            self._answer, outcome = None, self._result.result()
            if outcome.result.error_code or outcome.status != GoalStatus.STATUS_SUCCEEDED:
                cause = outcome.result.error_string or "the goal was cancelled or replaced"
                raise HeadLostError(f"the head's controller gave up: {cause}")

    def hold(self, positions: list[float]) -> bool:
        """Replace the goal by one to where the head is. Return whether that has been accepted.

        Cancelling is not enough, since the head may still be moving after its goal has ended.
        """
        if self._hold_answer is not None:
            if not self._hold_answer.done():
                return False
            if self._hold_answer.result().accepted:
                return True
            self._cancel()  # a controller may refuse a new goal while another runs
        self._hold_answer = self._send(positions, HOLD_SECONDS)
        return False

    def _cancel(self) -> None:
        if self._answer is not None and self._answer.done():
            goal, self._answer = self._answer.result(), None
            if goal.accepted:
                goal.cancel_goal_async()

    def _send(self, end: list[float], seconds: float) -> Any:
        data = trajectory_to(end, seconds, self._settings)
        goal = self._goal_type(trajectory=deserialize_message(data, JointTrajectory))
        name = UUID(uuid=list(self._mark + os.urandom(8)))
        return self._client.send_goal_async(goal, goal_uuid=name)


AnyHead = TrajectoryHead | PositionsHead | ActionHead
HEADS: dict[str, type[AnyHead]] = {
    "trajectory": TrajectoryHead,
    "positions": PositionsHead,
    "action": ActionHead,
}

"""The three ways of commanding a head. Each is a `capture.run.HeadAdapter`."""

from typing import Any, NamedTuple

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from face_detection_situated.base.errors import InputError
from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.settings import CaptureSettings

HOLD_SECONDS = 0.2  # for the head to return to where it was last measured


def trajectory_to(end: list[float], seconds: float, settings: CaptureSettings) -> JointTrajectory:
    """Return a trajectory of one point, with a zero stamp, which means now on any clock."""
    point = JointTrajectoryPoint(positions=end, time_from_start=Duration(seconds=seconds).to_msg())
    if settings.head_takes_speed_limit:
        point.velocities = [settings.max_turn_speed] * len(end)
    return JointTrajectory(joint_names=settings.joints, points=[point])


class _TopicHead:
    """A controller that gives no answers."""

    kind: Any
    busy = False

    def __init__(self, node: Node, settings: CaptureSettings) -> None:
        self._publisher = node.create_publisher(self.kind, settings.head_topic, 1)

    def ready(self) -> bool:
        """Return whether the topic has a subscriber."""
        return bool(self._publisher.get_subscription_count())

    def begin(self, positions: list[float], settings: CaptureSettings) -> None:
        """Take a capture's settings."""
        self._settings = settings


class TrajectoryHead(_TopicHead):
    """`JointTrajectory` on a topic."""

    kind = JointTrajectory

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Begin a move."""
        self._publisher.publish(trajectory_to(end, seconds, self._settings))

    def tick(self, now: float) -> None:
        """Do nothing: the controller interpolates."""

    def hold(self, positions: list[float]) -> bool:
        """Replace the move by one to where the head is."""
        self._publisher.publish(trajectory_to(positions, HOLD_SECONDS, self._settings))
        return True


class _Ramp(NamedTuple):
    start: list[float]
    end: list[float]
    seconds: float
    began: float


class PositionsHead(_TopicHead):
    """`Float64MultiArray`. It carries no timing, so a move is sent as a ramp of small steps."""

    kind = Float64MultiArray
    _ramp: _Ramp | None = None

    def begin(self, positions: list[float], settings: CaptureSettings) -> None:
        """Drop what is left of an earlier capture's ramp."""
        self._ramp = None

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Begin a move."""
        self._ramp = _Ramp(start, end, seconds, now)

    def tick(self, now: float) -> None:
        """Send the next step."""
        if ramp := self._ramp:
            share = min(max((now - ramp.began) / ramp.seconds, 0), 1)
            self._ramp = ramp if share < 1 else None
            positions = [a + share * (b - a) for a, b in zip(ramp.start, ramp.end, strict=True)]
            self._publisher.publish(Float64MultiArray(data=positions))

    def hold(self, positions: list[float]) -> bool:
        """End the ramp where the head is."""
        self._ramp = None
        self._publisher.publish(Float64MultiArray(data=positions))
        return True


class ActionHead:
    """The `FollowJointTrajectory` action.

    A goal's success is not taken as arrival: Stretch's driver reports it 0.15 rad early.
    """

    def __init__(self, node: Node, settings: CaptureSettings) -> None:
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

    @property
    def busy(self) -> bool:
        """Whether the last goal has yet to end."""
        return self._answer is not None

    def ready(self) -> bool:
        """Return whether the action is served."""
        return bool(self._client.server_is_ready())

    def begin(self, positions: list[float], settings: CaptureSettings) -> None:
        """Send a goal that moves nothing, to learn whether goals are obeyed."""
        self._settings, self._hold_answer = settings, None
        self._answer, self._result = self._send(positions, HOLD_SECONDS), None

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Send a goal."""
        self._answer, self._result = self._send(end, seconds), None

    def tick(self, now: float) -> None:
        """Raise an error if the goal was refused or has failed."""
        if self._answer is None or not self._answer.done():
            return
        goal = self._answer.result()
        if not goal.accepted:
            raise MotionError("the head's controller refused the goal")
        if self._result is None:
            self._result = goal.get_result_async()
        if self._result.done():
            self._answer, outcome = None, self._result.result()
            if outcome.result.error_code or outcome.status != GoalStatus.STATUS_SUCCEEDED:
                cause = outcome.result.error_string or "the goal was cancelled or replaced"
                raise MotionError(f"the head's controller gave up: {cause}")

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
        goal = self._goal_type(trajectory=trajectory_to(end, seconds, self._settings))
        return self._client.send_goal_async(goal)


AnyHead = TrajectoryHead | PositionsHead | ActionHead
HEADS: dict[str, type[AnyHead]] = {
    "trajectory": TrajectoryHead,
    "positions": PositionsHead,
    "action": ActionHead,
}

"""The three ways of commanding a head."""

from typing import Any

from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from face_detection_situated.capture.settings import CaptureSettings
from face_detection_situated.errors import InputError


def _trajectory(joints: list[str], end: list[float], seconds: float) -> JointTrajectory:
    """Return a trajectory with a zero stamp, which means now whatever the clocks say."""
    point = JointTrajectoryPoint(positions=end, time_from_start=Duration(seconds=seconds).to_msg())
    return JointTrajectory(joint_names=joints, points=[point])


class _TopicHead:
    kind: Any

    def __init__(self, node: Node, settings: CaptureSettings) -> None:
        self._joints = settings.joints
        self._publisher = node.create_publisher(self.kind, settings.head_topic, 1)

    def ready(self) -> bool:
        return bool(self._publisher.get_subscription_count())


class TrajectoryHead(_TopicHead):
    """`JointTrajectory` on a topic."""

    kind = JointTrajectory

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Begin a move."""
        self._publisher.publish(_trajectory(self._joints, end, seconds))

    def tick(self, now: float) -> None:
        """Leave it to the controller."""

    def stop(self, positions: list[float]) -> None:
        """Replace the move by one to where the head is."""
        self.move(positions, positions, 0.2, 0)


class PositionsHead(_TopicHead):
    """`Float64MultiArray`. It carries no timing, so a move is sent as a ramp of small steps."""

    kind = Float64MultiArray
    _ramp: tuple[list[float], list[float], float, float] | None = None

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Begin a move."""
        self._ramp = start, end, seconds, now

    def tick(self, now: float) -> None:
        """Send the next step."""
        if self._ramp:
            start, end, seconds, began = self._ramp
            share = min(max((now - began) / seconds, 0), 1)
            self._ramp = self._ramp if share < 1 else None
            positions = [a + share * (b - a) for a, b in zip(start, end, strict=True)]
            self._publisher.publish(Float64MultiArray(data=positions))

    def stop(self, positions: list[float]) -> None:
        """End the ramp where the head is."""
        self._ramp = None
        self._publisher.publish(Float64MultiArray(data=positions))


class ActionHead:
    """The `FollowJointTrajectory` action."""

    def __init__(self, node: Node, settings: CaptureSettings) -> None:
        try:
            from control_msgs.action import FollowJointTrajectory  # noqa: PLC0415 - optional
        except ImportError as error:
            raise InputError("head_interface action needs the package control_msgs") from error
        self._goal, self._joints = FollowJointTrajectory.Goal, settings.joints
        self._client = ActionClient(node, FollowJointTrajectory, settings.head_topic)
        self._sent: Any = None
        self._result: Any = None

    def ready(self) -> bool:
        """Return whether the action is served."""
        return bool(self._client.server_is_ready())

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Send a goal."""
        goal = self._goal(trajectory=_trajectory(self._joints, end, seconds))
        self._sent, self._result = self._client.send_goal_async(goal), None

    def tick(self, now: float) -> None:
        """Raise an error if the goal was refused or has failed."""
        if self._sent is None or not self._sent.done():
            return
        if not self._sent.result().accepted:
            self._sent = None
            raise InputError("the head's controller refused the goal")
        self._result = self._result or self._sent.result().get_result_async()
        if self._result.done():
            self._sent, result = None, self._result.result().result
            if result.error_code:
                raise InputError(f"the head's controller gave up: {result.error_string}")

    def stop(self, positions: list[float]) -> None:
        """Cancel the goal, now or as soon as it is accepted."""

        def cancel(sent: Any) -> None:
            if sent.result().accepted:
                sent.result().cancel_goal_async()

        sent, self._sent = self._sent, None
        if sent is not None and sent.done():
            cancel(sent)
        elif sent is not None:
            sent.add_done_callback(cancel)


AnyHead = TrajectoryHead | PositionsHead | ActionHead
HEADS: dict[str, type[AnyHead]] = {
    "trajectory": TrajectoryHead,
    "positions": PositionsHead,
    "action": ActionHead,
}

"""The `depth_capture` node: on request it moves the robot a little, and publishes the room map."""

import time
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Float32, String
from std_srvs.srv import Trigger

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.motion.capture import Capture
from face_detection_situated.motion.controller import Velocity
from face_detection_situated.motion.errors import MotionError, cause_of
from face_detection_situated.motion.halt import Halt
from face_detection_situated.motion.robot_state import RobotState
from face_detection_situated.motion.settings import CaptureSettings
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.nodes.depth_capture.base_adapter import BaseAdapter
from face_detection_situated.ros.nodes.depth_capture.room_mapper import RoomMapper
from face_detection_situated.ros.nodes.endpoints import read_clock
from face_detection_situated.ros.nodes.head.adapters import HEADS
from face_detection_situated.ros.nodes.head.sharing import Claim
from face_detection_situated.ros.nodes.head.waiting import clocks, patiently
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import LATCHED, Input, camera_inputs
from face_detection_situated.ros.nodes.parameters import Values, bind_parameters
from face_detection_situated.ros.nodes.ros_messages import STRING
from face_detection_situated.ros.nodes.spin import spin, steady_timer
from face_detection_situated.ros.stream.camera_stream import CameraStream
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.synchroniser import SynchronisedMessages
from face_detection_situated.search.frame import Frame

TICK = 0.04  # seconds between commands
REPORT_PERIOD = 0.5
ROBOT_QUEUE = 20  # messages; several publishers may share joint_states
MOVING_SHARE = 0.95  # of the progress; the rest is for computing the depth
_ROBOT_TOPICS = {
    "odom": "nav_msgs/msg/Odometry",
    "joint_states": "sensor_msgs/msg/JointState",
    "scan": "sensor_msgs/msg/LaserScan",
    "robot_description": STRING,
}


class DepthCapture(Node):  # type: ignore[misc]
    """Commands the robot only between a call of `~/capture` and the end of that capture."""

    def __init__(self) -> None:
        super().__init__("depth_capture")
        self._health = Health(self)
        self._stream = CameraStream(StreamSettings(), self.resolve_topic_name("image"))
        self._capture: Capture | None = None
        self._halt: Halt | None = None
        self._said, self._camera_frame = ("", 0.0), ""
        self._places: dict[Frame, Pose] = {}
        self._last: SynchronisedMessages | None = None
        bind_parameters(self, [CaptureSettings], self._apply)
        settings = self._robot.settings
        self._base = BaseAdapter(self, settings.velocity_topic, settings.velocity_type)
        self._head = HEADS[settings.head_interface](self, settings) if settings.joints else None
        self._claim = Claim(self, settings) if settings.joints else None
        self._mapper = RoomMapper(self, settings)
        self._state = self.create_publisher(String, "~/state", LATCHED)
        self._progress = self.create_publisher(Float32, "~/progress", LATCHED)
        self._inputs = {
            name: Input(self._health, name, name, [kind], partial(self._receive, name), ROBOT_QUEUE)
            for name, kind in _ROBOT_TOPICS.items()
        } | camera_inputs(self._health, self._receive)
        # Receiving images costs as much as finding faces in them, so only a capture does.
        self._images = self._inputs["image"]
        self._drop_images()
        read_clock(self)
        self._ticker = steady_timer(self, TICK, self._tick)
        steady_timer(self, REPORT_PERIOD, self._report)
        for name in ("capture", "cancel", "clear"):
            self.create_service(Trigger, f"~/{name}", partial(self._serve, name))
        self._say("idle", 0)

    def _apply(self, values: Values) -> None:
        settings = CaptureSettings.pick(values)
        if not hasattr(self, "_robot"):
            self._robot = RobotState(settings, self._stream.transforms)
        old = self._robot.settings
        for name in ("velocity_", "head_", "fixed_frame", "map_file", "near"):
            if any(getattr(old, n) != getattr(settings, n) for n in values if n.startswith(name)):
                raise InputError(f"restart the node to change {name.strip('_')} settings")
        if self._capture and settings != old:
            raise InputError("a capture is running")
        self._robot.settings = settings

    def _say(self, state: str, progress: float) -> None:
        if (state, progress) != self._said:
            self._said = state, progress
            self._state.publish(String(data=state))
            self._progress.publish(Float32(data=float(progress)))

    def _serve(self, name: str, _: Message, response: Message) -> Message:
        self._read_inputs()
        try:
            response.message, response.success = getattr(self, f"_on_{name}")(), True
        except Exception as error:
            response.message = cause_of(error)
        return response

    def _on_capture(self) -> str:
        if self._capture or self._halt:
            raise InputError("a capture is running")
        self._base.demand_ready()
        if self._head:
            self._head.demand_ready()
        self._images.follow()
        self._inputs["image"] = self._images
        try:
            capture = self._prepare()
        except Exception:
            self._drop_images()
            raise
        self._capture, self._places = capture, {}
        self._ticker.reset()
        self._say("moving", 0)
        return f"{capture.plan.motion}, over {100 * capture.plan.baseline:.1f} cm"

    def _prepare(self) -> Capture:
        """Wait for an image, and for the head. It is not claimed for a capture that is refused."""
        patiently(self._demand_image)
        capture = Capture(self._robot, self._head, clocks(self))
        if self._claim is None:
            return capture
        patiently(partial(self._demand_head, self._claim, time.monotonic() + self._claim.notice))
        return Capture(self._robot, self._head, clocks(self))

    def _demand_image(self) -> None:
        self._read_inputs()
        self._robot.demand_fresh(clocks(self))
        if self._last is None:
            raise InputError("no image has arrived with its pose")
        self._frame_of(self._last)

    def _demand_head(self, claim: Claim, heard_by: float) -> None:
        claim.renew()
        self._read_inputs()
        if time.monotonic() < heard_by:
            raise MotionError("the head has not been given up")
        self._robot.demand_head_at_rest()

    def _drop_images(self) -> None:
        self._images.close()
        self._inputs.pop("image", None)
        self._last = None

    def _on_cancel(self) -> str:
        return "stopped" if self.abort("cancelled") else "nothing was running"

    def _on_clear(self) -> str:
        self._mapper.clear()
        return "the map is empty"

    def abort(self, reason: str) -> bool:
        """Stop base and head where they are. Return whether there was a capture to stop."""
        capture, self._capture = self._capture, None
        if capture is None:
            return False
        if not capture.finished:
            self._begin_halt(capture)
        self.get_logger().warning(f"the capture is aborted: {reason}")
        self._say(f"aborted: {reason}", capture.progress)
        return True

    def _begin_halt(self, capture: Capture) -> None:
        stop_base = partial(self._base.send, Velocity(), self._robot.base_frame)
        self._halt = Halt(stop_base, capture.hold_head)
        self._continue_halt()

    def _continue_halt(self) -> None:
        if self._halt:
            with self._health.surviving("stop"):
                self._halt.step()
            if self._halt.done:
                self._halt = None

    def stop_and_wait(self, reason: str) -> None:
        """Abort any capture, and return once its stop has been sent in full."""
        self._read_inputs()
        self.abort(reason)
        while self._halt:
            # The timer sends the stop, and the head's controller answers through the executor.
            try:
                self.executor.spin_once(TICK)
            except Exception:
                self._continue_halt()

    def _receive(self, role: str, message: Message) -> None:
        robot, now = self._robot, clocks(self)
        if role == "odom":
            restarted = robot.add_odometry(message, now)
            if self._stream.settings.fixed_frame != robot.odometry_frame:
                frames = {"fixed_frame": robot.odometry_frame, "floor_frame": ""}
                self._stream.configure(StreamSettings.pick(frames))
            if restarted and robot.settings.fixed_frame == robot.odometry_frame:
                self._mapper.clear()
        elif role == "joint_states":
            robot.add_joints(message, now)
        elif role == "scan":
            robot.add_scan(message, now)
        elif role == "robot_description":
            robot.description = message.data
        else:
            if role == "image":
                robot.add_image(message, now)
            self._stream.add(role, message, now.steady)

    def _read_inputs(self) -> None:
        """Take all that has arrived. Nothing is read in between, so an idle node costs little."""
        read_clock(self)
        for source in self._inputs.values():
            source.poll()
        now = clocks(self)
        for messages in self._stream.ready(now.steady):
            self._last = messages if "image" in self._inputs else None
            if self._capture and self._capture.settling:
                with self._health.surviving("image"):
                    frame, place = self._frame_of(messages)
                    if self._capture.see(frame, now):
                        self._places[frame] = place

    def _frame_of(self, messages: SynchronisedMessages) -> tuple[Frame, Pose]:
        """Return an image with its pose by odometry, which never jumps, and its pose in the map."""
        decoded, self._camera_frame = self._stream.decode(messages), frame_of(messages.image)
        decoded.problems.pop("calibration", None)  # a scaled one will do
        if decoded.problems or decoded.frame.pose is None:
            raise InputError(next(iter(decoded.problems.values()), "the odometry names no frame"))
        anchor = self._stream.fixed_frame_in(
            self._robot.settings.fixed_frame, seconds(messages.image)
        )
        return decoded.frame, anchor @ decoded.frame.pose

    def _tick(self) -> None:
        self._read_inputs()
        capture = self._capture
        if self._claim and (self._halt or (capture and not capture.finished)):
            self._claim.renew()
        if self._halt:
            self._continue_halt()
        elif capture is None:
            self._ticker.cancel()
            self._drop_images()
        else:
            try:
                self._advance(capture)
            except Exception as error:
                self.abort(cause_of(error))

    def _advance(self, capture: Capture) -> None:
        if not capture.finished:
            self._base.send(capture.step(clocks(self)), self._robot.base_frame)
            if capture.finished:
                self._begin_halt(capture)
        shown = self._mapper.work_on(capture.views, self._camera_frame)
        if shown and capture.finished and not self._halt:
            self._say(f"done: {self._mapper.commit(self._places)}", 1)
            self._capture = None
        else:
            moving = "settling" if capture.settling else "moving"
            self._say("computing" if capture.finished else moving, MOVING_SHARE * capture.progress)

    def _report(self) -> None:
        self._base.follow()
        self._read_inputs()
        for source in self._inputs.values():
            source.follow()
        self._health.note("odom_topic", self._inputs["odom"].silence())
        if not self.count_publishers(self._images.topic):
            self._health.note("image_topic", f"{self._images.topic} is silent: nobody publishes it")
        self._health.publish({"state": self._said[0]}, working=True)


def main() -> None:
    """Run the node."""
    spin(
        DepthCapture,
        before_exit=lambda node: node.stop_and_wait("the node is shutting down"),
        before_suspend=lambda node: node.stop_and_wait("the node was suspended"),
    )

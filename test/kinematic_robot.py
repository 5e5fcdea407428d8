"""A small robot on DDS whose wheels slip, whose joints have play, and which obeys late."""

import math
import time
from collections import deque

import numpy as np
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from benchmarks.live_robot import LiveRobot
from face_detection_situated import Camera, Face, Frame
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, from_angles, inverse, transform
from face_detection_situated.ros.messages.detections import DETECTIONS_3D
from face_detection_situated.ros.messages.people import ATTENDED_TOPIC, PEOPLE_TOPIC, people_message
from face_detection_situated.ros.messages.sensors import (
    header_message,
    info_message,
    transform_message,
)
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.nodes.ros_messages import make, message_type
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering.captures import speckled
from face_detection_situated.simulation.rendering.robot_topics import (
    IMAGE_TOPIC,
    INFO_TOPIC,
    OPTICAL_FRAME,
    robot_messages,
)
from face_detection_situated.simulation.rendering.rooms import room
from face_detection_situated.simulation.rendering.shots import shoot

DELAY, SLIP, PLAY = 0.08, 0.02, math.radians(0.2)
TICK = 0.025
JOINTS = ["tilt", "pan"]
WALL, NECK = 1.9, (0.15, 0, 1.25)
CAMERA = Camera(320, 240, 480, 480, 159.5, 119.5)
TILT_LIMIT = 0.7
URDF = f"""<robot name="r"><joint name="pan" type="revolute"><child link="pan_link"/>
<axis xyz="0 0 1"/><limit lower="-{{0}}" upper="{{0}}"/></joint>
<joint name="tilt" type="revolute"><child link="camera_link"/>
<axis xyz="0 1 0"/><limit lower="-{TILT_LIMIT}" upper="{TILT_LIMIT}"/></joint></robot>"""


class KinematicRobot(LiveRobot):
    action, trajectory_topic, node_name = "/head/action", "/head/trajectory", "depth_capture"

    def __init__(self, stamped=False, pan_limit=1.7):
        super().__init__()
        self.room = room((-2, WALL), (-2, 2), [speckled(1), speckled(2)])
        self.people = []
        self.odometry, self.truth = np.zeros(3), np.zeros(3)  # x, y, yaw
        self.joints, self.slack = np.zeros(2), np.zeros(2)
        self.commands, self.head_commands = [], []
        self._late, self._velocity = deque(), (0.0, 0.0)
        self._late_aims = deque()
        self._target, self._head_speed, self._goal = np.zeros(2), 0.0, None
        self.time = self._pictured = 100.0
        self._stepped = time.monotonic()
        self.repair()
        node = self.node
        node.create_subscription(TwistStamped if stamped else Twist, "/cmd", self._command, 50)
        node.create_subscription(JointTrajectory, self.trajectory_topic, self._trajectory, 10)
        node.create_subscription(
            Float64MultiArray, "/head/positions", lambda m: self._aim(m.data, 0.01), 10
        )
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            self.action,
            self._execute,
            goal_callback=self._consider,
            handle_accepted_callback=self._accept,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self._timer = node.create_timer(TICK, self._step)
        self.listen(f"/{self.node_name}/state", "std_msgs/msg/String", LATCHED)
        self.describe(pan_limit)

    def __exit__(self, *error):
        self._server.destroy()
        super().__exit__(*error)

    def repair(self):
        self.silent, self.stuck, self.obstacle, self.pushed, self.shaking = set(), set(), None, 0, 0

    def describe(self, pan_limit):
        self.publish([("/robot_description", String(data=URDF.format(pan_limit)))])

    def start_capture_node(self, interface="trajectory", **settings):
        settings = {
            "velocity_topic": "/cmd",
            "head_interface": interface,
            "head_topic": f"/head/{interface}",
            "head_joints": "'tilt, pan'",
            "pan_joint": "pan",
            "use_sim_time": "true",
            "input_timeout": 1.2,
            "max_speed": 0.1,
            "max_turn_speed": 1.0,
            "max_turn_acceleration": 3.0,
            "stall_timeout": 1.5,
        } | settings
        return self.start_node(settings.pop("module", "depth_capture"), settings)

    def start_node(self, module, settings):
        arguments = [
            part for name, value in settings.items() for part in ("-p", f"{name}:={value}")
        ]
        # In a group of its own, as under a shell, so that the signals of job control suspend it.
        process = self.start(module, ["-r", f"image:={IMAGE_TOPIC}", *arguments], process_group=0)
        self.until(lambda: self.state)
        return process

    @property
    def state(self):
        return "".join(message.data for message in self.heard[f"/{self.node_name}/state"][-1:])

    def wait(self, seconds):
        end = self.time + seconds
        self.until(lambda: self.time >= end)

    def ask(self, service):
        return self.call(Trigger, f"/{self.node_name}/{service}")

    def configure(self, **values):
        """Set the node's parameters, all or none. Return why they were refused, if they were."""
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = f"/{self.node_name}/set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=parameters).result.reason

    def capture(self):
        """Start a capture, once the node has found every topic."""
        answer = self.until(lambda: (answer := self.ask("capture")).success and answer)
        self.until(lambda: self.state in {"moving", "settling"})
        return answer.message

    def ending(self):
        return self.until(lambda: self.state.startswith(("done", "aborted")) and self.state)

    def _command(self, message):
        twist = getattr(message, "twist", message)
        self.commands.append((self.time, twist.linear.x, twist.angular.z))
        self._late.append(self.commands[-1])

    def _aim(self, positions, seconds, speed=None):
        self.head_commands.append(list(positions))
        self._late_aims.append((self.time, np.array(positions, float), seconds, speed))

    def _trajectory(self, message, speed=None):
        (point,) = message.points
        assert message.joint_names == JOINTS and message.header.stamp.sec == 0
        seconds = point.time_from_start.sec + point.time_from_start.nanosec / 1e9
        self._aim(point.positions, seconds, speed)

    def _consider(self, request):
        # As joint_trajectory_controller does on Jazzy.
        moving = any(request.trajectory.points[-1].velocities)
        return GoalResponse.REJECT if moving else GoalResponse.ACCEPT

    def _accept(self, goal):
        self._end_goal()
        self._trajectory(goal.request.trajectory)
        self._goal = goal

    def _execute(self, goal):
        (goal.canceled if goal.is_cancel_requested else goal.succeed)()
        return FollowJointTrajectory.Result()

    def _end_goal(self):
        if self._goal:
            self._goal.execute()
        self._goal = None

    def _move(self, now, elapsed):
        while self._late and self._late[0][0] < now - DELAY:
            self._velocity = self._late.popleft()[1:]
        speed, turn = (0, 0) if "base" in self.stuck else self._velocity
        turn += self.pushed
        for pose, share in ((self.odometry, 1), (self.truth, 1 - SLIP)):
            velocity = speed * np.cos(pose[2]), speed * np.sin(pose[2]), turn
            pose[:] += share * elapsed * np.array(velocity)
        self._move_head(now, elapsed)
        return float(speed), float(turn)

    def _move_head(self, now, elapsed):
        while self._late_aims and self._late_aims[0][0] < now - DELAY:
            _, self._target, seconds, speed = self._late_aims.popleft()
            self._head_speed = speed or np.abs(self._target - self.joints) / seconds
        step = 0 if "head" in self.stuck else np.minimum(self._head_speed, 2) * elapsed
        change = np.clip(self._target - self.joints, -step, step)
        self.joints += change
        self.slack = np.clip(self.slack - change, -PLAY / 2, PLAY / 2)
        if not self._late_aims:
            self._follow_goal()

    def _follow_goal(self):
        if self._goal and self._goal.is_cancel_requested:
            self._target = self.joints.copy()
        if np.allclose(self.joints, self._target):
            self._end_goal()

    def camera_pose(self, now):
        """Return where the optical frame really is."""
        tilt, pan = self.joints + self.slack
        pan += self.shaking * math.sin(17 * now)
        base = from_angles((*self.truth[:2], 0), yaw=self.truth[2])
        return base @ from_angles(NECK, pitch=tilt, yaw=pan) @ OPTICAL_TO_BODY

    def _node_is_behind(self):
        steered = self.state in {"moving", "settling"} and self.commands
        return steered and self.time - self.commands[-1][0] > 3 * TICK

    def _look(self, now):
        """Return the camera's messages."""
        self.shot = shoot(self.room, self.people, CAMERA, self.camera_pose(now), now, noise=1.5)
        return robot_messages(make, Frame(self.shot.frame.image, CAMERA, stamp=now))

    def _step(self):
        # On a busy machine simulated time waits a little for the node, so its delay stays DELAY.
        if self._node_is_behind() and time.monotonic() - self._stepped < 0.4 + 3 * TICK:
            return
        self._stepped, self.time = time.monotonic(), (now := self.time + TICK)
        speed, turn = self._move(now, TICK)
        base = from_angles((*self.odometry[:2], 0), yaw=self.odometry[2])
        links = [
            transform_message(make, header_message(make, now, parent), child, pose)
            for parent, child, pose in (
                ("map", "odom", from_angles((3, 1, 0), yaw=1)),
                ("odom", "base_footprint", base),
                ("base_footprint", "pan_link", from_angles(NECK, yaw=self.joints[1])),
                ("pan_link", "camera_link", from_angles((0, 0, 0), pitch=self.joints[0])),
            )
        ]
        odometry = Odometry(header=links[1].header, child_frame_id="base_footprint")
        odometry.pose.pose.position.x, odometry.pose.pose.position.y = self.odometry[:2].tolist()
        odometry.pose.pose.orientation = links[1].transform.rotation
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = speed, turn
        header = header_message(make, now, "base_footprint")
        messages = [
            ("/clock", Clock(clock=header.stamp)),
            ("/tf", make(TF_MESSAGE, transforms=links)),
            ("/odom", odometry),
            (
                "/joint_states",
                JointState(header=header, name=JOINTS, position=self.joints.tolist()),
            ),
        ]
        if now - self._pictured > 0.07:
            self._pictured = now
            scan = LaserScan(header=header, angle_min=-math.pi, angle_increment=math.pi / 45)
            scan.range_min, scan.range_max, scan.ranges = 0.1, 8.0, [self.obstacle or 2.0] * 90
            messages += [("/scan", scan), *self._look(now)]
        self.publish(pair for pair in messages if pair[0] not in self.silent)


class StretchLikeRobot(KinematicRobot):
    """Its head takes its speed from `velocities`, succeeds early, and moves on after a cancel."""

    action = "/stretch_controller/follow_joint_trajectory"
    obeys = True  # older drivers fail every goal in navigation mode
    refusals = 0  # the driver refuses a goal that comes just after another
    fastest = 0.0

    def _consider(self, request):
        if self.refusals:
            self.refusals -= 1
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _trajectory(self, message):
        if self.obeys:
            speed = abs(dict(enumerate(message.points[0].velocities)).get(1) or 2.0)
            super()._trajectory(message, speed)
            self.fastest = max(self.fastest, speed)

    def _execute(self, goal):
        if self.obeys:
            return super()._execute(goal)
        goal.abort()
        return FollowJointTrajectory.Result(error_code=-100, error_string="wrong mode")

    def _follow_goal(self):
        if np.abs(self.joints - self._target).max() < 0.15:
            self._end_goal()


class FollowingRobot(KinematicRobot):
    """It reports, late, the people whose faces are in view, as `face_publisher` would.

    Attributes:
        walkers: By id, where each one's face is at a time. The first in view is attended to.
        path: Its time, tilt and pan at every step.
    """

    action, trajectory_topic = "/head/follow_joint_trajectory", "/head/joint_trajectory"
    node_name = "face_follower"
    report_delay = 0.15
    filming = False  # whether it renders images too

    def __init__(self, **options):
        self.walkers, self.path, self.frame, self._reports = {}, [], "odom", deque()
        super().__init__(**options)

    def head_settings(self, interface):
        topics = {"trajectory": self.trajectory_topic, "action": self.action}
        return {
            "head_interface": interface,
            "head_topic": topics.get(interface, "/head/positions"),
            "head_joints": "'tilt, pan'",
            "pan_joint": "pan",
            "use_sim_time": "true",
            "input_timeout": 1.2,
        }

    def start_follower(self, interface="trajectory", module="face_follower", **settings):
        return self.start_node(module, self.head_settings(interface) | settings)

    def seen_at(self, place):
        """Return where a point is in the optical frame."""
        return transform(inverse(self.camera_pose(self.time)), place)

    def off_centre(self, place):
        x, y, z = self.seen_at(place)
        return math.degrees(math.atan2(math.hypot(x, y), z))

    def _move_head(self, now, elapsed):
        super()._move_head(now, elapsed)
        self.path.append((now, *self.joints))

    def _look(self, now):
        faces = []
        for name, path in self.walkers.items():
            place, before = np.array(path(now), float), path(now - 0.1)
            x, y, z = seen = self.seen_at(place)
            if abs(x) * CAMERA.fx < z * CAMERA.cx and abs(y) * CAMERA.fy < z * CAMERA.cy:
                # TF knows nothing of the play or the slip, so they become errors of the report.
                believed = from_angles((*self.odometry[:2], 0), yaw=self.odometry[2])
                believed @= from_angles(NECK, 0, *self.joints) @ OPTICAL_TO_BODY
                position = transform(believed, seen) + 0.005 * np.sin(now * np.array([31, 47, 59]))
                face = Face((0, 0, 0, 0), 1.0, np.empty((0, 2)), position, np.eye(3), f"f{name}")
                face.person, face.name, face.velocity = (
                    name,
                    name.upper() * 2,
                    10 * (place - before),
                )
                faces.append(face)
        self._reports.append((now, header_message(make, now, self.frame), faces))
        if self.filming:
            yield from super()._look(now)
        else:
            yield INFO_TOPIC, info_message(make, header_message(make, now, OPTICAL_FRAME), CAMERA)
        while self._reports[0][0] <= now - self.report_delay:
            _, header, faces = self._reports.popleft()
            for topic, some in ((PEOPLE_TOPIC, faces), (ATTENDED_TOPIC, faces[:1])):
                data = people_message(header, some)
                yield f"/{topic}", deserialize_message(data, message_type(DETECTIONS_3D))

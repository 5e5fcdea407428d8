"""A robot with no ROS and no pixels, for many trials of the real follower.

It has the simulated robot's camera and head. The head obeys late and has play. A face is reported
once it has been whole, unhidden and sharp for `CONFIRM` seconds, and the report comes late.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from face_detection_situated import Camera, Face
from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, to_quaternion
from face_detection_situated.motion.following.follower import TICK, Follower, Mode
from face_detection_situated.motion.following.settings import FollowerSettings
from face_detection_situated.motion.following.surroundings import Surroundings
from face_detection_situated.motion.head_state import Clocks
from face_detection_situated.simulation.gazebo.world import ROBOT

CAMERA, OPTICAL = Camera(640, 480, 480, 480, 319.5, 239.5), "camera_optical_frame"
PIVOT, RISE = (0.15, 0.0, 1.2), 0.05  # the pan joint on the base, and the tilt joint over it
SETTINGS = FollowerSettings(head_interface="trajectory", head_topic="h", head_joints="pan, tilt")
HEAD_DELAY, CAMERA_DELAY, CONFIRM = 0.08, 0.1, 0.2  # seconds
PLAY = math.radians(0.2)
FACE_WIDTH = 0.145  # metres
MAX_BLUR = 0.5  # face widths; on smeared portraits the detector finds all up to here, then none
# Of a report: metres across the line of sight, a share of the range along it, and metres a second.
ACROSS_NOISE, RANGE_NOISE, SPEED_NOISE = 0.005, 0.02, 0.03
VELOCITY_LAG = 0.15  # seconds

Path = Callable[[float], Sequence[float]]


def _header(stamp: float, frame: str) -> SimpleNamespace:
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame)


def _link(
    stamp: float, parent: str, child: str, place: Sequence[float], turn: Sequence[float]
) -> SimpleNamespace:
    transform = SimpleNamespace(
        translation=SimpleNamespace(**dict(zip("xyz", place, strict=True))),
        rotation=SimpleNamespace(**dict(zip("xyzw", turn, strict=True))),
    )
    return SimpleNamespace(header=_header(stamp, parent), child_frame_id=child, transform=transform)


def _yawed(angle: float) -> tuple[float, ...]:
    return 0, 0, math.sin(angle / 2), math.cos(angle / 2)


@dataclass
class ModelRobot:
    """It is its own `HeadAdapter`, and behaves as a trajectory controller does.

    Attributes:
        people: By id, where each one's face is at a time.
        base: Its x, y and yaw at a time.
        exposure: Seconds over which the head's motion smears an image.
        hidden: Whether something stands between two points.
        found: The people in the newest report.
        commands: Each with its time.
    """

    people: dict[str, Path] = field(default_factory=dict)
    base: Path = lambda _: (0, 0, 0)
    angles: Sequence[float] = (0.0, 0.0)
    exposure: float = 1 / 60
    hidden: Callable[[Doubles, Doubles], bool] = lambda *_: False
    settings: FollowerSettings = SETTINGS
    seed: int = 0
    period, lag, busy = TICK, 2 * TICK, False

    def __post_init__(self) -> None:
        self.world, self.time, self.stuck = Surroundings(self.settings), -1.0, False
        self.world.description = ROBOT.read_text()
        self.world.camera, self.world.camera_frame = CAMERA, OPTICAL
        fixed = _link(0, "camera_link", OPTICAL, (0, 0, 0), to_quaternion(OPTICAL_TO_BODY))
        self.world.transforms.add(SimpleNamespace(transforms=[fixed]), static=True)
        self.joints, self._slack = np.array(self.angles, float), np.zeros(2)
        self._target, self._speed = self.joints.copy(), np.zeros(2)
        self.commands: list[tuple[float, ...]] = []
        self.found: list[Face] = []
        self._late: deque[tuple[float, list[float]]] = deque()
        self._reports: deque[tuple[float, list[Face]]] = deque()
        self._sharp_since: dict[str, float] = {}
        self._random, self._pose = np.random.default_rng(self.seed), self.camera_pose()
        while self.time < -TICK / 2:
            self.advance()

    @property
    def now(self) -> Clocks:
        """Both clocks."""
        return Clocks(self.time, self.time)

    def begin(self, positions: list[float], settings: FollowerSettings) -> None:
        """Do nothing."""

    def tick(self, now: float) -> None:
        """Do nothing."""

    def stream(self, positions: list[float]) -> None:
        """Take a point."""
        self.commands.append((self.time, *positions))
        self._late.append((self.time + HEAD_DELAY, positions))

    def hold(self, positions: list[float]) -> bool:
        """Take a last point."""
        self.stream(positions)
        return True

    def camera_pose(self) -> Pose:
        """Return where the optical frame really is."""
        (x, y, yaw), (pan, tilt) = self.base(self.time), self.joints + self._slack
        a, b, c, d = math.cos(yaw + pan), math.sin(yaw + pan), math.cos(tilt), math.sin(tilt)
        x, y = x + PIVOT[0] * math.cos(yaw), y + PIVOT[0] * math.sin(yaw)
        return np.array(
            [
                [b, -a * d, a * c, x],
                [-a, -b * d, b * c, y],
                [0, -c, -d, PIVOT[2] + RISE],
                np.eye(4)[3],
            ]
        )

    def off_centre(self, place: Sequence[float]) -> float:
        """Return the degrees between the middle of the image and a point."""
        ray = np.asarray(place) - self._pose[:3, 3]
        return math.degrees(math.acos(min(ray @ self._pose[:3, 2] / np.linalg.norm(ray), 1)))

    def advance(self) -> None:
        """Let one tick pass, and tell `world` of it."""
        self._move()
        (x, y, yaw), (pan, tilt), time = self.base(self.time), self.joints.tolist(), self.time
        pitched = 0, math.sin(tilt / 2), 0, math.cos(tilt / 2)
        links = [
            _link(time, "odom", "base_footprint", (x, y, 0), _yawed(yaw)),
            _link(time, "base_footprint", "pan_link", PIVOT, _yawed(pan)),
            _link(time, "pan_link", "camera_link", (0, 0, RISE), pitched),
        ]
        self.world.transforms.add(SimpleNamespace(transforms=links))
        states = SimpleNamespace(header=links[0].header, name=("pan", "tilt"), position=(pan, tilt))
        self.world.add_joints(states, self.now)
        self._reports.append((time, self._look()))
        while self._reports[0][0] < time - CAMERA_DELAY + 1e-6:
            stamp, self.found = self._reports.popleft()
            self.world.meet("odom", self.found, self.now)
            self.world.add_people(stamp, "odom", self.found, self.now)

    def run(self, follower: Follower, seconds: float) -> None:
        """Step a follower for a while."""
        for _ in range(round(seconds / TICK)):
            follower.step(self.now)
            self.advance()

    def follower(self, mode: Mode) -> Follower:
        """Return a follower of this robot's head."""
        return Follower(self.world, self, mode, self.now)

    def _move(self) -> None:
        end = self.time + TICK
        while self.time < end:
            until = min(self._late[0][0], end) if self._late else end
            step = self._speed * (until - self.time) * (not self.stuck)
            change = np.minimum(np.maximum(self._target - self.joints, -step), step)
            self.joints, self.time = self.joints + change, until
            self._slack = np.minimum(np.maximum(self._slack - change, -PLAY / 2), PLAY / 2)
            while self._late and self._late[0][0] <= until:
                self._target = np.array(self._late.popleft()[1])
                self._speed = np.abs(self._target - self.joints) / self.lag

    def _look(self) -> list[Face]:
        last, self._pose = self._pose, self.camera_pose()
        eye, faces = self._pose[:3, 3], []
        smear = math.dist(last[:3, 2], self._pose[:3, 2]) / TICK * self.exposure
        for name, path in self.people.items():
            place = np.asarray(path(self.time))
            x, y, z = ((place - eye) @ self._pose[:3, :3]).tolist()
            whole = all(
                (abs(off) + FACE_WIDTH * 0.6) * CAMERA.fx < z * half
                for off, half in ((x, CAMERA.cx), (y, CAMERA.cy))
            )
            if not whole or smear * z > MAX_BLUR * FACE_WIDTH or self.hidden(eye, place):
                self._sharp_since.pop(name, None)
            elif self.time - self._sharp_since.setdefault(name, self.time) > CONFIRM - 1e-6:
                faces.append(self._report(name, path, place, eye))
        return faces

    def _report(self, name: str, path: Path, place: Doubles, eye: Doubles) -> Face:
        noise = self._random.normal
        position = place + noise(0, ACROSS_NOISE, 3) + noise(0, RANGE_NOISE) * (place - eye)
        velocity = (place - path(self.time - 2 * VELOCITY_LAG)) / (2 * VELOCITY_LAG)
        face = Face((0, 0, 0, 0), 1.0, np.empty((0, 2)), position, np.eye(3))
        face.person, face.velocity = name, velocity + noise(0, SPEED_NOISE, 3)
        return face

"""The `face_follower` node: on request it turns the head to find people, and to follow them."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.periodic import Periodic
from face_detection_situated.motion.errors import HeadLostError, MotionError, cause_of
from face_detection_situated.motion.following.face_space import warm_up
from face_detection_situated.motion.following.follower import TICK, Follower, Mode
from face_detection_situated.motion.following.settings import FollowerSettings
from face_detection_situated.motion.following.surroundings import Surroundings
from face_detection_situated.motion.servo import StallError
from face_detection_situated.pipeline import read_places, read_room
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.nodes.endpoints import publisher, read_clock
from face_detection_situated.ros.nodes.face_follower.topics import FollowerTopics
from face_detection_situated.ros.nodes.head.adapters import HEADS
from face_detection_situated.ros.nodes.head.sharing import Rivals
from face_detection_situated.ros.nodes.head.waiting import Pause, clocks, patiently
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import LATCHED, Input
from face_detection_situated.ros.nodes.parameters import Values, bind_parameters
from face_detection_situated.ros.nodes.ros_messages import STRING
from face_detection_situated.ros.nodes.spin import FrameDriven, serve, spin_on_frames, steady_timer

REPORT_PERIOD = 1.0  # seconds
_READ_AT_START = {"head_interface", "head_topic", "head_joints", "autostart"}
_READ_AT_START |= {"fixed_frame", "map_file", "place_file"}
_LIVE = {"person", "gallery", "dead_band", "lost_timeout", "dwell", "resume_after"}


@dataclass
class _Standing:
    """A mode that the settings ask for, once nothing has refused it for `delay` seconds."""

    mode: Mode
    delay: float = 0.0
    clear_since: float = math.inf


class FaceFollower(Node):  # type: ignore[misc]
    """Commands the head only between a request and the next stop or fault, and never the base.

    Args:
        subscribe: Whether people and TF come on topics. Otherwise they are given to `topics`.
        pause: Keeps the process's other nodes going while a request waits.
    """

    def __init__(self, *, subscribe: bool = True, pause: Pause = time.sleep) -> None:
        super().__init__("face_follower")
        self._pause, self._ticks = pause, Periodic(TICK)
        self._health = Health(self)
        self._follower: Follower | None = None
        self._standing: _Standing | None = None
        self._said = ""
        bind_parameters(self, [FollowerSettings], self._apply)
        settings = self._world.settings
        self._world.room = read_room(settings.map_file, settings.fixed_frame)
        self._read_places()
        warm_up()
        self._head = HEADS[settings.head_interface](self, settings) if settings.joints else None
        self._rivals = Rivals(self, settings, self._head) if self._head else None
        self.topics = FollowerTopics(self._health, self._world, subscribe=subscribe)
        self._state = publisher(self, STRING, "~/state", LATCHED)
        read_clock(self)
        steady_timer(self, REPORT_PERIOD, self._report)
        for mode in (*Mode, None):
            name = mode.value if mode else "stop"
            self.create_service(Trigger, f"~/{name}", partial(self._serve, mode))
        if settings.autostart != "none":
            self._standing = _Standing(Mode(settings.autostart))
        self._say("off")

    def awaited(self) -> list[Input]:
        """Return no input: the head's steps go by the clock."""
        return []

    def step(self) -> None:
        """Command the head, if it is in use and that is due."""
        if self._follower and self._ticks.due(time.monotonic()):
            if self._head and self._head.busy:  # its controller answers through the executor
                serve(self.executor)
            self._tick()

    def finish(self) -> None:
        """Bring the head to rest."""
        self.stop_and_wait("the node is shutting down")

    def _apply(self, values: Values) -> None:
        settings = FollowerSettings.pick(values)
        if not hasattr(self, "_world"):
            self._world = Surroundings(settings)
            return
        old = self._world.settings
        changed = {name for name in values if getattr(old, name) != getattr(settings, name)}
        if fixed := changed & _READ_AT_START:
            raise InputError(f"restart the node to change {min(fixed)}")
        if self._follower and changed - _LIVE:
            raise InputError(f"stop the follower to change {min(changed - _LIVE)}")
        if "person" in changed:
            self.topics.read_all()
            self._world.demand_known(settings)
            self._world.person = None
        self._world.settings = settings

    def _read_places(self) -> None:
        settings = self._world.settings
        if prior := read_places(settings.place_file, settings.fixed_frame):
            self._world.prior = prior

    def _say(self, state: str) -> None:
        if state != self._said:
            self._said = state
            self._state.publish(String(data=state))

    def _serve(self, mode: Mode | None, _: Message, response: Message) -> Message:
        try:
            if mode is None:
                running = self.stop("stopped")
                response.message = "stopped" if running else "nothing was running"
            else:
                self._enter(mode)
                response.message = mode.value
            response.success = True
        except Exception as error:
            response.message = cause_of(error)
        return response

    def _enter(self, mode: Mode) -> None:
        if self._follower and self._follower.mode:
            self.topics.read_all()
            self._demand_target(mode)
            self._follower.enter(mode, clocks(self))
            return
        self._finish_stopping()
        self._read_places()
        self._start(patiently(partial(self._prepare, mode), self._pause))

    def _demand_target(self, mode: Mode) -> None:
        if mode is Mode.LOOK and self.topics.point_problem:
            raise InputError(self.topics.point_problem)
        if mode in {Mode.FOLLOW, Mode.SEARCH}:
            self._world.demand_known(self._world.settings)

    def _prepare(self, mode: Mode) -> Follower:
        """Return a follower that has moved nothing, or raise the reason why there can be none."""
        if self._head is None or self._rivals is None:
            raise InputError("head_interface is not set")
        self.topics.read_all()
        self._rivals.poll()
        self._head.demand_ready()
        self._rivals.demand_none()
        follower = Follower(self._world, self._head, mode, clocks(self))
        self._demand_target(mode)
        return follower

    def _start(self, follower: Follower) -> None:
        self._follower, self._standing = follower, None
        self._say(follower.state)

    def stop(self, reason: str, error: Exception | None = None) -> bool:
        """Bring the head to rest, and stay off. Return whether there was anything to stop."""
        follower, standing, self._standing = self._follower, self._standing, None
        mode = follower.mode if follower else None
        self._world.point, self.topics.point_problem = None, ""
        if follower:
            follower.stop(error)
        if not (mode or standing):
            return False
        self._say(f"off: {reason}")
        return True

    def stop_and_wait(self, reason: str) -> None:
        """Stop, and return once the last command has been sent."""
        self.stop(reason)
        self._finish_stopping()

    def _finish_stopping(self) -> None:
        while self._follower:
            time.sleep(TICK)
            self._tick()

    def _tick(self) -> None:
        follower = self._follower
        if follower is None or self._rivals is None:
            return
        try:
            self.topics.read(point=follower.mode is Mode.LOOK)
            self._yield_to(self._rivals, follower)
            if not follower.finished:
                follower.step(clocks(self))
        except Exception as error:
            self._fail(follower, error)
        if follower.finished:
            self._follower = None
        elif follower.mode:
            problem = self.topics.point_problem if follower.mode is Mode.LOOK else ""
            self._say(f"waiting: {problem}" if problem else follower.state)

    def _yield_to(self, rivals: Rivals, follower: Follower) -> None:
        """Look for rivals, as the last thing before a command that would override theirs."""
        rivals.poll()
        try:
            rivals.demand_none()
        except MotionError as error:
            if follower.mode or isinstance(error, HeadLostError):
                self._fail(follower, error)

    def _fail(self, follower: Follower, error: Exception) -> None:
        mode, delay = follower.mode, self._world.settings.resume_after
        if mode is None:  # the stop itself has failed, so the head is left at the last point
            follower.stop(HeadLostError())
            return
        self._health.event("fault", f"the follower has stopped: {cause_of(error)}")
        passing = isinstance(error, InputError | MotionError) and not isinstance(error, StallError)
        if delay and passing:
            follower.stop(error)
            self._standing = _Standing(mode, delay)
            self._say(f"paused: {cause_of(error)}")
        else:
            self.stop(cause_of(error), error)

    def _try_standing(self, standing: _Standing) -> None:
        try:
            follower = self._prepare(standing.mode)
        except Exception as error:
            standing.clear_since = math.inf
            self._health.note("start", cause_of(error))
            self._say(f"paused: {cause_of(error)}")
            return
        standing.clear_since = min(standing.clear_since, time.monotonic())
        if time.monotonic() - standing.clear_since >= standing.delay:
            self._start(follower)

    def _report(self) -> None:
        self.topics.read_all()
        follower, world = self._follower, self._world
        if follower is None and self._standing:
            self._try_standing(self._standing)
        elif follower is None and self._rivals:
            with self._health.surviving("claim"):
                self._rivals.poll()
        for name, problem in self.topics.silences().items():
            self._health.note(name, problem)
        if world.room and not world.placed_room(clocks(self).ros):
            self._health.note("room", f"TF does not place the room map's {world.room.frame!r}")
        figures = {
            "mode": follower.mode.value if follower and follower.mode else "off",
            "state": self._said,
            "rounds": follower.rounds if follower else 0,
            "head_lag": f"{follower.lag:.2f}" if follower else "",
            "room_points": len(world.room or ()),
        }
        self._health.publish(figures, working=True)


def spin_with_follower(make_nodes: Callable[[], tuple[list[FrameDriven], FaceFollower]]) -> None:
    """Run some nodes and a follower, which stops the head before the process ends or suspends."""

    def follower_last() -> list[FrameDriven]:
        others, follower = make_nodes()
        return [*others, follower]

    spin_on_frames(follower_last, lambda node: node.stop_and_wait("the node was suspended"))


def main() -> None:
    """Run the node alone."""
    spin_with_follower(lambda: ([], FaceFollower()))

"""One spell of commanding the head: from a request, through any modes, to the stop."""

from enum import Enum

from face_detection_situated.motion.errors import HeadLostError, MotionError
from face_detection_situated.motion.following.aiming import Aimer, DeadBand
from face_detection_situated.motion.following.search import Search
from face_detection_situated.motion.following.surroundings import Surroundings, Target
from face_detection_situated.motion.halt import MAX_STEPS
from face_detection_situated.motion.head_adapter import HeadAdapter
from face_detection_situated.motion.head_state import Clocks
from face_detection_situated.motion.servo import Goal, Lag, Limits, Servo, StallError

TICK = 0.05  # seconds between calls of `Follower.step`
USUAL_DELAY = 0.1  # seconds by which a head is first taken to trail an ideal one
UNSEEN = 0.3  # seconds of images without a face, after which it is said to be lost
POINT_BAND = 0.005  # radians; a point has no noise but that of TF


class Mode(Enum):
    """What the head has been asked to do."""

    FOLLOW = "follow"
    SEARCH = "search"  # and follow whoever is found
    SURVEY = "survey"  # search, and stop for nobody
    LOOK = "look"


class Follower:
    """Making one checks everything that can be checked at rest, and moves nothing.

    Attributes:
        mode: What it is doing, until it is stopped.
        state: The same in more detail, for people and programs to read.
        finished: Whether it has been stopped and has nothing more to send.
    """

    def __init__(self, world: Surroundings, head: HeadAdapter, mode: Mode, now: Clocks) -> None:
        settings = world.settings
        if world.description:
            settings.find_joints(world.description)  # a misspelt joint is not merely a silent one
        world.demand_heard((), now)
        world.demand_head_at_rest()
        self._world, self._head, self._stepped = world, head, now
        self._neck, self._mount = world.measure_neck(now)
        self._aimer = Aimer(world, self._neck, self._mount)
        self._search: Search | None = None
        self._command = world.head_positions()  # of every joint; the others keep these places
        self._turned = [settings.joints.index(joint.name) for joint in self._neck.joints]
        limits = Limits(
            settings.max_turn_speed, settings.max_turn_acceleration, settings.stall_timeout
        )
        self._servo = Servo(self._neck.joints, self._measured(), limits, head.period, now.ros)
        self._dead_band, self._lag = DeadBand(self._servo.positions), Lag(head.lag + USUAL_DELAY)
        self._begun, self._holds_left, self._moved = False, 0, now
        self.mode: Mode | None = None
        self.state, self.finished = "waiting", False
        self.enter(mode, now)

    @property
    def rounds(self) -> int:
        """How many times the search has covered the room."""
        return self._search.rounds if self._search else 0

    @property
    def lag(self) -> float:
        """The seconds by which the head has been found to trail its commands."""
        return self._lag.seconds

    def enter(self, mode: Mode, now: Clocks) -> None:
        """Change the mode, or raise an error and change nothing."""
        if mode is not Mode.LOOK:
            self._world.demand_faces(now)
        if mode in {Mode.SEARCH, Mode.SURVEY} and self._search is None:
            self._search = Search(self._world, self._neck, self._mount, now.ros)
        self.mode = mode

    def step(self, now: Clocks) -> None:
        """Command the head. Any error must be given to `stop`."""
        last, self._stepped = self._stepped, now
        try:
            self._world.demand_awake(last, now)
        except MotionError as error:  # it stopped at the last point, and others may have had it
            raise HeadLostError(str(error)) from None
        if self.mode is None:
            self._wind_down(now)
            return
        self._world.demand_heard((), now)
        if self.mode is not Mode.LOOK:
            self._world.demand_faces(now)
        if self._begun:
            self._head.tick(now.ros)
        self._servo.demand_obeyed(self._measured(), self._world.head_stamp())
        if self._servo.due(now.ros, TICK / 2):
            self._servo.teach(self._lag, self._measured(), self._world.head_stamp())
            self._advance(self._goals(now.ros), now)

    def stop(self, error: Exception | None = None) -> None:
        """Begin the kind of stop that suits the error, if there is one. `step` completes it."""
        self.mode = None
        if isinstance(error, HeadLostError) or not self._begun:
            self.finished = True
        elif isinstance(error, StallError):
            self._holds_left = MAX_STEPS

    def _wind_down(self, now: Clocks) -> None:
        if self._holds_left:
            self._holds_left -= 1
            self.finished = self._head.hold(self._world.head_positions()) or not self._holds_left
            return
        if self._servo.due(now.ros, TICK / 2):
            self._advance(None, now)
        # If ROS time stands still or has gone back, the head stops at the last point.
        frozen = now.steady - self._moved.steady > self._world.settings.input_timeout
        self.finished = frozen or not self._servo.moving

    def _measured(self) -> list[float]:
        return [self._world.joints[joint.name] for joint in self._neck.joints]

    def _advance(self, goals: list[Goal] | None, now: Clocks) -> None:
        self._servo.step(goals, self._measured(), now.ros)
        self._moved = now
        if not self._servo.moving:
            return
        if not self._begun:
            self._begun = True
            self._head.begin(self._command, self._world.settings)
        for index, position in zip(self._turned, self._servo.positions, strict=True):
            self._command[index] = position
        self._head.stream(list(self._command))

    def _goals(self, now: float) -> list[Goal] | None:
        target = self._target()
        if target is None and self._search and self.mode in {Mode.SEARCH, Mode.SURVEY}:
            self.state = "searching"
            return self._search_goals(self._search, now)
        if self._search:
            self._search.interrupt()
        goals = target and self._aim(target, now)
        if not goals:
            self.state = "waiting"
            self._dead_band = DeadBand(self._servo.positions)
            return None
        width = POINT_BAND if self.mode is Mode.LOOK else self._world.settings.dead_band
        return self._dead_band.filter(goals, width, now)

    def _target(self) -> Target | None:
        """Return the point or the person to look at, if there is one."""
        world, person = self._world, self._world.person
        if self.mode is Mode.LOOK:
            self.state = "looking"
            return world.point
        if self.mode is Mode.SURVEY or person is None:
            return None
        if not 0 <= (unseen := world.faces_stamp - person.stamp) <= world.settings.lost_timeout:
            return None
        self.state = f"{'lost' if unseen > UNSEEN else 'following'}: {person.person}"
        return person

    def _aim(self, target: Target, now: float) -> list[Goal] | None:
        return self._aimer.goals(target, self._servo.positions[0], now, self._lag.seconds)

    def _search_goals(self, search: Search, now: float) -> list[Goal] | None:
        self._dead_band.release()
        goals = self._aim(search.target(self._servo.positions, now, self._lag.seconds), now)
        pairs = zip(goals or (), self._measured(), strict=False)
        gaps = [abs(goal.position - goal.speed * self._lag.seconds - at) for goal, at in pairs]
        search.note_progress(max(gaps, default=0), now)
        return goals

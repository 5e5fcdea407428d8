"""`face_follower` in Gazebo: it surveys the room, follows the walker, and rests on a stander."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from std_srvs.srv import Trigger

from benchmarks.following.tracking import CENTRED
from benchmarks.scenario.robot import SimulatedRobot
from face_detection_situated import Face
from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.poses import inverse, transform
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.messages.detections import DETECTIONS_3D
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.people import PEOPLE_TOPIC, people_from_message
from face_detection_situated.ros.nodes.face_detector import fill_compile_cache
from face_detection_situated.ros.nodes.face_follower.topics import JOINT_STATE
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.nodes.ros_messages import message_type
from face_detection_situated.simulation.gazebo import scene

STATE = "/face_follower/state"
MATCH = math.radians(3)  # between the directions to a reported face and to a true one
SETTLING = 2.0  # seconds from a request to the start of a measurement


def standing_still(_: float) -> tuple[float, float]:
    """Return the base's two speeds."""
    return 0, 0


def weaving(moment: float) -> tuple[float, float]:
    """Return speeds that take the base out and back while it turns."""
    phase = math.tau * moment / scene.STRIDE_PERIOD
    return 0.25 * math.sin(phase), 0.4 * math.sin(phase)


class FollowingScenario(SimulatedRobot):
    """The simulation with a follower that starts off."""

    def __init__(self, **arguments: str) -> None:
        self._faces = {name: who.face for name, who in scene.people().items()}
        self._pan = 0.0
        self._reports: list[bytes] = []
        fill_compile_cache()  # Gazebo would take the processor from the compiler
        super().__init__(follow="true", autostart="none", **{"live_depth": "true"} | arguments)

    def _start_up(self, arguments: dict[str, str]) -> None:
        super()._start_up(arguments)
        self.listen(STATE, "std_msgs/msg/String", LATCHED)
        self.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        kind = message_type(DETECTIONS_3D)
        self.node.create_subscription(kind, PEOPLE_TOPIC, self._reports.append, 100, raw=True)
        kind = message_type(JOINT_STATE)
        self.node.create_subscription(kind, "/joint_states", self._note_pan, 1, raw=True)
        self.until(lambda: self.heard[STATE] and self._reports[3:])

    @property
    def state(self) -> str:
        """The follower's."""
        return self.heard[STATE][-1].data

    def ask(self, service: str) -> None:
        """Call one of the follower's services."""
        answer = self.call(Trigger, f"/face_follower/{service}")
        assert answer.success, answer.message

    def turn_to(self, pan: float, tilt: float = 0.0) -> None:
        """Stop the follower, and turn the head by hand."""
        self.ask("stop")
        self.look(pan, tilt, 0.3)
        self.until(lambda: abs(self._pan - pan) < 0.01)

    def _note_pan(self, data: bytes) -> None:
        states = deserialise(data, JOINT_STATE)
        self._pan = states.position[states.name.index("pan")]

    def catch_up(self) -> None:
        """Wait for the head's TF up to now, which comes later than the truth."""
        now = self.now
        self.until(lambda: any(len(m.transforms) > 1 for m in self.tf_between(now, math.inf)))

    def face_of(self, name: str, stamp: float) -> Doubles:
        """Return where somebody's face really is."""
        shift = self.truth("walker", stamp)[:3, 3] if name == "walking" else 0
        return self._faces[name] + shift

    def sightings(self, since: float) -> dict[str, list[tuple[float, Face]]]:
        """Return the reports by whom or what they are of, going by their direction."""
        found = defaultdict(list)
        for message in (deserialise(data, DETECTIONS_3D) for data in self._reports):
            if (stamp := seconds(message)) < since or not message.detections:
                continue
            eye = transform(self.truth("robot", stamp), (0.15, 0, 1.25))
            known = {name: self.face_of(name, stamp) for name in self._faces}
            known |= {name: np.array(centre) for name, (centre, _) in scene.DECOYS.items()}
            for face in people_from_message(message):
                gaps = {name: _angle(face.position - eye, at - eye) for name, at in known.items()}
                name = min(gaps, key=gaps.__getitem__)
                found[name if gaps[name] < MATCH else "nothing"].append((stamp, face))
        return found

    def off_centre(self, name: str, stamp: float) -> float:
        """Return the degrees between the middle of the image and somebody's face."""
        seen = transform(inverse(self.camera_pose(stamp)), self.face_of(name, stamp))
        return math.degrees(_angle(seen, np.array([0, 0, 1])))

    def diagnosed(self, key: str) -> float:
        """Return a figure from the follower's newest diagnostics, or 0 if there is none."""
        statuses = (m.status[0] for m in reversed(self.heard["/diagnostics"]))
        values = next((s.values for s in statuses if s.name == "/face_follower"), ())
        return float({value.key: value.value for value in values}.get(key) or 0)

    def choose(self, name: str) -> None:
        """Have the follower follow somebody who is in view, by the id that they now have."""
        since = self.now
        seen = self.until(lambda: self.sightings(since)[name], lambda: self.spin(0.3))
        self.configure("face_follower", person=seen[-1][1].person)
        self.ask("follow")


def _angle(first: Doubles, second: Doubles) -> float:
    return math.atan2(np.linalg.norm(np.cross(first, second)), first @ second)


def survey(robot: FollowingScenario, pans: Sequence[float]) -> dict[str, float]:
    """Make one round from each starting direction, and return the worst of each figure."""
    found, waits, lengths, others = [], [], [], Counter[str]()
    for pan in pans:
        robot.turn_to(pan)
        robot.heard["/diagnostics"].clear()
        start = robot.now
        robot.ask("survey")
        robot.until(lambda: robot.diagnosed("rounds") or robot.state.startswith("off"))
        assert robot.state == "searching", robot.state
        seen = robot.sightings(start)
        firsts = [seen[name][0][0] - start for name in scene.people() if seen[name]]
        found.append(len(firsts))
        waits.append(max(firsts))
        lengths.append(robot.now - start)
        others.update({name: len(seen[name]) for name in (*scene.DECOYS, "nothing")})
    return {
        f"survey: people found, of {len(scene.people())}": min(found),
        "survey: until the last is found (s)": max(waits),
        "survey: a round (s)": max(lengths),
        **{f"survey: reports of {name}": count for name, count in others.items()},
    }


def follow_walker(robot: FollowingScenario, duration: float) -> dict[str, float]:
    """Follow the walker with the base still, and then driving."""
    robot.turn_to(0.15, -0.1)
    robot.choose("walking")
    robot.perform(SETTLING, standing_still)
    figures, starts, first = {}, {}, robot.now
    for title, script in (("base still", standing_still), ("base driving", weaving)):
        starts[title] = robot.now
        robot.perform(duration, script)
    robot.catch_up()
    for title, start in starts.items():
        errors = [robot.off_centre("walking", at) for at in start + np.arange(0, duration, 0.1)]
        figures[f"{title}: walker within 5 degrees (%)"] = 100 * np.less(errors, CENTRED).mean()
        figures[f"{title}: worst (degrees)"] = max(errors)
    faces = [face for _, face in robot.sightings(first)["walking"]]
    return figures | {
        "the head's lag, as measured (s)": robot.diagnosed("head_lag"),
        "the walker's person ids": len({face.person for face in faces}),
        "the walker's face ids": len({face.id for face in faces}),
    }


def follow_stander(robot: FollowingScenario, duration: float) -> dict[str, float]:
    """Follow the standing adult, and measure how far the head then moves."""
    robot.turn_to(-0.55)
    robot.choose("standing")
    robot.perform(SETTLING, standing_still)
    start = robot.now
    robot.perform(duration, standing_still)
    robot.catch_up()
    assert robot.state.startswith("following"), robot.state
    axes = [robot.camera_pose(at)[:3, 2] for at in start + np.arange(0, duration, 0.1)]
    return {
        "standing: off centre (degrees)": robot.off_centre("standing", start),
        "standing: the head moves (degrees)": math.degrees(
            max(_angle(first, second) for first in axes for second in axes)
        ),
    }

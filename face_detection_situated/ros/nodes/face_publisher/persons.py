"""REP-155's persons: who is known, who is in view, and which face is whose."""

import time
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node

from face_detection_situated.base.periodic import Periodic
from face_detection_situated.detection.face import Face
from face_detection_situated.parts.gallery import UNKNOWN
from face_detection_situated.ros.messages import humans
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.headers import Message, seconds
from face_detection_situated.ros.nodes.detections import Detections
from face_detection_situated.ros.nodes.endpoints import publisher
from face_detection_situated.ros.nodes.inputs import LATCHED, SILENCE
from face_detection_situated.ros.nodes.ros_messages import STRING

MAX_PERSONS = 100
REPEAT_PERIOD = 0.5  # seconds between sendings of what is not latched and has not changed
TOPICS = {
    "face_id": (STRING, LATCHED),
    "name": (STRING, LATCHED),
    "anonymous": ("std_msgs/msg/Bool", LATCHED),
    "location_confidence": ("std_msgs/msg/Float32", 1),
}


@dataclass
class _Person:
    face: Face
    stamp: float
    tracked: bool = True
    publishers: dict[str, Any] = field(default_factory=dict)
    sent: object = None

    @property
    def state(self) -> tuple[str, str, bool]:
        """The id of their face, their name, and whether their place is known."""
        name = "" if self.face.name == UNKNOWN else self.face.name or ""
        placed = self.tracked and self.face.position is not None
        return (self.face.id or "") * self.tracked, name, placed


class Persons:
    """Publishes under `<prefix>/persons`, unless a person manager does.

    Then it only offers that manager matches. People get their topics once a list has a listener.
    """

    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self._prefix = node, prefix
        self._lists: dict[str, Any] = {}
        self._matches: Any = None
        self._people: dict[str, _Person] = {}
        self._header: Message = None
        self._heard, self._listeners = 0.0, False
        self._repeat = Periodic(REPEAT_PERIOD)
        self._sent_lists: object = None

    @property
    def is_publishing(self) -> bool:
        """Whether the persons are ours to publish, and somebody listens."""
        return self._listeners

    def follow(self, *, wanted: bool, timeout: float) -> None:
        """Take up or leave the persons' topics, and release everybody if the detector is silent."""
        topic = f"{self._prefix}/persons/tracked"
        others = self._node.count_publishers(self._node.resolve_topic_name(topic)) - bool(
            self._lists
        )
        if wanted and others <= 0:
            self._lists = self._lists or {
                name: publisher(self._node, humans.IDS, f"{self._prefix}/persons/{name}", 1)
                for name in ("known", "tracked")
            }
        else:
            self._leave()
            self._matches = self._matches or publisher(
                self._node, humans.MATCH, f"{self._prefix}/candidate_matches", 10
            )
        self._listeners = any(each.get_subscription_count() for each in self._lists.values())
        if self._people and time.monotonic() - self._heard > max(timeout, SILENCE):
            self._release(list(self._people))
            self._send_lists()

    def update(self, detections: Detections, track_timeout: float, person_timeout: float) -> None:
        """Take a frame's faces, and publish what has changed."""
        self._header, self._heard = detections.header, time.monotonic()
        faces = [face for face in detections.faces if humans.is_topic_segment(face.person)]
        if not self._lists:
            if self._matches and self._repeat.due(self._heard):
                for face in faces:
                    self._matches.publish(humans.match_message(face))
            return
        if not (self._listeners or self._people):
            return
        stamp, owners = seconds(detections), {face.id: face.person for face in faces}
        for face in faces:
            person = self._people.setdefault(face.person or "", _Person(face, stamp))
            person.face, person.stamp = face, stamp
        gone = []
        for name, person in self._people.items():
            unseen = abs(stamp - person.stamp)
            person.tracked = unseen <= track_timeout
            # A newcomer who has turned out to be somebody known is no person of their own.
            if (
                unseen > max(person_timeout, track_timeout)
                or owners.get(person.face.id, name) != name
            ):
                gone.append(name)
        self._release(gone)
        if len(self._people) > MAX_PERSONS:
            self._release(sorted(self._people, key=lambda n: -self._people[n].stamp)[MAX_PERSONS:])
        repeat = self._repeat.due(self._heard)
        for name, person in self._people.items():
            if repeat or person.sent != person.state:
                self._send(name, person)
        self._send_lists(repeat=repeat)

    def close(self) -> None:
        """Tell clients that nobody is left, and release everything."""
        if self._people:
            self._release(list(self._people))
            self._send_lists()
        self._leave()
        if self._matches:
            self._node.destroy_publisher(self._matches)

    def _send(self, name: str, person: _Person) -> None:
        outputs = person.publishers = person.publishers or {
            topic: publisher(self._node, kind, f"{self._prefix}/persons/{name}/{topic}", qos)
            for topic, (kind, qos) in TOPICS.items()
        }
        face_id, given_name, placed = state = person.state
        if state != person.sent:
            outputs["face_id"].publish(Writer().text(face_id).done())
            outputs["name"].publish(Writer().text(given_name).done())
            outputs["anonymous"].publish(Writer().numbers("B", not given_name).done())
        outputs["location_confidence"].publish(Writer().numbers("f", placed).done())
        person.sent = state

    def _send_lists(self, *, repeat: bool = False) -> None:
        tracked = [name for name, person in self._people.items() if person.tracked]
        lists = {"known": list(self._people), "tracked": tracked}
        if repeat or lists != self._sent_lists:
            for topic, output in self._lists.items():
                output.publish(humans.ids_message(self._header, lists[topic]))
        self._sent_lists = lists

    def _release(self, names: list[str]) -> None:
        for name in names:
            for output in self._people.pop(name).publishers.values():
                self._node.destroy_publisher(output)

    def _leave(self) -> None:
        self._release(list(self._people))
        while self._lists:
            self._node.destroy_publisher(self._lists.popitem()[1])

"""A bag's TF, joined from every topic that may place its camera."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from face_detection_situated.base.errors import InputError
from face_detection_situated.ros.bags import realsense
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.storage import first_of_series
from face_detection_situated.ros.messages.headers import Message

SAMPLED = 500  # messages of a topic from which its frames are learnt


class RecordedTf:
    """Where two namespaces publish a frame, the one nearer to the camera has its way.

    Attributes:
        whole: The moving topics that are taken as they are, and so may stay serialised.
    """

    def __init__(self, bag: Bag, roles: Mapping[str, str]) -> None:
        self._bag = bag
        self._moving, self._static = (
            [topic for role, topic in roles.items() if role.partition(" ")[0] == kind]
            for kind in ("tf", "tf_static")
        )
        spaces: dict[str, list[str]] = {}
        for topic in self._moving + self._static:
            spaces.setdefault(topic.rpartition("/")[0], []).append(topic)
        image = roles["image"]
        nearest_first = sorted(spaces, key=lambda s: (not image.startswith(f"{s}/"), -len(s)))
        self._overruled: dict[str, frozenset[str]] = {}
        claimed = frozenset[str]()
        for space in nearest_first if len(spaces) > 1 else ():
            own = frozenset().union(*map(self._children, spaces[space]))
            self._overruled |= {topic: claimed for topic in spaces[space] if own & claimed}
            claimed |= own
        self.whole = [topic for topic in self._moving if topic not in self._overruled]

    def _children(self, topic: str) -> set[str]:
        sample = itertools.islice(self._bag.messages([topic]), SAMPLED)
        return {_child(each) for *_, m in sample for each in getattr(m, "transforms", ())}

    def kept(self, topic: str, message: Message) -> Message:
        """Return a message without the frames that a nearer namespace publishes."""
        if topic not in self._overruled or isinstance(message, InputError):
            return message
        own = [each for each in message.transforms if _child(each) not in self._overruled[topic]]
        return replace(message, transforms=own)

    def static(self) -> Iterator[Message | InputError]:
        """Yield what was latched. A split bag has that in its first file alone."""
        for topic, _, message in self._bag.messages(self._static):
            yield self.kept(topic, message)
        if not self._static and (beginning := first_of_series(self._bag.path)):
            with Bag(beginning) as bag:
                topics = {"/tf_static", *(f"{topic}_static" for topic in self._moving)}
                yield from (message for *_, message in bag.messages(topics))
        for topic in realsense.extrinsics_topics(self._bag.types):
            if transform := self._bag.first(topic):
                try:
                    yield realsense.extrinsics_as_tf(topic, transform)
                except InputError as error:
                    yield error


def _child(transform: Message) -> str:
    return str(transform.child_frame_id).lstrip("/")

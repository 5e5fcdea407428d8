"""Finding a camera's topics in a bag."""

from dataclasses import dataclass
from posixpath import commonpath, dirname

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option
from face_detection_situated.ros.bags import topic_names as names
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.messages.camera_info import CAMERA_INFO, base_topic, info_topic
from face_detection_situated.ros.messages.camera_types import RGBD
from face_detection_situated.ros.messages.depth_cloud import is_from_camera
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.images import (
    DEPTH_UNITS,
    IMAGE,
    decode_depth,
    encoding_of,
)
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD, ROOM_TOPIC
from face_detection_situated.ros.messages.unpacking import CARRIERS, part
from face_detection_situated.ros.messages.video import header_of, is_video
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

MOSTLY = 0.8  # of the messages that a camera's fullest topic has; one with fewer lost some
_TF_TYPES = (TF_MESSAGE, "tf/msg/tfMessage")


@dataclass(frozen=True, kw_only=True)
class Topics(Options):
    """The camera's topics. An empty name is found in the bag; "none" leaves the input out."""

    image_topic: str = option("", "The images to search.")
    info_topic: str = option("", "Their CameraInfo, or none.")
    depth_topic: str = option("", "Depth images or an organised point cloud, or none.")
    depth_info_topic: str = option("", "The depth's own CameraInfo, or none.")


def find_roles(bag: Bag, asked: Topics) -> dict[str, str]:
    """Return the topic for each role that the bag can fill, or name the choices.

    A second topic of TF has the role "tf 2" or "tf_static 2", and so on.
    """
    survey = _Survey(bag)
    image = _choose("image", asked.image_topic, survey.pictures, survey.cameras())
    if image is None:
        listed = ", ".join(sorted(bag.types)) or "no messages"
        cut = "was cut short and " * bag.cut_short
        what = "camera's images; name one with --image-topic" if survey.pictures else "image topic"
        raise InputError(f"the bag {bag.path} {cut}has no {what}; it holds {listed}")

    possible = survey.of_kind(*CARRIERS["depth"])
    depth = _choose("depth", asked.depth_topic, possible, survey.depths(image))
    infos = survey.of_kind(CAMERA_INFO, RGBD)
    spare = [t for t in survey.infos if all(t not in survey.own_infos(p) for p in survey.pictures)]
    likely = _closest(image, survey.own_infos(image) or spare)
    info = _choose("info", asked.info_topic, infos, likely)
    others = [t for t in survey.own_infos(depth, "depth") if t != info or bag.types[t] == RGBD]
    likely = _closest(depth or "", others)[:1]
    depth_info = _choose("depth-info", asked.depth_info_topic, infos, likely)

    roles = {"image": image, "info": info, "depth": depth, "depth_info": depth and depth_info}
    for role in ("tf", "tf_static"):
        spaces = (f"{space.rstrip('/')}/{role}" for space in _tf_namespaces(bag, image))
        found = [t for name in spaces for t in survey.of_kind(*_TF_TYPES) if _rooted(t) == name]
        roles |= {f"{role} {n}" if n > 1 else role: t for n, t in enumerate(found, 1)}
    rooms = [topic for topic in survey.of_kind(POINT_CLOUD) if topic.endswith(ROOM_TOPIC)]
    roles["room"] = next(iter(_closest(image, rooms)), None)
    return {role: topic for role, topic in roles.items() if topic}


class _Survey:
    """What each of a bag's topics carries, judged by its name and its first message."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self.pictures, self.infos = self.of_kind(*CARRIERS["image"]), self.of_kind(CAMERA_INFO)
        self._plain = [topic for topic in self.pictures if not names.is_derived(topic)]
        self._depths = [topic for topic in self._plain if self._is_depth(topic)]

    def of_kind(self, *kinds: str) -> list[str]:
        return [topic for topic, kind in self._bag.types.items() if kind in kinds]

    def _first(self, topic: str, role: str = "image") -> Message | None:
        return part(self._bag.first(topic), role)

    def _frame(self, topic: str, role: str = "image") -> str | None:
        if (first := self._first(topic, role)) is None:
            return None
        return str(header_of(first).frame_id).lstrip("/")

    def _is_depth(self, topic: str) -> bool:
        first = self._first(topic)
        if first is None or is_video(first) or names.says_infrared(topic):
            return False
        try:
            encoding = encoding_of(first)
            if encoding not in DEPTH_UNITS or encoding == "mono16":
                return "depth" in topic.lower() and bool(decode_depth(first))
        except InputError:
            return False
        return True

    def own_infos(self, topic: str | None, role: str = "image") -> list[str]:
        """Return the CameraInfo topics that may describe a topic's images."""
        if topic is None or self._bag.types[topic] == POINT_CLOUD:
            return []
        if self._bag.types[topic] == RGBD:
            return [topic]
        beside = [name for name in self.infos if name == info_topic(topic)]
        return beside or [t for t in self.infos if self._frame(t) == self._frame(topic, role)]

    def cameras(self) -> list[str]:
        """Return the best stream of each camera, and more than one where the names do not tell."""
        depths = {base_topic(topic) for topic in self._depths}
        topics = [
            t for t in self.pictures if base_topic(t) not in depths and not t.endswith("Depth")
        ]
        topics = [topic for topic in topics if not names.says_depth(topic)]
        # A name can mislead, so with nothing else a calibrated topic counts as a camera.
        topics = [topic for topic in topics if topic in self._plain] or [
            topic for topic in topics if info_topic(topic) in self.infos
        ]
        topics = self._best_of_each_device(topics)
        # What a node makes of a camera's images keeps their frame, and has no CameraInfo beside it.
        calibrated = [topic for topic in topics if info_topic(topic) in self.infos]
        taken = {self._frame(topic) for topic in calibrated} - {""}
        return [topic for topic in topics if topic in calibrated or self._frame(topic) not in taken]

    def depths(self, image: str) -> list[str]:
        """Return the depth that goes best with some images. A cloud is the last resort."""
        if self._bag.types[image] == RGBD:
            return [image]
        topics = [topic for topic in self._depths if topic != image] or self.of_kind(RGBD)
        topics = topics or [
            topic
            for topic in self.of_kind(POINT_CLOUD)
            if (cloud := self._first(topic)) and is_from_camera(cloud)
        ]
        aligned = [topic for topic in topics if self._frame(topic, "depth") == self._frame(image)]
        return self._best_of_each_device(_closest(image, aligned or topics), ties=False)

    def _best_of_each_device(self, topics: list[str], *, ties: bool = True) -> list[str]:
        transports: dict[str, list[str]] = {}
        for topic in topics:
            transports.setdefault(base_topic(topic), []).append(topic)
        devices: dict[tuple[str, ...], list[str]] = {}
        for twins in transports.values():
            best = min(self._fullest(twins), key=self._loss)
            devices.setdefault(names.device(best), []).append(best)
        chosen = []
        for streams in devices.values():
            costs = {topic: (names.penalty(topic), self._loss(topic)) for topic in streams}
            best_streams = [topic for topic in streams if costs[topic] == min(costs.values())]
            # Names that differ only in a number are of different sensors.
            first = min(best_streams)
            chosen += [
                topic
                for topic in best_streams
                if topic == first or (ties and _letters(topic) == _letters(first))
            ]
        return chosen

    def _fullest(self, twins: list[str]) -> list[str]:
        # `compressed` clips depth to 8 bits, unless it is set to PNG.
        if any(topic in self._depths for topic in twins):
            twins = [topic for topic in twins if not topic.endswith("/compressed")] or twins
        most = max(self._bag.counts[topic] for topic in twins)
        return [topic for topic in twins if self._bag.counts[topic] >= MOSTLY * most]

    def _loss(self, topic: str) -> int:
        """Rank a transport: raw, then those that lose nothing, then pictures, then video."""
        first = self._first(topic)
        if first is None or is_video(first):
            return 3 if first else 4
        if self._bag.types[topic] == IMAGE:
            return 0
        return 1 if topic.endswith(("/zstd", "/compressedDepth")) else 2


def _letters(topic: str) -> str:
    return "".join(filter(str.isalpha, topic))


def _rooted(topic: str) -> str:
    return f"/{topic.lstrip('/')}"


def _tf_namespaces(bag: Bag, image: str) -> list[str]:
    """Return the namespaces whose TF may place a camera: its own, nearest first, and the global."""
    topics = (_rooted(topic) for topic, kind in bag.types.items() if kind in _TF_TYPES)
    spaces = {dirname(topic) for topic in topics if topic.endswith(("/tf", "/tf_static"))}
    above = [space for space in spaces if commonpath([space, _rooted(image)]) == space]
    others = spaces.difference(above)
    # With one robot in the bag, a camera outside its namespace is still on it.
    lone = list(others) if len(others) == 1 and set(above) <= {"/"} else []
    return sorted(above, key=len, reverse=True) + lone


def _closest(topic: str, others: list[str]) -> list[str]:
    """Return those of `others` that share the most namespaces with `topic`."""
    shared = [len(commonpath([f"/{topic}", f"/{other}"])) for other in others]
    return [other for other, count in zip(others, shared, strict=True) if count == max(shared)]


def _choose(role: str, asked: str, possible: list[str], likely: list[str]) -> str | None:
    if asked.lower() == "none" and role != "image":
        return None
    if asked:
        likely = [topic for topic in possible if topic.strip("/") == asked.strip("/")]
        if not likely:
            choices = ", ".join(sorted(possible)) or "none"
            raise InputError(f"the bag has no {role} topic {asked}; the choices are: {choices}")
    if len(likely) > 1:
        raise InputError(
            f"the bag has several {role} topics; choose one with --{role}-topic: "
            + ", ".join(sorted(likely))
        )
    return likely[0] if likely else None

"""Finding a camera's topics in a bag."""

import re
from dataclasses import dataclass
from posixpath import commonpath

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.messages.camera_info import CAMERA_INFO, base_topic, info_topic
from face_detection_situated.ros.messages.headers import frame_of
from face_detection_situated.ros.messages.images import COMPRESSED, DEPTH_UNITS, IMAGE, encoding_of
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD, ROOM_TOPIC
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

_TF_TYPES = (TF_MESSAGE, "tf/msg/tfMessage")


@dataclass(frozen=True, kw_only=True)
class Topics(Options):
    """The camera's topics. An empty name is found in the bag; "none" leaves the input out."""

    image_topic: str = option("", "The images to search.")
    info_topic: str = option("", "Their CameraInfo, or none.")
    depth_topic: str = option("", "Depth images, or none.")
    depth_info_topic: str = option("", "The depth's own CameraInfo, or none.")


def find_roles(bag: Bag, asked: Topics) -> dict[str, str]:
    """Return the topic for each role that the bag can fill, or name the choices."""
    pictures = [topic for topic, kind in bag.types.items() if kind in {IMAGE, COMPRESSED}]
    infos = [topic for topic, kind in bag.types.items() if kind == CAMERA_INFO]
    firsts = {topic: bag.first(topic) for topic in pictures + infos}
    frames = {topic: frame_of(first) for topic, first in firsts.items() if first}
    depths = [t for t in pictures if firsts[t] and _is_depth(t, encoding_of(firsts[t]))]
    colours = [topic for topic in pictures if topic not in depths and "/depth" not in topic]

    image = _choose("image", asked.image_topic, pictures, _least_compressed(colours))
    if image is None:
        listed = ", ".join(sorted(bag.types)) or "no messages"
        cut = "was cut short and " * bag.cut_short
        raise InputError(f"the bag {bag.path} {cut}has no image topic; it holds {listed}")

    def own_infos(topic: str | None) -> list[str]:
        beside = [name for name in infos if topic and name == info_topic(topic)]
        return beside or [name for name in infos if frames.get(name) == frames.get(topic or "")]

    depths = _least_compressed([topic for topic in depths if topic != image])
    aligned = [topic for topic in depths if frames.get(topic) == frames.get(image)]
    depth = _choose("depth", asked.depth_topic, pictures, _closest(image, aligned or depths))
    spare = [name for name in infos if all(name not in own_infos(t) for t in pictures)]
    info = _choose("info", asked.info_topic, infos, _closest(image, own_infos(image) or spare))
    others = _closest(depth or "", [name for name in own_infos(depth) if name != info])
    depth_info = _choose("depth-info", asked.depth_info_topic, infos, others[:1])

    roles = {"image": image, "info": info, "depth": depth, "depth_info": depth and depth_info}
    for role in ("tf", "tf_static"):
        named = [
            t for t, kind in bag.types.items() if kind in _TF_TYPES and t.split("/")[-1] == role
        ]
        roles[role] = next(iter(_closest(image, sorted(named, key=len))), None)
    rooms = [t for t, kind in bag.types.items() if kind == POINT_CLOUD and t.endswith(ROOM_TOPIC)]
    roles["room"] = next(iter(_closest(image, rooms)), None)
    return {role: topic for role, topic in roles.items() if topic}


def _is_depth(topic: str, encoding: str) -> bool:
    if encoding == "mono16":
        return "depth" in topic.lower()
    return encoding in DEPTH_UNITS and not re.search(r"/(ir|infra\d?)/|confidence|disparity", topic)


def _least_compressed(topics: list[str]) -> list[str]:
    """Keep one transport of each stream: raw, or else the one that loses nothing."""
    best: dict[str, str] = {}
    for topic in sorted(topics, key=lambda name: (name.endswith("/compressed"), len(name))):
        best.setdefault(base_topic(topic), topic)
    return list(best.values())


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

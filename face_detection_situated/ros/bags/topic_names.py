"""What a topic's name says about its images: which camera, and how fit they are for searching."""

import difflib
import re
from collections.abc import Iterable

from face_detection_situated.ros.messages.camera_info import base_topic

# Words that tell one camera's streams apart, with how much each counts against its stream.
_PENALTIES = {
    **dict.fromkeys(("image", "img", "data", "raw", "video", "compressed", "encoded"), 0),
    **dict.fromkeys(("h", "hevc", "rgb", "color", "colour", "sensor", "stream", "hd"), 0),
    **dict.fromkeys(("depth", "aligned", "registered", "to", "hw", "sw", "points", "cloud"), 0),
    **dict.fromkeys(("rect", "rectified", "undistorted", "filtered", "point"), 1),
    **dict.fromkeys(("left", "rgbd"), 4),
    **dict.fromkeys(("right", "preview", "resized", "small", "throttled", "qhd", "sd"), 8),
    **dict.fromkeys(("mono", "gray", "grey"), 16),
    **dict.fromkeys(("ir", "infra", "infrared", "fisheye", "stereo"), 32),
}
_INFRARED = {"ir", "infra", "infrared", "thermal", "amplitude", "intensity"}
_DERIVED = re.compile(
    r"mask(s|ed)?|disparity|conf(idence)?|seg(mentation|mented)?|semantic|panoptic|instances?"
    r"|label(s|ed|led)?|debug|dbg|annotat(ed|ions?)|overlay|detections?|results?|flow|normals?"
    r"|visuali[sz]ation|viz|colou?ri[sz]ed|heatmap|edges?|threshold(ed)?|passthrough|roi"
    r"|faces|cropped|guidance|noise|range|signal|nearir|reflec(tivity)?"
)
MISTYPED = 0.9  # names more alike than this differ by a slip, whatever they say
_NAMES_A_CAMERA = {"camera", "cam"}


def _segments(topic: str) -> list[list[str]]:
    names = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", base_topic(topic)).lower().strip("/").split("/")
    return [re.findall("[a-z]+", name) for name in names]


def _stream_words(topic: str) -> set[str]:
    """Return the words that describe the images, not the robot or the device that they are from."""
    segments = _segments(topic.removesuffix("/image/data"))
    near = [words for words in segments[-3:-1] if _NAMES_A_CAMERA.isdisjoint(words)]
    # The first name of several is a robot's or a node's, unless it is one plain word.
    near = [words for words in near if len(words) == 1 or words is not segments[0]]
    return {word for words in (*near, segments[-1]) for word in words}


def is_derived(topic: str) -> bool:
    """Return whether a topic carries something computed from a camera, such as a mask."""
    return any(map(_DERIVED.fullmatch, _stream_words(topic)))


def says_depth(topic: str) -> bool:
    """Return whether a topic is named as depth."""
    return "depth" in _stream_words(topic)


def says_infrared(topic: str) -> bool:
    """Return whether a topic is named as an infrared picture."""
    return bool(_stream_words(topic) & _INFRARED) and not says_depth(topic)


def nearest(topic: str, others: Iterable[str], *, depth: bool) -> str | None:
    """Return the topic that was most likely meant. `depth` says which of a camera's is wanted."""
    likeness = {other: difflib.SequenceMatcher(None, topic, other).ratio() for other in others}
    fitting = [
        other
        for other, ratio in likeness.items()
        if ratio > MISTYPED or (says_depth(other) == depth and not is_derived(other))
    ]
    return max(sorted(fitting), key=likeness.__getitem__, default=None)


def device(topic: str) -> tuple[str, ...]:
    """Return what the names of all of one camera's streams have in common."""
    names = zip(base_topic(topic).strip("/").split("/"), _segments(topic), strict=True)
    return tuple(name for name, words in names if not (words and _PENALTIES.keys() >= set(words)))


def penalty(topic: str) -> int:
    """Return a number that is least for a camera's plain colour stream."""
    words = {word for words in _segments(topic) for word in words}
    second = re.search(r"(?i)(infra(red)?|fisheye)_?2", topic)
    plain = 0 if words & {"raw", "color", "colour"} else 1
    return sum(_PENALTIES.get(word, 0) for word in words) + 8 * bool(second) + plain

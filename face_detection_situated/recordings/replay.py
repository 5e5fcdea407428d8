"""Every image of a bag as a frame, through the same pairing as a live node."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from face_detection_situated.errors import InputError
from face_detection_situated.frame import Frame
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.camera_file import read_camera
from face_detection_situated.messages.camera_info import is_rectified
from face_detection_situated.messages.frames import FrameBuilder
from face_detection_situated.messages.headers import Message
from face_detection_situated.messages.pairing import Pairing
from face_detection_situated.messages.sensors import info_message
from face_detection_situated.messages.stream_settings import StreamSettings
from face_detection_situated.recordings.reader import Bag
from face_detection_situated.recordings.topics import Topics, find_roles
from face_detection_situated.recordings.writer import make

MAX_PROBLEMS = 20  # distinct ones that are remembered


@dataclass(frozen=True)
class Recorded:
    """One image of a bag: its frame, or the error that kept it from being one."""

    image: Message
    time: float
    frame: Frame | None
    error: str = ""


class Replay:
    """The frames of one camera in a bag.

    Attributes:
        roles: The topic that serves as each input.
        problems: How often each (input, cause) has occurred so far.
    """

    def __init__(
        self, bag: Bag, topics: Topics, settings: StreamSettings, calibration: Path | None = None
    ) -> None:
        """The file `calibration`, if given, stands in for the bag's CameraInfo."""
        self.bag, self.settings = bag, settings
        self.roles = find_roles(bag, topics)
        self.camera: Camera | None = None
        if calibration is not None:
            self.camera = read_camera(calibration, rectified=is_rectified(self.roles["image"]))
            self.roles.pop("info", None)
        self.problems: Counter[tuple[str, str]] = Counter()
        if bag.cut_short:
            self.note("the bag was cut short", f"it still holds {len(self)} images")

    def __len__(self) -> int:
        return self.bag.counts[self.roles["image"]]

    def __iter__(self) -> Iterator[Recorded]:
        roles = {topic: role for role, topic in self.roles.items()}
        pairing = Pairing(self.settings, frozenset(self.roles) & {"depth", "tf"})
        pairing.room = self.settings.saved_room()
        builder = FrameBuilder(pairing, self.roles["image"], self.roles.get("depth"))
        # What does not change may have been recorded after the first images.
        if self.camera is not None:
            pairing.add("info", info_message(make, None, self.camera), 0)
        for role in self.roles.keys() & {"info", "depth_info"}:
            if first := self.bag.first(self.roles[role]):
                pairing.add(role, first, 0)
        for time, message in self._static_tf():
            self._add(pairing, "tf_static", message, time)

        for topic, time, message in self.bag.messages(roles):
            self._add(pairing, roles[topic], message, time)
            yield from self._drain(pairing, builder, time)
        yield from self._drain(pairing, builder, math.inf)

    def _static_tf(self) -> Iterator[tuple[float, Message]]:
        """Yield what was latched. A split bag has that in its first file alone."""
        topic, beginning = self.roles.get("tf_static"), self.bag.beginning()
        with Bag(beginning) if beginning and not topic else nullcontext(self.bag) as bag:
            for _, time, message in bag.messages(
                [topic or f"{self.roles.get('tf', '/tf')}_static"]
            ):
                yield time, message

    def _add(self, pairing: Pairing, role: str, message: Message, time: float) -> None:
        try:
            if isinstance(message, InputError):
                raise message
            pairing.add(role, message, time)
        except InputError as error:
            self.note(role, str(error))

    def _drain(self, pairing: Pairing, builder: FrameBuilder, now: float) -> Iterator[Recorded]:
        for bundle in pairing.ready(now):
            try:
                built = builder.build(bundle)
            except InputError as error:
                self.note("image", str(error))
                yield Recorded(bundle.image, bundle.received, None, str(error))
                continue
            if bundle.depth is None and "depth" in self.roles:
                self.note("depth", "no depth was recorded near the image's stamp")
            for name, problem in built.problems.items():
                self.note(name, problem)
            yield Recorded(bundle.image, bundle.received, built.frame)

    def note(self, name: str, problem: str) -> None:
        """Count a problem with one input."""
        if (name, problem) in self.problems or len(self.problems) < MAX_PROBLEMS:
            self.problems[name, problem] += 1

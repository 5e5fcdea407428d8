"""Every image of a bag as a frame, through the same stream as a live node."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from face_detection_situated.base.errors import InputError
from face_detection_situated.mapping.room_map import RoomMap
from face_detection_situated.pipeline import FacePipeline, FrameResult
from face_detection_situated.ros.bags.decoding_ahead import Arrival, DecodingAhead, spare_threads
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.recorded_tf import RecordedTf
from face_detection_situated.ros.bags.topics import Topics, find_roles
from face_detection_situated.ros.messages.headers import Message, seconds
from face_detection_situated.ros.messages.room_cloud import room_from_cloud
from face_detection_situated.ros.messages.unpacking import Unpacker, part
from face_detection_situated.ros.stream.camera_stream import CameraStream, Decoder, read_calibration
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.synchroniser import SynchronisedMessages
from face_detection_situated.search.frame import Frame

MAX_PROBLEMS = 20  # distinct ones that are remembered


@dataclass(frozen=True)
class Recorded:
    """One image of a bag: its frame, or the error that kept it from being one."""

    image: Message
    time: float
    frame: Frame | None
    error: str = ""
    index: int = 0  # among the bag's images

    @property
    def stamp(self) -> float:
        """The image's own."""
        return seconds(self.image)


class Replay:
    """The frames of one camera in a bag.

    Attributes:
        roles: The topic that serves as each input.
        stream: That of the latest pass over the bag.
        room: The latest room map in that pass, if the bag has one.
        problems: How often each (input, cause) has occurred so far.
    """

    def __init__(
        self, bag: Bag, topics: Topics, settings: StreamSettings, calibration: Path | None = None
    ) -> None:
        """The file `calibration`, if given, stands in for the bag's CameraInfo."""
        self.bag, self.settings = bag, settings
        self.roles = find_roles(bag, topics)
        self.camera = read_calibration(calibration, self.roles["image"])
        if self.camera:
            self.roles.pop("info", None)
        self.stream = CameraStream(settings)
        self.room: RoomMap | None = None
        self.problems: Counter[tuple[str, str]] = Counter()
        self._tf = RecordedTf(bag, self.roles)
        if bag.missing:
            self.note("the bag lacks files", ", ".join(bag.missing))
        if bag.cut_short:
            self.note("the bag was cut short", f"it still holds {len(self)} images")

    def __len__(self) -> int:
        return self.bag.counts[self.roles["image"]]

    @property
    def has_tf(self) -> bool:
        """Whether the bag has any TF for this camera."""
        return bool(self.roles.keys() & {"tf", "tf_static"})

    def __iter__(self) -> Iterator[Recorded]:
        return self.frames()

    def frames(self, step: int = 1) -> Iterator[Recorded]:
        """Yield every `step`th image."""
        # Where images are left out, decoding them ahead would be wasted.
        threads = spare_threads() if step == 1 and not self.settings.max_rate else 0
        with ThreadPoolExecutor(max(threads, 1)) as pool:
            ahead = DecodingAhead(pool, self.settings.depth_unit) if threads else None
            self._start(ahead)
            indices, images = itertools.count(0, step), 0
            for role, time, message in ahead.passing(self.arrivals()) if ahead else self.arrivals():
                if role != "image" or images % step == 0:
                    self._add(role, message, time)
                images += role == "image"
                yield from map(self._decode, self.stream.ready(time), indices)
            yield from map(self._decode, self.stream.ready(math.inf), indices)

    def arrivals(self, *, raw_tf: bool = True) -> Iterator[Arrival]:
        """Yield the role, the recording time and the plain form of each message that is used."""
        roles: dict[str, list[str]] = {}
        for role, topic in self.roles.items():
            roles.setdefault(topic, []).append(role.partition(" ")[0])
        unpackers, time = {topic: Unpacker(served) for topic, served in roles.items()}, 0.0
        for topic, time, message in self.bag.messages(roles, self._tf.whole if raw_tf else ()):
            for role, plain in unpackers[topic].unpack(self._tf.kept(topic, message)):
                yield role, time, plain
        for role, plain in unpackers[self.roles["image"]].finish():
            yield role, time, plain

    def track(self, pipeline: FacePipeline) -> Iterator[tuple[Recorded, FrameResult | None]]:
        """Yield each image with what the pipeline found, unless it could not be decoded."""
        for recorded in self:
            frame = recorded.frame
            yield recorded, None if frame is None else self.process(pipeline, frame)

    def process(self, pipeline: FacePipeline, frame: Frame) -> FrameResult:
        """Give the latest frame to a pipeline, with the bag's room map and TF."""
        if self.room is not None:
            pipeline.room = self.room
        return pipeline.process(frame, self.stream.fixed_frame_in)

    def _start(self, decoder: Decoder | None) -> None:
        """Begin a pass with what does not change, which may follow the first images in the bag."""
        image, depth = self.roles["image"], self.roles.get("depth", "")
        recorded = frozenset(self.roles) & {"depth", "tf"}
        self.stream = CameraStream(
            self.settings, image, depth, recorded=recorded, decoder=decoder, calibration=self.camera
        )
        self.room = None
        for role in self.roles.keys() & {"info", "depth_info"}:
            if first := self.bag.first(self.roles[role]):
                self.stream.add(role, part(first, role), 0)
        for message in self._tf.static():
            self._add("tf_static", message, 0)

    def _add(self, role: str, message: Message, time: float) -> None:
        try:
            if isinstance(message, InputError):
                raise message
            if role == "room":
                self.room = room_from_cloud(message)
            else:
                self.stream.add(role, message, time)
        except InputError as error:
            self.note(role, str(error))

    def _decode(self, messages: SynchronisedMessages, index: int) -> Recorded:
        try:
            decoded = self.stream.decode(messages)
        except InputError as error:
            self.note("image", str(error))
            return Recorded(messages.image, messages.received, None, str(error), index)
        if messages.depth is None and "depth" in self.roles:
            self.note("depth", "no depth was recorded near the image's stamp")
        for name, problem in decoded.problems.items():
            self.note(name, problem)
        return Recorded(messages.image, messages.received, decoded.frame, index=index)

    def note(self, name: str, problem: str) -> None:
        """Count a problem with one input."""
        if (name, problem) in self.problems or len(self.problems) < MAX_PROBLEMS:
            self.problems[name, problem] += 1

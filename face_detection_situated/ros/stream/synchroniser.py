"""Holding each image until its depth and its pose have arrived, live or from a bag."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.transforms import TransformBuffer

MAX_QUEUE = 64  # messages, and bytes, of images and of depth each
MAX_QUEUE_BYTES = 48 << 20
SAME_MOMENT = 0.012  # seconds; no better depth will come
SILENT = 1.0  # seconds after which a topic is no longer waited for
RECORDED_WAIT = 1.5


@dataclass(frozen=True)
class SynchronisedMessages:
    """An image message and the other messages that belong to it."""

    image: Message
    info: Message | None
    depth: Message | None
    depth_info: Message | None
    received: float


def _overfull(sizes: list[int]) -> bool:
    return len(sizes) > MAX_QUEUE or (len(sizes) > 4 and sum(sizes) > MAX_QUEUE_BYTES)


class Synchroniser:
    """Queues of recent messages. `now` is any steady clock: the machine's, or the bag's.

    Args:
        transforms: Consulted on whether a pose is on its way.
        recorded: The inputs ("depth", "tf") that a bag is known to hold. Nobody is waiting for a
            bag, so they are given longer to arrive.
    """

    def __init__(self, transforms: TransformBuffer, recorded: frozenset[str] | None = None) -> None:
        self._transforms, self._recorded = transforms, recorded
        self._unheard = set(recorded or ())
        self._images: deque[tuple[Message, float]] = deque()
        self._depths: deque[Message] = deque()
        self._depth_heard = -math.inf
        self._infos: dict[str, Message] = {}

    def __len__(self) -> int:
        return len(self._images)

    def has(self, role: str) -> bool:
        """Return whether an "info" or "depth_info" message has arrived."""
        return role in self._infos

    def add(self, role: str, message: Message, now: float) -> None:
        """Take an "image", "depth", "info" or "depth_info". Of any other, note that it came."""
        self._unheard.discard(role)
        if role == "image":
            self._images.append((message, now))
        elif role == "depth":
            if self._depths and seconds(message) < seconds(self._depths[-1]):
                self._depths.clear()
            self._depths.append(message)
            self._depth_heard = now
            while _overfull([len(depth.data) for depth in self._depths]):
                self._depths.popleft()
        elif role in {"info", "depth_info"}:
            self._infos[role] = message

    def ready(self, now: float, settings: StreamSettings) -> Iterator[SynchronisedMessages]:
        """Yield, oldest first, the images that have all they can get or have waited long enough."""
        patience = settings.max_wait if self._recorded is None else RECORDED_WAIT
        while self._images:
            image, received = self._images[0]
            may_wait = now - received < patience and self._awaits(image, now, settings)
            if may_wait and not _overfull([len(queued.data) for queued, _ in self._images]):
                return
            self._images.popleft()
            depth = self._take_depth(seconds(image), settings.max_depth_skew)
            yield SynchronisedMessages(
                image, self._infos.get("info"), depth, self._infos.get("depth_info"), received
            )

    def _awaits(self, image: Message, now: float, settings: StreamSettings) -> bool:
        stamp = seconds(image)
        if self._unheard:
            return True
        alive = self._depths and now - self._depth_heard < SILENT + settings.max_wait
        if alive and SAME_MOMENT < stamp - seconds(self._depths[-1]) < SILENT:
            return True
        targets = [settings.fixed_frame, settings.floor_frame]
        targets += [frame_of(self._depths[-1])] if self._depths else []
        return any(
            self._transforms.awaits(target, frame_of(image), stamp, predict=self._recorded is None)
            for target in targets
        )

    def _take_depth(self, stamp: float, max_skew: float) -> Message | None:
        """Return the depth nearest in time, if it is near enough, and forget those before it."""
        if not self._depths:
            return None
        skews = [abs(seconds(depth) - stamp) for depth in self._depths]
        best = min(skews)
        if best > max_skew:
            return None
        for _ in range(len(skews) - 1 - skews[::-1].index(best)):
            self._depths.popleft()
        return self._depths[0]

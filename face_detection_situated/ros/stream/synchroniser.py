"""Holding each image until its depth and its pose have arrived, live or from a bag.

Messages are paired by their stamps. Where those are zero or on different clocks, they are paired
by when they arrived.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from face_detection_situated.ros.messages.headers import Message, arrival, frame_of, seconds
from face_detection_situated.ros.stream.clocks import (
    OTHER_CLOCK,
    Clock,
    depth_is_on_another_clock,
)
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.transforms import TransformBuffer

MAX_QUEUE = 64  # messages, and bytes, of images and of depth each
MAX_QUEUE_BYTES = 48 << 20
SAME_MOMENT = 0.012  # seconds; no better depth will come
SILENT = 1.0  # seconds after which a topic is no longer waited for
DOUBTFUL_LAG = 0.25  # seconds; a slow link or another clock, and the stamps cannot tell which
RECORDED_WAIT = 1.5
REMEMBERED_LAGS = 50


@dataclass(frozen=True)
class SynchronisedMessages:
    """An image message and the other messages that belong to it.

    Attributes:
        stamp: The image's, or where stamps are zero, the seconds since the first such image.
        tf_stamp: The same moment on TF's clock.
        depth_skew: Seconds between the image and its depth.
        stamp_problem: What is wrong with the stamps, if anything.
    """

    image: Message
    info: Message | None
    depth: Message | None
    depth_info: Message | None
    received: float
    stamp: float
    tf_stamp: float
    depth_skew: float
    stamp_problem: str


class _Queued(NamedTuple):
    message: Message
    stamp: float
    arrival: float
    received: float


def _overfull(queue: deque[_Queued]) -> bool:
    size = sum(len(each.message.data) for each in queue)
    return len(queue) > MAX_QUEUE or (len(queue) > 4 and size > MAX_QUEUE_BYTES)


class Synchroniser:
    """Queues of recent messages. `now` is any steady clock: the machine's, or the bag's.

    Args:
        transforms: Consulted on whether a pose is on its way.
        recorded: The inputs ("depth", "tf") that a bag is known to hold. Nobody is waiting for a
            bag, so they are given longer to arrive.

    Attributes:
        tf_lags: Of late, the seconds by which TF came after the image of its stamp.
    """

    def __init__(self, transforms: TransformBuffer, recorded: frozenset[str] | None = None) -> None:
        self._transforms, self._recorded = transforms, recorded
        self._unheard = set(recorded or ())
        self._images: deque[_Queued] = deque()
        self._depths: deque[_Queued] = deque()
        self._infos: dict[str, Message] = {}
        self._image_clock, self._depth_clock, self._tf_clock = Clock(), Clock(), Clock()
        self._tf_received = math.nan
        self._zero_since: float | None = None
        self.tf_lags = deque[float](maxlen=REMEMBERED_LAGS)

    def __len__(self) -> int:
        return len(self._images)

    def has(self, role: str) -> bool:
        """Return whether an "info" or "depth_info" message has arrived."""
        return role in self._infos

    def add(self, role: str, message: Message, now: float) -> None:
        """Take an "image", "depth", "info" or "depth_info". Of any other, note that it came."""
        self._unheard.discard(role)
        if role in {"info", "depth_info"}:
            self._infos[role] = message
        elif role == "tf":
            self._tf_received = now
        if role not in {"image", "depth"}:
            return
        queued = _Queued(message, seconds(message), arrival(message, now), now)
        clock = self._image_clock if role == "image" else self._depth_clock
        clock.hear(queued.stamp, queued.arrival)
        if role == "image":
            self._images.append(queued)
            return
        if self._depths and queued.stamp < self._depths[-1].stamp:
            self._depths.clear()
        self._depths.append(queued)
        while _overfull(self._depths):
            self._depths.popleft()

    def ready(self, now: float, settings: StreamSettings) -> Iterator[SynchronisedMessages]:
        """Yield, oldest first, the images that have all they can get or have waited long enough."""
        patience = settings.max_wait if self._recorded is None else RECORDED_WAIT
        while self._images:
            image = self._images[0]
            tf_stamp = self._on_tf_clock(image, settings)
            by_arrival = self._pairs_by_arrival(image, settings)
            skews = [
                depth.arrival - image.arrival if by_arrival else depth.stamp - image.stamp
                for depth in self._depths
            ]
            may_wait = now - image.received < patience and (
                self._awaits_depth(skews, now, settings)
                or self._awaits_tf(image, tf_stamp, settings)
            )
            if may_wait and not _overfull(self._images):
                return
            self._images.popleft()
            depth, skew = self._take_depth(skews, settings.max_depth_skew)
            stamp = self._stamp_of(image)
            yield SynchronisedMessages(
                image.message,
                self._infos.get("info"),
                depth,
                self._infos.get("depth_info"),
                image.received,
                stamp,
                tf_stamp,
                skew,
                self._stamp_problem(image, stamp, tf_stamp, depth, settings),
            )

    def _stamp_of(self, image: _Queued) -> float:
        if image.stamp:
            self._zero_since = None
            return image.stamp
        if self._zero_since is None:
            self._zero_since = image.arrival
        return image.arrival - self._zero_since

    def _pairs_by_arrival(self, image: _Queued, settings: StreamSettings) -> bool:
        if not (image.stamp and self._depth_clock.stamp):
            return True
        return depth_is_on_another_clock(
            self._image_clock,
            self._depth_clock,
            settings.max_depth_skew,
            recorded=self._recorded is not None,
        )

    def _on_tf_clock(self, image: _Queued, settings: StreamSettings) -> float:
        """Return the stamp that TF gave to the moment of an image."""
        frame, clock = frame_of(image.message), self._tf_clock
        newest = self._transforms.newest(settings.fixed_frame, frame)
        if newest is None:
            newest = self._transforms.newest(settings.floor_frame, frame)
        if not newest:
            return image.stamp
        if newest != clock.stamp:
            clock.hear(newest, self._tf_received)
            if image.stamp and math.isfinite(clock.delay):
                self.tf_lags.append(clock.delay - (image.received - image.stamp))
        apart = abs(clock.lag(self._image_clock)) > OTHER_CLOCK
        # Live, a link may have stopped long before it was first looked at.
        trusted = clock.advancing or self._recorded is not None
        if trusted and (apart or not image.stamp) and math.isfinite(clock.delay):
            return image.arrival - clock.delay
        return image.stamp

    def _awaits_depth(self, skews: list[float], now: float, settings: StreamSettings) -> bool:
        if self._unheard:
            return True
        alive = skews and now - self._depths[-1].received < SILENT + settings.max_wait
        return bool(alive and SAME_MOMENT < -skews[-1] < SILENT)

    def _awaits_tf(self, image: _Queued, stamp: float, settings: StreamSettings) -> bool:
        targets = [settings.fixed_frame, settings.floor_frame]
        targets += [frame_of(self._depths[-1].message)] if self._depths else []
        frame, live = frame_of(image.message), self._recorded is None
        return any(self._transforms.awaits(each, frame, stamp, predict=live) for each in targets)

    def _take_depth(self, skews: list[float], max_skew: float) -> tuple[Message | None, float]:
        """Return the depth nearest in time, if it is near enough, and forget those before it."""
        gaps = [abs(skew) for skew in skews]
        best = min(gaps, default=math.inf)
        if best > max_skew:
            return None, 0.0
        for _ in range(len(gaps) - 1 - gaps[::-1].index(best)):
            self._depths.popleft()
        return self._depths[0].message, best

    def _stamp_problem(
        self,
        image: _Queued,
        stamp: float,
        tf_stamp: float,
        depth: Message | None,
        settings: StreamSettings,
    ) -> str:
        paired = "so they are paired by when they arrive"
        if not image.stamp:
            # Simulated time starts at zero, so one such stamp is no fault.
            return f"the images' stamps are zero, {paired}" if stamp else ""
        if depth is not None and not seconds(depth):
            return f"the depth's stamps are zero, {paired}"
        if depth is not None and self._pairs_by_arrival(image, settings):
            return f"the depth's and the images' stamps are on different clocks, {paired}"
        if tf_stamp != image.stamp:
            return f"TF's and the images' stamps are on different clocks, {paired}"
        if (
            abs(lag := self._depth_clock.lag(self._image_clock)) > DOUBTFUL_LAG
            and depth is not None
        ):
            when = f"{abs(lag):.1f} s {'after' if lag > 0 else 'before'}"
            return f"depth arrives {when} the image of its stamp; are they on one clock?"
        return ""

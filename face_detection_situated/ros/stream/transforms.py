"""A TF buffer that needs no ROS, so that bags and live topics share it."""

import bisect
import heapq
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose, from_quaternion
from face_detection_situated.geometry.quaternions import IDENTITY, Sample, compose, invert, slerp
from face_detection_situated.ros.messages.cdr import LITTLE_ENDIAN, deserialise
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.messages.tf_series import TfSeries

TF_MESSAGE = "tf2_msgs/msg/TFMessage"

HISTORY = 10.0  # seconds
MAX_SAMPLES = 4000  # a link
TRIM_EVERY = 64  # samples
MAX_LINKS = 2000
MAX_REMEMBERED = 16  # lookups
MAX_SERIES, KEPT_ON_RESTART = 64, 20
QUIET = 2000  # transforms of other links, during which one that has gone gets none
HOLD = 0.05  # seconds for which the nearest sample stands in for a missing one
LOCALISER_HOLD = 5.0  # a localiser corrects odometry seldom, so its last word stands for longer
REWIND = 1.0  # a sample this much older than its link's newest means that time has restarted

# Waiting for a link's next sample would delay most frames. Over this short a time, carrying on its
# last step is right to a tenth of a degree, even for a head that accelerates hard.
MAX_PREDICTION, MAX_PREDICTED_STEPS = 0.025, 3  # seconds, and intervals between its samples
MAX_PREDICTED_SPEED = 3.0  # metres a second

Path = tuple[list[str], list[str]]


class MissingTransformError(InputError):
    """TF cannot relate two frames at a time."""


@dataclass
class _Link:
    parent: str
    static: Sample | None = None
    stored: int = 0  # the buffer's count of transforms at its last one
    stamps: list[float] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)

    def insert(self, stamp: float, sample: Sample) -> None:
        stamps, samples = self.stamps, self.samples
        if stamps and stamps[-1] - stamp >= REWIND:
            del stamps[:], samples[:]
        if not stamps or stamp > stamps[-1]:
            stamps.append(stamp)
            samples.append(sample)
        else:
            index = bisect.bisect_left(stamps, stamp)
            span = slice(index, index + (stamps[index] == stamp))
            stamps[span], samples[span] = [stamp], [sample]
        if len(stamps) % TRIM_EVERY == 0:
            old = max(bisect.bisect_left(stamps, stamp - HISTORY) - 1, len(stamps) - MAX_SAMPLES, 0)
            del stamps[:old], samples[:old]

    def can_predict(self, stamp: float) -> bool:
        """Return whether the link's last step, continued to `stamp`, is as good as waiting."""
        if len(self.stamps) < 2:
            return False
        step, ahead = self.stamps[-1] - self.stamps[-2], stamp - self.stamps[-1]
        # A faster change is a jump of the localiser. A quaternion changes by half the angle.
        steady = math.dist(self.samples[-1], self.samples[-2]) < MAX_PREDICTED_SPEED * step
        return steady and 0 < ahead <= min(MAX_PREDICTION, MAX_PREDICTED_STEPS * step)

    def at(self, stamp: float, hold: float) -> Sample | None:
        if self.static is not None:
            return self.static
        if not self.stamps[0] - hold <= stamp <= self.stamps[-1] + hold:
            return None
        index = bisect.bisect_left(self.stamps, stamp)
        if index == len(self.stamps) and self.can_predict(stamp):
            index -= 1
        if index in {0, len(self.stamps)}:
            return self.samples[-1 if index else 0]
        start, end = self.stamps[index - 1], self.stamps[index]
        return slerp(self.samples[index - 1], self.samples[index], (stamp - start) / (end - start))


@dataclass
class _Feed:
    """One link's place in a series of serialised messages, and how many of them it has read."""

    series: TfSeries
    index: int
    parent: str
    read: int = 0

    def news(self) -> list[tuple[float, str, Sample]]:
        since, self.read = self.read, self.series.count
        return [(stamp, self.parent, v) for stamp, v in self.series.samples(self.index, since)]


class TransformBuffer:
    """The recent history of a TF tree. Serialised transforms are read when they are looked up."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._stored = self._tidied = 0
        self._series: dict[int, list[TfSeries]] = {}  # by their messages' length
        self._feeds: dict[str, list[_Feed]] = {}  # by child
        self._paths: dict[tuple[str, str], Path] = {}
        self._found: dict[tuple[str, str, float, float], Pose] = {}  # until the next transform

    def __len__(self) -> int:
        return len(self._links)

    def add(self, message: Message | bytes, *, static: bool = False) -> None:
        """Store a `TFMessage`. A bad transform raises an error once the good ones are stored."""
        data = message if isinstance(message, bytes) else None
        if data is not None:
            for series in () if static else self._series.get(len(data), ()):
                if series.accept(data):
                    return
        decoded: Message = message if data is None else deserialise(data, TF_MESSAGE)
        bad = [t.child_frame_id for t in decoded.transforms if not self._store_message(t, static)]
        if bad:
            raise InputError(f"the transform to {bad[0]!r} is not a valid pose between two frames")
        if data is not None and not static and data.startswith(LITTLE_ENDIAN):
            self._start_series(data, decoded)

    def _start_series(self, data: bytes, decoded: Message) -> None:
        if sum(map(len, self._series.values())) >= MAX_SERIES:
            self._end_series()
        series = TfSeries(data, decoded)
        self._series.setdefault(len(data), []).append(series)
        for index, stamped in enumerate(decoded.transforms):
            feeds = self._feeds.setdefault(stamped.child_frame_id.lstrip("/"), [])
            feeds.append(_Feed(series, index, frame_of(stamped)))

    def _end_series(self) -> None:
        """Forget every series, having read its newest messages. Those that live start again."""
        for feed in itertools.chain(*self._feeds.values()):
            feed.read = max(feed.read, feed.series.count - KEPT_ON_RESTART)
        self._catch_up(self._feeds)
        self._feeds, self._series = {}, {}

    def _store_message(self, stamped: Message, static: bool) -> bool:
        child = stamped.child_frame_id.lstrip("/")
        self._catch_up([child])
        t, q = stamped.transform.translation, stamped.transform.rotation
        values = t.x, t.y, t.z, q.x, q.y, q.z, q.w
        stored = self._store(frame_of(stamped), child, None if static else seconds(stamped), values)
        if self._stored - self._tidied >= QUIET or len(self._links) > MAX_LINKS:
            self._forget(seconds(stamped))
        return stored

    def _store(self, parent: str, child: str, stamp: float | None, values: Sample) -> bool:
        """Store a transform, which is static if it has no stamp. Return whether it is valid."""
        x, y, z, qx, qy, qz, qw = values
        length = math.hypot(qx, qy, qz, qw)
        if not (0.9 < length < 1.1 and math.isfinite(x + y + z) and child != parent):
            return False
        sample = x, y, z, qx / length, qy / length, qz / length, qw / length
        link = self._links.get(child)
        if stamp is None or link is None or link.parent != parent or link.static is not None:
            link = self._links[child] = _Link(parent)
            self._paths.clear()
        if stamp is None:
            link.static = sample
        else:
            link.insert(stamp, sample)
        self._stored = link.stored = self._stored + 1
        self._found.clear()
        return True

    def _forget(self, now: float) -> None:
        """Drop the frames that have gone, such as faces'. A live one on another clock stays."""
        self._end_series()
        moving = sorted((link.stored, name) for name, link in self._links.items() if link.stamps)
        excess = len(self._links) - MAX_LINKS
        for rank, (stored, name) in enumerate(moving):
            gone = stored <= self._stored - QUIET and self._links[name].stamps[-1] <= now - HISTORY
            if gone or rank < excess:
                del self._links[name]
        while len(self._links) > MAX_LINKS:
            self._links.popitem()
        self._tidied = self._stored
        self._paths.clear()

    def _catch_up(self, children: Iterable[str]) -> None:
        """Read what has come for these links since they were last looked at."""
        for child in children:
            news = [
                feed.news() for feed in self._feeds.get(child, ()) if feed.read != feed.series.count
            ]
            for stamp, parent, values in (
                heapq.merge(*news) if len(news) > 1 else itertools.chain(*news)
            ):
                self._store(parent, child, stamp, values)

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while True:
            self._catch_up(chain[-1:])
            if (link := self._links.get(chain[-1])) is None or link.parent in chain:
                return chain
            chain.append(link.parent)

    def _path(self, target: str, source: str) -> Path:
        """Return the links from each frame up to their common ancestor, with all that has come."""
        if path := self._paths.get((target, source)):
            self._catch_up(path[0] + path[1])
        if path := self._paths.get((target, source)):  # unless a link has a new parent
            return path
        up, down = self._ancestors(source), self._ancestors(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            raise MissingTransformError(
                f"no transform from {source!r} to {target!r}: TF ends at {up[-1]!r}"
            )
        path = self._paths[target, source] = up[: up.index(common)], down[: down.index(common)]
        return path

    def links_above(self, frame: str, other: str) -> list[str]:
        """Return a frame and its ancestors, short of the one that it shares with `other`."""
        return self._path(other, frame)[0]

    def knows(self, frame: str) -> bool:
        """Return whether any transform has named a frame."""
        return frame in self._links or any(link.parent == frame for link in self._links.values())

    def parent_of(self, frame: str) -> str:
        """Return the parent of a frame that has one."""
        return self._links[frame].parent

    def is_static(self, frame: str) -> bool:
        """Return whether a frame is fixed to its parent."""
        return self._links[frame].static is not None

    def newest(self, target: str, source: str) -> float | None:
        """Return the latest stamp of the first moving link from `source` to `target`, if any."""
        try:
            up, down = self._path(target, source)
        except MissingTransformError:
            return None
        links = (self._links[name] for name in up + down)
        # A localiser dates its link ahead, so the one nearest to the source is the best clock.
        return next((link.stamps[-1] for link in links if link.stamps), None)

    def awaits(self, target: str, source: str, stamp: float, *, predict: bool = False) -> bool:
        """Return whether two frames are linked, and a live link has yet to reach `stamp`.

        With `predict`, a link that is only a moment short of it is not waited for.
        """
        try:
            up, down = self._path(target, source)
        except MissingTransformError:
            return False
        links = (self._links[name] for name in up + down)
        behind = [link for link in links if link.stamps and link.stamps[-1] < stamp]
        if any(link.stamps[-1] <= stamp - REWIND for link in behind):
            return False
        return any(not (predict and link.can_predict(stamp)) for link in behind)

    def lookup(self, target: str, source: str, stamp: float, hold: float = HOLD) -> Pose:
        """Return the pose that takes points in `source` to `target` at `stamp`.

        A link's nearest sample may be `hold` seconds away.
        """
        up, down = self._path(target, source)
        if (key := (target, source, stamp, hold)) not in self._found:
            try:
                rise, descent = self._chain(up, stamp, hold), self._chain(down, stamp, hold)
            except MissingTransformError as error:
                raise MissingTransformError(
                    f"no transform from {source!r} to {target!r} at the image's stamp: {error}"
                ) from None
            if len(self._found) >= MAX_REMEMBERED:
                self._found.clear()
            sample = compose(invert(descent), rise) if down else rise
            self._found[key] = from_quaternion(sample[:3], sample[3:])
        return self._found[key].copy()

    def _chain(self, names: list[str], stamp: float, hold: float) -> Sample:
        """Return the first frame's transform in the last one's parent."""
        chained = IDENTITY
        for name in names:
            link = self._links[name]
            if (step := link.at(stamp, hold)) is None:
                fault = "late" if stamp > link.stamps[-1] else "ahead"
                raise MissingTransformError(f"{link.parent!r} to {name!r} is {fault}")
            chained = step if chained is IDENTITY else compose(step, chained)
        return chained

"""A TF buffer that needs no ROS, so that bags and live topics share it."""

import bisect
import math
from dataclasses import dataclass, field

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose, from_quaternion, inverse
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds

TF_MESSAGE = "tf2_msgs/msg/TFMessage"

HISTORY = 10.0  # seconds
MAX_SAMPLES = 4000  # a link
MAX_LINKS = 2000
QUIET = 2000  # transforms of other links, during which one that has gone gets none
HOLD = 0.05  # seconds for which the nearest sample stands in for a missing one
LOCALISER_HOLD = 5.0  # a localiser corrects odometry seldom, so its last word stands for longer
REWIND = 1.0  # a sample this much older than its link's newest means that time has restarted


class MissingTransformError(InputError):
    """TF cannot relate two frames at a time."""


@dataclass
class _Link:
    parent: str
    static: Pose | None = None
    stored: int = 0  # the buffer's count of transforms at its last one
    stamps: list[float] = field(default_factory=list)
    samples: list[tuple[float, ...]] = field(default_factory=list)

    def at(self, stamp: float, hold: float) -> Pose | None:
        if self.static is not None:
            return self.static
        if not self.stamps[0] - hold <= stamp <= self.stamps[-1] + hold:
            return None
        index = bisect.bisect_left(self.stamps, stamp)
        if index in {0, len(self.stamps)}:
            sample = list(self.samples[-1 if index else 0])
        else:
            (start, end), (before, after) = (
                self.stamps[index - 1 : index + 1],
                self.samples[index - 1 : index + 1],
            )
            sample = _between(before, after, (stamp - start) / (end - start))
        return from_quaternion(sample[:3], sample[3:])


def _between(before: tuple[float, ...], after: tuple[float, ...], share: float) -> list[float]:
    """Interpolate a translation along a line, and a unit quaternion along the shorter arc."""
    cosine = sum(a * b for a, b in zip(before[3:], after[3:], strict=True))
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
    early = math.sin((1 - share) * angle) / math.sin(angle)
    late = math.copysign(math.sin(share * angle) / math.sin(angle), cosine)
    weights = [(1 - share, share)] * 3 + [(early, late)] * 4
    return [a * u + b * v for a, b, (u, v) in zip(before, after, weights, strict=True)]


class TransformBuffer:
    """The recent history of a TF tree."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._stored = 0

    def __len__(self) -> int:
        return len(self._links)

    def add(self, message: Message, *, static: bool = False) -> None:
        """Store a `TFMessage`. A bad transform raises an error once the good ones are stored."""
        bad = [t.child_frame_id for t in message.transforms if not self._store(t, static)]
        if bad:
            raise InputError(f"the transform to {bad[0]!r} is not a valid pose between two frames")

    def _store(self, stamped: Message, static: bool) -> bool:
        parent, child = frame_of(stamped), stamped.child_frame_id.lstrip("/")
        t, q = stamped.transform.translation, stamped.transform.rotation
        length = math.hypot(q.x, q.y, q.z, q.w)
        if not (0.9 < length < 1.1 and math.isfinite(t.x + t.y + t.z) and child != parent):
            return False
        sample = (t.x, t.y, t.z, q.x / length, q.y / length, q.z / length, q.w / length)
        stamp, link = seconds(stamped), self._links.pop(child, None)
        if static:
            link = _Link(parent, from_quaternion(sample[:3], sample[3:]))
        else:
            if not (
                link and link.parent == parent and link.stamps and link.stamps[-1] - stamp < REWIND
            ):
                link = _Link(parent)
            index = bisect.bisect_left(link.stamps, stamp)
            span = slice(index, index + (link.stamps[index : index + 1] == [stamp]))
            link.stamps[span], link.samples[span] = [stamp], [sample]
            old = bisect.bisect_left(link.stamps, stamp - HISTORY) - 1
            old = max(old, len(link.stamps) - MAX_SAMPLES, 0)
            del link.stamps[:old], link.samples[:old]
        self._links[child] = link
        self._stored = link.stored = self._stored + 1
        if self._stored % QUIET == 0:
            self._forget(stamp)
        if len(self._links) > MAX_LINKS:
            moving = (name for name, other in self._links.items() if other.static is None)
            del self._links[next(moving, child)]
        return True

    def _forget(self, now: float) -> None:
        """Drop the frames that have gone, such as faces'. A live one on another clock stays."""
        self._links = {
            name: link
            for name, link in self._links.items()
            if not link.stamps
            or link.stored > self._stored - QUIET
            or link.stamps[-1] > now - HISTORY
        }

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def _path(self, target: str, source: str) -> tuple[list[str], list[str]]:
        """Return the links from each frame up to their common ancestor."""
        up, down = self._ancestors(source), self._ancestors(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            raise MissingTransformError(
                f"no transform from {source!r} to {target!r}: TF ends at {up[-1]!r}"
            )
        return up[: up.index(common)], down[: down.index(common)]

    def links_above(self, frame: str, other: str) -> list[str]:
        """Return a frame and its ancestors, short of the one that it shares with `other`."""
        return self._path(other, frame)[0]

    def parent_of(self, frame: str) -> str:
        """Return the parent of a frame that has one."""
        return self._links[frame].parent

    def is_static(self, frame: str) -> bool:
        """Return whether a frame is fixed to its parent."""
        return self._links[frame].static is not None

    def awaits(self, target: str, source: str, stamp: float) -> bool:
        """Return whether two frames are linked, and a live link has yet to reach `stamp`."""
        try:
            up, down = self._path(target, source)
        except MissingTransformError:
            return False
        newest = [self._links[name].stamps[-1] for name in up + down if self._links[name].stamps]
        return bool(newest) and stamp - REWIND < min(newest) < stamp

    def lookup(self, target: str, source: str, stamp: float, hold: float = HOLD) -> Pose:
        """Return the pose that takes points in `source` to `target` at `stamp`.

        A link's nearest sample may be `hold` seconds away.
        """
        up, down = self._path(target, source)
        poses = []
        for names in (up, down):
            pose = np.eye(4)
            for name in names:
                link = self._links[name]
                if (step := link.at(stamp, hold)) is None:
                    fault = "late" if stamp > link.stamps[-1] else "ahead"
                    raise MissingTransformError(
                        f"no transform from {source!r} to {target!r} at the image's stamp: "
                        f"{link.parent!r} to {name!r} is {fault}"
                    )
                pose = step @ pose
            poses.append(pose)
        return inverse(poses[1]) @ poses[0] if down else poses[0]

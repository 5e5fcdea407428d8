"""Reading single transforms out of serialised `TFMessage`s.

A robot sends hundreds of transforms a second, and a camera depends on a few. Each publisher repeats
the same frames in the same order, so its messages are recognised by those names and kept as bytes.
"""

import struct
from collections import deque
from collections.abc import Iterator
from itertools import islice

from face_detection_situated.ros.messages.cdr import LITTLE_ENDIAN
from face_detection_situated.ros.messages.headers import Message

KEPT = 1000  # messages of a series

_STAMP, _POSE = struct.Struct("<iI"), struct.Struct("<7d")
_START = len(LITTLE_ENDIAN)


class TfSeries:
    """The recent messages that name the same frames as a first one.

    Attributes:
        count: How many have been added.
    """

    def __init__(self, data: bytes, decoded: Message) -> None:
        """Find the fields of a little-endian message, given its decoded form."""
        self.count = 0
        self._messages: deque[bytes] = deque(maxlen=KEPT)
        self._offsets: list[tuple[int, int]] = []  # of each transform's stamp and pose
        at = read_to = _START + 4
        layout = f"<{at}s"
        for transform in decoded.transforms:
            stamp_at, at = at, at + _STAMP.size
            for name in (transform.header.frame_id, transform.child_frame_id):
                at += -at % 4
                length = 4 + len(name.encode()) + 1
                layout += f"{at - read_to}x{length}s"
                at = read_to = at + length
            at += -(at - _START) % 8
            self._offsets.append((stamp_at, at))
            at += _POSE.size
        self._read_names = struct.Struct(layout).unpack_from
        self._names = self._read_names(data)

    def accept(self, data: bytes) -> bool:
        """Keep a message of this series' length if it names the same frames."""
        if self._read_names(data) != self._names:
            return False
        self._messages.append(data)
        self.count += 1
        return True

    def samples(self, index: int, since: int) -> Iterator[tuple[float, tuple[float, ...]]]:
        """Yield one transform's stamp and its seven numbers, from the `since`th message on."""
        stamp_at, pose_at = self._offsets[index]
        for data in reversed(list(islice(reversed(self._messages), self.count - since))):
            sec, nanosec = _STAMP.unpack_from(data, stamp_at)
            yield (sec * 10**9 + nanosec) / 10**9, _POSE.unpack_from(data, pose_at)

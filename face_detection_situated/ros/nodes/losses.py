"""Counting the messages that a subscription's queue has dropped."""

import statistics
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

REMEMBERED = 15  # intervals between messages


class Losses:
    """Follows one subscription to one publisher.

    The count is exact where messages are numbered. Humble gives only the times at which they were
    sent, so there a gap before a full queue is divided by the usual interval.
    """

    def __init__(self, queue: int) -> None:
        self._queue = queue
        self._last: Mapping[str, Any] | None = None
        self._intervals: deque[int] = deque(maxlen=REMEMBERED)

    def before(self, taken: Sequence[tuple[Any, Mapping[str, Any]]]) -> int:
        """Return how many were lost since the last call, given each message with its details."""
        last, self._last = self._last, taken[-1][1]
        if last is None:
            return 0
        if number := self._last.get("publication_sequence_number"):
            return max(0, int(number - last["publication_sequence_number"]) - len(taken))
        sent: list[int] = [each["source_timestamp"] for each in (last, *(d for _, d in taken))]
        full = len(taken) >= self._queue
        if len(taken) > 1 or not full:
            self._intervals.append(sent[-1] - sent[-2])
        usual = statistics.median(self._intervals) if full and self._intervals else 0
        return max(0, round((sent[1] - sent[0]) / usual) - 1) if usual > 0 else 0

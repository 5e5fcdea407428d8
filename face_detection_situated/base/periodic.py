"""Work that is done now and then."""

import math


class Periodic:
    """Says when a job is due: at once, and then every `period` seconds."""

    def __init__(self, period: float) -> None:
        self._period, self._last = period, -math.inf

    def due(self, now: float) -> bool:
        """Return whether to do the job now. If so, the next period starts."""
        if now - self._last < self._period:
            return False
        self._last = now
        return True

"""Telling whether a camera's images, its depth and TF are stamped by one clock."""

import math

JUMP = 1.0  # seconds by which a delay changes at once when a bag loops or pauses
SETTLING = 1.5  # seconds in which the other topics follow such a jump

# In seconds. Depth that is later than this is not waited for, and nothing is as late as the other.
LATE_DEPTH, OTHER_CLOCK = 1.0, 5.0
PROMPT = 0.08  # a message recorded this near its stamp is on the recorder's clock
TOLERANCE = 0.05


class Clock:
    """One topic's stamps, held against the times at which its messages arrive.

    Attributes:
        stamp: The last one.
        delay: From that stamp to its arrival. Only the difference between two topics' means much.
        advancing: Whether there has been more than one.
    """

    def __init__(self) -> None:
        self.stamp = self.delay = math.nan
        self._arrival, self._jumped = math.nan, -math.inf
        self.advancing = False

    def hear(self, stamp: float, arrival: float) -> None:
        """Take note of a message."""
        if stamp and self.stamp and abs(arrival - stamp - self.delay) > JUMP:
            self._jumped = arrival
        self.advancing = not math.isnan(self.stamp)
        self.stamp, self.delay, self._arrival = stamp, arrival - stamp, arrival

    def lag(self, other: "Clock") -> float:
        """Return how much later than the other's a stamp arrives here; 0 while that is unsure."""
        newest, lag = max(self._arrival, other._arrival), self.delay - other.delay
        settled = newest - max(self._jumped, other._jumped) > SETTLING
        return lag if settled and math.isfinite(lag) else 0.0


def depth_is_on_another_clock(
    image: Clock, depth: Clock, max_skew: float, *, recorded: bool
) -> bool:
    """Return whether stamps differ by more than any delay explains.

    A bag's times are on the recorder's clock, and nothing is recorded before it has happened.
    """
    lag = depth.lag(image)
    if lag > max(LATE_DEPTH, max_skew) - TOLERANCE or lag < -OTHER_CLOCK:
        return True
    depth_ahead = abs(image.delay) < PROMPT and max(depth.delay, lag) < -PROMPT
    image_ahead = abs(depth.delay) < PROMPT and lag > max(max_skew, PROMPT)
    return recorded and (depth_ahead or image_ahead)

"""What the motions need of a head's controller."""

from typing import Protocol

from face_detection_situated.motion.settings import HeadSettings


class HeadAdapter(Protocol):
    """One way of commanding a head. Positions are those of all of `head_joints`.

    Attributes:
        period: Seconds between the points of a stream.
        lag: Seconds by which an ideal head trails them.
    """

    period: float
    lag: float

    @property
    def busy(self) -> bool:
        """Whether the controller has yet to report on the last command."""

    def begin(self, positions: list[float], settings: HeadSettings) -> None:
        """Prepare for motion that starts at the measured positions."""

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Begin one whole move."""

    def stream(self, positions: list[float]) -> None:
        """Send the next point of a path. If no other follows, the head stops there."""

    def tick(self, now: float) -> None:
        """Keep it going, or raise a `MotionError` if it has failed."""

    def hold(self, positions: list[float]) -> bool:
        """End it at the measured positions. This is called again until it returns true."""

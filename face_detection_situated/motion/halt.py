"""Bringing base and head to rest, and then leaving their topics to others."""

from collections.abc import Callable

ZERO_COMMANDS = 5  # in case one is lost
MAX_STEPS = 25  # for which the head's controller is asked to hold


class Halt:
    """One stop, sent over several steps of the control loop.

    Args:
        stop_base: Sends one zero command.
        hold_head: Asks the head to stay where it is, and returns whether that has been taken.
    """

    def __init__(self, stop_base: Callable[[], None], hold_head: Callable[[], bool]) -> None:
        self._stop_base, self._hold_head = stop_base, hold_head
        self._steps, self._held = 0, False

    @property
    def done(self) -> bool:
        """Whether there is nothing more to send."""
        return self._steps >= (ZERO_COMMANDS if self._held else MAX_STEPS)

    def step(self) -> None:
        """Send what is due. A failure to reach one part does not keep the stop from the other."""
        self._steps += 1
        try:
            if self._steps <= ZERO_COMMANDS:
                self._stop_base()
        finally:
            self._held = self._held or self._hold_head()

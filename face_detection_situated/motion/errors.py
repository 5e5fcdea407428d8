"""The errors that stop the robot, or keep it from starting."""

from face_detection_situated.base.errors import InputError


class MotionError(RuntimeError):
    """The robot may not move, or has not done what it was told. The message names the cause."""


class HeadLostError(MotionError):
    """The head is no longer ours to command. Even a command to stop might undo somebody's."""


def cause_of(error: Exception) -> str:
    """Return what to tell the user of an error. One that is not expected is named by its type."""
    return str(error) if isinstance(error, InputError | MotionError) else repr(error)

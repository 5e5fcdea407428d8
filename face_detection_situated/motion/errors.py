"""The error that stops the robot, or keeps it from starting."""


class MotionError(RuntimeError):
    """The robot may not move, or has not done what it was told. The message names the cause."""

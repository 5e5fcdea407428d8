"""How to calibrate, for the command and the node alike."""

from dataclasses import dataclass

from face_detection_situated.base.options import Options, option
from face_detection_situated.calibration.intrinsics.solver import COEFFICIENTS


@dataclass(frozen=True, kw_only=True)
class LensSettings(Options):
    """The lens's model, and its name in the file."""

    model: str = option(
        "plumb_bob",
        "plumb_bob, rational_polynomial for a wide lens, or equidistant for a fisheye.",
        choices=tuple(COEFFICIENTS),
    )
    camera_name: str = option("camera", "The name in the file. Drivers expect their own.")


@dataclass(frozen=True, kw_only=True)
class MountSettings(Options):
    """The board on the floor, and the robot's frames."""

    thickness: float = option(0.0, "Metres from the floor up to the board's face.", (0, 2))
    mount_frame: str = option(
        "", "The frame whose origin is printed. By default the camera's link."
    )
    pan_frame: str = option("", "The frame that the pan joint turns. By default it is found in TF.")

"""What the detector and the tracker look for. Every default is written here, once."""

from dataclasses import dataclass

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """The defaults cover adults, children and seated people."""

    min_face_height: float = option(0.7, "Lowest face over the floor, in metres.", (0, 10))
    max_face_height: float = option(2.1, "Highest face over the floor, in metres.", (0, 10))
    min_head_breadth: float = option(0.12, "Narrowest head, in metres.", (0.01, 2))
    max_head_breadth: float = option(0.178, "Broadest head, in metres.", (0.01, 2))
    max_range: float = option(
        6.0, "Faces too small to be within this many metres are not searched for.", (0.5, 100)
    )
    min_face_pixels: float = option(12.0, "Narrowest face searched for, in pixels.", (8, 1000))

    use_depth: bool = option(True, "Let live depth rule out sizes.")
    use_ground: bool = option(True, "Let the height over the floor rule out places.")
    use_room: bool = option(True, "Let the room map rule out places behind its surfaces.")

    min_score: float = option(0.5, "Lowest score that is reported.", (0.01, 1))
    min_unexpected_score: float = option(
        0.65, "Lowest score that starts a track where a constraint excludes it.", (0.01, 1)
    )

    scan_period: float = option(
        0.17, "Most seconds between the tracker's searches for new faces.", (0, 2)
    )
    sweep_period: float = option(
        0.9, "Seconds over which the tracker searches what is excluded or unchanged.", (0, 60)
    )
    track_timeout: float = option(1.0, "Seconds for which an unseen face keeps its id.", (0, 60))
    person_timeout: float = option(
        90.0, "Seconds for which somebody who has gone is known again.", (0, 3600)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for quantity in ("face_height", "head_breadth"):
            low, high = getattr(self, f"min_{quantity}"), getattr(self, f"max_{quantity}")
            if low >= high:
                raise InputError(
                    f"min_{quantity} ({low:g}) must be less than max_{quantity} ({high:g})"
                )

    @property
    def least_focal_length(self) -> float:
        """The focal length in pixels at which every face in range is wide enough to be found."""
        pixels = max(self.min_face_pixels, Settings.min_face_pixels)
        return pixels * self.max_range / self.min_head_breadth

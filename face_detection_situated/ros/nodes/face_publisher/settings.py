"""What `face_publisher` sends."""

from dataclasses import dataclass

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import option
from face_detection_situated.parts.normalisation import Layout
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.messages.humans import is_topic_segment
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.settings import Settings


@dataclass(frozen=True, kw_only=True)
class PublisherSettings(GallerySettings):
    """Frames, REP-155 and the gallery."""

    fixed_frame: str = option(
        StreamSettings.fixed_frame, "The frame in which faces are published. Empty is none."
    )
    max_wait: float = option(
        StreamSettings.max_wait, "Seconds for which faces wait for TF.", (0, 2)
    )
    publish_tf: bool = option(True, "Broadcast the frames face_<id> and gaze_<id> for each face.")
    optical_frame: bool = option(StreamSettings.optical_frame, "As for face_detector.")
    track_timeout: float = option(
        Settings.track_timeout, "Seconds for which an unseen face keeps its topics.", (0, 60)
    )
    person_timeout: float = option(
        Settings.person_timeout, "Seconds for which somebody who has gone stays known.", (0, 3600)
    )
    publish_persons: bool = option(
        True, "Publish REP-155's persons, unless a person manager does. Otherwise offer it matches."
    )
    humans_prefix: str = option("humans", "Where REP-155's topics go. Empty turns them off.")
    crop_width: int = option(Layout.width, "Of the cropped and the aligned face.", (8, 1024))
    crop_height: int = option(Layout.height, "Of the cropped and the aligned face.", (8, 1024))

    def __post_init__(self) -> None:
        super().__post_init__()
        prefix = self.humans_prefix
        valid = len(prefix) <= 100 and all(
            map(is_topic_segment, prefix.removeprefix("/").split("/"))
        )
        if prefix and not valid:
            raise InputError(f"humans_prefix must be a topic's name, not {prefix!r}")

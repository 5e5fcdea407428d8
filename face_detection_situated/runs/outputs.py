"""What a run can write. Each output appears whole, or not at all."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.files import replacing
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.drawing import annotate
from face_detection_situated.detection.records import face_record
from face_detection_situated.formats.video_writer import writing_video
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.pipeline import FrameResult
from face_detection_situated.search.frame import Frame

# Takes an image as its source gave it, with a `stamp`, and its result. If it could not be decoded,
# the result is None and the image has an `error`.
Output = Callable[[Any, FrameResult | None], None]


@dataclass(frozen=True, eq=False)
class OutputFrame:
    """The coordinate frame in which positions are given, beside the optical one.

    Attributes:
        name: Empty for none.
        stated: The camera's pose in it, if that is not each frame's own.
    """

    name: str = ""
    stated: Pose | None = None

    def pose(self, frame: Frame) -> Pose | None:
        """Return the pose that leads there from an image's optical frame."""
        return frame.pose if self.stated is None else self.stated


def picture_of(result: FrameResult, shade_for: Detector | None) -> Bytes:
    """Return the annotated image, darkened where `shade_for` rules faces out."""
    space = shade_for.search_space(result.frame) if shade_for else None
    return annotate(result.frame.image, result.faces, space, result.rejected)


def lines_to(stream: TextIO, place: OutputFrame, keys: Mapping[str, str] | None = None) -> Output:
    """Print one JSON object for each image, beginning with `keys`."""

    def write(source: Any, result: FrameResult | None) -> None:
        pose, faces = (place.pose(result.frame), result.faces) if result else (None, [])
        line = {
            **(keys or {}),
            "stamp": source.stamp,
            "faces": [face_record(face, place.name, pose) for face in faces],
            "attended": result.attended.person if result and result.attended else None,
        }
        stream.write(json.dumps(line if result else line | {"error": source.error}) + "\n")

    return write


@contextmanager
def lines_output(path: Path, place: OutputFrame) -> Iterator[Output]:
    """Write JSON lines to a file."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as stream:
        yield lines_to(stream, place)


@contextmanager
def video_output(
    path: Path, rate: float, shade_for: Detector | None, author: str = "", *, timed: bool = False
) -> Iterator[Output]:
    """Write the annotated frames: at their stamps if they are `timed`, or else evenly."""

    def write(source: Any, result: FrameResult | None) -> None:
        if result is not None:
            video.write(picture_of(result, shade_for), source.stamp if timed else None)

    with writing_video(path, rate, author) as video:
        yield write

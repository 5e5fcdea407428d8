"""What a run over a bag can write. Each output appears whole, or not at all."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import cv2

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import plain_name, replacing
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.drawing import annotate
from face_detection_situated.detection.records import face_record
from face_detection_situated.pipeline import FrameResult
from face_detection_situated.ros.bags.replay import Recorded
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.headers import frame_of, in_frame, seconds
from face_detection_situated.ros.messages.outputs import OUTPUTS
from face_detection_situated.ros.stream.settings import StreamSettings

# Takes an image and its result, which is None if it could not be decoded.
Output = Callable[[Recorded, FrameResult | None], None]

_CODECS = {".mp4": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}


def lines_to(stream: TextIO, frame_name: str) -> Output:
    """Print one JSON object for each image."""

    def write(recorded: Recorded, result: FrameResult | None) -> None:
        pose, faces = (result.frame.pose, result.faces) if result else (None, [])
        line = {
            "stamp": seconds(recorded.image),
            "faces": [face_record(face, frame_name, pose) for face in faces],
            "attended": result.attended.person if result and result.attended else None,
        }
        stream.write(
            json.dumps(line | ({"error": recorded.error} if recorded.error else {})) + "\n"
        )

    return write


@contextmanager
def lines_output(path: Path, frame_name: str) -> Iterator[Output]:
    """Write JSON lines to a file."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as stream:
        yield lines_to(stream, frame_name)


@contextmanager
def video_output(path: Path, rate: float, shade_for: Detector | None) -> Iterator[Output]:
    """Write the annotated frames, darkening what `shade_for` rules out."""
    if (codec := _CODECS.get(path.suffix.lower())) is None:
        raise InputError(f"cannot write {path}: end its name with {', '.join(_CODECS)}")
    video, size, count = cv2.VideoWriter(), (0, 0), 0

    def write(recorded: Recorded, result: FrameResult | None) -> None:
        nonlocal size, count
        if result is None:
            return
        space = shade_for.search_space(result.frame) if shade_for else None
        picture = annotate(result.frame.image, result.faces, space, result.rejected)
        if not count:
            size = max(16, picture.shape[1] // 2 * 2), max(16, picture.shape[0] // 2 * 2)
            if not video.open(name, cv2.VideoWriter.fourcc(*codec), round(rate, 2), size):
                raise InputError(f"cannot write {path}: this OpenCV has no {codec} encoder for it")
        video.write(cv2.resize(picture, size))
        count += 1

    with replacing(path) as draft, plain_name(draft) as name:
        try:
            yield write
        finally:
            video.release()
        # OpenCV's writer reports no failure, not even a full disk.
        if cv2.VideoCapture(name).get(cv2.CAP_PROP_FRAME_COUNT) < max(count, 1):
            raise InputError(f"cannot write {path}: frames were lost; is the disk full?")


@contextmanager
def bag_output(path: Path, settings: StreamSettings) -> Iterator[Output]:
    """Write the topics that `face_detector` would have published."""

    def write(recorded: Recorded, result: FrameResult | None) -> None:
        if result is None:
            return
        faces = settings.in_image_frame(result.faces)
        header = in_frame(recorded.image.header, frame_of(recorded.image))
        for topic, (kind, build) in OUTPUTS.items():
            bag.write_serialised(f"/{topic}", recorded.time, kind, build(header, faces))

    with writing_bag(path) as bag:
        yield write

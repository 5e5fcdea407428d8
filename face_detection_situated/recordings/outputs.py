"""What a run over a bag can write. Each output appears whole, or not at all."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import cv2

from face_detection_situated.detector import Detector
from face_detection_situated.drawing import annotate
from face_detection_situated.errors import InputError
from face_detection_situated.face import Face
from face_detection_situated.files import plain_name, replacing
from face_detection_situated.messages.detections import OUTPUTS
from face_detection_situated.messages.headers import frame_of, nanoseconds, seconds
from face_detection_situated.messages.stream_settings import StreamSettings
from face_detection_situated.recordings.replay import Recorded
from face_detection_situated.recordings.writer import make, writing_bag
from face_detection_situated.records import face_record

# Takes an image, its faces, and the faces that depth rejected.
Output = Callable[[Recorded, list[Face], list[Face]], None]

_CODECS = {".mp4": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}


def lines_to(stream: TextIO, frame_name: str) -> Output:
    """Print one JSON object for each image."""

    def write(recorded: Recorded, faces: list[Face], rejected: list[Face]) -> None:
        pose = recorded.frame.pose if recorded.frame else None
        line = {
            "stamp": seconds(recorded.image),
            "faces": [face_record(face, frame_name, pose) for face in faces],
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

    def write(recorded: Recorded, faces: list[Face], rejected: list[Face]) -> None:
        nonlocal size, count
        if (frame := recorded.frame) is None:
            return
        picture = annotate(
            frame.image, faces, shade_for.search_space(frame) if shade_for else None, rejected
        )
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

    def write(recorded: Recorded, faces: list[Face], rejected: list[Face]) -> None:
        sec, nanosec = divmod(nanoseconds(recorded.image), 10**9)
        stamp = make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
        header = make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_of(recorded.image))
        for topic, (_, build) in OUTPUTS.items() if recorded.frame else ():
            bag.write(
                f"/{topic}", recorded.time, build(make, header, settings.in_image_frame(faces))
            )

    with writing_bag(path) as bag:
        yield write

"""Reading video files."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import plain_name

VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv"}


def sample_video(path: Path, most: int) -> Iterator[Bytes]:
    """Yield about so many of a video's frames, evenly spread."""
    with plain_name(path) as name:
        video = cv2.VideoCapture(name)
    try:
        step, index = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT) // most), 1), 0
        while index < 2 * most * step and video.grab():
            if index % step == 0 and (image := video.retrieve()[1]) is not None:
                yield image  # type: ignore[misc]
            index += 1
    finally:
        video.release()
    if not index:
        raise InputError(f"{path} is not a video that can be decoded")

"""Reading a webcam."""

import itertools
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2

from face_detection_situated.base.errors import InputError
from face_detection_situated.formats.video_file import USUAL_RATE, VideoFrame

DEVICE = "/dev/video"  # Linux adds each one's number


def webcam_number(path: Path) -> int | None:
    """Return the number of the webcam that is meant by `0`, `/dev/video0` or a link to that."""
    name = str(path.resolve()) if path.exists() else str(path)
    named = re.fullmatch(rf"(?:{re.escape(DEVICE)})?([0-9]{{1,3}})", name)
    return int(named[1]) if named else None


class Webcam:
    """A camera on this machine. It has the attributes of a `VideoFile`.

    Args:
        number: As in `/dev/video0`.
        size: The width and height to ask for. The camera gives the nearest that it has.
    """

    def __init__(self, number: int, size: tuple[int, int] | None = None) -> None:
        self.path, linux = Path(f"{DEVICE}{number}"), sys.platform == "linux"
        self.count: int | None = None
        self.problem = ""
        if linux:
            _check_device(self.path)
        self._capture = cv2.VideoCapture(number, cv2.CAP_V4L2 if linux else cv2.CAP_ANY)
        if not self._capture.isOpened():
            raise InputError(f"cannot open the webcam {number}: it is busy, or gives no video")
        if size:
            # Uncompressed, a large image is too much for USB at the full rate.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        stated = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = stated if stated > 0 else USUAL_RATE

    def frames(self) -> Iterator[VideoFrame]:
        """Yield frames, stamped in Unix time, until the camera stops. Then it is let go."""
        epoch = time.time() - time.monotonic()
        try:
            for index in itertools.count():
                image: Any = self._capture.read()[1]
                if image is None and not index:
                    raise InputError(f"{self.path} gives no image; is another program using it?")
                if image is None:
                    self.problem = f"{self.path} stopped after {index} frames"
                    return
                yield VideoFrame(image, round(epoch + time.monotonic(), 6), index)
        finally:
            self._capture.release()


def _check_device(device: Path) -> None:
    """Name the usual causes, which OpenCV does not tell apart."""
    try:
        device.open("r+b", buffering=0).close()
    except FileNotFoundError as error:
        others = ", ".join(map(str, sorted(device.parent.glob(f"{Path(DEVICE).name}*"))))
        raise InputError(
            f"there is no webcam {device}; this machine has {others or 'none'}"
        ) from error
    except PermissionError as error:
        raise InputError(f"cannot open {device}: add yourself to the group `video`") from error

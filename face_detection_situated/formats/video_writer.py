"""Writing video files, whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import replacing
from face_detection_situated.formats.output_rules import signature

MIN_RATE, MAX_RATE = 1, 1000  # frames a second that a file may state
MIN_SIDE = 16  # pixels
TICK = Fraction(1, 90_000)  # seconds


class _Encoding(NamedTuple):
    container: str
    codec: str
    pixels: str
    options: dict[str, str]


_H264 = "libx264", "yuv420p", {"preset": "ultrafast", "crf": "23"}
_ENCODINGS = {
    ".mp4": _Encoding("mp4", *_H264),
    ".mov": _Encoding("mov", *_H264),
    ".mkv": _Encoding("matroska", *_H264),
    ".avi": _Encoding("avi", "mjpeg", "yuvj420p", {"qmin": "3", "qmax": "3"}),
}


class VideoWriter:
    """Encodes BGR images. All get the size of the first, made even."""

    def __init__(self, container: Any, encoding: _Encoding, rate: float) -> None:
        from av.video.reformatter import VideoReformatter  # noqa: PLC0415 - large

        self._container = container
        self._rate = Fraction(min(max(rate, MIN_RATE), MAX_RATE)).limit_denominator(1001)
        self._stream = container.add_stream(encoding.codec, self._rate, dict(encoding.options))
        # An AVI has a slot for each tick, so its ticks are whole frames.
        self._tick = 1 / self._rate if encoding.container == "avi" else TICK
        self._encoder = self._stream.codec_context
        self._stream.time_base = self._encoder.time_base = self._tick
        self._encoder.pix_fmt = encoding.pixels
        self._converter = VideoReformatter()
        self._start, self._last = 0.0, -1
        self.count = 0

    def write(self, image: Bytes, stamp: float | None = None) -> None:
        """Add an image at its time in seconds, or else at the video's rate."""
        import av  # noqa: PLC0415

        encoder = self._encoder
        stamp = float(self.count / self._rate) if stamp is None else stamp
        if not self.count:
            self._start = stamp
            encoder.height, encoder.width = (max(MIN_SIDE, n // 2 * 2) for n in image.shape[:2])
        if image.shape[:2] != (encoder.height, encoder.width):
            image = cv2.resize(image, (encoder.width, encoder.height))  # type: ignore[assignment]
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame = self._converter.reformat(frame, format=encoder.pix_fmt)
        frame.pts = self._last = max(round((stamp - self._start) / self._tick), self._last + 1)
        frame.time_base = self._tick
        self._encode(frame)
        self.count += 1

    def finish(self) -> None:
        """Write what the encoder still holds, and the index."""
        self._encode(None)
        self._container.close()

    def _encode(self, frame: Any) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = round(1 / self._rate / self._tick)  # only the last one's counts
            self._container.mux(packet)


@contextmanager
def writing_video(path: Path, rate: float, author: str = "") -> Iterator[VideoWriter]:
    """Yield a writer for the format that the suffix names, signed by the command that made it."""
    import av  # noqa: PLC0415

    if (encoding := _ENCODINGS.get(path.suffix.lower())) is None:
        raise InputError(f"cannot write {path}: end its name with {', '.join(_ENCODINGS)}")
    if encoding.codec not in av.codecs_available:
        raise InputError(f"cannot write {path}: this PyAV has no {encoding.codec}; try .avi")
    with replacing(path) as draft:
        container = av.open(str(draft), "w", encoding.container)
        try:
            container.metadata.update({"comment": signature(author)} if author else {})
            yield (writer := VideoWriter(container, encoding, rate))
            if not writer.count:
                raise InputError(f"cannot write {path}: there was no frame")
            writer.finish()
        except av.FFmpegError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
        finally:
            with suppress(av.FFmpegError):  # the first error is the cause
                container.close()

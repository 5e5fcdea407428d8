"""Reading video files: upright, with each frame's own time, and as far as they go."""

import itertools
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.formats.image_file import AS_STORED, turned_upright
from face_detection_situated.geometry.camera import MAX_PIXELS, check_image_size

USUAL_RATE = 30.0  # frames a second, where none is stated
MICROSECONDS = 1e6  # FFmpeg's unit for a whole file
_LENIENT_PYAV = 19  # the first to accept a title that is not UTF-8 without being told to
# In seconds.
RESTART = 1.0  # a time this far back starts another recording that was joined to the first
SHORTFALL = 0.25  # by which a whole file may end before its stated length

# EXIF's orientations, by whether a display matrix swaps the axes, reverses x and reverses y.
_ORIENTATIONS = dict(
    zip(itertools.product((False, True), repeat=3), (1, 4, 2, 3, 5, 8, 6, 7), strict=True)
)


@dataclass(frozen=True)
class VideoFrame:
    """A BGR image, its time in seconds, and the EXIF orientation that was undone to get it."""

    image: Bytes
    stamp: float
    index: int
    orientation: int = AS_STORED


class VideoFile:
    """A file's main video.

    Args:
        path: The file.
        upright: Give the frames as a player shows them: turned, and with square pixels.

    Attributes:
        rate: The mean frames a second.
        count: About how many frames there are, if the file says.
        problem: After the frames were read, what was wrong with the file, if anything.
    """

    def __init__(self, path: Path, *, upright: bool = True) -> None:
        self.path, self._upright = path, upright
        self.problem = ""
        with self._open() as container:
            stream = container.streams.best("video")
            mean = container.duration and stream.average_rate  # a bare stream's is made up
            self.rate = float(mean or stream.guessed_rate or USUAL_RATE)
            self._length = (container.duration or 0) / MICROSECONDS
            self._is_avi = container.format.name == "avi"
            if self._is_avi:  # FFmpeg fits its length to the bytes that are left
                self._length = float(stream.frames * stream.time_base)
            self.count: int | None = stream.frames or round(self._length * self.rate) or None
            self._stretch = float(stream.sample_aspect_ratio or 1) if upright else 1.0

    def _open(self) -> Any:
        import av  # noqa: PLC0415 - large, and not needed for images

        unreadable = f"{self.path} is not an image or a video that can be decoded"
        is_strict = int(av.__version__.partition(".")[0]) < _LENIENT_PYAV
        options: dict[str, Any] = {"metadata_errors": "ignore"} if is_strict else {}
        try:
            # A relative name with a colon would be taken for an address.
            container = av.open(str(self.path.absolute()), **options)
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from error
        except av.FFmpegError as error:
            indexed = self.path.suffix.lower() in {".mp4", ".mov", ".m4v"}
            hint = "; if it was cut short, the index at its end is lost" * indexed
            raise InputError(unreadable + hint) from error
        stream: Any = container.streams.best("video")
        # FFmpeg would draw a text file as a terminal.
        if stream is None or stream.codec_context is None or container.format.name == "tty":
            container.close()
            raise InputError(unreadable)
        return container

    def frames(self, step: int = 1) -> Iterator[VideoFrame]:
        """Yield every `step`th frame. Times start at zero, and always advance."""
        stamp, offset, orientation, converter = -1 / self.rate, None, None, _converter()
        for index, frame in enumerate(self._decoded()):
            time = frame.time
            if time is not None and (offset is None or time + offset < stamp - RESTART):
                offset = stamp + 1 / self.rate - time
            stated = -math.inf if time is None else time + offset
            stamp = stated if stated > stamp else stamp + 1 / self.rate
            orientation = orientation or (_orientation(frame) if self._upright else AS_STORED)
            if index % step == 0:
                check_image_size(width := round(frame.width * self._stretch), frame.height)
                image = converter.reformat(frame, width, format="bgr24").to_ndarray()
                image = turned_upright(image, orientation)
                yield VideoFrame(image, round(stamp, 6), index, orientation)

    def sample(self, most: int) -> Iterator[VideoFrame]:
        """Yield at most so many frames, evenly spread. The file's own count may be wrong."""
        with self._open() as container:
            stream = container.streams.best("video")
            count = sum(p.stream is stream and p.size > 0 for p in _packets(container))
        return self.frames(max(math.ceil(count / most), 1))

    def _decoded(self) -> Iterator[Any]:
        import av  # noqa: PLC0415

        count, damaged, reached = 0, 0, 0.0
        with self._open() as container:
            stream = container.streams.best("video")
            decoder = stream.codec_context
            if decoder.width and decoder.height:
                check_image_size(decoder.width, decoder.height)
            decoder.options = {"max_pixels": str(MAX_PIXELS)}
            decoder.thread_type = "AUTO"
            for packet in itertools.chain(_packets(container), [None]):
                if packet is not None:
                    reached = max(reached, _end_of(packet))  # the sound may outlast the pictures
                    if packet.stream is not stream or not packet.size:
                        continue
                try:
                    frames = decoder.decode(packet)
                except av.FFmpegError:
                    damaged += 1
                    continue
                for frame in frames:
                    count, damaged = count + 1, damaged + frame.is_corrupt
                    if self._is_avi:  # it stores no times of showing, and FFmpeg guesses badly
                        frame.pts = frame.dts
                    frame.time_base = stream.time_base  # those that are flushed have none
                    yield frame
        if not count:
            raise InputError(f"{self.path} holds no frame that can be decoded")
        if 0 < reached < self._length - max(SHORTFALL, 2 / self.rate):
            self.problem = f"{self.path} was cut short, at {reached:.1f} of {self._length:.1f} s"
        elif damaged:
            self.problem = f"{self.path} is damaged in {damaged} of its frames"


def _converter() -> Any:
    """Return one converter for all frames. A frame's own would build its tables each time."""
    from av.video.reformatter import VideoReformatter  # noqa: PLC0415

    return VideoReformatter()


def _packets(container: Any) -> Iterator[Any]:
    """Yield the packets of every stream, up to the end or to where the file breaks off."""
    import av  # noqa: PLC0415

    try:
        yield from container.demux()
    except (av.InvalidDataError, av.EOFError):
        return


def _end_of(packet: Any) -> float:
    start = packet.dts if packet.pts is None else packet.pts
    return 0.0 if start is None else float((start + (packet.duration or 0)) * packet.time_base)


def _orientation(frame: Any) -> int:
    """Return what a frame's display matrix asks for, to the nearest quarter turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return AS_STORED
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return _ORIENTATIONS[(True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)]

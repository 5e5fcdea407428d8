"""The images that `fds calibrate` reads: files, folders, videos and bags."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.extrinsics.observations import Placement
from face_detection_situated.calibration.settings import MountSettings
from face_detection_situated.formats.calibration_archive import archived, is_archive
from face_detection_situated.formats.file_kinds import (
    IMAGE_SUFFIXES,
    ends_in,
    files_in,
    is_bag,
    is_video,
)
from face_detection_situated.formats.image_file import (
    MAX_IMAGE_BYTES,
    decode_image,
    read_image,
    to_8_bits,
)
from face_detection_situated.formats.video_file import VideoFile
from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.replay import Recorded, Replay
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.messages.camera_info import is_rectified
from face_detection_situated.ros.messages.headers import frame_of
from face_detection_situated.ros.stream.placements import placement
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.transforms import MissingTransformError
from face_detection_situated.search.frame import Frame


@dataclass(frozen=True)
class Shot:
    """An image with what a bag knows of it. `frame_id` is its TF frame."""

    name: str
    frame: Frame
    placement: Placement | None = None
    frame_id: str = ""


class Sources:
    """Reads images. What cannot be read is passed over with one warning for each cause."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._for_mount = values["method"] == "mount"
        self._warned: set[str] = set()

    def _warn(self, problem: object) -> None:
        if str(problem) not in self._warned and len(self._warned) < 10:
            self._warned.add(str(problem))
            print("fds: warning:", problem, file=sys.stderr)

    def shots(self, paths: Sequence[Path], most: int) -> Iterator[Shot]:
        """Yield every image file, and at most `most` evenly spaced images of a video or a bag."""
        files = files_in(paths)
        named_apart = len({path.name for path in files}) == len(files)
        for path in files:
            if is_bag(path):
                yield from self._bag(path, most)
            elif is_archive(path):
                yield from self._archive(path)
            elif is_video(path):
                yield from self._video(path, most)
            else:
                try:
                    # A lens belongs to the sensor's rows and columns, however the phone was held.
                    image = to_grey(read_image(path, upright=False))
                except InputError as error:
                    self._warn(error)
                else:
                    yield Shot(path.name if named_apart else str(path), Frame(image))

    def images(self, paths: Sequence[Path] | None, most: int) -> Iterator[NDArray[Any]] | None:
        """Return the bare images, or None if there are no paths."""
        return (shot.frame.image for shot in self.shots(paths, most)) if paths else None

    def _archive(self, path: Path) -> Iterator[Shot]:
        """Yield the views that ROS's calibrator saved: of a stereo pair, the left camera's."""

        def wanted(name: str) -> bool:
            return ends_in(Path(name), IMAGE_SUFFIXES) and not name.startswith("right")

        for name, data in archived(path, wanted, MAX_IMAGE_BYTES):
            try:
                yield Shot(name, Frame(to_grey(to_8_bits(decode_image(data, name)))))
            except InputError as error:
                self._warn(error)

    def _bag(self, path: Path, most: int) -> Iterator[Shot]:
        values = self._values
        unused = {} if self._for_mount else {"depth_topic": "none", "info_topic": "none"}
        with Bag(path) as bag:
            topics = Topics.pick({**values, **unused})
            replay = Replay(bag, topics, StreamSettings.pick(values), values["camera"])
            if not self._for_mount and is_rectified(image := replay.roles["image"]):
                self._warn(f"{image} seems rectified; a driver needs the raw lens")
            for recorded in replay.frames(math.ceil(len(replay) / most)):
                if recorded.frame is not None:
                    name, frame_id = f"frame {recorded.index}", frame_of(recorded.image)
                    yield Shot(name, recorded.frame, self._placement(replay, recorded), frame_id)
            harmless = {"pose", "floor"} if self._for_mount else {"pose", "floor", "camera"}
            for name, problem in replay.problems:
                if name not in harmless:
                    self._warn(problem)

    def _placement(self, replay: Replay, recorded: Recorded) -> Placement | None:
        try:
            if self._for_mount and replay.stream.transforms:
                return placement(replay.stream, recorded.image, MountSettings.pick(self._values))
        except MissingTransformError as error:
            self._warn(error)
        return None

    def _video(self, path: Path, most: int) -> Iterator[Shot]:
        video = VideoFile(path, upright=False)
        for frame in video.sample(most):
            yield Shot(f"frame {frame.index}", Frame(frame.image))
        if video.problem:
            self._warn(video.problem)

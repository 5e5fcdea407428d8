"""The images that `fds calibrate` reads: files, folders, videos and bags."""

import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from face_detection_situated.calibration.settings import MountSettings
from face_detection_situated.calibration.sightings import Placement
from face_detection_situated.errors import InputError
from face_detection_situated.files import plain_name
from face_detection_situated.frame import Frame
from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.geometry.camera_file import read_camera
from face_detection_situated.image_files import read_image
from face_detection_situated.messages.camera_info import is_rectified
from face_detection_situated.messages.frames import FrameBuilder
from face_detection_situated.messages.headers import frame_of
from face_detection_situated.messages.pairing import Bundle, Pairing
from face_detection_situated.messages.placements import RobotFrames
from face_detection_situated.messages.sensors import info_message
from face_detection_situated.messages.stream_settings import StreamSettings
from face_detection_situated.messages.transforms import MissingTransformError
from face_detection_situated.recordings.reader import Bag
from face_detection_situated.recordings.topics import Topics, find_roles
from face_detection_situated.recordings.writer import make

IMAGES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
BAGS = {".bag", ".db3", ".mcap"}


@dataclass(frozen=True)
class Shot:
    """An image with what a bag knows of it. `frame_id` is its TF frame."""

    name: str
    frame: Frame
    placement: Placement | None = None
    frame_id: str = ""


def _is_bag(path: Path) -> bool:
    return (
        path.suffix.lower() in BAGS
        or path.name == "metadata.yaml"
        or (path / "metadata.yaml").exists()
    )


def files_in(paths: Sequence[Path]) -> list[Path]:
    """Return the paths, with each folder's images in its place, in the order of their numbers."""

    def order(path: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.lower())

    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not path.is_dir() or _is_bag(path):
            files.append(path)
            continue
        visible = [file for file in path.iterdir() if not file.name.startswith(".")]
        if not (images := [file for file in visible if file.suffix.lower() in IMAGES]):
            raise InputError(f"{path} holds no images; they end in {', '.join(sorted(IMAGES))}")
        files += sorted(images, key=order)
    return files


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
            if _is_bag(path):
                yield from self._bag(path, most)
            elif path.suffix.lower() not in IMAGES:
                yield from _video(path, most)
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

    def _bag(self, path: Path, most: int) -> Iterator[Shot]:
        unused = {} if self._for_mount else {"depth_topic": "none", "info_topic": "none"}
        stream, frames = StreamSettings.pick(self._values), RobotFrames()
        with Bag(path) as bag:
            roles = find_roles(bag, Topics.pick({**self._values, **unused}))
            if not self._for_mount:
                roles = {"image": roles["image"]}
                if is_rectified(roles["image"]):
                    self._warn(f"{roles['image']} seems rectified; a driver needs the raw lens")
            pairing = Pairing(stream, frozenset(roles) & {"depth", "tf"})
            pairing.transforms = frames
            builder = FrameBuilder(pairing, roles["image"], roles.get("depth"))
            step = math.ceil(bag.counts[roles["image"]] / most)
            for index, bundle in enumerate(self._bundles(bag, roles, pairing, step)):
                try:
                    built = builder.build(bundle)
                except InputError as error:
                    self._warn(error)
                    continue
                for name in built.problems.keys() & {"camera", "depth"} if self._for_mount else ():
                    self._warn(built.problems[name])
                placement = None
                try:
                    if roles.keys() & {"tf", "tf_static"}:
                        mount = MountSettings.pick(self._values)
                        placement = frames.placement(bundle.image, stream, mount)
                except MissingTransformError as error:
                    self._warn(error)
                yield Shot(f"frame {index * step}", built.frame, placement, frame_of(bundle.image))

    def _bundles(
        self, bag: Bag, roles: dict[str, str], pairing: Pairing, step: int
    ) -> Iterator[Bundle]:
        """Yield every `step`th image, paired but not yet decoded."""
        if file := self._values["camera"]:
            roles.pop("info", None)
            camera = read_camera(file, rectified=is_rectified(roles["image"]))
            pairing.add("info", info_message(make, None, camera), 0)
        for role in roles.keys() & {"info", "depth_info"}:
            if first := bag.first(roles[role]):
                pairing.add(role, first, 0)
        role_of, count = {topic: role for role, topic in roles.items()}, 0
        for topics in ([roles.get("tf_static", "")], role_of):
            for topic, time, message in bag.messages(topics):
                count += role_of[topic] == "image"
                try:
                    if isinstance(message, InputError):
                        raise message
                    if role_of[topic] != "image" or (count - 1) % step == 0:
                        pairing.add(role_of[topic], message, time)
                except InputError as error:
                    self._warn(error)
                yield from pairing.ready(time)
        yield from pairing.ready(math.inf)


def _video(path: Path, most: int) -> Iterator[Shot]:
    with plain_name(path) as name:
        video = cv2.VideoCapture(name)
    try:
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        step, index = max(1, math.ceil(video.get(cv2.CAP_PROP_FRAME_COUNT) / most)), 0
        while video.grab():
            if index % step == 0 and (image := video.retrieve()[1]) is not None:
                yield Shot(f"frame {index}", Frame(image))
            index += 1
        if not index:
            raise InputError(f"{path} is not an image, a video or a bag that can be read")
    finally:
        video.release()

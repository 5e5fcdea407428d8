"""`fds enroll`."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.arguments import add_options
from face_detection_situated.cli.gallery import add_gallery_option
from face_detection_situated.detection.detector import Detector
from face_detection_situated.formats.file_kinds import files_in, is_bag, is_video
from face_detection_situated.formats.image_file import read_image
from face_detection_situated.formats.video_file import VideoFile
from face_detection_situated.parts.enrolment import View, choose, enrol, views_in
from face_detection_situated.parts.gallery import (
    clean_name,
    gallery_path,
    read_gallery,
    spelling_in,
)
from face_detection_situated.parts.pool import vector_of
from face_detection_situated.parts.recognizers import GallerySettings, Recognizer
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.replay import Replay
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.stream.settings import StreamSettings

SAMPLED_FRAMES, KEPT_FRAMES = 60, 8  # of a video or a bag
MAX_SOURCES = 500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("name", metavar="NAME")
    add(
        "sources",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="About five photos, a folder of them, a video or a bag, mostly of this person.",
    )
    add_gallery_option(parser)
    add_options(parser, "naming people", GallerySettings, ("recognizer",))
    add_options(parser, "a bag's topics", Topics, ("image_topic",))


def _bag_frames(path: Path, topics: Topics) -> Iterator[Bytes]:
    with Bag(path) as bag:
        replay = Replay(bag, topics, StreamSettings())
        for recorded in replay.frames(max(len(replay) // SAMPLED_FRAMES, 1)):
            if recorded.frame:
                yield recorded.frame.image


def _video_frames(path: Path) -> Iterator[Bytes]:
    video = VideoFile(path)
    yield from (frame.image for frame in video.sample(SAMPLED_FRAMES))
    if video.problem:
        sys.stderr.write(f"fds: warning: {video.problem}\n")


def _images(path: Path, topics: Topics) -> Iterable[Bytes]:
    if is_bag(path):
        return _bag_frames(path, topics)
    return _video_frames(path) if is_video(path) else [read_image(path)]


def _views(images: Iterable[Bytes], detector: Detector, recognizer: Recognizer) -> list[list[View]]:
    """Return the views of each image that has any, or say why none has."""
    found, problem = [], InputError("it holds no image")
    for image in images:
        try:
            found.append(views_in(image, detector, recognizer))
        except InputError as error:
            problem = error
    if not found:
        raise problem
    return found


def _spread(views: list[View]) -> list[View]:
    """Return the best view of each stretch of a recording."""
    step = -(-len(views) // KEPT_FRAMES)
    stretches = (views[first : first + step] for first in range(0, len(views), step))
    return [max(stretch, key=lambda view: view.quality) for stretch in stretches]


def run(args: argparse.Namespace) -> None:
    """Add the person's face from each source that shows it, and say which do not."""
    name, path, detector = clean_name(args.name), gallery_path(args.gallery), Detector()
    people = read_gallery(path) if path.exists() else {}
    recognizer = GallerySettings.pick(vars(args)).load_recognizer()
    sources = list(dict.fromkeys(files_in(args.sources, videos=True)))
    if len(sources) > MAX_SOURCES:
        raise InputError(f"there are {len(sources)} files; enrol at most {MAX_SOURCES} at a time")
    found, skipped = {}, []
    for source in sources:
        try:
            found[source] = _views(_images(source, Topics.pick(vars(args))), detector, recognizer)
        except InputError as error:
            skipped.append(str(error) if str(source) in str(error) else f"{source}: {error}")
    if not found:
        raise InputError(skipped[0])

    known = [
        vector_of(portrait, recognizer) for portrait in people.get(spelling_in(people, name), [])
    ]
    chosen = iter(
        choose([image for images in found.values() for image in images], known, recognizer)
    )
    kept: list[View] = []
    for source, images in found.items():
        if theirs := [view for _ in images if (view := next(chosen))]:
            kept += _spread(theirs)
        else:
            skipped.append(f"{source}: it shows somebody else")
    print(enrol(path, name, kept, recognizer))
    for problem in skipped:
        sys.stderr.write(f"fds: warning: skipped {problem}\n")

"""`fds detect`."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.arguments import (
    add_detector_options,
    add_options,
    chosen,
    protect_files,
)
from face_detection_situated.cli.detect_job import DetectJob
from face_detection_situated.cli.detect_video import track
from face_detection_situated.detection.drawing import annotate
from face_detection_situated.detection.face import Face
from face_detection_situated.detection.records import face_record
from face_detection_situated.formats.depth_file import read_depth
from face_detection_situated.formats.file_kinds import files_in, is_bag, is_video, visible_in
from face_detection_situated.formats.image_file import read_photo, write_image
from face_detection_situated.formats.output_rules import holds, signature
from face_detection_situated.formats.webcam import webcam_number
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.runs.totals import with_progress

DRAWN = "_faces"  # ends the stem of each annotated copy in a folder
HEADING = "score    left    top  width height   x (m)  y (m)  z (m)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add(
        "sources",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="Images, folders of images, videos, or one webcam: 0 or /dev/video0.",
    )
    add("--camera", type=Path, metavar="FILE", help="The calibration, from ROS, Kalibr or OpenCV.")
    add(
        "--depth",
        type=Path,
        action="append",
        metavar="FILE",
        help="Registered depth, once for each image: 16-bit millimetres or floating-point metres.",
    )
    add(
        "--pose",
        type=Path,
        metavar="FILE",
        help="The optical frame's pose over the floor z = 0: a 4 x 4 matrix, or x y z qx qy qz qw.",
    )
    add("--json", action="store_true", help="Print one JSON object for each image or frame.")
    add(
        "--annotate",
        "--video",
        type=Path,
        metavar="PATH",
        help="The picture or the video to draw; a folder for several.",
    )
    add("--shade", action="store_true", help="Darken the picture where it was not searched.")
    add("--visits", type=Path, metavar="FILE", help="A CSV table of who came, when and where.")
    add(
        "--show",
        action=argparse.BooleanOptionalAction,
        help="Play a video or a webcam in a window. Default: at a desktop, if no output is named.",
    )
    add("--quiet", action="store_true", help="Show no progress and no summary.")
    only = ("fov", "camera_height", "camera_tilt", "camera_roll", "depth_unit")
    add_options(parser, "the camera", StreamSettings, only)
    add_detector_options(parser)
    add_options(parser, "naming people", GallerySettings)


def _sources(args: argparse.Namespace) -> list[Path]:
    """Return the webcam, or else the files: of a folder, the images that this did not draw."""
    if any(webcam_number(path) is not None for path in args.sources):
        if len(args.sources) > 1:
            raise InputError("a webcam must be the only input")
        return list(args.sources)

    def is_drawn(file: Path) -> bool:
        return file.stem.endswith(DRAWN) and holds(file, signature(args.command))

    files = []
    for path in args.sources:
        if path.exists() and is_bag(path):
            raise InputError(f"{path} is a bag: use `fds bag`")
        own = files_in([path])
        undrawn = [file for file in own if not is_drawn(file)]
        files += undrawn or own
    return files


def _drawings(
    args: argparse.Namespace, sources: list[Path], moving: set[Path]
) -> list[Path | None]:
    """Return where each source's annotated copy goes."""
    if args.annotate is None:
        return [None] * len(sources)
    if not (len(sources) > 1 or args.sources[0].is_dir() or args.annotate.is_dir()):
        return [args.annotate]
    drawings: list[Path | None] = []
    taken = Counter[str]()
    for source in sources:
        suffix = ".mp4" if source in moving else ".jpg"
        taken[key := source.stem.casefold() + suffix] += 1
        number = f"-{taken[key]}" * (taken[key] > 1)
        drawings.append(args.annotate / f"{source.stem}{number}{DRAWN}{suffix}")
    return drawings


def _check_options(args: argparse.Namespace, sources: list[Path], moving: set[Path]) -> None:
    if args.depth and moving:
        raise InputError("--depth is for images; record a camera with depth as a bag")
    if args.depth and len(args.depth) != len(sources):
        raise InputError(f"there are {len(sources)} images but {len(args.depth)} --depth files")
    if args.visits and not (moving and len(sources) == 1):
        raise InputError("--visits needs one video or a webcam")
    if args.show and not moving:
        raise InputError("--show needs a video or a webcam; for images use --annotate")
    if args.shade and not (args.annotate or args.show):
        raise InputError("--shade needs --annotate or --show")


class _Photos:
    """Finds and prints the faces of images, each on its own."""

    def __init__(self, job: DetectJob, args: argparse.Namespace) -> None:
        self._job, self._args = job, args
        self.images = self.faces = 0

    def detect(self, path: Path, depth_file: Path | None, drawing: Path | None) -> None:
        job, (image, orientation) = self._job, read_photo(path)
        depth = read_depth(depth_file, job.settings.depth_unit) if depth_file else None
        frame = job.frame(path, image, orientation, depth=depth)
        faces = job.detector.detect(frame)
        if job.namer:
            job.namer.name(frame.image, faces)
        if drawing:
            drawing.parent.mkdir(parents=True, exist_ok=True)
            space = job.detector.search_space(frame) if self._args.shade else None
            write_image(drawing, annotate(image, faces, space), self._args.command)
        if self._args.json:
            records = [face_record(face, job.place.name, job.place.pose(frame)) for face in faces]
            print(json.dumps({"image": str(path), "faces": records}))
        else:
            self._print_rows(path, faces)
        self.images, self.faces = self.images + 1, self.faces + len(faces)

    def _print_rows(self, path: Path, faces: Sequence[Face]) -> None:
        ground = self._job.ground
        heading = HEADING + "  over floor" * bool(ground)
        if not self.images:
            print(f"{heading}  image")
        for face in faces:
            box = " ".join(f"{value:6.0f}" for value in face.box)
            place = "-" if face.position is None else " ".join(f"{v:6.2f}" for v in face.position)
            row = f"{face.score:5.2f}  {box}  {place:>20}"
            if ground and face.position is not None:
                row += f"{float(ground.height_of(face.position)):12.2f}"
            print(f"{row:<{len(heading)}}  {path}" + (f"  {face.name}" if face.name else ""))
        if not faces:
            print(f"{'no faces':<{len(heading)}}  {path}")


def run(args: argparse.Namespace) -> None:
    """Print the faces of each image, and track those of each video. A bad file stops no other."""
    values, sources = chosen(args), _sources(args)
    moving = {path for path in sources if webcam_number(path) is not None or is_video(path)}
    _check_options(args, sources, moving)
    job, drawings = DetectJob(values), _drawings(args, sources, moving)
    protect_files(values | {"sources": sources}, named=[args.visits], own=drawings)

    photos, failed, several = _Photos(job, args), 0, len(sources) > 1
    work = zip(sources, args.depth or [None] * len(sources), drawings, strict=True)
    # On a terminal the rows themselves are the progress, and a video shows its own.
    quiet = args.quiet or not several or bool(moving) or sys.stdout.isatty()
    for path, depth, drawing in with_progress(work, len(sources), quiet=quiet, unit="images"):
        try:
            if path in moving:
                track(job, args, path, drawing, named=several)
            else:
                photos.detect(path, depth, drawing)
        except InputError as error:
            if not several:
                raise
            failed += 1
            print("fds: error:", *str(error).split(), file=sys.stderr)
            if args.json:
                kind = "video" if path in moving else "image"
                print(json.dumps({kind: str(path), "faces": [], "error": str(error)}))
    if (folders := [path for path in args.sources if path.is_dir()]) and not args.quiet:
        others = {path for folder in folders for path in visible_in(folder)} - {*sources, *drawings}
        passed = f"; {len(others)} other files or folders were passed over" * bool(others)
        print(f"{photos.faces} faces in {photos.images} images{passed}", file=sys.stderr)
    if failed:
        raise InputError(f"{failed} of {len(sources)} files failed")

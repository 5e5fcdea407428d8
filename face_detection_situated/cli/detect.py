"""`fds detect`."""

import argparse
import json
from pathlib import Path

from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.arguments import (
    add_detector_options,
    add_options,
    chosen,
    detector_from,
    protect_files,
)
from face_detection_situated.cli.cameras import CameraFitter
from face_detection_situated.detection.drawing import annotate
from face_detection_situated.detection.face import Face
from face_detection_situated.detection.records import face_record
from face_detection_situated.formats.camera_file import read_camera
from face_detection_situated.formats.depth_file import read_depth
from face_detection_situated.formats.image_file import read_image, write_image
from face_detection_situated.formats.pose_file import read_pose
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.parts.naming import Namer
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.frame import Frame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("images", type=Path, nargs="+", metavar="IMAGE")
    add("--camera", type=Path, metavar="FILE", help="The calibration: camera_info YAML or INI.")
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
    add("--json", action="store_true", help="Print one JSON object for each image.")
    add("--annotate", type=Path, metavar="PATH", help="The picture to draw; a folder for several.")
    add("--shade", action="store_true", help="Darken the picture where it was not searched.")
    only = ("camera_height", "camera_tilt", "camera_roll", "depth_unit")
    add_options(parser, "the camera", StreamSettings, only)
    add_detector_options(parser)
    add_options(parser, "naming people", GallerySettings)


def _pictures(args: argparse.Namespace) -> list[Path]:
    """Return where each image's annotated copy goes."""
    if args.annotate is None:
        if args.shade:
            raise InputError("--shade needs --annotate")
        return []
    pictures = [args.annotate]
    if len(args.images) > 1 or args.annotate.is_dir():
        pictures = [args.annotate / f"{image.stem}_faces.jpg" for image in args.images]
    return pictures


def _rows(path: Path, faces: list[Face]) -> list[str]:
    rows = []
    for face in faces:
        box = " ".join(f"{value:6.0f}" for value in face.box)
        place = "-" if face.position is None else " ".join(f"{v:6.2f}" for v in face.position)
        rows.append(f"{face.score:5.2f}  {box}  {place:>20}  {path}")
        rows[-1] += f"  {face.name}" if face.name else ""
    return rows or [f"{'no faces':<56}  {path}"]


def run(args: argparse.Namespace) -> None:
    """Print the faces of each image."""
    values = chosen(args)
    stream = StreamSettings.pick(values)
    if args.depth and len(args.depth) != len(args.images):
        raise InputError(f"there are {len(args.images)} images but {len(args.depth)} --depth files")
    if args.pose and stream.ground:
        raise InputError("give the camera's place by --pose or by --camera-height, not both")
    if not args.camera and (args.depth or args.pose or stream.ground):
        raise InputError("depth and the camera's place need its calibration: add --camera")
    camera_of = CameraFitter(read_camera(args.camera) if args.camera else None)
    pose = read_pose(args.pose) if args.pose else None
    ground = stream.ground if pose is None else Ground.from_pose(pose)
    namer = Namer.of(GallerySettings.pick(values))
    pictures, detector = _pictures(args), detector_from(values)
    protect_files(values, own=pictures)

    for index, path in enumerate(args.images):
        image = read_image(path)
        depth = read_depth(args.depth[index], stream.depth_unit) if args.depth else None
        try:
            frame = Frame(image, camera_of(image), depth, ground, pose=pose)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        faces = detector.detect(frame)
        if namer:
            namer.name(frame.image, faces)
        if pictures:
            pictures[index].parent.mkdir(parents=True, exist_ok=True)
            space = detector.search_space(frame) if args.shade else None
            write_image(pictures[index], annotate(image, faces, space), args.command)
        if args.json:
            records = [face_record(face, "" if pose is None else "pose", pose) for face in faces]
            print(json.dumps({"image": str(path), "faces": records}))
        else:
            if not index:
                print("score    left    top  width height   x (m)  y (m)  z (m)  image")
            print("\n".join(_rows(path, faces)))

"""`fds depth`."""

import argparse
from pathlib import Path

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import write_bytes
from face_detection_situated.cli.arguments import add_options, protect_files
from face_detection_situated.cli.cameras import CameraFitter
from face_detection_situated.formats.camera_file import read_camera
from face_detection_situated.formats.depth_file import write_depth
from face_detection_situated.formats.image_file import read_image, write_image
from face_detection_situated.formats.output_rules import signature
from face_detection_situated.formats.pose_file import read_poses
from face_detection_situated.mapping.depth_estimate import MIN_CONFIDENCE
from face_detection_situated.mapping.pictures import cloud, coloured
from face_detection_situated.mapping.room_map import RoomMap, editing_map
from face_detection_situated.mapping.stereo.estimate import MAX_FRAMES, estimate_depth
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.replay import Replay
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.bags.views import pick_views
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.frame import Frame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("inputs", type=Path, nargs="+", metavar="PATH", help="A bag, or images with --poses.")
    add("--poses", type=Path, metavar="FILE", help="A line for each image: x y z qx qy qz qw.")
    add("--camera", type=Path, metavar="FILE", help="The calibration. A bag may have its own.")
    add(
        "--out",
        type=Path,
        default=Path("depth.png"),
        metavar="FILE",
        help="16-bit millimetres; NAME_colour.png and NAME.ply go beside it. Default: depth.png.",
    )
    add("--map", type=Path, metavar="FILE", help="Also make this room map, or add to it.")
    add("--near", type=float, default=0.5, metavar="N", help="The nearest depth. Default: 0.5 m.")
    add("--reference", type=int, metavar="N", help="Which view, from 0. Default: the middle one.")
    add(
        "--views", type=int, default=7, metavar="N", help="How many to take from a bag. Default: 7."
    )
    add("--start", type=float, default=0, metavar="N", help="Seconds into the bag. Default: 0.")
    add_options(parser, "a bag's topics", Topics, ("image_topic", "info_topic"))
    add_options(parser, "a bag's frames", StreamSettings, ("fixed_frame", "optical_frame"))


def _frames(args: argparse.Namespace) -> list[Frame]:
    if not 2 <= args.views <= MAX_FRAMES or len(args.inputs) > MAX_FRAMES:
        raise InputError(f"depth takes from 2 to {MAX_FRAMES} views")
    if len(args.inputs) == 1 and not args.poses:
        topics = Topics.pick(vars(args) | {"depth_topic": "none"})
        with Bag(args.inputs[0]) as bag:
            replay = Replay(bag, topics, StreamSettings.pick(vars(args)), args.camera)
            return pick_views(replay, args.views, args.start)
    if not (args.camera and args.poses):
        raise InputError("images need --camera and --poses")
    frames, camera_of = [], CameraFitter(read_camera(args.camera))
    for path, pose in zip(args.inputs, read_poses(args.poses, args.inputs), strict=True):
        image = read_image(path)
        try:
            frames.append(Frame(image, camera_of(image), pose=pose))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    return frames


def run(args: argparse.Namespace) -> None:
    """Write the depth image, its picture and its cloud."""
    if args.out.suffix.lower() != ".png":
        raise InputError(f"--out must end in .png, unlike {args.out}")
    paths = [
        args.out,
        args.out.with_name(f"{args.out.stem}_colour.png"),
        args.out.with_suffix(".ply"),
    ]
    protect_files(vars(args), named=[args.map], own=paths)
    name = vars(args).get("fixed_frame", "" if args.poses else StreamSettings.fixed_frame)
    if args.map and args.map.exists() and (stored := RoomMap.load(args.map).frame) != name:
        raise InputError(f"{args.map} is in the frame {stored!r}; give that as --fixed-frame")

    frames = _frames(args)
    camera, poses = frames[0].camera, [np.asarray(frame.pose) for frame in frames]
    assert camera is not None
    result = estimate_depth([f.image for f in frames], poses, camera, args.reference, args.near)
    image, sure = frames[result.reference].image, result.confidence >= MIN_CONFIDENCE
    # Neither file can carry a confidence, so a guess in them would pass for a measurement.
    confident = np.where(sure, result.depth, np.float32("nan"))
    write_depth(paths[0], confident, args.command)
    write_image(paths[1], coloured(result.depth), args.command)
    write_bytes(paths[2], cloud(confident, image, camera, signature(args.command)))
    if args.map:
        with editing_map(args.map, name) as room:
            room.add(result, camera, poses[result.reference], image=image)
    print(
        f"From {len(frames)} views, {np.isfinite(result.depth).mean():.0%} of view "
        f"{result.reference} has depth and {sure.mean():.0%} is confident:",
        *paths,
    )

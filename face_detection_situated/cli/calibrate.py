"""`fds calibrate`."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.extrinsics.mount import Mount
from face_detection_situated.calibration.extrinsics.views import MountViews
from face_detection_situated.calibration.intrinsics.lens import LensCalibration
from face_detection_situated.calibration.intrinsics.views import LensViews
from face_detection_situated.calibration.pictures import plot_residuals
from face_detection_situated.calibration.reports import Result, describe, record
from face_detection_situated.calibration.settings import LensSettings, MountSettings
from face_detection_situated.calibration.targetless.boardless import calibrate_boardless
from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.cli.arguments import add_options, protect_files
from face_detection_situated.cli.calibrate_sources import Shot, Sources
from face_detection_situated.formats.camera_file import read_camera, write_camera, write_keeping
from face_detection_situated.formats.depth_file import read_depth
from face_detection_situated.formats.figure_file import check_plot_name
from face_detection_situated.formats.file_kinds import files_in
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.stream.settings import StreamSettings

# Each method, and the options that only it takes.
METHODS = {
    "lens": ("residuals",),
    "mount": ("camera", "depth"),
    "grid": ("camera",),
    "centre": ("camera", "grid"),
    "rectangle": ("camera", "grid", "drive"),
}
DRIVE_FRAMES = 10  # times as many as --frames, since tracking needs close frames
_STREAM = ("fixed_frame", "floor_frame", "optical_frame", "depth_unit", "depth_registered")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="Images, a folder, a video or a bag.")
    add(
        "--method",
        choices=METHODS,
        default="lens",
        help="lens (the default) and mount use a board. With none, grid gives the distortion, "
        "centre the optical centre from a drive, and rectangle the focal length.",
    )
    add("--out", type=Path, metavar="FILE", help="camera_info YAML, or the mount's report.")
    add("--residuals", type=Path, metavar="FILE", help="A plot of the lens's errors.")
    add("--json", action="store_true", help="Print the result as JSON.")
    add("--frames", type=int, default=200, metavar="N", help="Of a video or a bag. Default: 200.")
    add("--camera", type=Path, metavar="FILE", help="The lens, for a mount; or one to improve.")
    add("--depth", type=Path, nargs="+", metavar="PATH", help="Depth for each image, for a mount.")
    add("--grid", type=Path, nargs="+", metavar="PATH", help="A grid, for centre and rectangle.")
    add("--drive", type=Path, nargs="+", metavar="PATH", help="A drive forward, for rectangle.")
    add_options(parser, "the board", Board)
    add_options(parser, "the lens", LensSettings)
    add_options(parser, "the mount", MountSettings)
    add_options(parser, "a bag's topics, found in it unless they are named", Topics)
    add_options(parser, "a bag's frames and units", StreamSettings, _STREAM)


def _check(args: argparse.Namespace) -> None:
    """Refuse what would fail or be ignored, before any long work."""
    for name in ("residuals", "camera", "depth", "grid", "drive"):
        if getattr(args, name) and name not in METHODS[args.method]:
            fitting = " or ".join(method for method, names in METHODS.items() if name in names)
            raise InputError(f"--{name} needs --method {fitting}")
    if args.method != "lens" and getattr(args, "model", "plumb_bob") != "plumb_bob":
        raise InputError("--model needs --method lens")
    if args.frames < 1:
        raise InputError(f"--frames must be at least 1, not {args.frames}")
    if args.out and args.method in {"grid", "centre"} and not args.camera:
        raise InputError(
            f"--method {args.method} gives no focal length, which a file needs: add --camera, or "
            "use --method rectangle with --grid and --drive"
        )
    if args.residuals:
        check_plot_name(args.residuals)
    outputs = [path for path in (args.out, args.residuals) if path]
    for path in outputs:
        if not path.resolve().parent.is_dir():
            raise InputError(f"cannot write {path}: its folder does not exist")
    # Improving a lens's file in place loses nothing: the old one is kept beside it.
    improved = {} if args.method == "mount" else {"camera": None}
    protect_files(vars(args) | improved, named=[args.out], own=[args.residuals])


def _progress(args: argparse.Namespace, sources: Sources) -> Iterator[Shot]:
    shots = sources.shots(args.paths, args.frames)
    yield from tqdm(shots, unit=" images", delay=2, leave=False, disable=None)


def _lens(args: argparse.Namespace, sources: Sources, model: str) -> LensCalibration:
    views = LensViews(Board.pick(vars(args)))
    for shot in _progress(args, sources):
        views.offer(shot.frame.image, shot.name)
    return views.solve(model)


def _mount(args: argparse.Namespace, sources: Sources, camera: Camera | None) -> tuple[Mount, str]:
    """Return the mount, and the name of the images' frame if they have one."""
    values, views, frame_id = vars(args), None, ""
    board, settings = Board.pick(values), MountSettings.pick(values)
    depths = files_in(args.depth or [])
    if depths and len(depths) != (count := len(files_in(args.paths))):
        raise InputError(f"there are {count} images but {len(depths)} --depth files")
    unit = StreamSettings.pick(values).depth_unit
    for index, shot in enumerate(_progress(args, sources)):
        if views is None and (lens := shot.frame.camera or camera):
            views = MountViews(board, lens, settings.thickness)
        if views is None:
            break
        depth = read_depth(depths[index], unit) if depths[index:] else shot.frame.depth_image
        views.offer(shot.frame.image, shot.placement, depth, shot.name)
        frame_id = shot.frame_id
    if views is None:
        raise InputError("the mount needs images, and their lens's calibration: add --camera")
    return views.solve(), frame_id


def run(args: argparse.Namespace) -> None:
    """Calibrate, print the result, and write it."""
    _check(args)
    lens, stream = LensSettings.pick(vars(args)), StreamSettings.pick(vars(args))
    camera = read_camera(args.camera) if args.camera else None
    sources, frame_id = Sources(vars(args)), ""
    result: Result
    if args.method == "lens":
        result = _lens(args, sources, lens.model)
    elif args.method == "mount":
        result, frame_id = _mount(args, sources, camera)
    else:
        paths = {"grid": args.grid, "centre": args.drive, args.method: args.paths}
        result = calibrate_boardless(
            grid=sources.images(paths["grid"], args.frames),
            drive=sources.images(paths["centre"], DRIVE_FRAMES * args.frames),
            rectangles=sources.images(paths.get("rectangle"), args.frames),
            start=camera,
        )

    # Without TF the pose is the optical frame's, which a frame with x forward is not.
    frames = stream.floor_frame, (stream.optical_frame and frame_id) or "camera_optical_frame"
    kept = None
    if args.out and isinstance(result, Mount):
        kept = write_keeping(args.out, describe(result, frames) + "\n")
    elif args.out and not isinstance(result, Mount) and result.camera:
        kept = write_camera(args.out, result.camera, lens.camera_name)
    if args.residuals and isinstance(result, LensCalibration):
        plot_residuals(args.residuals, result, args.command)
    print(json.dumps(record(result, frames)) if args.json else describe(result, frames))
    if args.out:
        print(f"wrote {args.out}" + (f"; the old file is {kept}" if kept else ""), file=sys.stderr)

"""`fds bag`."""

import argparse
import json
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from face_detection_situated import __version__
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import replacing
from face_detection_situated.cli import many_bags
from face_detection_situated.cli.arguments import (
    add_detector_options,
    add_options,
    chosen,
    detector_from,
    protect_files,
)
from face_detection_situated.cli.config_file import is_run_record
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.models import checksums
from face_detection_situated.formats.camera_file import read_camera
from face_detection_situated.parts.naming import Namer
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.pipeline import read_places
from face_detection_situated.ros.bags import outputs
from face_detection_situated.ros.bags import run as running
from face_detection_situated.ros.bags.jobs import BagJob
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.replay import Replay
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.settings import Settings
from face_detection_situated.tracking.visit_file import write_visits
from face_detection_situated.tracking.visits import summary

_CONSEQUENCES = {
    "image": "skipped",
    "camera": "searched everywhere, with no 3D positions",
    "depth": "searched without depth",
    "floor": "had no floor from TF",
    "pose": "had no pose",
    "calibration": "had a scaled calibration",
    "stamps": "had doubtful stamps",
}


def add_replay_options(parser: argparse.ArgumentParser, count: str | None = None) -> None:
    """Declare how to read a bag. `count` is argparse's "+" or "?"."""
    kinds = "A .bag, .mcap, .db3 or folder."
    parser.add_argument("bag", type=Path, nargs=count, metavar="PATH", help=kinds)
    parser.add_argument(
        "--camera", type=Path, metavar="FILE", help="A calibration to use in place of the bag's."
    )
    add_options(parser, "topics, found in the bag unless they are named", Topics)
    add_options(parser, "frames, units and timing", StreamSettings)


def replay_from(bag: Bag, values: Mapping[str, Any]) -> Replay:
    """Return the replay that these options describe."""
    return Replay(bag, Topics.pick(values), StreamSettings.pick(values), values["camera"])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="JSON lines. With no output they are printed.")
    add("--video", type=Path, metavar="FILE", help="An annotated .mp4, .mkv or .avi.")
    add("--out-bag", type=Path, metavar="FOLDER", help="A ROS 2 bag of the detections.")
    add("--visits", type=Path, metavar="FILE", help="A CSV table of who came, when and where.")
    add("--shade", action="store_true", help="Darken the video where it was not searched.")
    add("--frame", default="", metavar="NAME", help="Also give positions in this TF frame.")
    add("--quiet", action="store_true", help="Show no progress and no summary.")
    add(
        "--jobs",
        type=int,
        metavar="N",
        help="Bags to work on at once. With several bags, each output names a folder, and bags "
        "that are finished there are skipped. Default: 1.",
    )
    add_replay_options(parser, "+")
    add_detector_options(parser)
    add_options(parser, "naming people", GallerySettings)


def _report(replay: Replay, asked_for_pose: bool, prefix: str) -> None:
    """Say what was missing. A bag with no TF at all is no surprise unless a pose was asked for."""
    expects_tf = asked_for_pose or replay.roles.keys() & {"tf", "tf_static"}
    for (name, cause), count in replay.problems.items():
        if expects_tf or name not in {"floor", "pose"}:
            what = (
                f"{count} of {len(replay)} images {_CONSEQUENCES[name]}"
                if name in _CONSEQUENCES
                else name
            )
            sys.stderr.write(f"fds: warning: {prefix}{what}: {cause}\n")


def run(args: argparse.Namespace) -> None:
    """Track the faces in one bag, or in each of many."""
    values = chosen(args)
    if args.frame:
        values["fixed_frame"] = values["frame"] = args.frame.lstrip("/")
    if args.shade and not args.video:
        raise InputError("--shade needs --video")
    if args.out and args.out.suffix.lower() in {".mp4", ".mkv", ".avi", ".bag", ".mcap", ".db3"}:
        raise InputError(f"--out writes JSON lines; for {args.out} use --video or --out-bag")
    detector, namer = detector_from(values), Namer.of(GallerySettings.pick(values))
    track = partial(_track, values, detector, namer)
    if many_bags.wanted(args):
        if values.get("place_file"):
            raise InputError("a place file learns from one bag at a time")
        detector.warm_up()  # once, and not in each bag's process
        many_bags.run(args, _terms(values, detector, namer), track)
    else:
        track(BagJob(args.bag[0], args.out, args.video, args.out_bag, args.visits))


def _terms(values: Mapping[str, Any], detector: Detector, namer: Namer | None) -> list[Any]:
    """Return everything beside a bag itself on which its outputs depend."""
    groups = Settings, StreamSettings, Topics
    return [
        __version__,
        checksums(detector.model),
        [asdict(group.pick(values)) for group in groups],
        values["camera"]
        and [asdict(read_camera(values["camera"], rectified=r)) for r in (False, True)],
        namer and namer.record,
        [values["frame"], values["shade"]],
    ]


def _write_record(
    stack: ExitStack, values: Mapping[str, Any], job: BagJob, record: dict[str, Any]
) -> None:
    """Have the record of a run appear when `stack` closes, if that destroys nothing."""
    earlier, text = job.recorded(), json.dumps(record, indent=2) + "\n"
    if earlier == json.loads(text):
        return  # which lets --config repeat a run in place
    # With several bags the user has named only folders, so each file is a side file.
    unnamed = [job.record, job.out, job.video, job.visits] if job.one_of_many else [job.record]
    if is_run_record(earlier):
        protect_files(values, named=[job.record])
    else:
        protect_files(values, own=unnamed)
    stack.enter_context(replacing(job.record)).write_text(text, encoding="utf-8")


def _track(values: Mapping[str, Any], detector: Detector, namer: Namer | None, job: BagJob) -> None:
    """Write one bag's outputs, with a record of the run beside the first."""
    frame, start = values["frame"], time.monotonic()
    with Bag(job.bag) as bag, ExitStack() as stack:
        replay = replay_from(bag, values)
        place_file = replay.settings.place_file
        detector.prior = read_places(place_file, replay.settings.fixed_frame)
        pipeline = running.pipeline_for(replay, detector, namer)
        places = Path(place_file).expanduser() if place_file else None
        protect_files({**values, "bag": bag.path}, named=[job.out, job.video, job.visits, places])
        if job.outputs:  # entered first, so it appears last: it says that the job is done
            record = running.run_record(replay, detector) | job.receipt
            _write_record(stack, values, job, record | ({"gallery": namer.record} if namer else {}))
        sinks = [] if job.outputs else [outputs.lines_to(sys.stdout, frame)]
        if job.out:
            sinks.append(stack.enter_context(outputs.lines_output(job.out, frame)))
        if job.out_bag:
            sinks.append(stack.enter_context(outputs.bag_output(job.out_bag, replay.settings)))
        if job.video:
            rate = min(max((len(replay) - 1) / max(bag.duration, 1e-3), 1), 120)
            video = outputs.video_output(job.video, rate, detector if values["shade"] else None)
            sinks.append(stack.enter_context(video))
        table = job.visits and stack.enter_context(replacing(job.visits))
        quiet = values["quiet"] or job.one_of_many
        totals = running.run(replay, pipeline, sinks, quiet=quiet, fixed=bool(frame))
        if frame and not totals.posed:
            cause = next(cause for name, cause in replay.problems if name in {"pose", "camera"})
            raise InputError(f"no image can be placed in the frame {frame!r}: {cause}")
        visits = totals.log.visits()
        if table:
            write_visits(table, visits, frame or "optical")

    if places:
        pipeline.save_places(places)
    prefix = f"{job.bag}: " if job.one_of_many else ""
    _report(replay, bool(frame), prefix)
    if not values["quiet"]:
        used = ", ".join(f"{role} {topic}" for role, topic in replay.roles.items())
        speed = totals.frames / (time.monotonic() - start)
        found = f"{summary(visits)} in {totals.frames} frames"
        if totals.rejected:
            found += f" (and {totals.rejected} still faces that depth rejects)"
        sys.stderr.write(f"{prefix}{found}, {speed:.0f} frames a second; {used}\n")
